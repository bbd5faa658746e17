"""Joining, splitting, repeating and padding."""

from typing import Iterable, Tuple

from ...spec.call import Call
from ..formula import Array, Formula, attribute, require, sequence
from ..lazy import numpy


def concatenate(call: Call, *parts: Array) -> Array:
    return numpy.concatenate(parts, attribute(call, "dim", attribute(call, "axis", 1)))


def np_concatenate(call: Call, *parts: Array) -> Array:
    require("dim" in call.attributes or "axis" in call.attributes, "releases differ in the default axis")
    return concatenate(call, *parts)


def stacking(name: str) -> Formula:
    return Formula(lambda _, *parts: getattr(numpy, name)(parts))


def split(call: Call, x: Array, cuts: object) -> Tuple[Array, ...]:
    axis = attribute(call, "axis", 1)
    parts = numpy.array_split(x, cuts, axis)
    return tuple(part.squeeze(axis) if attribute(call, "squeeze_axis", False) else part for part in parts)


def split_v2(call: Call, x: Array) -> Tuple[Array, ...]:
    # The indices are where each part starts, so the first of them is 0.
    sections, starts = attribute(call, "sections", 0), sequence(call, "indices")
    require(sections or starts[0] == 0, "the first part does not start at 0")
    require(
        not sections or x.shape[attribute(call, "axis", 1)] % sections == 0,
        "releases differ on unequal parts",
    )
    return split(call, x, sections or starts[1:])


def repeat(call: Call, x: Array) -> Array:
    return x.repeat(sequence(call, "repeats"), attribute(call, "axis", None))


def broadcast(x: Array, lengths: Iterable[Tuple[int, int]]) -> Array:
    """Return `x` broadcast to a new length along each of some axes."""
    shape = list(x.shape)
    for axis, length in lengths:
        shape[axis] = length
    return numpy.broadcast_to(x, shape)


def broadcast_to(call: Call, x: Array) -> Array:
    # A length of 0, or of -2 in mx.np, keeps that of the input.
    shape, keeps = sequence(call, "shape"), -2 if call.operator.startswith("_np") else 0
    return numpy.broadcast_to(
        x, [x.shape[at - len(shape)] if n == keeps else n for at, n in enumerate(shape)]
    )


def broadcast_like(call: Call, x: Array, like: Array) -> Array:
    axes, theirs = (sequence(call, name, range(x.ndim)) for name in ("lhs_axes", "rhs_axes"))
    require(x.ndim == like.ndim or sequence(call, "lhs_axes"), "the arrays differ in their number of axes")
    return broadcast(x, zip(axes, (like.shape[axis] for axis in theirs)))


def pad(call: Call, x: Array) -> Array:
    require(attribute(call, "reflect_type", "even") == "even", "the reflection is odd")
    mode, widths = attribute(call, "mode", "constant"), numpy.reshape(attribute(call, "pad_width"), (-1, 2))
    value = attribute(call, "constant_value", attribute(call, "constant_values", 0))
    return numpy.pad(x, widths, mode, **({"constant_values": value} if mode == "constant" else {}))
