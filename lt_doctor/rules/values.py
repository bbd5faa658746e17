"""Faults in a job's own values."""

from __future__ import annotations

from .cause import Family

FAMILY = Family()

NON_FINITE = FAMILY.cause(
    "value.non-finite",
    "The job's values become NaN or infinite",
    "A call makes NaN or an infinity, or a batch brings one in, and MXNet says nothing. It is an error when "
    "an update is about to put it into the weights, and a warning when the job only reads it.",
    ("Keep the call's input inside the range on which it is finite, or lower the learning rate.",),
)
INDEX = FAMILY.cause(
    "value.index",
    "An id or a label lies outside its axis",
    "Embedding, take and pick silently use the nearest id that exists, and SoftmaxOutput takes any label. "
    "It is a finding only where a result that the job reads, or a gradient, depends on that id.",
    ("Make the table or the last layer large enough for the largest id, or map the ids onto 0 to n - 1.",),
)


def at_step(step: int | None) -> str:
    return "" if step is None else f" at step {step:,}"


def number(value: float) -> str:
    """Return one of a job's values, as a report quotes it."""
    if value != value:
        return "NaN"
    return f"{value:,.0f}" if abs(value) < 1e15 and value == int(value) else f"{value:.3g}"
