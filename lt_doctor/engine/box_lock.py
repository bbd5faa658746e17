"""Doctors that share a box take turns at the giant probes, whoever runs them."""

from __future__ import annotations

import contextlib
import logging
import os
import re
import sys
import time
from typing import Callable, Iterator

from ..patient import footprint
from ..worker.memory import kernel_files

if sys.platform != "win32":
    import fcntl

_log = logging.getLogger(__name__)
# Not the temporary folder of the environment, which a scheduler makes anew for each job.
_PATH = "/tmp/lt-doctor.lock"
_POLL_SECONDS = 0.1


class BoxLock:
    """All the waits of one run, for the box or the cache, take at most `timeout_seconds`. It says so once."""

    def __init__(self, timeout_seconds: float, say: Callable[[str], None]) -> None:
        self.timeout_seconds, self._say = timeout_seconds, say
        self._waited_seconds = 0.0
        self._has_said = False

    @contextlib.contextmanager
    def turn(self, stop: Callable[[], bool] = lambda: False) -> Iterator[bool]:
        """Hold the lock, or yield False if the wait ran out. A box with no such lock counts as free."""
        with contextlib.ExitStack() as stack:
            has_turn = True
            if sys.platform != "win32":
                with contextlib.suppress(OSError):
                    path = os.environ.get("LT_DOCTOR_LOCK") or _PATH
                    has_turn = self.wait_for(lambda: _take_turn(path, stack), stop)
            yield has_turn

    def wait_for(self, take: Callable[[], bool], stop: Callable[[], bool] = lambda: False) -> bool:
        """Try until `take` succeeds, or the time is spent."""
        while not take():
            if self._waited_seconds >= self.timeout_seconds or stop():
                _log.debug("gave up a wait for another doctor after %.1f s", self._waited_seconds)
                return False
            if not self._has_said:
                self._has_said = True
                self._say(
                    "Waiting for another lt-doctor that shares this box or its cache, "
                    f"for up to {self.timeout_seconds:g} s (--lock-timeout)."
                )
            started = time.monotonic()
            time.sleep(_POLL_SECONDS)
            self._waited_seconds += time.monotonic() - started
        return True


def _take_turn(path: str, held: contextlib.ExitStack) -> bool:
    """Try for the lock. Those who pass a suspended holder take turns on a second file."""
    with contextlib.ExitStack() as opened:
        descriptor = _open(path)
        opened.callback(os.close, descriptor)
        if _take(descriptor):
            held.push(opened.pop_all())
            return True
        return _is_holder_suspended(descriptor) and _take_turn(f"{path}.next", held)


def _is_holder_suspended(descriptor: int) -> bool:
    # By inode alone: on overlayfs and btrfs, stat and /proc/locks number the device differently.
    row = rf"^\d+: FLOCK +\w+ +\w+ +(\d+) \w+:\w+:{os.fstat(descriptor).st_ino} "
    pids = re.findall(row, kernel_files.text("/proc/locks"), re.MULTILINE)
    holders = [footprint.measure(int(pid)) for pid in pids]
    return bool(holders) and all(holder and holder.stopped for holder in holders)


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _open(path: str) -> int:
    """Open it read-only, and without O_CREAT if it exists: Linux allows no more on another user's file."""
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        descriptor = os.open(path, flags | os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        return os.open(path, flags)
    os.fchmod(descriptor, 0o644)
    return descriptor
