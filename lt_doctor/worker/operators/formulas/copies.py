"""Conversions to another dtype."""

from ...spec.call import Call
from ...spec.tensor import DTYPES
from ..formula import Array, attribute, integers, require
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
