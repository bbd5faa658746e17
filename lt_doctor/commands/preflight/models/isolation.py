"""Running the user's model code so that it leaves no mark on the process."""

from __future__ import annotations

import contextlib
import random
import sys
import threading
from types import FrameType
from typing import Any, Callable, Iterator, TypeVar

T = TypeVar("T")


class ForbiddenError(BaseException):
    """The model did what tracing cannot allow. No `except Exception` of the model's swallows it."""


def in_own_thread(mxnet: Any, work: Callable[[], T]) -> T:
    """Call `work` in a thread of its own, which starts in the caller's NumPy mode.

    That mode, the name counters and autograd's state are all kept per thread, so nothing needs undoing.
    """
    numpy_shapes, numpy_arrays = numpy_mode(mxnet)
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            set_numpy_mode(mxnet, numpy_shapes, numpy_arrays)
            with mxnet.name.NameManager(), mxnet.AttrScope(), mxnet.cpu():
                results.append(work())
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=run, name="lt-doctor-trace", daemon=True)
    with _random_state_kept():
        thread.start()
        thread.join()
    if errors:
        raise errors.pop()
    return results[0]


def numpy_mode(mxnet: Any) -> tuple[bool, bool]:
    """Whether NumPy's semantics hold in this thread: for shapes, and for arrays."""
    return getattr(mxnet.util, "is_np_shape", bool)(), getattr(mxnet.util, "is_np_array", bool)()


def set_numpy_mode(mxnet: Any, shapes: bool, arrays: bool) -> None:
    """Turn NumPy's semantics on in a thread of `in_own_thread`. Turning off would reach other threads."""
    if shapes:
        mxnet.util.set_np_shape(True)
    if arrays:
        mxnet.util._set_np_array(True)


@contextlib.contextmanager
def forbidding(objection: Callable[[str, str, FrameType], str | None]) -> Iterator[None]:
    """Stop this thread short of a call into MXNet that `objection(module, function, frame)` objects to.

    A trace function sees one thread only, where a patched MXNet would change under all of them.
    """

    def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
        module = frame.f_globals.get("__name__")
        is_mxnets = isinstance(module, str) and module.startswith("mxnet.")
        if is_mxnets and (reason := objection(str(module), frame.f_code.co_name, frame)):
            raise ForbiddenError(reason)
        return frame.f_trace  # None, unless `objection` wants to see this call return

    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(previous)


@contextlib.contextmanager
def _random_state_kept() -> Iterator[None]:
    """Restore Python's and NumPy's generators afterwards, since a forward pass may draw from them."""
    numpy = sys.modules["numpy"]
    python_state, numpy_state = random.getstate(), numpy.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        numpy.random.set_state(numpy_state)
