"""The losses that output layers stand for. Their gradient is that of the loss, whatever comes from above."""

from typing import Callable, Sequence

from ...spec.call import Call
from ..formula import Array, attribute, integers, require
from ..lazy import numpy
from .indexing import checked
from .special import log_softmax, softmax


def _by_class(call: Call, x: Array) -> Array:
    """Return SoftmaxOutput's data as (row, class, place)."""
    if attribute(call, "multi_output", False):
        return x.reshape(*x.shape[:2], -1)
    return (
        x.reshape(-1, x.shape[-1], 1)
        if attribute(call, "preserve_shape", False)
        else x.reshape(len(x), -1, 1)
    )


def class_chances(call: Call, x: Array, _: Array) -> Array:
    return softmax(_by_class(call, x), 1).reshape(x.shape)


def cross_entropy(call: Call, _: Sequence[Array], x: Array, labels: Array) -> Array:
    require(not attribute(call, "out_grad", False), "a gradient times a head is the slope of nothing")
    logits, scale, smoothing = (
        _by_class(call, x),
        attribute(call, "grad_scale", 1),
        attribute(call, "smooth_alpha", 0),
    )
    logs, (rows, classes, places) = log_softmax(logits, 1), logits.shape
    is_per_place = attribute(call, "multi_output", False)
    require(
        not (smoothing and (is_per_place or labels.shape == x.shape)),
        "only rows of class labels are smoothed",
    )
    if labels.shape == x.shape:
        # The slope of this is the chances less the labels, even where the labels do not sum to 1.
        return scale * ((logits - logs)[:, 0].sum() - (labels * x).sum())
    labels = labels.reshape(rows, 1, places)
    is_valid = integers(labels) != attribute(call, "ignore_label", -1)
    counts = is_valid | (not attribute(call, "use_ignore", False))
    own = numpy.take_along_axis(logs, checked(labels * counts, classes), 1)
    others = (logs.sum(1, keepdims=True) - own) / max(classes - 1, 1) if smoothing else 0
    divisors = {"null": places, "batch": rows * places, "valid": max(is_valid.sum(), 1)}
    total = -(counts * ((1 - smoothing) * own + smoothing * others)).sum()
    return scale * total / divisors[attribute(call, "normalization", "null")]


def total_cross_entropy(_: Call, x: Array, labels: Array) -> Array:
    logs = log_softmax(x, 1)[numpy.arange(len(x)), checked(labels, x.shape[1])]
    require(logs.min() > numpy.log(1e-8), "MXNet counts a chance below 1e-8 as 1e-8")
    return -logs.sum()


def hinge(call: Call, _: Sequence[Array], x: Array, labels: Array) -> Array:
    signs = numpy.where(checked(labels, x.shape[1])[:, None] == numpy.arange(x.shape[1]), 1, -1)
    shortfall = numpy.maximum(attribute(call, "margin", 1) - signs * x, 0)
    power = 1 if attribute(call, "use_linear", False) else 2
    return attribute(call, "regularization_coefficient", 1) * (shortfall**power).sum()


def regression(loss: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    """Return the objective that sums a loss over the samples, and averages it over each one's outputs."""

    def objective(call: Call, _: Sequence[Array], x: Array, labels: Array) -> Array:
        return attribute(call, "grad_scale", 1) * loss(x, labels.reshape(x.shape)).sum() / x[0].size

    return objective


def own_loss(call: Call, _: Sequence[Array], x: Array) -> Array:
    valid = max((x > attribute(call, "valid_thresh", 0)).sum(), 1)
    divisor = {"null": 1, "batch": len(x), "valid": valid}[attribute(call, "normalization", "null")]
    return attribute(call, "grad_scale", 1) * x.sum() / divisor
