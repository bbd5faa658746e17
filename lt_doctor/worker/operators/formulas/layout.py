"""Reshapes and flips."""

from typing import Callable, Sequence

from ...spec.call import Call
from ..attributes import Attributes
from ..entry import Shapes
from ..formula import Array, Formula, attribute, axes_or_none, require
from ..lazy import numpy


def reshape(rule: Callable[[Attributes, Shapes], Sequence[int]]) -> Formula:
    """Return the formula of an operator that gives its first input the shape that the rule works out."""

    def outputs(call: Call, *inputs: Array) -> Array:
        require(attribute(call, "order", "C") == "C", "the order is not C's")
        return inputs[0].reshape(rule(call.attributes, [x.shape for x in inputs]))

    return Formula(outputs)


def flip(call: Call, x: Array) -> Array:
    axes = axes_or_none(call)
    require(axes != (), "releases differ on whether no axis means every axis")
    return numpy.flip(x, axes)
