"""Checks the references themselves on small float32 calls, where MXNet is nearly always right."""

from __future__ import annotations

from . import wheel
from .draw import STRATA, Ticket
from .operators import BY_NAME
from .truths import Runner

CALLS_EACH = 4


def check(runner: Runner) -> None:
    entries = [BY_NAME[name] for name in sorted(wheel.operators() & set(BY_NAME))]
    differing = 0
    for entry in entries:
        for at in range(CALLS_EACH):
            train = at > 0 and "trains" in entry.traits
            case = Ticket(
                0, STRATA[0]._replace(unusual=at % 2 == 1), entry, str(at), 500, "float32", train, wheel.MAJOR
            ).case()
            truth = runner.run(case)
            if truth.outcome != "right" or (truth.error or 0) > 0.004:
                differing += 1
                print(f"{case.command}\n    {truth.outcome}: {truth.evidence}", flush=True)
    print(
        f"{len(entries)} operators, {CALLS_EACH * len(entries)} calls: {differing} differ from the reference"
    )
