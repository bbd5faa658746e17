"""The words for an id that is outside its axis."""

from __future__ import annotations

from typing import Iterator

from ..report import Finding, Remedy, Severity
from ..worker.operators import table
from ..worker.spec.values import BadId
from .values import INDEX, at_step, number


def proven(bad: BadId, step: int | None, read_at: str | None) -> Finding:
    """Return the error for an id on which the gradients depend, or else what the job reads at `read_at`."""
    dependent = f"What the job reads at {read_at} changes" if read_at else "The gradients change"
    return _finding(bad, step, "error", f"{dependent} when that id is changed, so it is not masked.")


def unproven(bad: BadId, step: int | None, obstacle: str) -> Finding:
    return _finding(bad, step, "warning", f"Whether anything depends on it is unknown, since {obstacle}.")


def _finding(bad: BadId, step: int | None, severity: Severity, effect: str) -> Finding:
    subject, value = table.subject(bad["operator"]), number(bad["value"])
    return INDEX.finding(
        severity=severity,
        subject=subject,
        summary=f"{subject} is given the id {value}{at_step(step)}, for an axis of {bad['limit']:,}",
        evidence=[*_evidence(bad), effect],
        remedies=map(Remedy, _cures(bad)),
        places=[bad["place"]["name"]],
    )


def _evidence(bad: BadId) -> Iterator[str]:
    yield (
        f"{bad['place']['words']}: the id at {bad['position']} is {number(bad['value'])}, "
        f"and the axis has the ids 0 to {bad['limit'] - 1:,}. "
        f"Outside it are {bad['count']:,} of {bad['total']:,} ids."
    )
    if _counts_from_one(bad):
        yield f"None of them is 0, and the largest is {bad['limit']:,}, so they seem to count from 1."


def _counts_from_one(bad: BadId) -> bool:
    return bad["least"] >= 1 and bad["most"] == bad["limit"]


def _cures(bad: BadId) -> Iterator[str]:
    if _counts_from_one(bad):
        yield "Subtract 1 from the ids or labels, so that they count from 0."
    if bad["value"] < 0 or bad["value"] != bad["value"]:
        yield "If it stands for padding or a missing label, give those places a weight of 0 in the loss."
    else:
        yield (
            f"Give the table or the last layer at least {number(bad['most'] + 1)} rows or outputs, or map "
            f"the ids onto 0 to {bad['limit'] - 1:,}."
        )
