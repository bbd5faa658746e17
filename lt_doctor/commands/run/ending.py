"""How a job ended, and why: from its last words, its last calls and the kernel's counts."""

from __future__ import annotations

import re
import signal
import textwrap
from dataclasses import replace
from typing import Any, Iterable, NamedTuple

from ...patient import deaths
from ...report import Finding, Remedy, Report
from ...rules.faults import CRASH_NATIVE
from ...worker import journal
from ...worker.guard_messages import Message
from ...worker.spec.error_text import short_error
from . import growth, oom_killer
from .fixable import with_a_hint
from .memory_history import MemoryHistory
from .server import GuardServer, Process, is_alive

_NOT_FIXED = "--on-error fix has no cure that it can apply to an error above, so that one is left to you."
_LAST_CALLS_SHOWN = 8
_HANDLED_CRASH = 255  # MXNet's own handler of a segfault may exit with this
# What a shell prints for each, which is what `explain` knows.
_CRASHES = {
    "SIGSEGV": "Segmentation fault (core dumped)",
    "SIGABRT": "Aborted (core dumped)",
    "SIGBUS": "Bus error (core dumped)",
    "SIGFPE": "Floating point exception (core dumped)",
    "SIGILL": "Illegal instruction (core dumped)",
}
# MXNet's errors come in many classes, but each leaves the library through one of these.
_FROM_THE_LIBRARY = re.compile(r"check_call|get_last_ffi_error|MXNetError")
_FIND_THE_LINE = (
    "Run it again with MXNET_ENGINE_TYPE=NaiveEngine, which makes each call at once: the last call is then "
    "the guilty one. None of the last calls fails on ordinary data, so look at its values, such as indices."
)


class Ending(NamedTuple):
    words: str
    signal: str | None = None
    is_death: bool = False  # by the job's own code, so that its last calls may be guilty
    text: str = ""  # for `explain`: a traceback, or the end of a crashed job's log
    findings: tuple[Finding, ...] = ()
    is_crash: bool = False
    is_interrupt: bool = False
    private_words: str = ""  # the text of the job's own exception, which only --no-redact shows


def read(
    returncode: int, server: GuardServer, before: oom_killer.Counts, history: MemoryHistory, log: str
) -> Ending:
    """Return how the job ended. `log` is the end of its standard error, where that can be read."""
    process = last_process(server)
    has_vanished = process is not None and process.last_words is None and not is_alive(process.pid)
    words = deaths.describe(returncode)
    if has_vanished and 128 < returncode < 128 + signal.NSIG:  # as a shell or a launcher hands it on
        returncode = 128 - returncode
        words += f": its Python was {deaths.describe(returncode)}"
    name = deaths.fatal_signal(returncode)
    if name == "SIGKILL":
        killer = oom_killer.killer(before, oom_killer.count(), history)
        return Ending(f"{words}, {killer.words}", name, findings=tuple(filter(None, [killer.finding])))
    if deaths.was_sent_a_signal(returncode):
        return Ending(f"{words}, from outside", name, is_interrupt=name == "SIGINT")
    if name or (has_vanished and returncode == _HANDLED_CRASH):
        words += "" if name else ", as MXNet does after a crash"
        return Ending(words, name, True, f"{log}\n{_CRASHES.get(name or 'SIGSEGV', '')}", is_crash=True)
    if process and process.last_words:
        kind, text = process.exception
        is_mxnets = kind == "MXNetError"
        said = textwrap.shorten(short_error(text) if is_mxnets else text, 300, placeholder=" ...")
        words += f", after {kind}: {said}" if is_mxnets else f", after {kind}"
        is_interrupt = kind == "KeyboardInterrupt"
        ending = Ending(words, None, not is_interrupt, process.last_words, is_interrupt=is_interrupt)
        return ending if is_mxnets else ending._replace(private_words=said)
    if process and has_vanished and not process.is_helper:  # as in `python train.py | tee log`
        words += ", and a Python of it had crashed or been killed"
        killer = oom_killer.killer(before, oom_killer.count(), history)
        return Ending(words, None, True, findings=tuple(filter(None, [killer.finding])))
    return Ending(words)


