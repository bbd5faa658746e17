"""What the stock wheels did: the files beside this one, which `python -m benchmarks.reference` writes.

They say what is usual, and what to try first. They never stand in for running a probe.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Sequence, TypedDict

from ...report import FAULTS, Facts, Finding, Measured, Outcome, SkipReason
from ...rules import sizes
from ...worker.spec import wire
from ...worker.spec.oracle import solve, solve_control
from ...worker.spec.probe import Probe, Rehearsed
from .. import cost

FILES = {version: Path(__file__).with_name(f"{version}.json") for version in ("1.9.1", "2.0.0b1")}


class StockOutcome(TypedDict, total=False):
    digest: str
    outcome: Outcome
    skip_reason: SkipReason
    detail: str
    needs_bytes: int
    over_budget: bool  # it took more memory than the full level has by default
    seconds: float  # of CPU time, with its controls and the workers that it started
    large_seconds: float  # the large case's part of that
    cures: dict[str, bool]  # whether each that was tried helped


class Saved(TypedDict, total=False):
    int64: bool
    box: str  # several are parted by semicolons
    probes: dict[str, StockOutcome]


def digest(probe: Probe) -> str:
    """Return a digest of what a worker is sent for the probe, so that an outcome goes out of date with it."""
    if isinstance(probe.check, Rehearsed):
        sent: object = probe.call_at(probe.size), probe.call_at(probe.control_size), probe.operators
    else:
        sent = solve(probe, probe.size), solve_control(probe), probe.failure
    # The last digits of a right value depend on the platform's mathematics.
    rounded = json.loads(json.dumps(wire.encode(sent)), parse_float=lambda text: f"{float(text):.5g}")
    return hashlib.sha256(json.dumps(rounded).encode()).hexdigest()[:8]


class StockRun:
    """The outcomes on one stock wheel. There are none for a version that has no reference run."""

    def __init__(self, version: str | None) -> None:
        path = FILES.get(version or "")
        self.saved: Saved = json.loads(path.read_bytes()) if path else {"probes": {}}

    @classmethod
    def of(cls, facts: Facts, gpu: int | None) -> StockRun:
        """Return the run of this install's version. The stock wheels were run only on the CPU."""
        return cls(facts.get("mxnet", {}).get("version") if gpu is None else None)

    def entry(self, probe: Probe) -> StockOutcome | None:
        """Return what is saved under the probe's id. That is cheap, and will do for ordering a run."""
        return self.saved["probes"].get(probe.id)

    def is_current(self, probe: Probe) -> bool:
        """Whether there is an outcome of this very probe, and not of an earlier one with its id."""
        found = self.entry(probe)
        return found is not None and found["digest"] == digest(probe)

    def fails(self, probe: Probe) -> bool | None:
        """Return whether it failed there, or None if it gave no verdict or has not been run."""
        found = self.entry(probe) or StockOutcome()
        if found.get("outcome") in FAULTS or found.get("skip_reason") == "same_limit":
            return True
        return False if found.get("outcome") == "passed" else None

    def marked(self, finding: Finding, measured: Sequence[Measured]) -> Finding:
        """Return the finding with `usual`, which is false if any of its probes passes on the stock wheel."""
        if finding.id == sizes.INT32_SIZES.id and "int64" in self.saved:
            return replace(finding, usual=not self.saved["int64"])
        same = {self._is_same(each) for each in measured if each.probe.id in finding.probes}
        return replace(finding, usual=False if False in same else True if same == {True} else None)

    def _is_same(self, measured: Measured) -> bool | None:
        """Whether it fails there too, in any way: how an overflow ends is often chance."""
        probe, result = measured
        is_comparable = result.elements == cost.of(probe).elements and self.is_current(probe)
        return self.fails(probe) if is_comparable else None
