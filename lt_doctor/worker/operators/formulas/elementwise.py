"""The functions of one array that are not NumPy's own."""

from typing import Callable

from ...spec.call import Call
from ..formula import Array, Formula, attribute, require
from ..lazy import numpy


def each_element(function: Callable[[Array], Array]) -> Formula:
    return Formula(lambda _, x: function(x))


def round_away(_: Call, x: Array) -> Array:
    """Return the nearest whole numbers, with halves rounded away from zero."""
    return numpy.trunc(x) + numpy.sign(x) * (abs(x) % 1 >= 0.5)


def rint(_: Call, x: Array) -> Array:
    # MXNet 1.x is documented to round a half down, and NumPy rounds it to the even number.
    require((x % 1 != 0.5).all(), "releases round a half differently")
    return numpy.rint(x)


def smooth_l1(call: Call, x: Array) -> Array:
    steepness = attribute(call, "scalar", 1) ** 2
    return numpy.where(abs(x) * steepness < 1, steepness * x**2 / 2, abs(x) - 0.5 / steepness)


def clip(call: Call, x: Array) -> Array:
    low, high = attribute(call, "a_min"), attribute(call, "a_max")
    require(low <= high, "the bounds are crossed")
    return x.clip(low, high)


def quadratic(call: Call, x: Array) -> Array:
    return numpy.polyval([attribute(call, name, 0) for name in "abc"], x)
