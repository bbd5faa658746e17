"""From a recording to its report: the whole step, each call, and then the cures of what differs."""

from __future__ import annotations

import concurrent.futures
import os
import tempfile
from dataclasses import replace
from typing import Any, Callable, NamedTuple

from ...engine import repro, verdicts
from ...engine import steps as engine_steps
from ...engine.options import Progress
from ...engine.pool import UNLIMITED, free_memory
from ...engine.session import Session
from ...engine.trial import Trial
from ...patient.process import Reply
from ...report import Finding, Measured, Report
from ...rules import calls as call_rules
from ...rules.faults import CALL_UNSUPPORTED, RESULT_WRONG
from ...rules.registry import CAUSES
from ...units import plural, some_of
from ...worker.operators import table
from ...worker.operators.replayable import Treatment
from ...worker.spec.call import GRAPH
from ...worker.spec.recording import Recording, StoredCost, call_of
from . import costs, cures, findings, installs, reading
from .running import Runner, fails

_MOST_REHEARSED = 8  # of the findings: each may take several workers


class _Fault(NamedTuple):
    position: int  # of its first call
    finding: Finding
    rehearsed: Measured | None = None  # the engine's own verdict on that call, if that is a fault too


def replay(session: Session, path: str, write_script: Callable[[str], None] | None = None) -> Report:
    """Return the report. Raise InputError for a file that cannot be replayed."""
    room_bytes = min(session.options.max_memory or UNLIMITED, free_memory("usable_bytes") or UNLIMITED)
    recording = reading.read(path, room_bytes)
    workload: dict[str, Any] = {
        "step": _described(recording),
        "recorded_on": recording["recorded_on"]["mxnet"],
    }
    with session.steps(), tempfile.TemporaryDirectory(prefix="lt-doctor-") as folder:
        with concurrent.futures.ThreadPoolExecutor(1) as beside:  # while MXNet is imported
            verified = beside.submit(reading.verify_checksums, path)
            session.examine(cached=True, errors_only=True)
            can_run = session.imports and session.check_device()
            if can_run:
                # To weigh a call's workspace a worker has to be lean, but here that would cost an import.
                session.pool.allowance = session.pool.allowance._replace(growth_bytes=room_bytes)
                registered = session.pool.ask("replay.requests.operators", {})
            verified.result()
        if not can_run:
            session.mark_incomplete("The step was not replayed, since this MXNet cannot run it there.")
        elif registered.status != "returned":
            session.mark_incomplete(f"The step was not replayed: its worker was {registered.error}.")
        else:
            runner = Runner(session, os.path.abspath(path), recording)
            runner.find_lacking(set(registered.value))
            _Replay(runner, folder, workload).run(write_script)
    return session.report("replay", workload={"replay": workload})


