"""Noticing that a job has been told to end, so that it need not wait for the doctor while it saves."""

import contextlib
import signal
import threading
from types import FrameType
from typing import Any, Callable, Dict, Iterator, Optional

# What a user or a scheduler sends before it ends a job.
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_SPARE = getattr(signal, "SIGRTMAX", 0) - 3  # one that programs leave alone; only Linux has such


def open_to_a_stop() -> None:
    """Let the doctor interrupt a process that ignores SIGINT, as one does that a script started with `&`."""
    if _SPARE > 0 and interrupt() == signal.SIGTERM and signal.getsignal(_SPARE) == signal.SIG_DFL:
        with contextlib.suppress(ValueError):  # outside the main thread
            signal.signal(_SPARE, _leave)


def interrupt() -> int:
    """Return the signal that ends this process most gently. SIGTERM would skip its `finally` blocks."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        return int(signal.SIGINT)
    return _SPARE if _SPARE > 0 and signal.getsignal(_SPARE) is _leave else int(signal.SIGTERM)


def _leave(*_: object) -> None:
    raise SystemExit(1)


@contextlib.contextmanager
def noticing(on_signal: Callable[[], None]) -> Iterator[None]:
    """Call `on_signal` before any of the job's own handlers that runs meanwhile."""
    handlers = _handlers() if threading.current_thread() is threading.main_thread() else {}

    def restore() -> None:
        for number, handler in handlers.items():
            if signal.getsignal(number) is receive:
                signal.signal(number, handler)

    def receive(number: int, frame: Optional[FrameType]) -> None:
        restore()
        on_signal()
        handlers[number](number, frame)

    try:
        for number in handlers:
            signal.signal(number, receive)
        yield
    finally:
        restore()


def is_in_a_handler(frame: Optional[FrameType]) -> bool:
    functions = (getattr(handler, "func", handler) for handler in _handlers().values())
    codes = {getattr(function, "__code__", None) for function in functions}
    while frame is not None and frame.f_code not in codes:
        frame = frame.f_back
    return frame is not None


def _handlers() -> Dict[int, Any]:
    """Return the handlers that are Python's, by their signals."""
    found = {number: signal.getsignal(number) for number in (getattr(signal, name) for name in _NAMES)}
    return {number: handler for number, handler in found.items() if callable(handler)}
