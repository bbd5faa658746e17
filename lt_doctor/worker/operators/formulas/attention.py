"""The products of attention, on inputs that interleave their heads."""

import math

from ...spec.call import Call
from ..formula import Array, Formula, attribute


def heads(call: Call, x: Array, parts: int) -> Array:
    """Return the parts that an input interleaves, each as (batch * heads, steps, width of a head)."""
    return x.reshape(len(x), x.shape[1] * attribute(call, "heads"), parts, -1).transpose(2, 1, 0, 3)


def scores(queries: Array, keys: Array) -> Array:
    return queries @ keys.swapaxes(1, 2) / math.sqrt(keys.shape[2])


def weighted_values(parts: int) -> Formula:
    def outputs(call: Call, x: Array, weights: Array) -> Array:
        return (weights @ heads(call, x, parts)[-1]).swapaxes(0, 1).reshape(weights.shape[1], x.shape[1], -1)

    return Formula(outputs)
