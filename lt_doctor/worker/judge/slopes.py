"""A gradient against the slope of the function itself. Each function stands alone, since a
repro script carries its source.
"""

from typing import Any, List

import numpy


def slope_error(forward: Any, values: List[Any], heads: List[Any], slot: int, gradient: Any) -> float:
    """Return how far off the gradient of `values[slot]` is, along a few directions. All is in float64.

    0 where two steps give different slopes: the function has a kink there, or rounds inside.
    """

    def slope(direction: Any, step: float) -> float:
        moved = (values[slot] + side * step * direction for side in (1, -1))
        up, down = (forward([*values[:slot], each, *values[slot + 1 :]]) for each in moved)
        return float(sum((head * (a - b)).sum() for head, a, b in zip(heads, up, down)) / (2 * step))

    errors = []
    for seed in range(3):
        direction = values[slot] * numpy.random.RandomState(seed).standard_normal(values[slot].shape)
        terms = gradient * direction
        near = slope(direction, 1e-6)
        size = max(float(numpy.sqrt((terms**2).sum())), abs(near), 1e-4)
        is_off = abs(near - terms.sum()) > size / 20 and abs(near - slope(direction, 1e-4)) < size / 100
        errors.append(abs(near - terms.sum()) / size if is_off else 0.0)
    return float(max(errors))


def jittered(values: Any, slot: int) -> Any:
    """Return the values moved a little, since two inputs that are equal put a maximum on its kink."""
    return values * numpy.random.RandomState(slot).uniform(0.99, 1.01, values.shape)


def random_heads(outputs: List[Any], counted: int) -> Any:
    """Return a head gradient for each output. Past the first `counted`, they are zeros."""
    return [
        numpy.random.RandomState(at).standard_normal(each.shape) * (at < counted)
        for at, each in enumerate(outputs)
    ]
