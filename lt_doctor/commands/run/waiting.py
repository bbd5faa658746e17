"""Saying that a job waits for the guard, so that nobody takes it for a job that hangs."""

from __future__ import annotations

import contextlib
import threading
import time
from typing import Callable, Iterator

_QUIET_SECONDS = 5.0
_GROWTH = 10  # each notice comes after this many times as long a wait as the one before
_SAME_WAIT_SECONDS = 1.0  # after more work than this between two questions, the count begins anew


class WaitNotices:
    """The notices that a job waits. They add its waits up, since a first step has hundreds of short ones."""

    def __init__(self, say: Callable[[str], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._say, self._clock = say, clock
        self._ended = -float("inf")
        self._waited_seconds, self._due_seconds = 0.0, _QUIET_SECONDS

    @contextlib.contextmanager
    def waiting(self, where: str) -> Iterator[None]:
        """Say whenever it is due, during the block, that the job waits at that place."""
        if self._clock() - self._ended > _SAME_WAIT_SECONDS:
            self._waited_seconds, self._due_seconds = 0.0, _QUIET_SECONDS
        began, is_over = self._clock() - self._waited_seconds, threading.Event()
        thread = threading.Thread(
            target=self._watch, args=(where, began, is_over), name="lt-doctor", daemon=True
        )
        with contextlib.suppress(RuntimeError):  # no room for a thread: the call is still judged
            thread.start()
        try:
            yield
        finally:
            is_over.set()
            if thread.is_alive():
                thread.join()
            self._ended = self._clock()
            self._waited_seconds = self._ended - began

    def _watch(self, where: str, began: float, is_over: threading.Event) -> None:
        while True:
            waited_seconds = self._clock() - began
            if waited_seconds >= self._due_seconds:
                self._due_seconds = _GROWTH * waited_seconds
                with contextlib.suppress(OSError, ValueError):  # the log is full, or closed
                    waited = f"The job has waited {waited_seconds:,.0f} s for the guard"
                    self._say(f"{waited}, which is checking {where or 'its calls'}.")
            if is_over.wait(self._due_seconds - waited_seconds):
                return
