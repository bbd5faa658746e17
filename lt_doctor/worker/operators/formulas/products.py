"""Matrix products, and the layer that is one."""

from functools import reduce

from ...spec.call import Call
from ..formula import Array, attribute, sequence
from ..lazy import numpy


def fully_connected(call: Call, x: Array, weight: Array, *bias: Array) -> Array:
    y = numpy.tensordot(x.reshape(len(x), -1) if attribute(call, "flatten", True) else x, weight, (-1, 1))
    return y if attribute(call, "no_bias", False) else y + bias[0].ravel()


def dot(call: Call, a: Array, b: Array) -> Array:
    # To transpose is to sum over the axis at the other end. The rest keep their order.
    axes = (
        0 if attribute(call, "transpose_a", False) else -1,
        -1 if attribute(call, "transpose_b", False) else 0,
    )
    return numpy.tensordot(a, b, axes)


def batch_dot(call: Call, a: Array, b: Array) -> Array:
    a = a.swapaxes(-1, -2) if attribute(call, "transpose_a", False) else a
    return a @ (b.swapaxes(-1, -2) if attribute(call, "transpose_b", False) else b)


def gemm(call: Call, a: Array, b: Array, *added: Array) -> Array:
    rows = attribute(call, "axis", -2)
    y = numpy.moveaxis(batch_dot(call, numpy.moveaxis(a, rows, -2), numpy.moveaxis(b, rows, -2)), -2, rows)
    return attribute(call, "alpha", 1) * y + attribute(call, "beta", 1) * sum(added)


def gram_matrix(call: Call, x: Array) -> Array:
    x = x.swapaxes(-1, -2) if attribute(call, "transpose", False) else x
    return attribute(call, "alpha", 1) * x @ x.swapaxes(-1, -2)


def tensordot(call: Call, a: Array, b: Array) -> Array:
    return numpy.tensordot(a, b, (sequence(call, "a_axes_summed"), sequence(call, "b_axes_summed")))


def khatri_rao(_: Call, *matrices: Array) -> Array:
    return reduce(lambda a, b: (a[:, None] * b).reshape(-1, a.shape[1]), matrices)
