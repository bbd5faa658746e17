"""The thread that answers a job's processes, one message at a time."""

from __future__ import annotations

import contextlib
import itertools
import logging
import os
import signal
import socket
import threading
import time
from collections import Counter
from dataclasses import dataclass
from typing import Callable, NamedTuple

from ...engine.options import RunOptions
from ...patient import footprint
from ...report import Finding
from ...worker import guard_messages, journal
from ...worker.guard_messages import Answer, Message
from .fixing import Fixer
from .job_results import JobResults
from .sessions import Sessions
from .stopping import WorkToLose
from .triage import Triage
from .waiting import WaitNotices

_log = logging.getLogger(__name__)
_REST_AFTER_SECONDS = 5.0
_MESSAGE_SECONDS = 60.0  # a process that was stopped halfway through one must not hold up the others
_MOST_FINISHED, _MOST_FAULTS = 32, 100
_CYTHON = (
    "This MXNet was built with Cython modules, which the guard cannot watch, so the job runs unguarded. "
    "Set MXNET_ENABLE_CYTHON=0 before MXNet is imported, and it uses its Python modules instead."
)


class GuardOptions(NamedTuple):
    options: RunOptions = RunOptions()
    on_error: str = "stop"
    steps: int | None = None
    ignore: tuple[str, ...] = ()
    record: str | None = None  # the file that a step is saved in

    @property
    def stops(self) -> bool:
        return self.on_error != "warn"


@dataclass
class Process:
    pid: int
    origin: int
    settings: dict[str, str]
    is_helper: bool  # another Python of the job has started it, and hears of its end
    interrupt: int = signal.SIGINT
    exception: tuple[str, str] = ("", "")  # the type and the text of the one that has ended it
    last_words: str | None = None  # its traceback, or ""; None until it has ended in good order

    @property
    def is_fork(self) -> bool:
        return self.pid != self.origin


class News(NamedTuple):
    """The findings that a job is to hear of while it runs."""

    findings: list[Finding]
    where: str = ""
    stops: bool = False
    going_on: str = ""  # a sentence that says why the job is not stopped for them


class _PendingStop(NamedTuple):
    """Errors for which a process has been asked to stop."""

    errors: list[Finding]
    where: str
    message: Message
    unsaid: list[Finding]


