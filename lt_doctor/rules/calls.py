"""Findings from rehearsals. Each fault is an error, since the user's own job would meet it."""

from __future__ import annotations

from typing import Sequence

from ..report import Facts, Finding, Measured, ProbeResult, Remedy
from ..units import format_bytes, format_shape, plural
from ..worker.operators import table
from ..worker.spec.call import GRAPH, Call
from ..worker.spec.tensor import DTYPES
from . import faults, sizes
from .registry import CAUSES

_MOST_EVIDENCE = 4
_SMALL_ELEMENTS = 2**16
_VERBS = {"crashed": "crashes the process", "raised": "raises an error", "refused": "refuses"}
_STAY_SMALL = (
    "Make this call on smaller tensors. `lt-doctor probe --call … --find-limit` finds where it turns."
)
_OTHER_GRAPH = "Change the layer that is named above, or the release of MXNet. Or do not hybridize the model."


def findings(measured: Sequence[Measured], facts: Facts) -> list[Finding]:
    """Return one finding for each cause and operator, however many layers meet it."""
    groups: dict[tuple[str, str], list[Measured]] = {}
    for each in measured:
        if each.result.is_fault and each.probe.case == "call":
            groups.setdefault(finding_key(each), []).append(each)
    errors = [_finding(cause, subject, group, facts) for (cause, subject), group in groups.items()]
    passed = (each for each in measured if each.result.outcome == "passed" and each.probe.case == "call")
    return errors + [_caution(each, facts) for each in passed if each.result.cause]


def finding_key(measured: Measured) -> tuple[str, str]:
    """Return the id and the subject of a faulty call's finding."""
    return measured.result.cause or faults.RESULT_WRONG.id, measured.probe.subject


def _caution(measured: Measured, facts: Facts) -> Finding:
    """Return the warning about a call that has passed, but may not do what its script means."""
    (probe, result), name = measured, _name(measured.probe.call)
    if result.cause == faults.SHAPE_MISMATCH.id:  # harmless, unless the axis is wrong
        summary, remedies = (
            f"{name} uses only a part of its parameters",
            _advice(result.cause, measured, facts),
        )
    elif probe.subject == GRAPH:
        summary, remedies = "Running statistics stand still in training", list(result.cures)
    elif result.reference == "numpy":
        summary = f"{name} silently changes a scalar to fit {result.dtype}"
        remedies = [
            Remedy('Cast the array first to a dtype that holds the scalar, as in x.astype("float32").')
        ]
    else:
        summary = f"{name} gives other values in {result.dtype} than in float64, and one of the two is wrong"
        remedies = [Remedy("Check its result on a small input by hand. lt-doctor has no formula for it.")]
    return CAUSES[result.cause or ""].finding(
        severity="warning",
        basis="measured",
        subject=probe.subject,
        summary=summary,
        evidence=[result.detail],
        remedies=remedies,
        probes=[probe.id],
        places=probe.call.places,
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
        summary=summary(first),
        evidence=evidence,
        remedies=[
            *tried,
            *([] if any(cure.verified for cure in tried) else _advice(cause, first, facts)),
        ],
        probes=[probe.id for probe, _ in group],
        places=[place for probe, _ in group for place in probe.call.places],
    )


def _advice(cause: str, measured: Measured, facts: Facts) -> list[Remedy]:
    (probe, result), entry = measured, table.lookup(measured.probe.call.operator)
    if cause in (sizes.OVERFLOW.id, sizes.INT32_SIZES.id):
        return sizes.overflow_remedies(facts)
    if probe.subject == GRAPH:
        return [] if result.cures else [Remedy(_OTHER_GRAPH)]
    if cause == "precision.accumulation" and not DTYPES[result.dtype or "float32"].is_float:
        return [Remedy("Cast the integers to a wider dtype before they are added up.")]
    if probe.call.predicts:
        return [Remedy("Record in training mode, and give each BatchNorm use_global_stats=True.")]
    is_of_its_size = result.reference != "numpy" and (result.elements or 0) > _SMALL_ELEMENTS
    if cause in ("crash.native", "result.wrong", "precision.accumulation") and is_of_its_size:
        return [Remedy(_STAY_SMALL)]
    if cause == "shape.mismatch" and entry.misfit:
        return [Remedy(entry.misfit.advice)]
    return CAUSES[cause].remedies


def summary(measured: Measured, *, at: str | None = None, with_shape: bool = True) -> str:
    """Return the headline of a faulty call. `at` is a place to name after its operator."""
    call, result, (cause, _) = measured.probe.call, measured.result, finding_key(measured)
    if measured.probe.subject == GRAPH:
        if result.outcome == "wrong_result":
            return "The whole step is silently wrong, though each of its calls is right alone"
        return f"The whole model {_VERBS[result.outcome]}, though each of its calls runs alone"
    name = f"{_name(call)} at {at}" if at else _name(call)
    mode = " with train_mode=False" if call.train and call.predicts else " in training" * call.train
    on = f" on {format_shape(result.shape or ())}" * with_shape
    if cause == "shape.mismatch":
        return f"The parameters of {name} do not fit its data"
    if cause == "crash.zero-size":
        return f"{name} reads past the end of an empty array"
    if cause == "precision.accumulation" and not DTYPES[result.dtype or "float32"].is_float:
        return f"{name} silently wraps around in {result.dtype}{on}"
    if cause == "precision.index":
        return f"{name} silently rounds indices{on}"
    if cause == "size.workspace":
        return f"The hidden workspace of {name} overflows{mode}{on}"
    verb = _VERBS.get(result.outcome) or f"is {_how_far_off(result.relative_error)}"
    if cause == "call.unsupported":
        return f"{name} {verb} in {result.dtype}{mode}, on small tensors too"
    return f"{name} {verb} in {result.dtype}{mode}{on}"


def _name(call: Call) -> str:
    name = call.operator.replace("_npi_", "np.").lstrip("_")
    # One operator stands for several activations.
    return f"{name} ({call.attributes['act_type']})" if "act_type" in call.attributes else name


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
