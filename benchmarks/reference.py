"""Reference runs of the stock wheels. `python -m benchmarks.reference VERSION [--only GLOB]...`

It runs the full level's probes that have no outcome in engine/stock_wheels/VERSION.json, one at a
time, and saves that file after each. So it can be stopped at any moment, and goes on from there.
A probe that timed out or was disturbed leaves nothing. One that does not fit the level's budget is noted
with what it needs. A later run with --max-memory is for those alone.
"""

from __future__ import annotations

import argparse
import json
import sys
import time
from typing import Sequence

import psutil

from lt_doctor import files
from lt_doctor.commands.check import POLICIES
from lt_doctor.engine import plan, schedule
from lt_doctor.engine.lanes import ALLOWANCE
from lt_doctor.engine.options import RunOptions
from lt_doctor.engine.pool import WorkerPool
from lt_doctor.engine.sequence import examine, with_cures
from lt_doctor.engine.stock_wheels import FILES, Saved, StockOutcome, StockRun, digest
from lt_doctor.engine.trial import Trial
from lt_doctor.facts.gather import gather
from lt_doctor.patient.locate import Patient
from lt_doctor.redact import redact
from lt_doctor.report import Facts, ProbeResult, Report
from lt_doctor.report.facts import has_int64
from lt_doctor.rules.sizes import is_build_limit
from lt_doctor.units import GIB
from lt_doctor.worker.spec.probe import Probe

from . import measure

_PATIENCE_SECONDS = 4 * 3600
_BUDGET_BYTES = POLICIES["full"].budget_bytes or 0


class ReferenceRun:
    def __init__(self, version: str, facts: Facts, lane: WorkerPool, room_bytes: int) -> None:
        self._version, self._facts, self._lane, self._room_bytes = version, facts, lane, room_bytes
        self._reference = StockRun(version)
        kept = {
            probe.id: self._reference.entry(probe)
            for probe in plan.catalogue().values()
            if self._reference.is_current(probe)
        }
        self._entries = {name: entry for name, entry in kept.items() if entry}
        self._is_limit_shown = False

    def go(self, probes: Sequence[Probe], tries_cures: bool) -> None:
        trials = [Trial(probe, probe.size) for probe in probes]
        tasks = schedule.tasks([trial for trial in trials if self._is_open(trial.probe)])
        for trial, included, _ in schedule.by_promise(tasks, self._facts, self._reference):
            result = self._run(trial)
            if included and result.outcome == "passed":
                self._keep(included.probe, included.result("passed", ""))
            elif included:
                self._run(included)
        for trial in sorted(trials, key=lambda each: each.probe.schedule.seconds) if tries_cures else ():
            self._try_cures(trial)

    def _is_open(self, probe: Probe) -> bool:
        entry = self._entries.get(probe.id)
        if entry is None:
            return self._room_bytes == _BUDGET_BYTES
        return entry.get("needs_bytes", self._room_bytes) < self._room_bytes

    def _run(self, trial: Trial) -> ProbeResult:
        if self._is_limit_shown and trial.needs.has_giant_input:
            self._keep(trial.probe, result := trial.result("skipped", "", "same_limit"))
            return result
        started, cpu_before = time.monotonic(), _cpu_seconds()
        result = examine(self._lane, trial)
        seconds = _cpu_seconds() - cpu_before
        large_seconds = seconds * (result.seconds or 0) / (time.monotonic() - started)
        said = f"{result.id:<40} {result.outcome:<13} {large_seconds:4.0f} of {seconds:4.0f} s"
        print(f"{said}  {result.detail}", flush=True)
        self._is_limit_shown |= trial.needs.has_giant_input and is_build_limit(result, self._facts)
        if result.is_conclusive or result.needs_bytes:
            self._keep(trial.probe, result, seconds, large_seconds)
        return result

    def _keep(self, probe: Probe, result: ProbeResult, seconds: float = 0, large_seconds: float = 0) -> None:
        entry = self._entries[probe.id] = StockOutcome(digest=digest(probe), outcome=result.outcome)
        if seconds:
            entry["seconds"], entry["large_seconds"] = round(seconds, 1), round(large_seconds, 1)
        if result.skip_reason:
            entry["skip_reason"] = result.skip_reason
        if result.needs_bytes:
            entry["needs_bytes"] = max(result.needs_bytes, self._room_bytes)
        elif self._room_bytes > _BUDGET_BYTES:
            entry["over_budget"] = True
        if result.is_fault:
            entry["detail"] = redact(Report(probes=(result,))).probes[0].detail
            if not is_build_limit(result, self._facts):
                entry["cures"] = {}
        self._save()

    def _try_cures(self, trial: Trial) -> None:
        entry = self._entries.get(trial.probe.id, StockOutcome())
        if entry.get("cures") != {}:  # it is no fault, or its cures have been tried
            return
        fault = examine(self._lane, trial) if trial.is_rehearsed else trial.result(entry["outcome"], "")
        *_, cured = with_cures(self._lane, trial, fault, lambda each: examine(self._lane, each))
        entry["cures"] = {each.text: each.verified for each in cured.cures if each.verified is not None}
        print(f"{trial.probe.id:<44} {entry['cures']}", flush=True)
        self._save()

    def _save(self) -> None:
        """A probe a line, so that a change reads well."""
        cpu, memory = self._facts["cpu"], self._facts["memory"]
        box = f"{cpu['model']}, {cpu['threads']} threads, {(memory['total_bytes'] or 0) / GIB:.0f} GiB"
        boxes = dict.fromkeys(filter(None, (*self._reference.saved.get("box", "").split("; "), box)))
        head = json.dumps(Saved(int64=bool(has_int64(self._facts)), box="; ".join(boxes)))[:-1]
        lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in sorted(self._entries.items())]
        text = head + ', "probes": {\n' + ",\n".join(lines) + "\n}}\n"
        files.replace(str(FILES[self._version]), text.encode())


def _cpu_seconds() -> float:
    """Of this process and its workers, dead or alive. Unlike the clock's, they hold on a busy box."""
    doctor = psutil.Process()
    return float(sum(sum(each.cpu_times()[:4]) for each in (doctor, *doctor.children())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", choices=FILES)
    parser.add_argument("--only", action="append", default=[], metavar="GLOB", help="just these probes")
    parser.add_argument("--max-memory", type=float, default=0, metavar="GIB", help="for those that lacked it")
    parser.add_argument("--no-cures", action="store_true", help="leave the cures to a later run")
    arguments = parser.parse_args()
    patient = Patient(measure.mxnet_python(arguments.version))
    room_bytes = max(int(arguments.max_memory * GIB), _BUDGET_BYTES)
    facts = gather(patient)
    if settings := sorted(set(facts["settings"] or ()) - {"OMP_WAIT_POLICY"}):  # it changes no result
        sys.exit(f"A reference run is of the wheel as it comes: unset {', '.join(settings)}.")
    probes = plan.select("full", (), (), int64=bool(has_int64(facts)))
    chosen = [probe for probe in probes if plan.matches(probe.id, arguments.only or ["*"])]
    with WorkerPool(
        patient, RunOptions(max_memory=room_bytes, timeout=_PATIENCE_SECONDS), facts, ALLOWANCE
    ) as lane:
        ReferenceRun(arguments.version, facts, lane, room_bytes).go(chosen, not arguments.no_cures)


if __name__ == "__main__":
    main()
