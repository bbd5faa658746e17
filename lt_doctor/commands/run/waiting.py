"""Saying that a job waits for the guard, so that nobody takes it for a job that hangs."""

from __future__ import annotations

import contextlib
import threading
import time
from typing import Callable, Iterator

_QUIET_SECONDS = 5.0
_GROWTH = 4  # each notice comes after this many times as long a wait as the one before
_SAME_WAIT_SECONDS = 1.0  # a job that works for less than this between two questions has only been waiting


class WaitNotices:
    """Adds up a job's waits, since a first step has hundreds of short ones in a row."""

    def __init__(self, say: Callable[[str], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._say, self._clock = say, clock
        self._began = self._ended = -float("inf")
        self._due_seconds = _QUIET_SECONDS

    @contextlib.contextmanager
    def waiting(self, where: str) -> Iterator[None]:
        """Say whenever it is due, during the block, that the job waits at that place."""
        if self._clock() - self._ended > _SAME_WAIT_SECONDS:
            self._began, self._due_seconds = self._clock(), _QUIET_SECONDS
        is_over = threading.Event()
        thread = threading.Thread(target=self._watch, args=(where, is_over), name="lt-doctor", daemon=True)
        with contextlib.suppress(RuntimeError):  # no room for a thread: the call is still judged
            thread.start()
        try:
            yield
        finally:
            is_over.set()
            if thread.is_alive():
                thread.join()
            self._ended = self._clock()

    def _watch(self, where: str, is_over: threading.Event) -> None:
        while True:
            waited_seconds = self._clock() - self._began
            if waited_seconds >= self._due_seconds:
                self._due_seconds = _GROWTH * waited_seconds
                with contextlib.suppress(OSError, ValueError):  # the log is full, or closed
                    self._say(
                        f"The job has waited {waited_seconds:,.0f} s for the guard, which is checking {where}."
                    )
            if is_over.wait(self._due_seconds - waited_seconds):
                return
