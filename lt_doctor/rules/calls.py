"""Findings from rehearsals. Each fault is an error, since the user's own job would meet it."""

from __future__ import annotations

from typing import Sequence

from ..report import Facts, Finding, Measured, ProbeResult, Remedy
from ..units import format_bytes, format_shape, plural
from ..worker.operators import table
from ..worker.spec.call import GRAPH
from ..worker.spec.probe import Probe
from . import faults, sizes
from .registry import CAUSES

_MOST_EVIDENCE = 4
_VERBS = {"crashed": "crashes the process", "raised": "raises an error", "refused": "refuses"}
_STAY_SMALL = (
    "Make this call on smaller tensors. `lt-doctor probe --call … --find-limit` finds where it turns."
)


def findings(measured: Sequence[Measured], facts: Facts) -> list[Finding]:
    """Return one finding for each cause and operator, however many layers meet it."""
    groups: dict[tuple[str, str], list[Measured]] = {}
    for each in measured:
        if each.result.is_fault and each.probe.case == "call":
            groups.setdefault((each.result.cause or "result.wrong", each.probe.subject), []).append(each)
    errors = [_finding(cause, subject, group, facts) for (cause, subject), group in groups.items()]
    passed = (each for each in measured if each.result.outcome == "passed" and each.probe.case == "call")
    return errors + [_surplus(each, facts) for each in passed if each.result.cause]


def _surplus(measured: Measured, facts: Facts) -> Finding:
    """Return the warning about a parameter that is too long, which is harmless unless the axis is wrong."""
    probe, result = measured
    return faults.SHAPE_MISMATCH.finding(
        severity="warning",
        basis="measured",
        subject=probe.subject,
        summary=f"{probe.call.operator} uses only a part of its parameters",
        evidence=[result.detail],
        remedies=_advice(faults.SHAPE_MISMATCH.id, probe, facts),
        probes=[probe.id],
    )


def _finding(cause: str, subject: str, group: list[Measured], facts: Facts) -> Finding:
    first, *others = group
    evidence = [first.result.detail, *_workspace(cause, first.result), *_limit(first.result)]
    for probe, result in others[:_MOST_EVIDENCE]:
        evidence.append(
            f"also {probe.call.where or 'on'} {format_shape(result.shape or ())}: {result.detail}"
        )
    if len(others) > _MOST_EVIDENCE:
        evidence.append(f"and {plural(len(others) - _MOST_EVIDENCE, 'more call')}")
    tried = sorted(first.result.cures, key=lambda cure: not cure.verified)
    return CAUSES[cause].finding(
        severity="error",
        basis="measured",
        subject=subject,
        summary=_summary(cause, first),
        evidence=evidence,
        remedies=[
            *tried,
            *([] if any(cure.verified for cure in tried) else _advice(cause, first.probe, facts)),
        ],
        probes=[probe.id for probe, _ in group],
    )


def _advice(cause: str, probe: Probe, facts: Facts) -> list[Remedy]:
    entry = table.lookup(probe.call.operator)
    if cause == "call.unsupported" and (own := entry.cures.unverifiable(probe.call)):
        return [Remedy(own.text, code=own.code(probe.call))]
    if cause in (sizes.OVERFLOW.id, sizes.INT32_SIZES.id):
        return sizes.overflow_remedies(facts)
    if probe.subject == GRAPH:
        return [Remedy("Run the model without hybridizing it, or change the layers that the error names.")]
    if cause in ("crash.native", "result.wrong", "precision.accumulation"):  # their own speak of other sizes
        return [Remedy(_STAY_SMALL)]
    if cause == "shape.mismatch" and entry.misfit:
        return [Remedy(entry.misfit.advice)]
    return [Remedy(cure) for cure in CAUSES[cause].cures]


def _summary(cause: str, measured: Measured) -> str:
    call, result = measured.probe.call, measured.result
    if measured.probe.subject == GRAPH:
        return f"The whole model {_VERBS[result.outcome]}, though each of its calls runs alone"
    name, mode = call.operator.replace("_npi_", "np.").lstrip("_"), " in training" * call.train
    if "act_type" in call.attributes:  # one operator stands for several activations
        name += f" ({call.attributes['act_type']})"
    on = f"on {format_shape(result.shape or ())}"
    if cause == "shape.mismatch":
        return f"The parameters of {name} do not fit its data"
    if cause == "precision.index":
        return f"{name} silently rounds indices {on}"
    if cause == "size.workspace":
        return f"The hidden workspace of {name} overflows{mode} {on}"
    verb = _VERBS.get(result.outcome) or f"is {_how_far_off(result.relative_error)}"
    if cause == "call.unsupported":
        return f"{name} {verb} in {result.dtype}{mode}, on small tensors too"
    return f"{name} {verb} in {result.dtype}{mode} {on}"


def _how_far_off(error: float | None) -> str:
    return f"{error:.{0 if error >= 0.1 else 1}%} off" if error and 0.01 <= error < 100 else "silently wrong"


def _workspace(cause: str, result: ProbeResult) -> list[str]:
    if cause != "size.workspace" or not (result.workspace_bytes and result.elements):
        return []
    each = result.workspace_bytes / result.elements
    return [
        f"it needs about {format_bytes(result.workspace_bytes)} of scratch memory, "
        f"{each:.3g} bytes an element, and counts that in 32 bits: more memory does not help"
    ]


def _limit(result: ProbeResult) -> list[str]:
    if result.limit is None:
        return []
    good = result.limit.last_good
    return ["; ".join(filter(None, (f"right up to {good:,} elements" if good else "", result.limit.note)))]
