"""Special functions that NumPy lacks. SciPy has them, but a job's Python may have no SciPy."""

import math
from typing import Callable

from ..formula import Array, require
from ..lazy import numpy


def each(function: Callable[[float], float], x: Array) -> Array:
    """Return a function of `math` applied to each element."""
    return numpy.fromiter(map(function, x.flat), "float64", x.size).reshape(x.shape)


def softplus(x: Array) -> Array:
    return numpy.logaddexp(0, x)


def sigmoid(x: Array) -> Array:
    return 1 / (1 + numpy.exp(-x))


def erfinv(y: Array) -> Array:
    """Return the inverse of erf, by Newton's method on log(erfc), which is nearly a parabola."""
    require((abs(y) < 1).all(), "erfinv is not finite")
    target = numpy.log1p(-abs(y))
    x = numpy.sqrt(-target)
    for _ in range(6):
        tail = each(math.erfc, x)
        x = x + (numpy.log(tail) - target) * tail * numpy.exp(x * x) * math.sqrt(math.pi) / 2
    return numpy.where(abs(y) < 1e-6, y * math.sqrt(math.pi) / 2, numpy.sign(y) * x)


def digamma(x: Array) -> Array:
    """Return the slope of log(gamma), by its asymptotic series at x + 12 and the recurrence back to x."""
    require((x > 0).all(), "digamma of a number that is not positive")
    far = x + 12
    series = numpy.log(far) - 1 / (2 * far) - 1 / (12 * far**2) + 1 / (120 * far**4) - 1 / (252 * far**6)
    return series - sum(1 / (x + step) for step in range(12))


def log_softmax(x: Array, axis: object) -> Array:
    shifted = x - x.max(axis, keepdims=True)
    return shifted - numpy.log(numpy.exp(shifted).sum(axis, keepdims=True))


def softmax(x: Array, axis: object) -> Array:
    y = numpy.exp(x - x.max(axis, keepdims=True))
    y /= y.sum(axis, keepdims=True)
    return y
