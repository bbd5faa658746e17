"""The words for NaN or an infinity in a job, by its cause."""

from __future__ import annotations

import math
from typing import Iterator, NamedTuple, Sequence

from ..report import Finding, Remedy, Severity
from ..units import format_shape
from ..worker.guard_messages import Update
from ..worker.operators import table
from ..worker.operators.entry import Trait
from ..worker.spec.tensor import Tensor
from ..worker.spec.values import ValueOrigin
from .values import NON_FINITE, at_step, number

# Gradients that have grown by this much, in more than one step, or weights this large, have diverged.
_DIVERGED_GROWTH, _DIVERGED_WEIGHT = 1e3, 1e6
_LOWER_THE_RATE = (
    "Lower the learning rate, scale the inputs to about 1, or set the optimizer's clip_gradient."
)
_WIDER = (
    "float16 ends at 65,504, and rounds what is under 6e-8 to 0. Cast to float32 before this call and for "
    "the loss, and lower the loss scale or skip the steps that overflow."
)
_MASK_FIRST = (
    "Multiplying by 0 afterwards, as a mask or a label does, leaves NaN, in the gradient too. To leave "
    "values out, replace them before the call, as in where(mask, x, ones_like(x))."
)
_STATISTICS = "The running statistics of a normalisation have taken it in already."
_CLEAN_THE_DATA = "Drop or fill those values where the data is prepared. numpy.isfinite(x).all() finds them."
_FINITE_MASK = (
    "Mask with a large finite number, such as -1e9 (-1e4 in float16), and leave no row wholly masked."
)


class Entering(NamedTuple):
    """The array in which the value came into the step."""

    tensor: Tensor
    made_at: str


class Seen(NamedTuple):
    where: str  # the line that updates or reads
    step: int | None
    origin: ValueOrigin | None  # as a replay has shown it
    entering: Entering | None
    obstacle: str  # why there was no replay, or ""


class _Cause(NamedTuple):
    subject: str
    summary: str  # a clause
    evidence: list[str]
    cures: Sequence[str]


def in_an_update(seen: Seen, update: Update) -> Finding:
    cause = _of_an_update(seen, update)
    if update["are_weights_finite"]:
        outcome = f"the update would put {_named(update['value'])} into the weights"
        state = f"{seen.where}: before this update{at_step(seen.step)}, the weights are still finite."
        state += " It has made new arrays, and a stop gives those the old values." * update["is_made"]
    else:
        outcome = f"{_named(update['value'])} has reached the weights"
        state = f"{seen.where}: some weights are no longer finite, so go back to an earlier checkpoint."
    evidence = [*cause.evidence, state]
    if update["are_statistics_kept"]:
        evidence.append(f"{_STATISTICS} A stop puts back their last finite values.")
    elif (seen.origin or {}).get("has_bad_statistics"):
        evidence.append(f"{_STATISTICS} They need to be reset.")
    return _finding(seen, "error", cause._replace(evidence=evidence), outcome)


def in_a_read(seen: Seen, value: float, is_a_loss: bool) -> Iterator[Finding]:
    """Yield a warning, unless the value is missing data that is handed on, a mask, or loss scaling."""
    origin = seen.origin
    if origin is None:
        if math.isnan(value):
            cause = _unknown(seen, f"{seen.where}: the job reads NaN.")
            yield _finding(
                seen,
                "warning",
                cause._replace(summary=f"A result has NaN{at_step(seen.step)}"),
                "its origin is unknown",
            )
        return
    read = f"{seen.where}: the job reads {_named(value)} that comes of it."
    cause = _of_an_origin(seen, origin)
    is_its_own = origin["kind"] in ("forward", "backward")
    signs = list(_signs_of_divergence((), origin)) if is_its_own and seen.step else []
    # In training, what overflows either reaches an update, which is looked at, or is skipped on purpose.
    may_be_scaled = origin.get("is_overflow") and seen.step is not None
    # A library that skips each batch whose loss is NaN may learn nothing at all, and never updates.
    is_a_lost_batch = is_a_loss and origin["kind"] == "input" and math.isnan(origin["value"])
    if signs:
        cause = _diverged(seen, signs, cause)
    if signs or (is_its_own and not may_be_scaled) or is_a_lost_batch or _is_a_spoilt_mask(origin):
        outcome = f"the job reads {_named(value)}" if signs else "the job reads it"
        yield _finding(seen, "warning", cause._replace(evidence=[*cause.evidence, read]), outcome)


def _finding(seen: Seen, severity: Severity, cause: _Cause, outcome: str) -> Finding:
    call = (seen.origin or {}).get("call")
    return NON_FINITE.finding(
        severity=severity,
        subject=cause.subject,
        summary=f"{cause.summary}, and {outcome}",
        evidence=cause.evidence,
        remedies=map(Remedy, cause.cures),
        places=[call["place"]["name"] if call else seen.where],
    )


def _of_an_update(seen: Seen, update: Update) -> _Cause:
    origin, when = seen.origin, at_step(seen.step)
    cause = _of_an_origin(seen, origin) if origin else None
    signs = list(_signs_of_divergence(update["gradient_norms"], origin))
    if signs and update["gradient_norms"] and not (origin and origin["kind"] in ("input", "attribute")):
        return _diverged(seen, signs, cause)
    if cause:
        return cause
    weight = f"a weight of {format_shape(tuple(update['weight_shape']))} {update['dtype']}"
    if not (update["is_gradient_finite"] and update["optimizer"]):
        return _unknown(seen, f"The update makes {_named(update['value'])} in {weight}.")
    is_narrow = update["dtype"] == "float16"
    return _Cause(
        "optimizer",
        f"{update['optimizer']} makes {_named(update['value'])} of a finite gradient{when}",
        [f"The gradient of {weight} is finite, and the optimizer's own arithmetic is not."],
        ["Give the optimizer multi_precision=True, since its sums and its epsilon do not fit float16."]
        if is_narrow
        else [
            "Keep the optimizer's epsilon, and the batch size that is given to step(), above 0.",
            _LOWER_THE_RATE,
        ],
    )


