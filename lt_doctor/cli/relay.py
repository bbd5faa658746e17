"""Handing signals on to a job, once each.

The job is in our process group, so what a terminal or a launcher sends to the group has reached it already.
Only what was sent to us alone is handed on. A signal does not say which it was, so a bystander in the same
group shows it: a shell that does nothing but end when a signal reaches it, with that signal's number.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import threading
import time
from typing import Callable

_NAMES = ("HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "ALRM")
_ENDING = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM")
_GROUP_SECONDS = 0.25  # `timeout` signals the process, and then its group
_HURRY_SECONDS = 5.0


class Relay:
    """A forwarder of signals to the job. Make it before the job, so that no signal falls between the two."""

    def __init__(self) -> None:
        # Any thread may get a signal, and Python's handler waits for the main one. This is told at once.
        self._arrivals, told = os.pipe()
        os.set_blocking(told, False)
        signal.set_wakeup_fd(told, warn_on_full_buffer=False)
        self._asked_to_end: float | None = None
        self.was_interrupted = False
        self._sentinel = _sentinel()
        for number in _numbers():
            if signal.getsignal(number) != signal.SIG_IGN:  # as `nohup` leaves it, for the job too
                signal.signal(number, self._receive)

    def forward_to(self, send: Callable[[int], None]) -> None:
        threading.Thread(target=self._forward, args=(send,), daemon=True).start()

    def is_hurried(self) -> bool:
        """Whether somebody has just asked for the end. A job may also take a signal and work on for days."""
        return self._asked_to_end is not None and time.monotonic() - self._asked_to_end < _HURRY_SECONDS

    def _receive(self, number: int, _frame: object) -> None:
        self.was_interrupted |= number == signal.SIGINT
        if signal.Signals(number).name in _ENDING:
            self._asked_to_end = time.monotonic()

    def _forward(self, send: Callable[[int], None]) -> None:
        waiting: list[int] = []
        while True:
            while not waiting:
                waiting = self._arrived(None)
            reached = self._reached_the_group()
            if reached is None:
                send(waiting.pop(0))
                continue
            waiting += self._arrived(0 if reached in waiting else _GROUP_SECONDS)
            waiting = [number for number in waiting if number != reached]

    def _arrived(self, patience_seconds: float | None) -> list[int]:
        if not select.select([self._arrivals], [], [], patience_seconds)[0]:
            return []
        return [number for number in os.read(self._arrivals, 4096) if number in _numbers()]

    def _reached_the_group(self) -> int | None:
        """Return the signal that has reached the whole process group, if any has."""
        if self._sentinel is None:
            return None
        try:
            status = self._sentinel.wait(_GROUP_SECONDS)
        except subprocess.TimeoutExpired:
            return None
        self._sentinel = _sentinel()
        return abs(status)  # it is negative if the signal came before the traps were set


def _numbers() -> dict[int, str]:
    return {getattr(signal, f"SIG{name}").value: name for name in _NAMES}


def _sentinel() -> subprocess.Popen[bytes] | None:
    """Start a shell that exits with the number of the first signal that it gets, or when we end."""
    code = "".join(f"trap 'exit {number}' {name}; " for number, name in _numbers().items()) + "read nothing"
    with contextlib.suppress(OSError):
        silent = subprocess.DEVNULL
        return subprocess.Popen(["/bin/sh", "-c", code], stdin=subprocess.PIPE, stdout=silent, stderr=silent)
    return None
