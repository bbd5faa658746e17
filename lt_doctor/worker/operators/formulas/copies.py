"""Conversions to another dtype."""

from typing import Sequence

from ...spec.call import Call
from ...spec.tensor import DTYPES
from ..formula import Array, attribute, integers, require, straight_through
from ..lazy import numpy


def cast(call: Call, x: Array) -> Array:
    dtype, source = attribute(call, "dtype"), call.inputs[0].dtype
    require(
        call.operator == "Cast" or DTYPES[source].is_float, "releases differ on whether AMP casts integers"
    )
    if dtype == "bool" or DTYPES[dtype].is_float:
        return x.astype(dtype)
    if DTYPES[source].is_float:
        limits = numpy.iinfo(dtype)
        require(((x > limits.min - 1) & (x < limits.max + 1)).all(), "a float does not fit the integer dtype")
    return integers(x).astype(dtype)


def cast_objective(call: Call, heads: Sequence[Array], x: Array) -> Array:
    require(DTYPES[attribute(call, "dtype")].is_float, "integers have no gradient to hand back")
    return straight_through(call, heads, x)
