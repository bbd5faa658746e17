"""The one place that says which cause a fault has, whichever command has met it."""

from __future__ import annotations

import enum

from ..report import Facts, ProbeResult
from ..units import INT32_MAX_ELEMENTS
from ..worker.spec.probe import Probe, Scenario
from . import faults, gpu, sizes


class Symptom(enum.Enum):
    """What a rehearsal has shown of a fault, beyond its outcome."""

    UNKNOWN = enum.auto()
    ROUNDED_INDEX = enum.auto()
    LONG_SUM = enum.auto()
    REFUSED_AT_ANY_SIZE = enum.auto()
    WRONG_AT_ANY_SIZE = enum.auto()
    WRAPPED_SUM = enum.auto()
    SHORTENED_SUM = enum.auto()  # it is wrong far below any limit on sizes
    EMPTY_INPUT = enum.auto()
    MISFIT_PARAMETER = enum.auto()
    OTHER = enum.auto()


def cause_of(probe: Probe, result: ProbeResult, facts: Facts, symptom: Symptom = Symptom.UNKNOWN) -> str:
    """Return the id of the finding."""
    if (
        result.outcome == "crashed"
        and probe.case == "call"
        and any(not each.elements for each in probe.call.inputs)
    ):
        return faults.CRASH_ZERO_SIZE.id
    if symptom is Symptom.MISFIT_PARAMETER:
        return faults.SHAPE_MISMATCH.id
    if symptom is Symptom.EMPTY_INPUT:
        return faults.CRASH_ZERO_SIZE.id
    if symptom is Symptom.WRONG_AT_ANY_SIZE:
        return faults.RESULT_WRONG.id
    if symptom in (Symptom.WRAPPED_SUM, Symptom.SHORTENED_SUM):
        return faults.PRECISION_ACCUMULATION.id
    if sizes.is_workspace_limit(result):
        return sizes.WORKSPACE.id
    if symptom is Symptom.REFUSED_AT_ANY_SIZE:
        return faults.CALL_UNSUPPORTED.id
    if sizes.is_build_limit(result, facts):
        return sizes.INT32_SIZES.id if result.outcome == "refused" else sizes.OVERFLOW.id
    if symptom is Symptom.ROUNDED_INDEX:
        return faults.PRECISION_INDEX.id
    # A probe that is built to isolate a cause shows that one. A scenario does so however it ends.
    expected = probe.failure, "crashed" if isinstance(probe.check, Scenario) and probe.check.control else None
    if symptom is Symptom.UNKNOWN and probe.cause and result.outcome in expected:
        return probe.cause
    if "too large launch parameter" in result.detail:
        return gpu.LAUNCH_LIMIT.id
    if result.outcome == "crashed":
        return faults.CRASH_NATIVE.id
    if (result.elements or 0) > INT32_MAX_ELEMENTS:
        return sizes.OVERFLOW.id
    return faults.PRECISION_ACCUMULATION.id if symptom is Symptom.LONG_SUM else faults.RESULT_WRONG.id
