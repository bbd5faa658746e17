"""Attending a job that `run` has started, from its first message to its report."""

from __future__ import annotations

import contextlib
import socket
import threading
import time
from typing import Callable, NamedTuple

from ...patient.deaths import exit_status
from ...patient.job import Job
from ...report import Report
from ...worker.guard_messages import Answer, Message
from . import ending, growth, oom_killer
from .ending import Ending
from .memory_history import MemoryHistory
from .server import GuardOptions, GuardServer, News, is_alive
from .stopping import Shutdown
from .unseen import UnseenProcesses

_QUIET_SECONDS = 15.0  # a stopped job that cleans up for longer is said to
_HASTE_SECONDS = 1.0  # for a rehearsal that is under way when the job is ended from outside
_GROWTH_SAID_AFTER_SECONDS = 60.0
_HOW_IT_ENTERS = (
    "The guard enters a Python by PYTHONPATH, so it misses one that runs with -E, -I or -S, in a container, "
    "on another box, or with a PYTHONPATH that does not keep the old one."
)
_KEEP_THE_PATH = "Write export PYTHONPATH=.:$PYTHONPATH, or put lt-doctor run directly before that Python."


class Outcome(NamedTuple):
    report: Report  # not redacted
    exit_status: int  # the job's own; but 1 after an error under `stop`, and 0 after --steps
    was_interrupted: bool = False  # it has died of SIGINT, or of KeyboardInterrupt


