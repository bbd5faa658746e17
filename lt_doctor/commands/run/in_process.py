"""`lt_doctor.guard()`: the job is this very process."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import traceback
import warnings
from types import TracebackType
from typing import Iterable, Literal

from ... import debug, results
from ...engine.options import LOCK_TIMEOUT_SECONDS
from ...errors import InputError
from ...patient import footprint
from ...patient.job import guard_socket
from ...report import Finding, Report
from ...report.loading import from_dict
from ...results import PreflightError, PreflightWarning, for_the_caller
from ...worker.guard_messages import Answer
from ...worker.mxnet.watch import lines
from ...worker.mxnet.watch.hooks import Hooks
from ...worker.mxnet.watch.import_hook import ImportHook
from ...worker.mxnet.watch.stopping import StopStyle
from ...worker.mxnet.watch.watcher import Watcher
from .. import project
from ..arguments import choose, ignores, run_options
from . import ending
from .memory_history import MemoryHistory
from .server import GuardOptions, GuardServer, News

_HASTE_SECONDS = 1.0
_one_at_a_time = threading.Lock()


def guard(
    on_error: Literal["raise", "stop", "warn", "fix"] | None = None,
    *,
    ignore: str | Iterable[str] = (),
    max_memory: str | int | None = None,
    redact: bool = True,
    lock_timeout: float = LOCK_TIMEOUT_SECONDS,
) -> Guard:
    """Rehearse each new MXNet call of this process before it is made, as `lt-doctor run` does.

        with lt_doctor.guard() as guard:
            train()
        print(guard.report)

    on_error: "raise" (or "stop") raises PreflightError in place of a faulty call. Where the job has work to
        lose, it warns at once and raises at the end of the block. "warn" gives one PreflightWarning for
        each fault, and makes the call. "fix" makes the call with a verified cure in its place, and treats
        a fault that has none as "raise" does. The report lists each cure, with the code to paste.
        The default is `on-error` under [tool.lt-doctor] in pyproject.toml, or else "raise".
    ignore: findings to leave out of the verdict, as FINDING[:SUBJECT][@PLACE]. A place is file:line, a file
        or a layer, and may be a glob. Those under [tool.lt-doctor] in pyproject.toml are added.
    max_memory: the most that a rehearsal may take, as in "2G".
    redact: keep user names, host names and home paths out of the report.
    lock_timeout: the longest wait, in seconds, for another doctor on this box.

    A block that leaves its report incomplete warns. Bad arguments raise ValueError.
    """
    debug.start_trace()
    chosen = project.settings().choices.get("on-error", "raise") if on_error is None else on_error
    choose("on_error", chosen, ("raise", "stop", "warn", "fix"))
    options = run_options("cpu", max_memory, None, lock_timeout)
    return Guard(GuardOptions(options, chosen, ignore=ignores(ignore)), redact)


class Guard:
    def __init__(self, options: GuardOptions, redact: bool) -> None:
        self._options, self._redact = options, redact
        self._undo = contextlib.ExitStack()
        self._watcher: Watcher | None = None
        not_begun = results.Report("run", complete=False, notes=("The guard has not begun.",))
        self._final: results.Report | None = not_begun

    @property
    def report(self) -> results.Report:
        """The report of what is known so far, which is final once the block has ended."""
        if self._final is not None:
            return self._final
        job = {"exit_status": None, "signal": None, "ending": None}
        return self._finished(ending.report(self._server, self._history, job))

    def __enter__(self) -> Guard:
        if not _one_at_a_time.acquire(blocking=False):
            raise InputError("A guard is at work in this process already.")
        self._undo.callback(_one_at_a_time.release)
        self._pid, self._watcher = os.getpid(), None
        self._manner = StopStyle(PreflightError, _error_in, _warn, sys._getframe(1))
        try:
            self._begin()
        except OSError as error:
            note = f"The guard could not begin, and stepped aside ({error})."
            self._final = self._finished(Report("run", complete=False, notes=(note,)))
        except BaseException:
            self._undo.close()
            raise
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        overdue: list[Finding] = []
        was_swallowed = bool(self._watcher and self._watcher.stopper.is_due)
        with self._undo:
            if os.getpid() != self._pid:  # a fork, in which the guard's threads do not exist
                return
            if self._final is None:
                self._end(error, overdue)
        if error is not None:
            return
        is_owed = was_swallowed or (self._watcher and self._server.went_past_an_error)
        if self._options.stops and (is_owed or any(finding.severity == "error" for finding in overdue)):
            raise PreflightError(self.report)
        if overdue or not self.report.complete or any(f.id == "memory.growth" for f in self.report.findings):
            warnings.warn(str(PreflightError(self.report)), PreflightWarning, stacklevel=2)

    def _begin(self) -> None:
        folder, listener = self._undo.enter_context(guard_socket())
        self._history = MemoryHistory(folder, footprint.together([self._pid]))
        self._server = GuardServer(folder, self._options, listener, say=_say, on_news=self._answer)
        self._final, self._ended = None, threading.Event()
        self._sampler = threading.Thread(target=self._sample, name="lt-doctor", daemon=True)
        self._sampler.start()
        self._undo.callback(self._ended.set)
        if "mxnet" in sys.modules:
            self._watch()
        else:
            arrival = ImportHook(lambda: None, self._watch)
            arrival.wait()
            self._undo.callback(arrival.leave)

    def _watch(self) -> None:
        try:
            self._watcher = Watcher(self._server.folder, self._manner)
        except OSError as error:
            self._server.results.step_aside(str(error))
            return
        hooks = Hooks(self._watcher)
        self._undo.callback(hooks.remove)
        hooks.install()

    def _end(self, error: BaseException | None, overdue: list[Finding]) -> None:
        server = self._server
        if self._watcher:
            self._watcher.active = False
            self._watcher.counters()
        self._ended.set()
        self._sampler.join()

        def examine_the_end() -> None:
            if isinstance(error, Exception) and not isinstance(error, PreflightError):
                text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
                ending.find_the_cause(server, ending.Ending("", is_death=True, text=text))
            if error is None:
                overdue.extend(ending.rehearse_overdue(server))

        try:
            server.finish(examine_the_end)
            is_hurried = isinstance(error, KeyboardInterrupt) or server.is_hurried()
            if not server.has_finished(_HASTE_SECONDS if is_hurried else None):
                server.results.mark_incomplete("Interrupted: a rehearsal was under way.")
        finally:
            if not (ending.last_calls(server) or server.stopped_at):
                server.results.mark_incomplete("No MXNet call was seen.")
            elif error is not None and not server.results.errors:
                server.results.mark_incomplete(f"The block ended early, by {type(error).__name__}.")
            self._final = self.report

    def _sample(self) -> None:
        while True:
            self._history.sample(list(self._server.processes) or [self._pid], self._server.job_clock())
            if self._ended.wait(self._history.pause_seconds):
                return

    def _answer(self, news: News) -> Answer:
        """Return a report as JSON, since the process that asks may be a fork."""
        if news.stops:
            return {"report": self.report.to_dict()}
        probes = self._server.results.so_far().probes
        notes = (news.going_on,) if news.going_on else ()
        report = Report("run", probes=probes, findings=tuple(news.findings), notes=notes)
        return {"report": self._finished(report).to_dict()}

    def _finished(self, report: Report) -> results.Report:
        return for_the_caller(report, self._options.ignore, self._redact)


def _error_in(answer: Answer) -> PreflightError:
    return PreflightError(for_the_caller(from_dict(answer["report"], keep_source=False)))


def _warn(answer: Answer) -> None:
    if "report" in answer:
        file, number = lines.users_line(sys._getframe(1))
        warnings.warn_explicit(str(_error_in(answer)), PreflightWarning, file, number)


def _say(message: str) -> None:
    print("lt-doctor:", message, file=sys.stderr)