class GuardServer:
    def __init__(
        self,
        folder: str,
        options: GuardOptions,
        listener: socket.socket,
        *,
        say: Callable[[str], None],
        on_news: Callable[[News], Answer],
        on_stopping: Callable[[Message], None] | None = None,
    ) -> None:
        """Start to serve. Without `on_stopping`, the job is this very process."""
        self.folder, self.results = folder, JobResults(options.ignore)
        self.processes: dict[int, Process] = {}
        self.stopped_at: str | None = None
        self.work_to_lose = WorkToLose(folder, is_in_process=on_stopping is None)
        self._faults: dict[int, _PendingStop] = {}
        self._numbers = itertools.count(guard_messages.LAST_STEP + 1)
        self._not_stopped_for: set[int] = set()
        self._is_finishing = False
        self._options, self._listener, self._say = options, listener, say
        self._on_news, self._on_stopping = on_news, on_stopping
        self._forgotten = Counter(calls=0, backward_passes=0)
        self._sessions = Sessions(options.options, self.results, say, folder if on_stopping else None)
        self.fixer = Fixer(self.results, folder, say) if options.on_error == "fix" else None
        self.triage = Triage(
            self._sessions,
            self.results,
            folder,
            stops=options.stops,
            would_stop=self._would_stop,
            fixer=self.fixer,
        )
        self.recorder = None
        if options.record:
            from .recording import Recorder  # here, since its reader's schema library is slow to import

            self.recorder = Recorder(options.record, folder, self._sessions, self.results, say)
        self._notices = WaitNotices(say)
        self._busy_seconds = 0.0
        self._busy_since: float | None = None
        self._last_work: Callable[[], None] = lambda: None
        self._thread = threading.Thread(target=self._serve, name="lt-doctor", daemon=True)
        self._thread.start()

    def job_clock(self) -> float:
        """Return the time in seconds, on a clock that stands still while the job waits for us."""
        return (self._busy_since or time.monotonic()) - self._busy_seconds

    @property
    def went_past_an_error(self) -> bool:
        """Whether the job has made a call for which it would have been stopped at another time."""
        return bool(self._not_stopped_for)

    def is_hurried(self) -> bool:
        """Return whether a process of the job was told to end, and did not wait for our answers."""
        all_counters = (journal.read_counters(self.folder, pid) for pid in self.processes.copy())
        return any(counters and counters["is_hurried"] for counters in all_counters)

    def finish(self, last_work: Callable[[], None]) -> None:
        """Answer what is waiting, do `last_work` on this thread, and end."""
        self._last_work = last_work
        self._is_finishing = True
        # Where the folder has been removed, the thread notices by itself.
        with contextlib.suppress(OSError):
            guard_messages.tell(self.folder, {"about": "finish"})

    def has_finished(self, within_seconds: float | None) -> bool:
        self._thread.join(within_seconds)
        return not self._thread.is_alive()

    def read_the_journals(self) -> Counter[str]:
        """Return the counts of the calls and the backward passes of all the job's processes so far."""
        total = self._forgotten.copy()
        for pid in self.processes.copy():
            total.update(self._read_journal(pid))
        return total

    def _read_journal(self, pid: int) -> dict[str, int]:
        if failure := journal.read_failure(self.folder, pid):
            self.results.step_aside(failure)
        counters = journal.read_counters(self.folder, pid)
        return (
            {"calls": counters["calls"], "backward_passes": counters["backward_passes"]} if counters else {}
        )

    def _serve(self) -> None:
        try:
            with self._listener:
                self._listener.settimeout(_REST_AFTER_SECONDS)
                while self._take_one():
                    pass
            if self.recorder:
                self.recorder.write_the_waiting()
            self._last_work()
            self.triage.expected_errors.settle()
        except Exception as error:  # the job finds nobody at the socket, and goes on alone
            _log.debug("the guard's server failed", exc_info=True)
            self.results.step_aside(f"{type(error).__name__}: {error}")
        finally:
            self._sessions.rest()

    def _take_one(self) -> bool:
        try:
            connection, _ = self._listener.accept()
        except socket.timeout:
            if self.recorder:
                self.recorder.write_the_waiting()
            self._sessions.rest()
            if not os.path.exists(os.path.join(self.folder, guard_messages.SOCKET_NAME)):
                self.results.step_aside("its temporary folder was removed")
            return not self._is_finishing
        with connection:
            connection.settimeout(_MESSAGE_SECONDS)
            try:
                message: Message = guard_messages.receive(connection)
            except (OSError, ValueError) as error:
                # One that has said nothing has made no call, as with a loader's worker that is being ended.
                if getattr(error, "doc", None) != "":
                    self.results.mark_incomplete(
                        "A process of the job was ended or interrupted as it told of a call."
                    )
                return True
            if message["about"] == "finish":
                return False
            try:
                answer = self._answer(message)
                _log.debug(
                    "process %s tells of: %s; stop: %s", message["pid"], message["about"], answer.get("stop")
                )
            except Exception as error:
                _log.debug("the guard failed to judge a %s", message["about"], exc_info=True)
                self.results.step_aside(f"{type(error).__name__}: {error}")
                answer = {"step_aside": True}
            with contextlib.suppress(OSError):  # not every message waits for an answer
                guard_messages.reply(connection, answer)
        return True

    def _answer(self, message: Message) -> Answer:
        about = message["about"]
        if about == "start":
            self._meet(message)
        elif about == "cython":
            self.results.mark_incomplete(_CYTHON)
            self._say(_CYTHON)
        elif about == "end":
            if process := self.processes.get(message["pid"]):
                process.last_words = message["text"]
                process.exception = message.get("exception", process.exception)
            if self._on_stopping:
                self._on_stopping(message)
        elif about == "stopping":
            return self._decide(message)
        else:
            with self._notices.waiting(message.get("where", "")), self.results.judging(message):
                return {**self._judge(message), "steps": self._options.steps}
        return {}

    def _meet(self, start: Message) -> None:
        self._forget_the_finished()
        pid, origin = start["pid"], start["origin"]
        is_helper = pid != origin or start["parent"] in self.processes
        self.processes[pid] = Process(
            pid, origin, start["settings"], is_helper, start.get("interrupt", signal.SIGINT)
        )
        if pid == origin:
            self._sessions.meet(start)
            # While the job imports MXNet. Not in the job's own process: MXNet stops its engine for a fork,
            # which is safe only while the job waits for us.
            if self._on_stopping:
                self._sessions.of(start)

    def _forget_the_finished(self) -> None:
        """Drop processes that have ended, since a DataLoader may fork its workers anew for each epoch."""
        finished = [process for process in self.processes.values() if not is_alive(process.pid)]
        for process in finished[1:-_MOST_FINISHED]:
            del self.processes[process.pid]
            self._forgotten.update(self._read_journal(process.pid))
            with contextlib.suppress(OSError):
                os.remove(journal.path_of(self.folder, process.pid))

    def _judge(self, message: Message) -> Answer:
        if process := self.processes.get(message["pid"]):
            process.settings = message["settings"]
        self._busy_since = started = time.monotonic()
        try:
            if message["about"] == "raised":
                placed = self.triage.expected_errors.met(message["where"], message["text"])
                answer: Answer = {}
            elif message["about"] == "record" and self.recorder:
                placed, answer = [], self.recorder.answer(message)
            else:
                findings, answer = self.triage.findings(message)
                if self.recorder and self.recorder.wants_a_fault(findings):
                    answer = {**answer, "record": {"wants_the_fault": True}}
                placed = [(each, message["where"]) for each in findings]
            self._sessions.make_room()
        finally:
            self._busy_seconds += time.monotonic() - started
            self._busy_since = None
        news = [each for finding, where in placed for each in self.results.add([finding], where)]
        self.results.unfinished = []
        where = placed[0][1] if placed else ""
        errors = [each for each, _ in placed if self.results.has_error([each])]
        if errors and self._options.stops:
            answer["fault"] = number = next(self._numbers)
            self._faults[number] = _PendingStop(errors, where, answer.get("call", message), news)
            self._not_stopped_for.add(number)
            self._faults.pop(number - _MOST_FAULTS, None)
            return {**answer, "stop": "now" if any(map(self.results.is_fatal, errors)) else "when_safe"}
        return {**answer, **self._on_news(News(news, where))} if news else answer

    def _would_stop(self, message: Message) -> bool:
        """Return whether the job would be stopped at a wrong call of this message."""
        if self._options.on_error != "stop" or self._is_finishing:
            return False
        return bool(self._options.steps) or not self.work_to_lose.reason(message, self.processes.copy())

    def _decide(self, message: Message) -> Answer:
        """Answer a process that is ready to stop, or that cannot stop where it is."""
        number = message["fault"]
        if number == guard_messages.LAST_STEP:
            return self._stop(message, {})
        if (fault := self._faults.get(number)) is None:
            return {}
        is_a_must = self._options.steps or any(map(self.results.is_fatal, fault.errors))
        reason = None if is_a_must else self.work_to_lose.reason(message, self.processes.copy())
        if message["can_stop"] and not reason:
            self._not_stopped_for.discard(number)
            self._sessions.forget(fault.message)
            self.stopped_at = self.stopped_at or fault.where
            return self._stop(message, self._on_news(News(fault.errors, fault.where, stops=True)))
        self._faults[number] = fault._replace(unsaid=[])
        if reason:
            going_on = f"The job {reason}, so it is left to finish."
            self.results.note(going_on)
        else:
            going_on = (
                "The job cannot be stopped safely here, and is stopped at the next place where it can be."
            )
            self.results.note(
                f"The call at {fault.where} was made, since a stop there would not have been clean."
            )
        answer = self._on_news(News(fault.unsaid, fault.where, going_on=going_on)) if fault.unsaid else {}
        return answer if reason else {**answer, "stop": "when_safe"}

    def _stop(self, message: Message, answer: Answer) -> Answer:
        if self._on_stopping:
            self._on_stopping(message)
        return {**answer, "stop": "now", "fault": message["fault"]}


def is_alive(pid: int) -> bool:
    """Return whether the process runs. One that only waits to be reaped does not."""
    return footprint.measure(pid) is not None
