"""Finding the processes of a job that have loaded MXNet without the guard."""

from __future__ import annotations

import contextlib
import glob
import os
import time
from typing import Iterator

from ...worker import journal

_PAUSE_SECONDS = 0.1  # MXNet is mapped for longer than this before its import ends
_PAUSE_PER_COST = 100


class UnseenProcesses:
    def __init__(self, job_pid: int, folder: str) -> None:
        self.unseen: set[int] = set()
        self._job_pid, self._folder = job_pid, folder
        self._due = 0.0

    def look(self) -> None:
        if time.monotonic() < self._due:
            return
        started = time.thread_time()
        self.unseen.update(self._unseen_from(self._job_pid, b""))
        self._due = time.monotonic() + max(_PAUSE_SECONDS, _PAUSE_PER_COST * (time.thread_time() - started))

    def _unseen_from(self, pid: int, parents_command: bytes) -> Iterator[int]:
        command = _read(f"/proc/{pid}/cmdline")
        # A fork has its parent's libraries, and a worker of a pre-flight in the job is none of the job's.
        is_known = pid in self.unseen or command == parents_command or b"_lt_worker" in command
        # A process writes its journal before it loads MXNet, so that is looked for last.
        if (
            not (is_known or self._has_a_journal(pid))
            and b"/libmxnet." in _read(f"/proc/{pid}/maps")
            and not self._has_a_journal(pid)
        ):
            yield pid
        for listing in glob.glob(f"/proc/{pid}/task/*/children"):
            for child in _read(listing).split():
                yield from self._unseen_from(int(child), command)

    def _has_a_journal(self, pid: int) -> bool:
        return os.path.exists(journal.path_of(self._folder, pid))


def _read(path: str) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""
