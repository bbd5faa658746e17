"""Proving advice: a cure is verified only if the probe passes with it applied."""

from __future__ import annotations

from ..report import Facts, ProbeResult, Remedy
from ..report.facts import feature
from ..shell import Joined, Verbatim
from ..worker.spec.probe import Cure, Probe


def candidates(probe: Probe, facts: Facts) -> list[Cure]:
    """The cures that could change anything on this build."""
    return [cure for cure in probe.cures if cure.needs is None or feature(facts, cure.needs) is not False]


def remedy(cure: Cure, verified: bool | None = None) -> Remedy:
    settings = [Joined((Verbatim(f"{name}="), value)) for name, value in cure.environment.items()]
    return Remedy(cure.text, (("export", *settings),) if settings else (), verified)


def proved(cure: Cure, result: ProbeResult) -> Remedy | None:
    """None if this MXNet lacks what the cure calls. A trial without a verdict verifies nothing."""
    if result.skip_reason == "not_applicable":
        return None
    return remedy(cure, result.outcome == "passed" if result.is_conclusive else None)
