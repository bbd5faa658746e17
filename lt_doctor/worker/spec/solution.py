"""A probe at one size, as the plain data that a worker is sent: its call, its inputs and its right values."""

import math
from typing import Dict, NamedTuple, Optional, Tuple

from .call import Call
from .cure import Cast
from .tensor import Shape

Index = Tuple[int, ...]

_RELATIVE_TOLERANCE = 1e-3


class Input(NamedTuple):
    """An array that holds `fill` everywhere but at its marks."""

    shape: Shape
    dtype: str
    fill: float
    marks: Tuple[Tuple[int, float], ...]  # flat positions, each with its value
    on_host: bool = False  # a numpy array, not an NDArray


class Target(NamedTuple):
    """An array that the operator writes, and its right values at the places that are checked."""

    shape: Shape
    dtype: str
    # Each place with its right value, or with all those that a random operator may give.
    expected: Tuple[Tuple[Index, Tuple[float, ...]], ...]
    tolerance: Optional[float]

    def allowance(self, value: float) -> float:
        """Return how far a result may be from that right value."""
        if self.tolerance is not None:
            return self.tolerance
        # A right value near zero carries the rounding of the larger terms that cancelled in it.
        largest = max(abs(each) for _, right in self.expected for each in right)
        return _RELATIVE_TOLERANCE * max(abs(value), largest / 100)

    def miss(self, right: Tuple[float, ...], got: float) -> float:
        """Return how many times the allowance `got` is off the nearest right value, or 0 if it is right."""
        misses = []
        for value in right:
            error, allowed = abs(got - value), self.allowance(value)
            misses.append(0 if error <= allowed else error / allowed if allowed and got == got else math.inf)
        return min(misses)


class Solution(NamedTuple):
    """A closed-form probe at one size."""

    call: Call
    r: int
    c: int
    inputs: Dict[str, Input]  # with `dy`, for a backward pass
    targets: Dict[str, Target]  # `y`, and `dx` for the gradient of `x`
    output_is_foldable: bool  # false where the probe's workspace counts an output that the call makes
    cast: Optional[Cast] = None  # a cure, which the worker applies to the arrays around the call


class Script(NamedTuple):
    """A scenario at one size."""

    call: Call
    r: int
    c: int
