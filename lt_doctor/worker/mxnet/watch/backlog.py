"""The queue that a loop would build up unguarded. Our look at its gradients waits, and so hides it."""

import time
from typing import Any, Callable, Optional

from ...guard_messages import Message

_CALL_BYTES = 1024  # about what a queued call holds, without its arrays
_LEAST_BYTES, _LEAST_STEPS = 32 * 2**20, 20


class Backlog:
    def __init__(self) -> None:
        self.is_drained = True  # the job itself has waited for the engine
        self.copied_bytes = 0  # of new arrays that it has filled, which a queue keeps alive
        self._began = self._waited_seconds = 0.0
        self._steps = self._calls = self._new_calls = 0
        self._is_told = False

    def timed(self, wait: Callable[..., Any], *arguments: Any) -> Any:
        """Make a wait of our own."""
        started = time.monotonic()
        try:
            return wait(*arguments)
        finally:
            self._waited_seconds += time.monotonic() - started

    def after_a_step(self, calls: int, new_calls: int) -> Optional[Message]:
        """Return what to tell the doctor, once, if the engine is far behind the job's Python."""
        now = time.monotonic()
        if self.is_drained or (new_calls > self._new_calls and self._steps < _LEAST_STEPS):
            self.is_drained, self.copied_bytes, self._waited_seconds = False, 0, 0.0
            self._began, self._steps, self._calls, self._new_calls = now, 0, calls, new_calls
            return None
        self._steps += 1
        own_seconds = now - self._began - self._waited_seconds
        if self._is_told or self._steps < _LEAST_STEPS or self._waited_seconds <= own_seconds:
            return None
        # In the time that Python alone takes, the engine would have done at most this share of the work.
        done = own_seconds / self._waited_seconds
        backlog_bytes = int((1 - done) * (self.copied_bytes + _CALL_BYTES * (calls - self._calls)))
        if backlog_bytes < _LEAST_BYTES:
            return None
        self._is_told = True
        return {
            "about": "backlog",
            "backlog_bytes": backlog_bytes,
            "seconds": own_seconds,
            "steps": self._steps,
        }
