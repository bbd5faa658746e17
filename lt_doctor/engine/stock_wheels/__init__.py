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
from ...worker.spec.probe import Probe
from .. import cost

FILES = {version: Path(__file__).with_name(f"{version}.json") for version in ("1.9.1", "2.0.0b1")}


class Entry(TypedDict, total=False):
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
    probes: dict[str, Entry]


def digest(probe: Probe) -> str:
    """Of all that can change its outcome, so that an outcome goes out of date with its probe."""
    bare = probe._replace(about="", terms="", cures=(), cause=None, includes=None, level="full", seconds=2)
    bare = bare._replace(workspace_bytes=0) if probe.rehearsed else bare._replace(other_operators=())
    return hashlib.sha256(json.dumps(wire.encode(bare)).encode()).hexdigest()[:8]


class StockRun:
    """Empty for a version that has no reference run."""

    def __init__(self, version: str | None) -> None:
        path = FILES.get(version or "")
        self.saved: Saved = json.loads(path.read_bytes()) if path else {"probes": {}}

    @classmethod
    def of(cls, facts: Facts, gpu: int | None) -> StockRun:
        """The stock wheels were run on the CPU."""
        return cls(facts.get("mxnet", {}).get("version") if gpu is None else None)

    def entry(self, probe: Probe) -> Entry | None:
        found = self.saved["probes"].get(probe.id)
        return found if found and found["digest"] == digest(probe) else None

    def fails(self, probe: Probe) -> bool | None:
        """None if it gave no verdict there, or has not been run."""
        found = self.entry(probe) or Entry()
        if found.get("outcome") in FAULTS or found.get("skip_reason") == "same_limit":
            return True
        return False if found.get("outcome") == "passed" else None

    def marked(self, finding: Finding, measured: Sequence[Measured]) -> Finding:
        """With `usual`: false if any of its probes does otherwise on the stock wheel."""
        if finding.id == sizes.INT32_SIZES.id and "int64" in self.saved:
            return replace(finding, usual=not self.saved["int64"])
        same = {self._is_same(each) for each in measured if each.probe.id in finding.probes}
        return replace(finding, usual=False if False in same else True if same == {True} else None)

    def _is_same(self, measured: Measured) -> bool | None:
        """Which way an overflow ends, in an error, a crash or a wrong value, is often chance."""
        probe, result = measured
        return self.fails(probe) if result.elements == cost.of(probe).elements else None
