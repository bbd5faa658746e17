"""Factors, inverses and triangular products of stacks of matrices."""

from ...spec.call import Call
from ..formula import Array, attribute, require
from ..lazy import numpy

# Past this condition number, a right float32 kernel may lose the digits that are judged.
_WORST_CONDITION = 1e3


def _transposed(x: Array) -> Array:
    return x.swapaxes(-1, -2)


def well_conditioned(x: Array) -> Array:
    require((numpy.linalg.cond(x) < _WORST_CONDITION).all(), "rounding alone would spoil the result")
    return x


def cholesky(call: Call, x: Array) -> Array:
    # The gradient is that of a symmetric matrix, so both triangles count.
    require(abs(x - _transposed(x)).max() < 1e-3 * abs(x).max(), "the matrix is not symmetric")
    factor = numpy.linalg.cholesky(well_conditioned(x + _transposed(x)) / 2)
    return factor if attribute(call, "lower", True) else _transposed(factor)


def triangle(call: Call, x: Array) -> Array:
    triangle = numpy.tril(x) if attribute(call, "lower", True) else numpy.triu(x)
    return _transposed(triangle) if attribute(call, "transpose", False) else triangle


def inverse_from_factor(call: Call, x: Array) -> Array:
    factor = triangle(call, x) if attribute(call, "lower", True) else _transposed(triangle(call, x))
    return numpy.linalg.inv(well_conditioned(factor @ _transposed(factor)))


def times(call: Call, factor: Array, x: Array) -> Array:
    return attribute(call, "alpha", 1) * (x @ factor if attribute(call, "rightside", False) else factor @ x)


def triangular_solve(call: Call, a: Array, b: Array) -> Array:
    return times(call, numpy.linalg.inv(well_conditioned(triangle(call, a))), b)


def make_diagonal(call: Call, x: Array) -> Array:
    return numpy.apply_along_axis(numpy.diag, -1, x, attribute(call, "offset", 0))