class _Replay:
    def __init__(self, runner: Runner, folder: str, workload: dict[str, Any]) -> None:
        self._runner, self._session, self._recording = runner, runner.session, runner.recording
        self._values_file, self._workload = os.path.join(folder, "values.npz"), workload

    def run(self, write_script: Callable[[str], None] | None) -> None:
        runner, session, recorded_cost = self._runner, self._session, self._recording["cost"]
        passes, left_out = recorded_cost["passes"] if recorded_cost else None, runner.left_out()
        session.progress(Progress("running the step whole"))
        whole = runner.run_whole(passes)  # first, since its memory is weighed in a fresh worker
        session.progress(Progress(f"replaying {plural(len(runner.treatments), 'call')}"))
        runner.replay_calls()
        if whole.status != "returned" and runner.left_out() != left_out:
            session.pool.retire()
            whole = runner.run_whole(passes)
        self._account_for_the_calls()
        faults = self._faults()
        session.findings += [each.finding for each in faults]
        session.progress(Progress("trying cures"))
        faults[:_MOST_REHEARSED] = map(self._with_cures, faults[:_MOST_REHEARSED])
        faults += self._recorded_faults(faults)
        self._judge_the_whole(whole, any(each.finding.severity == "error" for each in faults))
        if whole.status == "returned":
            self._compare_costs(whole.value["cost"])
        if write_script:
            self._write_script(faults, write_script)

    def _account_for_the_calls(self) -> None:
        runner, session, recording = self._runner, self._session, self._recording
        kinds = [kind for at, kind in enumerate(runner.treatments) if at not in runner.replayed]
        same = kinds.count(Treatment.MADE) - len(runner.unjudged)
        same -= sum(
            bool(call["failure"]) for at, call in enumerate(recording["calls"]) if at not in runner.replayed
        )
        said = [f"{plural(same, 'call')} the same"]
        said[0] += f", with outputs within {runner.rounding:.0e}" if runner.rounding else ""
        said += [f"{len(runner.replayed):,} not"] * bool(runner.replayed)
        if count := kinds.count(Treatment.RANDOM):
            said.append(f"{count:,} random, which keep their recorded draws")
        if Treatment.DECODING in kinds:
            said.append("images are not decoded again")
        if recording["custom_calls"]:
            said.append("Custom calls keep their recorded results")
        self._workload.update(compared="; ".join(said), same_calls=same, differing_calls=len(runner.replayed))
        untrusted = {
            recording["calls"][at]["operator"]: None
            for at, kind in enumerate(runner.treatments)
            if kind is Treatment.UNTRUSTED and at not in runner.replayed
        }
        if untrusted:
            session.mark_incomplete(
                f"Calls of {some_of(list(untrusted), 5)} were not made, since lt-doctor cannot tell that "
                "they only compute. They keep their recorded results."
            )
        for at, why in list(runner.unjudged.items())[:1]:
            first = f"{call_of(recording, at).label} ({why.rstrip('.')})"
            session.mark_incomplete(f"{plural(len(runner.unjudged), 'call')} got no verdict, first {first}.")

    def _faults(self) -> list[_Fault]:
        """Return a fault for each cause and operator, in the order in which the step meets them."""
        replayed, recording = self._runner.replayed, self._recording

        def turn(position: int) -> tuple[bool, int]:
            is_backward = (
                "difference" in replayed[position] and replayed[position]["difference"]["part"] != "output"
            )
            return is_backward, -position if is_backward else position

        groups: dict[object, list[_Fault]] = {}
        for at in sorted(replayed, key=turn):
            finding = findings.of_call(call_of(recording, at), recording["calls"][at], replayed[at])
            groups.setdefault((finding.id, finding.subject, finding.severity), []).append(_Fault(at, finding))
        faults = []
        for (position, finding, _), *rest in groups.values():
            later = [call_of(recording, each.position) for each in rest]
            places = dict.fromkeys(filter(None, (*finding.places, *(call.where for call in later))))
            evidence = (*finding.evidence, *findings.others(later))
            faults.append(_Fault(position, replace(finding, evidence=evidence, places=tuple(places))))
        return faults

    def _with_cures(self, fault: _Fault) -> _Fault:
        runner, (position, finding, _) = self._runner, fault
        replayed, is_wrong = runner.replayed[position], finding.id == RESULT_WRONG.id
        if "lacks_attributes" in replayed or not (is_wrong or replayed.keys() & {"raised", "crashed"}):
            return fault
        measured, tried = cures.rehearse(runner, position, self._values_file), []
        if measured and is_wrong == (measured.result.outcome == "wrong_result"):
            self._session.measured.append(measured)
            cause = measured.result.cause if finding.id == CALL_UNSUPPORTED.id else None
            finding = replace(finding, id=cause or finding.id, probes=(measured.probe.id,))
            tried = sorted(measured.result.cures, key=lambda cure: not cure.verified)
        else:  # a rehearsal does not show it, so only the recording can tell what helps
            measured = None
            if not self._recording["calls"][position]["failure"]:
                tried = list(cures.by_settings(runner, position))
        advice = () if any(cure.verified for cure in tried) else finding.remedies
        finding = replace(finding, remedies=(*tried, *advice))
        self._session.findings[self._session.findings.index(fault.finding)] = finding
        return _Fault(position, finding, measured)

    def _recorded_faults(self, known: list[_Fault]) -> list[_Fault]:
        """Look again at the calls that had a fault. One that is the same here may be just as wrong."""
        runner, session, recording = self._runner, self._session, self._recording
        found: list[_Fault] = []
        told = {each.finding.subject for each in known}
        for at, stored in enumerate(recording["calls"]):
            call = call_of(recording, at)
            is_open = at not in runner.replayed and runner.may_make(at)
            if (
                not (is_open and (stored["had_a_fault"] or stored["failure"]))
                or table.subject(call.operator) in told
            ):
                continue
            told.add(table.subject(call.operator))
            if len(found) < _MOST_REHEARSED and (measured := cures.rehearse(runner, at, self._values_file)):
                session.measured.append(measured)
                (finding,) = call_rules.findings([measured], session.facts)
                summary = call_rules.summary(measured, at=call.where)
                summary += ", as it was where it was recorded" * (not stored["failure"])
                found.append(_Fault(at, replace(finding, summary=summary), measured))
            elif stored["failure"]:
                session.notes.append(f"{call.label} runs here, and failed where it was recorded.")
        session.findings += [each.finding for each in found]
        for fault in recording["faults"]:
            # It lies in the job's own values, so it follows from calls that are the same.
            if fault["id"] in CAUSES and fault["id"].startswith("value.") and not runner.replayed:
                evidence = ["the job met this where it was recorded, and each call is the same here"]
                subject, summary = fault["subject"] or None, fault["summary"]
                session.findings.append(
                    CAUSES[fault["id"]].finding(subject=subject, summary=summary, evidence=evidence)
                )
            elif not any(each.subject == fault["subject"] for each in session.findings):
                session.notes.append(f"The step was recorded for this fault: {fault['summary']}.")
        return found

    def _judge_the_whole(self, whole: Reply, has_faulty_calls: bool) -> None:
        """Judge the whole step. Rounding piles up, so one that differs is set against its calls here."""
        runner, session = self._runner, self._session
        had_a_fault = any(each["subject"] == GRAPH for each in self._recording["faults"])
        verdict = verdicts.verdict(whole)
        if len(runner.left_out()) == len(runner.treatments):
            return
        if whole.status == "returned" and whole.value["agrees"] and not had_a_fault:
            what = "the rest" if runner.replayed else "the step"
            self._workload["compared"] += f"; run whole, {what} is the same too"
            return
        if verdict.is_open:
            session.mark_incomplete(f"The step could not be run whole: {verdict.detail.rstrip('.')}.")
            return
        if has_faulty_calls:
            how = "differs" if whole.status == "returned" else "fails"
            self._workload["compared"] += f"; run whole, the step {how} too"
            return
        saved = runner.ask("save_whole", left_out=runner.left_out(), values_file=self._values_file)
        if saved.status != "returned":
            session.mark_incomplete(f"The step could not be run whole: {verdicts.verdict(saved).detail}.")
            return
        measured = engine_steps.measure(session, saved.value, lambda: self._values_file)
        session.measured.append(measured)
        session.findings += call_rules.findings([measured], session.facts)
        if measured.result.outcome == "passed" and whole.status != "returned":
            session.mark_incomplete(f"The step could not be compared whole: {verdict.detail.rstrip('.')}.")
        elif measured.result.outcome == "passed" and not whole.value["agrees"]:
            session.notes.append(
                "Run whole, the step ends more than 2% from the recording, as small differences between its "
                "calls pile up. It agrees with its own calls here."
            )

    def _compare_costs(self, here: StoredCost) -> None:
        recording, now = self._recording, installs.of(self._session)
        if recording["recorded_on"]["box"] != now["box"]:
            why_not = "the step was recorded on another box"
        elif any(map(fails, self._runner.replayed.values())):
            why_not = "some calls were left out"
        else:
            why_not = ""
        self._workload["cost"] = costs.in_words(here, recording["cost"], why_not)
        self._workload.update(here=here, recorded=None if why_not else recording["cost"])

    def _write_script(self, faults: list[_Fault], save: Callable[[str], None]) -> None:
        session = self._session
        fault = next((each for each in faults if each.finding.severity == "error"), None)
        if fault is None or not self._runner.may_make(fault.position):
            session.notes.append("No script was written, since no single call that can be made has a fault.")
            return
        replayed = self._runner.replayed.get(fault.position, {})
        only_runs = fails(replayed) or bool(self._recording["calls"][fault.position]["failure"])
        reply = self._runner.ask(
            "write_script",
            gpu=session.options.gpu,
            position=fault.position,
            difference=replayed.get("difference"),
            only_runs=only_runs,
        )
        if reply.status == "returned" and reply.value:
            save(reply.value)
            session.notes.append(
                "The script holds that call's inputs, which come from the job's weights and data."
            )
        elif fault.rehearsed:
            repro.write(session, Trial(fault.rehearsed.probe), fault.rehearsed.result, save)
        else:
            session.mark_incomplete("No script was written, since NumPy has no right result for that call.")


def _described(recording: Recording) -> str:
    passes = "forward and backward" if recording["heads"] else "forward only"
    made = recording["recorded_on"]
    calls = plural(len(recording["calls"]), "call")
    return f"{calls}, {passes}, recorded on MXNet {made['mxnet']} on the {made['device'].upper()}"