def _diverged(seen: Seen, signs: list[str], first: _Cause | None) -> _Cause:
    """Return divergence as the cause. `first` is the call in which it came to light."""
    has_a_cure = first and seen.origin and not seen.origin["is_overflow"]
    return _Cause(
        "divergence",
        f"The weights have been growing until they diverge{at_step(seen.step)}",
        [*signs, *(first.evidence if first else ())],
        [_LOWER_THE_RATE, *(first.cures if first and has_a_cure else ())],
    )


def _signs_of_divergence(norms: Sequence[float], origin: ValueOrigin | None) -> Iterator[str]:
    # One large gradient is a bad batch, so the last two must both be far above the earlier ones.
    calm = [at for at, norm in enumerate(norms[:-2]) if 0 < norm < min(norms[-2:]) / 10]
    first = calm[0] if calm else None
    if first is not None and norms[-1] > _DIVERGED_GROWTH * max(1, norms[first]):
        steps = len(norms) - 1 - first
        yield f"The gradients' norm has grown from {norms[first]:.3g} to {norms[-1]:.3g} in {steps} steps."
    if origin and origin["largest_weight"] > _DIVERGED_WEIGHT:
        yield f"The largest weight is {origin['largest_weight']:.3g}."


def _unknown(seen: Seen, sighting: str) -> _Cause:
    why = seen.obstacle or "a replay of the step does not show it again"
    cure = (
        "Look at what the script does to the gradients before the update, and at random numbers that are "
        "drawn inside the step, which a replay draws anew."
    )
    summary = f"A value of unknown origin is not finite{at_step(seen.step)}"
    return _Cause("unknown", summary, [sighting, f"Its origin is unknown, since {why}."], [cure])


def _of_an_origin(seen: Seen, origin: ValueOrigin) -> _Cause:
    value, when, call = _named(origin["value"]), at_step(seen.step), origin.get("call")
    spreader = origin.get("spread_by")
    there = f"at {origin['position']}, in {origin['count']:,} of {origin['total']:,} values"
    spread = (
        [f"{spreader['place']['words']}: {table.subject(spreader['operator'])} makes NaN of it."]
        if spreader
        else []
    )
    is_masked = origin.get("is_masked_later") or (
        spreader and table.has(spreader["operator"], Trait.MULTIPLIES)
    )
    if seen.entering:
        tensor, made_at = seen.entering
        name = f"{tensor.name or 'an array'} of {format_shape(tensor.shape)}"
        given = (
            f"{call['place']['words']}: {table.subject(call['operator'])} is given "
            if call
            else "The step is given "
        )
        evidence = [f"{given}{name} with {number(origin['value'])} {there}.", *spread]
        evidence += [f"That array was made at {made_at}."] if made_at else []
    else:
        assert call
        subject = table.subject(call["operator"])
        operands = " and ".join(map(number, origin["operands"]))
        of = f" Its input{' there is' if len(origin['operands']) == 1 else 's there are'} {operands}."
        what = f"the gradient of {subject} is" if origin["kind"] == "backward" else f"{subject} gives"
        evidence = [
            f"{call['place']['words']}: {what} {number(origin['value'])} {there}.{of * bool(operands)}",
            *spread,
        ]
    evidence += ["The loss is finite, and its gradient is not."] * origin.get("is_hidden", False)
    if spreader and _is_a_spoilt_mask(origin):
        subject = table.subject(spreader["operator"])
        return _Cause(
            subject, f"{subject} made NaN of a mask's minus infinity{when}", evidence, [_FINITE_MASK]
        )
    if seen.entering and seen.entering.tensor.role == "parameter":
        cure = "Start from a checkpoint whose weights are finite, and look at how these were made or loaded."
        return _Cause("weights", f"A weight holds {value} as the step begins{when}", evidence, [cure])
    if seen.entering:
        summary = f"{value[0].upper()}{value[1:]} came in with the batch{when}"
        return _Cause("batch", summary, evidence, [_CLEAN_THE_DATA, *[_MASK_FIRST] * bool(is_masked)])
    is_narrow = origin["dtype"] == "float16"
    advice = table.lookup(call["operator"]).cures.for_non_finite if call else ""
    usual = [advice] if advice else []
    if origin["is_overflow"]:
        passed = "The gradient of " * (origin["kind"] == "backward")
        cures = [_WIDER] if is_narrow else usual or [_LOWER_THE_RATE]
        return _Cause(subject, f"{passed}{subject} overflowed {origin['dtype']}{when}", evidence, cures)
    passed = " in the backward pass" * (origin["kind"] == "backward")
    cures = [*usual, *[_MASK_FIRST] * bool(is_masked and not passed), *[_WIDER] * is_narrow]
    return _Cause(subject, f"{subject} made {value}{passed}{when}", evidence, cures)


def _is_a_spoilt_mask(origin: ValueOrigin) -> bool:
    """Return whether minus infinity was put there, and a softmax or a product has made NaN of it."""
    is_put_there = origin["kind"] in ("input", "attribute") and origin["value"] == -math.inf
    spreader = table.lookup(origin.get("spread_by", {}).get("operator", ""))
    return is_put_there and bool(spreader.traits & (Trait.SOFTMAX | Trait.MULTIPLIES))


def _named(value: float) -> str:
    return "NaN" if math.isnan(value) else "an infinity"
