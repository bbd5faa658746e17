"""`check` against a bare `import mxnet`. `python -m benchmarks.check [quick] [standard] [folding] [full]`

`full` leaves its reports in build/.
"""

from __future__ import annotations

import json
import math
import sys
import threading
import time
from pathlib import Path

from lt_doctor.commands.check import POLICIES, check
from lt_doctor.engine import plan
from lt_doctor.engine.options import Progress, RunOptions
from lt_doctor.engine.session import Session
from lt_doctor.engine.stock_wheels import StockRun
from lt_doctor.facts import memory
from lt_doctor.patient.locate import Patient
from lt_doctor.redact import redact
from lt_doctor.render import render
from lt_doctor.report import FAULTS
from lt_doctor.units import GIB, MIB

from . import measure

INT64, INT32 = "2.0.0b1", "1.9.1"
REPORTS = Path(__file__).parents[1] / "build"
_FULL_STOPS_AT = 100  # times the import. A fault that is not found by then counts as never found.


def _level(version: str, level: str, times: float, most_bytes: int) -> None:
    python = measure.mxnet_python(version)
    (before,) = measure.median_seconds(measure.baseline(python), rounds=3)
    REPORTS.mkdir(exist_ok=True)
    output = f"--output={REPORTS / f'{level}-{version}.json'}"
    command = (*measure.DOCTOR, "check", f"--level={level}", f"--python={python}", output)
    seconds, peak_bytes = measure.seconds_and_peak(command, (0, 3))
    (after,) = measure.median_seconds(measure.baseline(python), rounds=3)
    baseline = (before + after) / 2
    measure.show(
        f"{level}, {version}", seconds / baseline, times, remark=f"{seconds:.0f} s, {baseline:.2f} s"
    )
    measure.show(f"{level}, {version}: memory", peak_bytes / MIB, most_bytes / MIB, "MiB")


def quick() -> None:
    for version in (INT32, INT64):
        python = measure.mxnet_python(version)
        command = (*measure.DOCTOR, "check", "--level=quick", f"--python={python}")
        seconds, baseline = measure.median_seconds(command, measure.baseline(python), rounds=5)
        measure.show(
            f"quick, {version}", seconds / baseline, 1.3, remark=f"{seconds:.2f} s, {baseline:.2f} s"
        )


def standard() -> None:
    _level(INT32, "standard", 10, GIB)
    _level(INT64, "standard", 15, GIB)


def full() -> None:
    """A whole run takes hours, so the reference run says which faults there are, and where the time goes."""
    for version in (INT64, INT32):
        reference = StockRun(version)
        probes = plan.select("full", (), (), int64=reference.saved["int64"])
        kept = {probe.id: entry for probe in probes if (entry := reference.entry(probe))}
        entries = {name: entry for name, entry in kept.items() if "over_budget" not in entry}
        whole = sum(entry.get("seconds", 0) for entry in entries.values())
        outside = 1 - sum(entry.get("large_seconds", 0) for entry in entries.values()) / whole
        measure.show(f"full, {version}: outside the large cases", 100 * outside, 10, "%", f"of {whole:.0f} s")
        _time_to_faults(version, {name for name, entry in entries.items() if entry["outcome"] in FAULTS})


def _time_to_faults(version: str, expected: set[str]) -> None:
    python = measure.mxnet_python(version)
    (baseline,) = measure.median_seconds(measure.baseline(python), rounds=3)
    REPORTS.mkdir(exist_ok=True)
    output = REPORTS / f"full-{version}.json"
    code = "import sys; from benchmarks.check import timed; timed(*sys.argv[1:])"
    command = (sys.executable, "-c", code, python, str(_FULL_STOPS_AT * baseline), str(output))
    _, peak_bytes = measure.seconds_and_peak(command)
    found = json.loads(output.with_suffix(".seconds").read_text("utf-8"))
    seconds = sorted(found.get(name, math.inf) for name in {*expected, *found})
    most = seconds[math.ceil(0.9 * len(seconds)) - 1]
    remark = f"{most:.0f} s, {baseline:.2f} s, {len(found)} of {len(seconds)} faults by {_FULL_STOPS_AT}x"
    measure.show(f"full, {version}: 90% of its faults", most / baseline, 230, remark=remark)
    measure.show(f"full, {version}: memory", peak_bytes / MIB, 2 * GIB / MIB, "MiB")


def timed(python: str, time_limit: str, output: str) -> None:
    """A doctor that saves, beside its report, the second by which each fault was found."""
    started = time.perf_counter()
    ended: dict[str | None, float] = {}
    running: dict[int, str] = {}

    def watch(progress: Progress) -> None:
        """A probe has ended by the time that its lane turns to anything else."""
        lane = threading.get_ident()
        ended[running.get(lane)] = time.perf_counter() - started
        running[lane] = progress.doing

    # The same on every box, where the default follows the memory that is free.
    options = RunOptions(max_memory=POLICIES["full"].budget_bytes)
    session = Session(Patient(python), options, progress=watch)
    report = check(session, "full", time_limit=float(time_limit))
    whole = time.perf_counter() - started
    found = {probe.id: ended.get(probe.id, whole) for probe in report.probes if probe.is_fault}
    Path(output).write_text(render(redact(report), "json"), "utf-8")
    Path(output).with_suffix(".seconds").write_text(json.dumps(found), "utf-8")


def folding() -> None:
    """The copy of a numpy array, at the largest size of which this box holds both ends."""
    size = int((memory.collect()["usable_bytes"] or 0) * 0.85) // 8 // 800 * 800
    python = measure.mxnet_python(INT64)
    command = (*measure.DOCTOR, "probe", "numpy_copy.elements", f"--size={size}", f"--python={python}")
    folded, real = measure.seconds_and_peak(command), measure.seconds_and_peak((*command, "--real-memory"))
    times = f"{folded[0]:.1f} s, {real[0]:.1f} s, at {size:,} elements"
    measure.show("folded / real: time", folded[0] / real[0], 1 / 2, remark=times)
    measure.show("folded / real: memory", folded[1] / real[1], 1 / 25, remark=f"{folded[1] / MIB:.0f} MiB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quick, standard, folding, full)}
    for name in sys.argv[1:] or parts:
        parts[name]()
