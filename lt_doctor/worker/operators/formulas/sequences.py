"""Masking, reversing and ending sequences of several lengths."""

from typing import Callable

from ...spec.call import Call
from ..formula import Array, Formula, along, attribute, integers, require
from ..lazy import numpy


def on_sequences(function: Callable[[Call, Array, Array], Array], keeps_steps: bool = True) -> Formula:
    """Return the formula of a function that takes data as (step, sample, ...), and each sample's length."""

    def outputs(call: Call, x: Array, *given: Array) -> Array:
        axis = attribute(call, "axis", 0)
        x = x.swapaxes(0, axis)
        lengths = (
            integers(given[0])
            if attribute(call, "use_sequence_length", False)
            else numpy.full(x.shape[1], len(x))
        )
        require(((lengths >= 0) & (lengths <= len(x))).all(), "a length is out of range")
        y = function(call, x, lengths)
        return y.swapaxes(0, axis) if keeps_steps else y

    return Formula(outputs)


def mask(call: Call, x: Array, lengths: Array) -> Array:
    is_kept = along(numpy.arange(len(x)), 0, x.ndim) < along(lengths, 1, x.ndim)
    return numpy.where(is_kept, x, attribute(call, "value", 0))


def last(_: Call, x: Array, lengths: Array) -> Array:
    require(lengths.all(), "an empty sequence has no last step")
    return x[lengths - 1, numpy.arange(len(lengths))]


def reverse(_: Call, x: Array, lengths: Array) -> Array:
    steps = numpy.arange(len(x))[:, None]
    return x[numpy.where(steps < lengths, lengths - 1 - steps, steps), numpy.arange(len(lengths))]
