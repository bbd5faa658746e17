"""Putting the stand-ins into MXNet, and taking every one of them out again."""

import functools
import os
import sys
from typing import Any, Callable, List, Tuple

from ...spec.error_text import short_error
from . import (
    backward,
    functions,
    graphs,
    layers,
    lookups,
    numpy_copies,
    operators,
    reads,
    recording,
    settings,
    updates,
    views,
)
from .fixing.graphs import going_back, going_forward
from .fixing.twins import keeping_in_step
from .lines import users_line
from .watcher import Watcher

Function = Callable[..., Any]

_WAITS = ("MXNDArrayWaitAll", "MXNDArrayWaitToRead", "MXNDArraySyncCopyToCPU")
_MOST_ERRORS_TOLD = 1000
_BACKWARD_PASSES = ("MXAutogradBackward", "MXAutogradBackwardEx", "MXExecutorBackwardEx")


class Hooks:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._replaced: List[Tuple[Any, str, Any]] = []

    def install(self) -> None:
        mxnet = sys.modules["mxnet"]
        if "._cy" in mxnet.ndarray.CachedOp.__module__:  # a compiled class cannot be given a stand-in
            self._watcher.active = False
            self._watcher.tell({"about": "cython"})
            return
        try:
            self._install(mxnet, self._watcher)
        except Exception as error:
            self.remove()
            self._watcher.step_aside(f"{type(error).__name__}: {error}")

    def remove(self) -> None:
        self._watcher.active = False  # for a stand-in that the job has taken a reference to
        self._watcher.stopper.give_up()
        self._watcher.let_go()
        while self._replaced:
            setattr(*self._replaced.pop())

    def _install(self, mxnet: Any, watcher: Watcher) -> None:
        def replace(owner: Any, name: str, wrap: Callable[..., Function], *more: Any) -> None:
            original = getattr(owner, name)
            setattr(owner, name, wrap(original, watcher, *more))
            self._replaced.append((owner, name, original))

        watcher.thread.mode = bool(mxnet.autograd.is_recording()), bool(mxnet.autograd.is_training())
        replace(mxnet.autograd, "set_recording", _following_recording)
        replace(mxnet.autograd, "set_training", _following_training)
        replace(mxnet.ndarray.register, "_imperative_invoke", operators.watching)
        replace(mxnet.ndarray.CachedOp, "__init__", lambda create, _: graphs.remembering(create))
        replace(mxnet.ndarray.CachedOp, "__call__", graphs.watching_blocks)
        replace(mxnet.ndarray.utils, "_array", numpy_copies.watching_array, ("ctx", "dtype"))
        replace(mxnet.ndarray.NDArray, "_sync_copyfrom", numpy_copies.watching_copies)
        if hasattr(mxnet, "np"):
            replace(mxnet.np, "array", numpy_copies.watching_array, ("dtype", "ctx"))
        if hasattr(mxnet, "_deferred_compute"):
            replace(mxnet._deferred_compute, "set_deferred_compute", _following_tracing)
            replace(sys.modules["mxnet._ffi.function"]._FunctionBase, "__call__", functions.watching)
        else:  # from MXNet 2, an executor is a CachedOp
            replace(mxnet.executor.Executor, "forward", graphs.watching_executors)
            replace(mxnet.executor.Executor, "backward", backward.watching, "out_grads")
            replace(mxnet.executor.Executor, "forward", going_forward)
            replace(mxnet.executor.Executor, "backward", going_back)
        library = mxnet.base._LIB
        for name in _WAITS:
            replace(library, name, _counting_waits)
        for name in _BACKWARD_PASSES:
            if hasattr(library, name):
                replace(library, name, backward.counting)
                replace(library, name, keeping_in_step)
        for name in views.FUNCTIONS:
            if hasattr(library, name):
                replace(library, name, views.watching, name)
        replace(library, "MXAutogradMarkVariables", backward.following_grad_req)
        replace(mxnet.ndarray.NDArray, "backward", backward.watching, "out_grad")
        replace(mxnet.autograd, "backward", backward.watching, "head_grads")
        replace(library, "MXGetLastError", _following_errors)
        setters = [(type(os.environ), "__setitem__"), (type(os.environ), "__delitem__")]
        for owner, name in [*setters, (os, "putenv"), (os, "unsetenv"), (library, "MXSetEnv")]:
            if hasattr(owner, name):
                replace(owner, name, settings.watching)
        replace(os, "fork", _following_forks)
        replace(mxnet.ndarray.NDArray, "asnumpy", reads.watching)
        replace(mxnet.symbol.register, "_symbol_creator", layers.watching)
        updates.install(replace, mxnet)
        recording.install(replace, mxnet, watcher)


def _following_recording(switch: Function, watcher: Watcher) -> Function:
    @functools.wraps(switch)
    def set_recording(is_recording: bool) -> Any:
        if is_recording and watcher.active and not watcher.thread.unwatched:
            try:
                watcher.end_if_steps_are_done()
                tape = watcher.thread.tape
                if tape.has_backward or not tape.is_recorded:
                    updates.before_a_step(watcher)
                    lookups.before_a_step(watcher)
            except Exception as error:
                watcher.handle(error)
        watcher.thread.mode = bool(is_recording), watcher.thread.mode[1]
        return switch(is_recording)

    return set_recording


def _following_training(switch: Function, watcher: Watcher) -> Function:
    @functools.wraps(switch)
    def set_training(train_mode: bool) -> Any:
        watcher.thread.mode = watcher.thread.mode[0], bool(train_mode)
        return switch(train_mode)

    return set_training


def _following_tracing(switch: Function, watcher: Watcher) -> Function:
    @functools.wraps(switch)
    def set_deferred_compute(state: bool) -> Any:
        watcher.thread.unwatched = bool(state)
        try:
            layers.follow_tracing(watcher, bool(state))
        except Exception as error:
            watcher.handle(error)
        return switch(state)

    return set_deferred_compute


def _counting_waits(wait: Function, watcher: Watcher) -> Function:
    return functools.partial(watcher.wait, wait)


def _following_errors(last_error: Callable[[], bytes], watcher: Watcher) -> Function:
    """Return a stand-in for the function that fetches each error of MXNet's, caught or not."""

    def watched() -> bytes:
        text = last_error()
        try:
            line, said = users_line(sys._getframe(1)), short_error(text.decode(errors="replace"))
            if watcher.active and (line, said) not in watcher.errors_told:
                if len(watcher.errors_told) >= _MOST_ERRORS_TOLD:
                    watcher.errors_told.clear()
                watcher.errors_told.add((line, said))
                watcher.ask({"about": "raised", "where": watcher.where(line), "text": said})
        except Exception as error:
            watcher.handle(error)
        return text

    return watched


def _following_forks(fork: Callable[[], int], watcher: Watcher) -> Function:
    # Not os.register_at_fork: Python 3.6 has none, and it cannot be undone.
    @functools.wraps(fork)
    def watched() -> int:
        try:
            watcher.counters()
            if watcher.active and watcher.gpu_first_used:
                where = watcher.where(users_line(sys._getframe(1)))
                watcher.ask({"about": "fork", "where": where, "text": watcher.gpu_first_used})
        except Exception as error:
            watcher.handle(error)
        pid = fork()
        try:
            if pid == 0 and watcher.active:
                watcher.after_fork()
        except Exception as error:
            watcher.handle(error)
        return pid

    return watched
