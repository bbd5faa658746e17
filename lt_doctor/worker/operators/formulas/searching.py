"""Searching, sorting and counting."""

from typing import Tuple

from ...spec.call import Call
from ..formula import Array, Formula, attribute, integers, require
from ..lazy import numpy


def best_position(name: str) -> Formula:
    """Return the formula of argmax or argmin. Both are documented to give the first of several ties."""

    def outputs(call: Call, x: Array) -> Array:
        require(not numpy.isnan(x).any(), "releases rank NaN differently")
        axis = attribute(call, "axis", None)
        positions = getattr(x, name)(axis)
        if not attribute(call, "keepdims", False):
            return positions
        return numpy.reshape(positions, [1] * x.ndim) if axis is None else numpy.expand_dims(positions, axis)

    return Formula(outputs)


def ranked(call: Call, x: Array, kind: str, ascends: bool, k: int = 0) -> Array:
    """Return the first `k` in order, or all if `k` is 0, as topk's `ret_typ` of that kind would."""
    require(not numpy.isnan(x).any(), "NaN has no place in an order")
    axis, sign = attribute(call, "axis", -1), 1 if attribute(call, "is_ascend", ascends) else -1
    rows = x.ravel() if axis is None else numpy.moveaxis(x, axis, -1)
    k = k if k > 0 else rows.shape[-1]
    if kind == "value":
        return numpy.moveaxis(sign * numpy.sort(sign * rows)[..., :k], -1, axis or 0)
    order = numpy.argsort(sign * rows)[..., : k + 1]
    values = numpy.take_along_axis(rows, order, -1)
    require((values[..., 1:] != values[..., :-1]).all(), "the order of ties is not defined")
    if kind == "indices":
        return numpy.moveaxis(order[..., :k], -1, axis or 0)
    require(kind == "mask", f"{kind} is not known")
    return numpy.moveaxis(sign * rows <= sign * values[..., k - 1 : k], -1, axis or 0).reshape(x.shape)


def topk(call: Call, x: Array) -> Tuple[Array, ...]:
    kind = attribute(call, "ret_typ", "indices")
    kinds = ("value", "indices") if kind == "both" else (kind,)
    return tuple(ranked(call, x, each, False, attribute(call, "k", 1)) for each in kinds)


def bincount(call: Call, x: Array, *weights: Array) -> Array:
    return numpy.bincount(integers(x), *weights, minlength=attribute(call, "minlength", 0))
