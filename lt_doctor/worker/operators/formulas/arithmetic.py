"""Arithmetic and comparisons, of two arrays or of an array and a scalar."""

from ...spec.call import Call
from ..formula import Array, Formula, along, attribute, integers, require
from ..lazy import numpy

_DIVIDING = ("mod", "fmod", "floor_divide")
_JUMPING = (*_DIVIDING, "equal", "not_equal", "greater", "greater_equal", "less", "less_equal")


def _applied(call: Call, name: str, a: Array, b: Array) -> Array:
    """Return NumPy's function of that name, unless MXNet's is documented to differ on these values."""
    require(name not in _DIVIDING or numpy.all(b), "MXNet defines a division by zero as 0")
    has_numbers = any(tensor.dtype != "bool" for tensor in call.inputs)
    require(has_numbers or name not in ("add", "subtract"), "a sum of truth values is a logical one")
    if name.startswith("bitwise") or name in ("gcd", "lcm"):
        a, b = integers(numpy.asarray(a)), integers(numpy.asarray(b))
    return getattr(numpy, name)(a, b)


def of_arrays(name: str) -> Formula:
    return Formula(lambda call, a, b: _applied(call, name, a, b))


def _scalar(call: Call, name: str) -> float:
    """Return a call's scalar. Where the result jumps at it, a fraction is meant at the array's precision.

    As in NumPy, `x == 0.1` then holds for the float32 that is nearest to 0.1.
    """
    scalar: float = attribute(call, "scalar")
    dtype = call.inputs[0].dtype
    is_rounded = name in _JUMPING and scalar % 1 and dtype.startswith("float")
    return float(numpy.dtype(dtype).type(scalar)) if is_rounded else scalar


def scalar_last(name: str) -> Formula:
    return Formula(lambda call, x: _applied(call, name, x, _scalar(call, name)))


def scalar_first(name: str) -> Formula:
    return Formula(lambda call, x: _applied(call, name, _scalar(call, name), x))


def where(_: Call, condition: Array, x: Array, y: Array) -> Array:
    # A condition of one axis chooses whole rows.
    return numpy.where(along(condition, 0, x.ndim) if condition.ndim == 1 else condition, x, y)
