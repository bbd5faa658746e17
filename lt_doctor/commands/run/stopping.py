"""Whether a job is stopped at a fault, and how its other processes then end. docs/run.md states the rule."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
import time
from typing import TYPE_CHECKING, Iterable, Mapping

from ...patient import footprint, open_files
from ...worker import journal
from ...worker.guard_messages import Message

if TYPE_CHECKING:
    import psutil

    from .server import Process

_WRITING_SECONDS = 5.0  # a file that has not changed for this long is a log, and no checkpoint in the making


class WorkToLose:
    """The rule that says when a job must not be stopped for wrong numbers, and why."""

    def __init__(self, folder: str, is_in_process: bool) -> None:
        self._folder = os.path.realpath(folder)
        # Under `run` the job has inherited these. A notebook keeps its history open to read and to write.
        ours = open_files.being_written(os.getpid())
        self._not_the_jobs = {each for each in ours if not (is_in_process and each.is_write_only)}

    def reason(self, message: Message, pids: Iterable[int]) -> str | None:
        """Return words that follow "The job", or None if none of these processes has anything to lose."""
        alive = [pid for pid in pids if footprint.measure(pid)]
        all_counters = (journal.read_counters(self._folder, pid) for pid in alive)
        if message.get("has_work_to_lose") or any(
            counters and counters["has_work_to_lose"] for counters in all_counters
        ):
            return "is past its first steps"
        for pid in alive:
            for path in self.files(pid, message.get("streams", ()) if pid == message["pid"] else ()):
                return f"has {os.path.basename(path)} open for writing"
        return None

    def files(self, pid: int, streams: Iterable[int] = ()) -> list[str]:
        found = open_files.being_written(pid, set(streams)) - self._not_the_jobs
        return sorted(each.path for each in found if os.path.dirname(each.path) != self._folder)


class Shutdown:
    """The end of the rest of a job, one of whose Pythons is leaving by itself. It kills nothing."""

    def __init__(self, job_pid: int, leaving: int, work: WorkToLose) -> None:
        import psutil  # here, since most jobs end by themselves

        self._work, self.leaving, self._lock = work, leaving, threading.Lock()
        self._told: set[int] = set()
        self._others: list[psutil.Process] = []
        self._launchers: list[psutil.Process] = []
        with contextlib.suppress(psutil.Error):
            root, own = psutil.Process(job_pid), psutil.Process(leaving)
            tree, children = [root, *root.children(recursive=True)], own.children(recursive=True)
            self._others = [each for each in tree if each not in children]  # a Python ends its own children
            self._launchers = [each for each in own.parents() if each in tree]

    def spare(self, pid: int) -> None:
        """Send nothing to a process that is leaving by itself: a signal would cut its clean-up short."""
        with self._lock:
            self._told.add(pid)

    def interrupt(self, watched: Mapping[int, Process]) -> None:
        """Interrupt each Python that has imported MXNet, once it is not in the middle of a file."""
        for process in self._others:
            python = watched.get(process.pid)
            if python and not python.is_fork and not self._is_writing(process.pid):
                self._send(process, python.interrupt)

    def end_the_launchers(self, watched: Mapping[int, Process]) -> None:
        """Keep a script from going on to its next command. Call this once the Python has cleaned up."""
        import psutil  # as above

        can_interrupt = signal.getsignal(signal.SIGINT) != signal.SIG_IGN  # a background job inherits that
        for process in self._launchers:
            with contextlib.suppress(psutil.Error):
                if process.pid not in watched and not self._is_writing(process.pid):
                    is_python = can_interrupt and "python" in os.path.basename(process.exe())
                    self._send(process, signal.SIGINT if is_python else signal.SIGTERM)

    def keep_up(self, watched: Mapping[int, Process]) -> bool:
        """Send what is due, and return whether a Python is still cleaning up."""
        self.interrupt(watched)
        if footprint.measure(self.leaving) is None:
            self.end_the_launchers(watched)
        return any(footprint.measure(each.pid) for each in self._others if each.pid in watched)

    def _is_writing(self, pid: int) -> bool:
        with contextlib.suppress(OSError):
            changed = map(os.path.getmtime, self._work.files(pid))
            return any(time.time() - each < _WRITING_SECONDS for each in changed)
        return True

    def _send(self, process: psutil.Process, number: int) -> None:
        import psutil  # as above

        with self._lock, contextlib.suppress(psutil.Error):
            if process.pid not in self._told:
                self._told.add(process.pid)
                process.send_signal(number)
