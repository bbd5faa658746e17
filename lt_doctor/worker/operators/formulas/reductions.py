"""Reductions and norms."""

from ...spec.call import Call
from ...spec.tensor import DTYPES
from ..formula import Array, Formula, attribute, axes_or_none, require, sequence
from ..lazy import numpy


def reduced(call: Call, name: str, x: Array, axes_name: str = "axis") -> Array:
    """Return a reduction as mx.nd makes it: no axes are all axes, and `exclude` reduces the others."""
    axes = {axis % x.ndim for axis in sequence(call, axes_name)}
    if attribute(call, "exclude", False):
        axes = set(range(x.ndim)) - axes
        require(axes, "every axis is excluded")
    return getattr(numpy, name)(x, tuple(axes) or None, keepdims=bool(attribute(call, "keepdims", False)))


def summed_as(call: Call, x: Array) -> Array:
    """Return the input of a NumPy reduction, unless `dtype` or `initial` changes the meaning."""
    dtype = attribute(call, "dtype", None)
    require(
        dtype != "bool" and attribute(call, "initial", None) is None, "a logical sum, or an initial value"
    )
    require(dtype is None or DTYPES[dtype].is_float or not (x % 1).any(), "fractions are summed as integers")
    return x


def reduction(name: str, **defaults: int) -> Formula:
    """Return the formula that is NumPy's reduction of that name, for mx.nd and for mx.np."""

    def outputs(call: Call, x: Array) -> Array:
        if not call.operator.startswith("_np"):
            return reduced(call, name, x)
        keywords = {key: attribute(call, key, default) for key, default in defaults.items()}
        keeps = bool(attribute(call, "keepdims", False))
        return getattr(numpy, name)(summed_as(call, x), axes_or_none(call), keepdims=keeps, **keywords)

    return Formula(outputs)


def norm(call: Call, x: Array) -> Array:
    order = attribute(call, "ord", 2)
    return reduced(call, "sum", abs(x) ** order) ** (1 / order)


def np_norm(call: Call, x: Array) -> Array:
    # The flag stands for an order that is no number. -2 is the length of the flattened array.
    order = {-2: None, -1: attribute(call, "ord", 2), 1: None, 2: "nuc"}[attribute(call, "flag", -1)]
    return numpy.linalg.norm(x, order, axes_or_none(call), bool(attribute(call, "keepdims", False)))


def average(call: Call, x: Array, *weights: Array) -> Array:
    return numpy.average(x, axes_or_none(call), *weights, returned=attribute(call, "returned", False))


def are_finite(call: Call, *inputs: Array) -> Array:
    require(attribute(call, "init_output", True), "the result depends on what `out` held")
    return numpy.array([all(numpy.isfinite(x).all() for x in inputs)])
