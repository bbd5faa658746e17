"""True faults under `run --on-error fix`, with PyTorch as the judge of what the job then gets."""

from __future__ import annotations

import collections
from typing import Mapping

from . import verdicts
from .truths import Runner
from .values import Case

RIGHT, WRONG = "fixed and right", "fixed but WRONG"
PASSED_OVER, NO_CURE, UNSEEN = "not fixed, though a cure with code is verified", "no cure", "not found"


def _outcome(case: Case, python: str, runner: Runner) -> tuple[str, str]:
    report, observed = verdicts.guarded(case, python, "--on-error", "fix")
    errors = [it for it in report["findings"] if it["severity"] == "error"]
    if errors:
        cures = [
            it["text"] for error in errors for it in error["remedies"] if it["verified"] and it.get("code")
        ]
        return PASSED_OVER if cures else NO_CURE, " ".join([*(it["id"] for it in errors), *cures])
    cures = [it["fixed"]["cure"] for it in report["findings"] if it.get("fixed")]
    if not cures:
        return UNSEEN, " ".join([*(it["id"] for it in report["findings"]), *report["notes"]])
    misses = [it.evidence for it in runner.judge(observed) if it.outcome != "right"]
    if not observed:
        misses = ["the job did not finish"]
    return WRONG if misses else RIGHT, " ".join([*cures, *misses])


def check(faults: Mapping[int, Case], python: str, runner: Runner) -> bool:
    """Print what comes of each fault, and return whether every fix was right."""
    counts: collections.Counter[str] = collections.Counter()
    for number, case in faults.items():
        outcome, detail = _outcome(case, python, runner)
        counts[outcome] += 1
        print(f"{outcome}, call {number}: {case.command}\n    {detail}", flush=True)
    print(f"Under fix, {len(faults)} faults:", "; ".join(f"{count} {name}" for name, count in counts.items()))
    return not counts[WRONG]
