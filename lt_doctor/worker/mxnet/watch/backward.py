"""Seeing backward passes, and asking the doctor about each new step before its backward pass is made."""

import ctypes
import sys
from typing import Any, Callable, List, Optional, Sequence

from ...guard_messages import Message
from . import labels, lookups
from .labels import label_of
from .lines import users_line
from .questions import step_message
from .watcher import Watcher

_WRITE, _ADD = 1, 3  # among MXNet's codes for grad_req


def counting(backward: Callable[..., Any], watcher: Watcher) -> Callable[..., Any]:
    """Return a stand-in for a function of the C API."""

    def watched(*arguments: Any) -> Any:
        if watcher.active:
            try:
                watcher.end_if_steps_are_done()
                line = users_line(sys._getframe(1))
                site = watcher.sites.get(("backward", line))
                if site is None:
                    site = watcher.site_for(
                        {"about": "unseen", "operator": "backward", "where": watcher.where(line)}
                    )
                    watcher.sites.add(("backward", line), site)
                watcher.enter(site)
            except Exception as error:
                watcher.handle(error)
            watcher.count_a_backward_pass()
        return backward(*arguments)

    return watched


def watching(backward: Callable[..., Any], watcher: Watcher, gradients_name: str) -> Callable[..., Any]:
    """Return a stand-in for a `backward` of Python's, which takes its heads, or their executor, first."""

    def look(*arguments: Any, **named: Any) -> None:
        owner: Any = arguments[0] if arguments else named.get("heads")
        given = arguments[1] if len(arguments) > 1 else named.get(gradients_name)
        if isinstance(given, dict):
            given = [given[name] for name in owner._symbol.list_outputs()]
        heads, gradients = _listed(getattr(owner, "outputs", owner)), _listed(given)
        for listener in watcher.backward_listeners:
            listener(heads, gradients)
        _see(watcher, heads, gradients, sys._getframe(), is_executor=hasattr(owner, "outputs"))

    return watcher.preceded(backward, look)


def following_grad_req(mark_variables: Callable[..., Any], watcher: Watcher) -> Callable[..., Any]:
    """Return a stand-in for the function that attaches gradients, since MXNet cannot be asked how."""

    def watched(count: Any, handles: Any, requests: Any, *rest: Any) -> Any:
        try:
            addresses = ctypes.cast(handles, ctypes.POINTER(ctypes.c_void_p))
            codes = ctypes.cast(requests, ctypes.POINTER(ctypes.c_uint))
            for at in range(getattr(count, "value", count)):
                watcher.grad_reqs.pop(addresses[at], None)
                if codes[at] != _WRITE:
                    watcher.grad_reqs[addresses[at]] = "add" if codes[at] == _ADD else "null"
        except Exception as error:
            watcher.handle(error)
        return mark_variables(count, handles, requests, *rest)

    return watched


def _see(watcher: Watcher, heads: List[Any], gradients: List[Any], caller: Any, *, is_executor: bool) -> None:
    tape = watcher.thread.tape
    is_plain = heads and len(gradients) in (0, len(heads))  # else MXNet is about to say so, or fills in ones
    watcher.recorded_steps += not tape.has_backward
    tape.end_the_forward_pass(heads if is_plain else (), gradients if is_plain else ())
    tape.weights = list(filter(watcher.gradients.is_trained, tape.arrays))
    watcher.look_at_the_backlog()
    if not is_plain:
        return
    misfit = _misfit(heads, gradients)
    if tape.lookups and not misfit:
        lookups.before_learning(watcher, len(heads), caller)
    if not (tape.has_new_calls or misfit):
        return
    line = users_line(caller)
    # An executor copies a head gradient, and so converts its dtype and checks its shape.
    if misfit and not is_executor and ("head gradient", line, *misfit) not in watcher.sites:
        message: Message = {"about": "head_gradient", "operator": "backward", "where": watcher.where(line)}
        message["inputs"] = list(map(labels.read, misfit))
        watcher.learn(("head gradient", line, *misfit), message)
    excerpt = tape.excerpt([*heads, *gradients]) if tape.has_new_calls and not misfit else None
    tape.has_new_calls = False
    if excerpt and excerpt.calls:
        message = step_message(watcher, excerpt, len(heads), line)
        message["has_backward"] = True
        watcher.ask(message, excerpt.arrays)


def _misfit(heads: Sequence[Any], gradients: Sequence[Any]) -> Optional[List[str]]:
    """Return the labels of a head and of its gradient, if those hold different numbers of bytes."""
    for pair in ([label_of(head), label_of(gradient)] for head, gradient in zip(heads, gradients)):
        sizes = set(map(labels.dense_bytes, pair))
        if len(sizes) > 1 and all(labels.read(each)["storage"] == "default" for each in pair):
            return pair
    return None


def _listed(arrays: Any) -> List[Any]:
    given = arrays if isinstance(arrays, (list, tuple)) else [arrays]
    return [each for each in given if isinstance(each, sys.modules["mxnet"].nd.NDArray)]