def last_process(server: GuardServer) -> Process | None:
    """Return the process that most likely ended the job: the last that failed, else the last."""
    pythons = [process for process in server.processes.copy().values() if not process.is_fork]
    failed = [process for process in pythons if process.last_words != "" and not is_alive(process.pid)]
    mains = [process for process in pythons if not process.is_helper]
    # A pool ends its helpers by a signal.
    failed = [each for each in failed if each.last_words or not each.is_helper] or failed
    return (failed or mains or pythons)[-1] if pythons else None


def rehearse_overdue(server: GuardServer) -> list[Finding]:
    """Rehearse the largest calls that were spared, and return the findings that are news."""
    return [
        finding
        for message in server.triage.overdue()
        for finding in server.results.add(server.triage.in_full(message).findings, message["where"])
    ]


def find_the_cause(server: GuardServer, ending: Ending) -> None:
    """Add the findings that explain a death. The engine is asynchronous, so any last call may be guilty."""
    process = last_process(server)
    if process is None:  # it is no job of MXNet's
        return
    server.results.uses_module |= "mxnet/module/" in ending.text
    has_traceback = bool(ending.text) and not ending.is_crash
    if has_traceback and (met := server.triage.expected_errors.fatal(ending.text)):
        for finding, where in met:
            server.results.add([finding], where)
        return
    # A call that is only wrong has ended nothing, so the death still needs its own finding.
    if not has_traceback or _FROM_THE_LIBRARY.search(ending.text):
        faults = _rehearse_the_last(server, process, ending.text)
        if any(
            server.results.is_fatal(each) or server.results.outcomes(each) & {"raised", "refused"}
            for each in faults
        ):
            server.results.note("Of the job's last calls, one has a fault that ends a process.")
            return
    from ..explain import findings_in  # here, since it loads libraries that only a death needs

    findings = [
        each
        for each in findings_in(ending.text, facts=server.results.facts)
        if each.id != CRASH_NATIVE.id or has_traceback
    ]
    is_explained = any(each.severity == "error" for each in findings)
    if ending.is_crash and not (is_explained or any(map(server.results.is_fatal, server.results.errors))):
        findings.append(_crash(ending))
    server.results.add(findings, "")


def _rehearse_the_last(server: GuardServer, process: Process, last_words: str) -> list[Finding]:
    calls, guilty = _distinct(last_calls(server)), []
    for at, call in enumerate(calls):
        call.update({"pid": process.pid, "origin": process.origin, "settings": process.settings})
        was_differentiated = any(later["operator"] == "backward" for later in calls[at:])
        found = server.triage.after_a_death(call, last_words, was_differentiated=was_differentiated)
        server.results.add(found, call["where"])
        guilty += found
    return guilty


def last_calls(server: GuardServer) -> list[Message]:
    process = last_process(server)
    return journal.read_calls(server.folder, process.pid) if process else []


def report(server: GuardServer, history: MemoryHistory, job: dict[str, Any]) -> Report:
    """Return the job's report. `job` has the keys that say how it ended."""
    results = server.results
    shown = [
        {key: call.get(key, empty) for key, empty in _CALL_KEYS.items()}
        for call in _distinct(last_calls(server))[-_LAST_CALLS_SHOWN:]
    ]
    job = {
        **job,
        "peak_bytes": history.peak_bytes,
        "last_calls": shown,
        **server.read_the_journals(),
        "spared_calls": results.spared_calls,
        "memory": history.chart(),
    }
    so_far = results.so_far()
    grown = growth.find(history)  # it takes the place of one that was said while the job ran
    findings = (*(each for each in so_far.findings if not grown or each.id != grown.id), grown)
    found = [each if server.fixer else with_a_hint(each, results.fixable) for each in findings if each]
    found += server.fixer.findings() if server.fixer else []
    notes = (_NOT_FIXED,) if server.fixer and results.has_error(so_far.findings) else ()
    return replace(so_far, job=job, findings=tuple(found), notes=(*so_far.notes, *notes))


_CALL_KEYS: dict[str, object] = {
    "operator": "",
    "attributes": {},
    "inputs": [],
    "train": False,
    "where": None,
}


def _distinct(calls: Iterable[Message]) -> list[Message]:
    """Return each call once, in the place where it was last made."""
    latest_first = {str(call): call for call in reversed(list(calls))}
    return list(latest_first.values())[::-1]


def _crash(ending: Ending) -> Finding:
    return CRASH_NATIVE.finding(
        severity="error",
        basis="observed",
        summary="The job crashed in native code",
        evidence=[f"How it ended: {ending.words}."],
        remedies=[Remedy(_FIND_THE_LINE)],
    )
