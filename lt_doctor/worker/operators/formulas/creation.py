"""Fills and ranges."""

from typing import Any, Callable

from ...spec.call import Call
from ...spec.tensor import DTYPES
from ..formula import Array, Formula, attribute, require, sequence
from ..lazy import numpy


def _filled(value: Callable[[Call], float]) -> Formula:
    def outputs(call: Call) -> Array:
        shape = sequence(call, "shape")
        require(shape and min(shape) > 0, "the shape is that of `out`, or is left to inference")
        return numpy.full(shape, float(value(call)))

    return Formula(outputs)


def _fill_value(call: Call) -> Any:
    """Return the value of `full`. MXNet 2.0 keeps it in the one of three attributes that suits its type."""
    name = ("int_value", "uint_value", "double_value")[attribute(call, "value_type", 2)]
    return attribute(call, name if name in call.attributes else "value")


def _require_whole_steps(call: Call, dtype: Any) -> None:
    has_fractions = any(attribute(call, name, 0) % 1 for name in ("start", "step"))
    require(dtype is None or DTYPES[dtype].is_float or not has_fractions, "a range of integers has fractions")


def arange(call: Call) -> Array:
    require(not attribute(call, "infer_range", False), "the range is left to inference")
    _require_whole_steps(call, attribute(call, "dtype", None))
    start, stop, step = attribute(call, "start"), attribute(call, "stop", None), attribute(call, "step", 1)
    values = numpy.arange(*((0, start) if stop is None else (start, stop)), step, dtype="float64")
    return values.repeat(attribute(call, "repeat", 1))


def arange_like(call: Call, x: Array) -> Array:
    _require_whole_steps(call, call.inputs[0].dtype)
    axis = attribute(call, "axis", None)
    steps = numpy.arange(x.size if axis is None else x.shape[axis]) // attribute(call, "repeat", 1)
    values = attribute(call, "start", 0) + attribute(call, "step", 1.0) * steps
    return values.reshape(x.shape) if axis is None else values


def linspace(call: Call) -> Array:
    kind = ("int", "uint", "double")[attribute(call, "value_type", 0)]
    ends = (attribute(call, end if end in call.attributes else f"{end}_{kind}") for end in ("start", "stop"))
    return numpy.linspace(*ends, attribute(call, "num"), attribute(call, "endpoint", True))


def eye(call: Call) -> Array:
    return numpy.eye(attribute(call, "N"), attribute(call, "M", None) or None, attribute(call, "k", 0))


ZEROS, ONES, FULL = _filled(lambda _: 0), _filled(lambda _: 1), _filled(_fill_value)