class Supervisor:
    def __init__(
        self,
        job: Job,
        folder: str,
        listener: socket.socket,
        options: GuardOptions,
        say: Callable[[str], None],
    ):
        self._job, self._options, self._say = job, options, say
        self._history, self._counter = MemoryHistory(folder), oom_killer.RecentCounts()
        self._unseen = UnseenProcesses(job.pid, folder)
        self._stop: Shutdown | None = None
        self._ended = threading.Event()
        self._ending, self._has_late_errors = Ending(""), False
        self._server = GuardServer(
            folder, options, listener, say=say, on_news=self._tell, on_stopping=self._follow_the_stop
        )

    def outcome(self, is_hurried: Callable[[], bool]) -> Outcome:
        """Wait for the job's end. Once `is_hurried`, no rehearsal is waited for."""
        watch = threading.Thread(target=self._watch, args=(is_hurried,), daemon=True)
        watch.start()
        returncode = self._job.wait()
        self._ended.set()
        watch.join()
        server, history = self._server, self._history
        history.peak_bytes = max(history.peak_bytes, self._job.peak_bytes)
        self._ending = self._read_ending(returncode)
        was_hurried = server.is_hurried()
        server.finish(lambda: self._examine_the_end(returncode, was_hurried or is_hurried()))
        while not server.has_finished(_HASTE_SECONDS):
            if was_hurried or is_hurried():
                server.results.mark_incomplete("Interrupted: a rehearsal was under way.")
                break
        status = exit_status(returncode)
        if self._stop and not self._ending.is_death:
            status = 1 if server.stopped_at else 0
        has_failed = self._options.stops and (server.went_past_an_error or self._has_late_errors)
        return Outcome(self._report(status), status or int(has_failed), self._ending.is_interrupt)

    def _read_ending(self, returncode: int) -> Ending:
        server = self._server
        if self._stop and server.stopped_at:
            return Ending(f"stopped by the guard, for the call at {server.stopped_at}")
        if self._stop:
            return Ending(f"ended by the guard, as --steps {self._options.steps} asks")
        return ending.read(returncode, server, self._counter.before, self._history, self._job.end_of_log())

    def _examine_the_end(self, returncode: int, is_hurried: bool) -> None:
        self._ending = self._read_ending(returncode)  # again, now that its last words are in
        if is_hurried:
            if self._server.triage.overdue():
                self._server.results.mark_incomplete(
                    "Interrupted: the largest spared calls were not rehearsed."
                )
            return
        if self._ending.is_death:
            ending.find_the_cause(self._server, self._ending)
        if not self._server.stopped_at:
            self._has_late_errors = self._server.results.has_error(ending.rehearse_overdue(self._server))

    def _report(self, status: int) -> Report:
        server, end = self._server, self._ending
        server.results.add(list(end.findings), "")
        if server.recorder:
            server.recorder.close()
        if unseen := len(self._unseen.unseen):
            loaded = "A process of the job" if unseen == 1 else f"{unseen:,} processes of the job"
            server.results.mark_incomplete(
                f"{loaded} loaded MXNet and went unseen. {_HOW_IT_ENTERS} {_KEEP_THE_PATH}"
            )
        if not (
            server.read_the_journals()["calls"] or any(server.results.calls.values()) or server.stopped_at
        ):
            how = "" if server.processes or unseen else f" Nor was an import of MXNet. {_HOW_IT_ENTERS}"
            server.results.mark_incomplete(f"No MXNet call was seen.{how}")
        elif any(is_alive(each.pid) for each in server.processes.copy().values() if not each.is_helper):
            server.results.mark_incomplete("A Python of the job outlives it, and goes on unguarded.")
        elif status and not server.results.errors:
            server.results.mark_incomplete(
                "The job did not come to its end, so its later calls were not seen."
            )
        if not status and end.is_death:
            server.results.mark_incomplete("A Python of the job failed, though the job's own status is 0.")
        job = {"exit_status": status, "signal": end.signal, "ending": end.words}
        if end.private_words:
            job["exception_text"] = end.private_words
        return ending.report(
            server, self._history, {**job, "stopped": bool(self._stop), "died": end.is_death}
        )

    def _watch(self, is_hurried: Callable[[], bool]) -> None:
        server, history, growth_due = (
            self._server,
            self._history,
            time.monotonic() + _GROWTH_SAID_AFTER_SECONDS,
        )
        try:
            while not self._stop:
                history.sample(list(server.processes) or [self._job.pid], server.job_clock())
                self._counter.keep_up()
                self._unseen.look()
                if time.monotonic() > growth_due:
                    grown = growth.find(history, least_seconds=_GROWTH_SAID_AFTER_SECONDS)
                    growth_due = float("inf") if grown else time.monotonic() + _GROWTH_SAID_AFTER_SECONDS
                    if grown and server.results.add([grown], ""):
                        self._tell(News([grown]))
                if self._ended.wait(history.pause_seconds):
                    break
        except Exception as error:
            server.results.step_aside(f"{type(error).__name__}: {error}")
            while not (self._stop or self._ended.wait(_HASTE_SECONDS)):
                pass
        said_at = time.monotonic() + _QUIET_SECONDS
        while self._stop and self._stop.keep_up(server.processes.copy()):
            if self._ended.is_set() and is_hurried():
                return
            if time.monotonic() > said_at:
                said_at = float("inf")
                self._say_if_possible(
                    "The job was stopped, and is still cleaning up. Ctrl-C interrupts that."
                )
            time.sleep(0.02)
        if self._stop:
            self._stop.end_the_launchers(server.processes.copy())

    def _tell(self, news: News) -> Answer:
        """Print a line for each finding, unless the job is stopped and so has its report at once."""
        for finding in [] if news.stops else news.findings:
            said = ": ".join(filter(None, (news.where, f"{finding.summary} [{finding.id}].")))
            self._say_if_possible(f"{said} {news.going_on}".rstrip())
        return {}

    def _say_if_possible(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._say(text)

    def _follow_the_stop(self, message: Message) -> None:
        """Take a process's word that it is about to stop, or that it has ended."""
        pid, watched = message["pid"], self._server.processes.copy()
        if message["about"] == "end":
            if self._stop and pid == self._stop.leaving:
                self._stop.end_the_launchers(watched)
            return
        stop = self._stop or Shutdown(self._job.pid, pid, self._server.work_to_lose)
        if message["in_main_thread"]:  # any other thread cannot end its process
            stop.spare(pid)
        stop.interrupt(watched)
        self._stop = stop
