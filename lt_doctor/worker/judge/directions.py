"""Gradients against the slope of a formula along random directions, so that no backward pass is written."""

from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence

import numpy

_STEP = 1e-6
_SETTLED = 1 / 40  # of the tolerance: a look that is no further off needs no other
_KINK = 0.01  # by how much the slopes on the two sides differ
_DIRECTIONS = 6

# From changed inputs, by how much the number rises whose gradient was taken.
Rise = Callable[[Sequence[Any]], float]


class OffSlope(NamedTuple):
    slot: int
    error: float  # relative to the 2-norm of the slope's terms, so that a sum that cancels is no fault
    seed: int  # of the direction along which it is furthest off
    slope: float  # along that direction


def off_slope(
    rise: Rise, inputs: Sequence[Any], gradients: Dict[int, Any], tolerance: float, rounding: float
) -> Optional[OffSlope]:
    """Return the first input whose gradient is not the slope. An error under `rounding` does not count.

    Each input moves in proportion to its values, so a zero stays on its side of a kink.
    """

    def slope(directions: Dict[int, Any], step: float) -> float:
        return (
            rise([x + step * directions[at] if at in directions else x for at, x in enumerate(inputs)]) / step
        )

    def error(found: float, terms: Sequence[Any]) -> float:
        size = max(float(numpy.sqrt(sum(norm(each) ** 2 for each in terms))), abs(found), 1e-300)
        return max(0.0, abs(found - sum(float(each.sum()) for each in terms)) - rounding) / size

    # One look along all the inputs at once, each scaled to count about as much as the others.
    together = {slot: direction(inputs[slot], slot) for slot in gradients}
    sizes = {slot: norm(gradients[slot] * each) for slot, each in together.items()}
    least = min(filter(None, sizes.values()), default=0.0)
    together = {
        slot: each * max(least / (sizes[slot] or least or 1), 0.01 if least else 1)
        for slot, each in together.items()
    }
    if (
        error(slope(together, _STEP), [gradients[at] * each for at, each in together.items()])
        <= _SETTLED * tolerance
    ):
        return None
    for slot in together:
        found: List[OffSlope] = []
        for seed in range(100 + slot, 100 * _DIRECTIONS + slot + 1, 100):
            along = direction(inputs[slot], seed)
            terms = gradients[slot] * along
            ahead, behind = (slope({slot: along}, step) for step in (_STEP, -_STEP))
            # At a kink, such as a tie for a maximum, the two sides differ and any gradient between is right.
            if not abs(ahead - behind) <= _KINK * max(norm(terms), abs(ahead)):
                break
            both = (ahead + behind) / 2
            found.append(OffSlope(slot, error(both, [terms]), seed, both))
            if len(found) == 2 and max(each.error for each in found) <= _SETTLED * tolerance:
                break
        typical = norm([each.error for each in found]) / _DIRECTIONS**0.5
        if len(found) == _DIRECTIONS and typical > tolerance:
            return max(found, key=lambda each: each.error)._replace(error=typical)
    return None


def direction(values: Any, seed: int) -> Any:
    """Return a random direction in which each value moves in proportion to itself."""
    shares = numpy.random.RandomState(seed).standard_normal(min(values.size, 2**16 + 1))
    return values * numpy.resize(shares, values.shape)


def jitter(values: Any, share: float, random: Any) -> Any:
    """Return the values, each moved at random by about that share of itself."""
    noise = random.standard_normal(min(values.size, 2**16 + 1))
    return values * (1 + share * numpy.resize(noise, values.shape))


def norm(values: Any) -> float:
    flat = numpy.ravel(values)
    return float(numpy.sqrt(numpy.dot(flat, flat)))
