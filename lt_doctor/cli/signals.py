"""SIGINT, SIGTERM and SIGHUP all arrive as KeyboardInterrupt, so that the partial report is written."""

from __future__ import annotations

import signal
import time

# `timeout` and job launchers signal the process and then its group: that is one request, not two.
_REPEAT_SECONDS = 2.0

_first: tuple[int, float] | None = None  # the signal, and when it came
_held = False


def install() -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) != signal.SIG_IGN:  # as `nohup` leaves it
            signal.signal(number, _interrupt)


def hold() -> None:
    """Defer the next signal, so that the finished report goes out. A later one still interrupts."""
    global _held
    _held = True


def exit_code() -> int | None:
    """Return the exit code for the signal that has come, if any, as a shell would report it."""
    return 128 + _first[0] if _first else None


def _interrupt(number: int, _frame: object) -> None:
    global _first
    if _first is None:
        _first = (number, time.monotonic())
        if not _held:
            raise KeyboardInterrupt
    elif time.monotonic() - _first[1] > _REPEAT_SECONDS:
        raise KeyboardInterrupt
