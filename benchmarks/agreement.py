"""Do folded and real memory agree? `python -m benchmarks.agreement VERSION [--passes N] [--only GLOB]...`

The faults of that wheel's reference run, and a sample of its passes, are run again in real memory where
that fits. It exits 1 if one passes in only one kind of memory, or ends with no verdict.
"""

from __future__ import annotations

import argparse
import collections
import random
import sys

from lt_doctor.engine import plan
from lt_doctor.engine.lanes import ALLOWANCE
from lt_doctor.engine.options import RunOptions
from lt_doctor.engine.pool import WorkerPool
from lt_doctor.engine.sequence import examine
from lt_doctor.engine.stock_wheels import FILES, StockRun
from lt_doctor.engine.trial import Trial
from lt_doctor.facts.gather import gather
from lt_doctor.patient.locate import Patient
from lt_doctor.units import GIB, INT32_MAX_ELEMENTS
from lt_doctor.worker.spec.probe import Scenario

from . import measure

# Smaller arrays are real in any run.
_FOLDED_FROM_ELEMENTS = 2**22


def compared(trial: Trial, lane: WorkerPool, reference: StockRun) -> str:
    real, fails = examine(lane, trial), reference.fails(trial.probe)
    print(
        f"{real.id:<40} {'fails' if fails else 'passes'} folded; real: {real.outcome}  {real.detail}",
        flush=True,
    )
    if real.skip_reason == "memory":
        return "do not fit"
    if not real.is_conclusive or real.is_fault != fails:
        return "differ"
    return "agree on a fault" if fails else "agree on a pass"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", choices=FILES)
    parser.add_argument("--only", action="append", default=[], metavar="GLOB", help="just these probes")
    parser.add_argument("--passes", type=int, default=20, metavar="N", help="the size of the sample")
    parser.add_argument("--max-memory", type=float, metavar="GIB", help="by default, what the box can spare")
    arguments = parser.parse_args()
    patient, reference = Patient(measure.mxnet_python(arguments.version)), StockRun(arguments.version)
    facts, int64 = gather(patient), reference.saved["int64"]
    room_bytes = int((arguments.max_memory or 0) * GIB) or facts["memory"]["usable_bytes"] or 0
    trials = [Trial(probe, probe.size) for probe in plan.select("full", arguments.only, (), int64=int64)]
    # What a 32-bit build cannot hold fails before any memory is touched.
    most_elements = 2**63 if int64 else INT32_MAX_ELEMENTS
    folded = [
        trial
        for trial in trials
        if not isinstance(trial.probe.check, Scenario)
        and _FOLDED_FROM_ELEMENTS <= trial.needs.elements <= most_elements
    ]
    fitting = [trial for trial in folded if trial.needs.real_bytes <= room_bytes]
    faults = [trial for trial in fitting if reference.fails(trial.probe)]
    passes = [trial for trial in fitting if reference.fails(trial.probe) is False]
    sample = random.Random(0).sample(passes, min(arguments.passes, len(passes)))
    with WorkerPool(patient, RunOptions(max_memory=room_bytes, real_memory=True), facts, ALLOWANCE) as lane:
        counts = collections.Counter(compared(trial, lane, reference) for trial in (*faults, *sample))
    too_large = sum(bool(reference.fails(trial.probe)) for trial in folded) - len(faults)
    print(", ".join(f"{n} {what}" for what, n in counts.items()) + f". {too_large} more faults do not fit.")
    return int("differ" in counts)


if __name__ == "__main__":
    sys.exit(main())
