"""The lock on one entry of the cache, which holds only while its holder shows signs of life.

A lock only saves work. If a race gives it two holders, both compute the entry and write it whole.
"""

from __future__ import annotations

import contextlib
import logging
import os
import threading
import time
from typing import Callable, Iterator

_log = logging.getLogger(__name__)

# Tries its argument until that succeeds, or gives up and returns False.
Wait = Callable[[Callable[[], bool]], bool]

_HEARTBEAT_SECONDS = 0.5
# Several beats, and more than the coarsest step of a file system's timestamps.
_SILENT_SECONDS = 4.0


@contextlib.contextmanager
def locked(path: str, wait: Wait) -> Iterator[None]:
    """Hold the lock file `path`, or go on without it if `wait` gives up or the folder is read-only."""
    holder = _Holder(path)
    with contextlib.ExitStack() as held:

        def take() -> bool:
            if holder.is_silent():
                _remove(path)
            try:
                open(path, "x").close()  # no flock, which cluster file systems often lack
            except FileExistsError:
                return False
            held.callback(_remove, path)
            held.enter_context(_heartbeat(path))
            return True

        with contextlib.suppress(OSError):
            started, is_held = time.monotonic(), wait(take)
            _log.debug(
                "waited %.2f s for %s; taken: %s", time.monotonic() - started, os.path.basename(path), is_held
            )
        yield


def _remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


class _Holder:
    """Whoever holds a lock file, as a waiter sees it. The boxes' clocks need not agree."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._last_beat, self._heard_at = 0, time.monotonic()

    def is_silent(self) -> bool:
        """Return whether the file has stood unchanged for so long that its holder is suspended or dead."""
        try:
            with open(self._path, "rb") as file:  # NFS may answer a bare stat from its cache
                beat = os.fstat(file.fileno()).st_mtime_ns
        except FileNotFoundError:
            return False
        if beat != self._last_beat:
            self._last_beat, self._heard_at = beat, time.monotonic()
        return time.monotonic() - self._heard_at > _SILENT_SECONDS


@contextlib.contextmanager
def _heartbeat(path: str) -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_HEARTBEAT_SECONDS):
            with contextlib.suppress(OSError):
                os.utime(path)

    with contextlib.suppress(RuntimeError):  # a tight ulimit leaves no room for a thread
        threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
