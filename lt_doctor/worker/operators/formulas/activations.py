"""Activations, softmax and dropout."""

import math
from typing import Callable, Dict, Optional, Tuple

from ...spec.call import Call
from ..formula import Array, Formula, Moments, along, attribute, integers, require, sequence
from ..lazy import numpy
from . import special

_SELU_SCALE, _SELU_SLOPE = 1.0507009873554805, 1.6732632423543772


def _gelu(x: Array) -> Array:
    return x * special.each(math.erfc, -x / math.sqrt(2)) / 2


def _elu(x: Array, slope: float) -> Array:
    return numpy.where(x > 0, x, slope * numpy.expm1(numpy.minimum(x, 0)))


ACTIVATIONS: Dict[str, Callable[[Array], Array]] = {
    "relu": lambda x: numpy.maximum(x, 0),
    "sigmoid": special.sigmoid,
    "tanh": lambda x: numpy.tanh(x),
    "softrelu": special.softplus,
    "softsign": lambda x: x / (1 + abs(x)),
    "log_sigmoid": lambda x: -special.softplus(-x),
    "mish": lambda x: x * numpy.tanh(special.softplus(x)),
}


def activation(name: str) -> Formula:
    return Formula(lambda _, x: ACTIVATIONS[name](x))


def hard_sigmoid(call: Call, x: Array) -> Array:
    return (attribute(call, "alpha", 0.2) * x + attribute(call, "beta", 0.5)).clip(0, 1)


def _slope_bounds(call: Call) -> Tuple[float, float]:
    return attribute(call, "lower_bound", 0.125), attribute(call, "upper_bound", 0.334)


def leaky_relu(call: Call, x: Array, *gamma: Array) -> Array:
    kind, slope = attribute(call, "act_type", "leaky"), attribute(call, "slope", 0.25)
    if kind == "gelu":
        return _gelu(x)
    if kind in ("elu", "selu"):
        return _elu(x, slope) if kind == "elu" else _SELU_SCALE * _elu(x, _SELU_SLOPE)
    if kind == "prelu":
        require(gamma[0].ndim in (1, x.ndim), "the slopes have an unusual shape")
        slope = along(gamma[0], 1, x.ndim) if gamma[0].ndim == 1 else gamma[0]
    slope = {"leaky": slope, "prelu": slope, "rrelu": sum(_slope_bounds(call)) / 2}[kind]
    return numpy.where(x > 0, x, slope * x)


def draws_slopes(call: Call) -> bool:
    return call.train and call.attributes.get("act_type") == "rrelu"


def leaky_relu_moments(call: Call, x: Array, *_: Array) -> Optional[Moments]:
    if not draws_slopes(call):
        return None
    low, high = _slope_bounds(call)
    return leaky_relu(call, x), (numpy.minimum(x, 0) * (high - low)) ** 2 / 12


def masked_log_softmax(call: Call, x: Array, kept: Array) -> Array:
    logits = numpy.where(kept, x, -numpy.inf) / _temperature(call)
    return numpy.where(kept, special.log_softmax(logits, attribute(call, "axis", -1)), -numpy.inf)


def _temperature(call: Call) -> float:
    temperature: Optional[float] = attribute(call, "temperature", None)
    return 1 if temperature is None else temperature


def log_softmax(call: Call, x: Array) -> Array:
    require(not attribute(call, "use_length", False), "only softmax takes lengths")
    return special.log_softmax(x / _temperature(call), attribute(call, "axis", -1))


def softmax(call: Call, x: Array, *lengths: Array) -> Array:
    axis = attribute(call, "axis", -1) % x.ndim
    if not attribute(call, "use_length", False):
        return special.softmax(x / _temperature(call), axis)
    ends = integers(lengths[0]).reshape(*x.shape[:axis], 1, *x.shape[axis + 1 :])
    return numpy.exp(masked_log_softmax(call, x, along(numpy.arange(x.shape[axis]), axis, x.ndim) < ends))


def dropout_moments(call: Call, x: Array) -> Optional[Moments]:
    p = attribute(call, "p", 0.5)
    if not p or not (call.train or attribute(call, "mode", "training") == "always"):
        return None
    require(not sequence(call, "axes"), "elements that share a draw are not independent")
    return x, x**2 * p / (1 - p)
