"""Slices, lookups by index, and assignments to either."""

from itertools import zip_longest
from typing import Tuple

from ...spec.call import Call
from ..formula import Array, attribute, integers, require, sequence
from ..lazy import numpy


def slices(call: Call) -> Tuple[slice, ...]:
    return tuple(
        slice(*each) for each in zip_longest(*(sequence(call, name) for name in ("begin", "end", "step")))
    )


def slice_axis(call: Call, x: Array) -> Array:
    before = [slice(None)] * (attribute(call, "axis") % x.ndim)
    return x[(*before, slice(attribute(call, "begin"), attribute(call, "end")))]


def slice_like(call: Call, x: Array, like: Array) -> Array:
    axes = [axis % x.ndim for axis in sequence(call, "axes", range(x.ndim))]
    return x[tuple(slice(like.shape[axis] if axis in axes else None) for axis in range(x.ndim))]


def assigned(x: Array, index: object, values: Array) -> Array:
    """Return a copy of `x` that has the values at that index."""
    y = x.copy()
    y[index] = values
    return y


def checked(ids: Array, limit: int) -> Array:
    """Return the ids as integers. What one out of range gives is not documented, so none may be."""
    ids = integers(ids)
    require(((ids >= 0) & (ids < limit)).all(), "an id is out of range")
    return ids


def scattered(x: Array, places: Array, values: Array) -> Array:
    """Return a copy of `x` that has the values at the places, whose first axis lists their coordinates."""
    index = tuple(checked(row, limit) for row, limit in zip(places, x.shape))
    y = assigned(x, index, values)
    require((y[index] == values).all(), "which of two values lands on one place is not defined")
    return y


def index_add(_: Call, x: Array, places: Array, values: Array) -> Array:
    y = x.copy()
    numpy.add.at(
        y, tuple(checked(row, limit) for row, limit in zip(numpy.atleast_2d(places), x.shape)), values
    )
    return y


def _fitted(call: Call, ids: Array, limit: int) -> Array:
    """Return the ids as integers, brought into range as the call's mode says."""
    mode = attribute(call, "mode", "clip")
    if mode == "raise":
        return checked(ids, limit)
    return {"clip": integers(ids.clip(0, limit - 1)), "wrap": integers(ids) % limit}[mode]


def embedding(_: Call, ids: Array, table: Array) -> Array:
    return table[checked(ids, len(table))]


def take(call: Call, x: Array, ids: Array) -> Array:
    axis = attribute(call, "axis", 0)
    return x.take(_fitted(call, ids, x.shape[axis]), axis)


def pick(call: Call, x: Array, ids: Array) -> Array:
    axis = attribute(call, "axis", -1) % x.ndim
    ids = _fitted(call, ids, x.shape[axis]).reshape(*x.shape[:axis], 1, *x.shape[axis + 1 :])
    picked = numpy.take_along_axis(x, ids, axis)
    return picked if attribute(call, "keepdims", False) else picked.squeeze(axis)


def one_hot(call: Call, ids: Array) -> Array:
    is_on = integers(ids)[..., None] == numpy.arange(attribute(call, "depth"))
    return numpy.where(is_on, attribute(call, "on_value", 1.0), attribute(call, "off_value", 0.0))


def diag(call: Call, x: Array) -> Array:
    k = attribute(call, "k", 0)
    return (
        numpy.diag(x, k)
        if x.ndim == 1
        else x.diagonal(k, attribute(call, "axis1", 0), attribute(call, "axis2", 1))
    )
