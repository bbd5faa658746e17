"""Setting a result against a reference. Both are flat arrays of the values at the places that are judged."""

from typing import Any, NamedTuple, Optional, Sequence

import numpy

GROSS = 0.01
# For the results of a whole step, over which rounding piles up.
STEP_TOLERANCE = {"float16": 0.1, "float32": 0.02, "float64": 0.02}
# What is this small beside the largest of its kind is rounding, as the gradient of a bias before BatchNorm.
STEP_NEGLIGIBLE = {"float16": 1e-2, "float32": 1e-5, "float64": 1e-5}
# An error in one stretch of a large output is not averaged away by the rest.
_BLOCK = 2**16


class Comparison(NamedTuple):
    error: float  # relative, in the 2-norm
    is_wrong: bool
    worst: int  # where, among the judged values
    judged_share: float  # the rest has no right value that the dtype can hold
    size: float  # the root mean square of the right values


def in_range(right: Any, dtype: str) -> Any:
    """Return where the right value is a number within the dtype's range."""
    if dtype == "bool":
        return (right == 0) | (right == 1)
    if numpy.dtype(dtype).kind == "f":
        return numpy.abs(right) <= numpy.finfo(dtype).max * 0.9
    return (right >= max(numpy.iinfo(dtype).min, -(2**53))) & (right <= min(numpy.iinfo(dtype).max, 2**53))


def underflows(size: float, dtype: str) -> bool:
    """Whether the dtype holds numbers of that size only to worse than 1%."""
    return numpy.dtype(dtype).kind == "f" and 0 < size * GROSS < numpy.spacing(numpy.zeros(1, dtype))[0]


def arranged_as(got: Any, right: Any) -> Any:
    """Return the right values, with the signs and in the order of `got`."""
    arranged = numpy.empty(len(right))
    arranged[numpy.argsort(numpy.abs(got))] = numpy.sort(numpy.abs(right))
    return numpy.copysign(arranged, got)


def compare(got: Any, right: Any, dtype: str, *, exact: bool = False, least_size: float = 0) -> Comparison:
    """Return how far `got` is from `right`. Integers must always be exact.

    `least_size` is the size of the terms, for a sum that may cancel.
    """
    is_float = numpy.dtype(dtype).kind == "f"
    close = _if_close(got, right, dtype) if is_float and not exact and len(right) > _BLOCK else None
    if close:
        return close
    judged = in_range(right, dtype)
    if not judged.any():
        return Comparison(0.0, False, 0, float(not judged.size), 0.0)
    right = numpy.where(judged, right, 0).astype("float64")
    off = numpy.abs(numpy.where(judged, got, 0) - right)
    if not is_float:  # a fraction may be rounded either way
        off[(right != numpy.round(right)) & (off < 1 + GROSS * numpy.abs(right))] = 0
    elif not exact:  # what the dtype cannot tell apart, as among its smallest numbers
        off = numpy.maximum(off - numpy.abs(numpy.spacing(right.astype(dtype))), 0)
    peak = float(numpy.abs(right).max()) or 1.0
    squares = (right / peak) ** 2
    size = peak * float(numpy.sqrt(squares.sum() / judged.sum()))
    if not numpy.isfinite(off).all():
        return Comparison(
            float("inf"), True, int(numpy.argmin(numpy.isfinite(off))), float(judged.mean()), size
        )
    starts = numpy.arange(0, len(off), _BLOCK)
    errors, scales = (numpy.add.reduceat(each, starts) for each in ((off / peak) ** 2, squares))
    least = (max(size, least_size) or 1.0) / peak
    floors = least**2 * numpy.maximum(numpy.add.reduceat(judged, starts, dtype="int64"), 1)
    floors[-1] = max(floors[-1], least**2 * min(judged.sum(), _BLOCK // 16))  # a last block may be one value
    error = float(numpy.sqrt(errors.sum() / (least**2 * judged.sum())))
    if error <= GROSS:
        worst_block = float(numpy.sqrt((errors / numpy.maximum(scales, floors)).max()))
        error = worst_block if worst_block > 3 * GROSS else error
    is_wrong = bool(off.any()) if exact or not is_float else error > GROSS
    return Comparison(error, is_wrong, int(off.argmax()), float(judged.mean()), size)


def _if_close(got: Any, right: Any, dtype: str) -> Optional[Comparison]:
    """Return the comparison of a large result that is plainly right, as most are, in a few passes over it."""
    right = numpy.asarray(right, "float64")
    off = got - right
    squares, errors = float(numpy.dot(right, right)), float(numpy.dot(off, off))
    # So close that no block can be wrong, even if all of the error lies in that one.
    most = (GROSS**2 * _BLOCK / 16) * squares / len(right)
    peak = numpy.array([right.min(), right.max()])
    if not (1e-200 < squares < 1e200 and errors <= most and in_range(peak, dtype).all()):
        return None
    worst = max(int(off.argmin()), int(off.argmax()), key=lambda at: abs(off[at]))
    return Comparison((errors / squares) ** 0.5, False, worst, 1.0, (squares / len(right)) ** 0.5)


def is_drawn_alike(got: Any, references: Sequence[Any]) -> bool:
    """Whether a random operator's values have the range and the distribution of the references'."""
    if not numpy.isfinite(got).all() and all(numpy.isfinite(each).all() for each in references):
        return False
    chance = GROSS + 5 / numpy.sqrt(len(got))
    first, *others = references
    # Where one draw decides a whole array, as in a random flip, two right results are not alike either.
    if any(_distance(other, first) > chance / 2 for other in others):
        return True
    return bool(_distance(got, first) <= chance)


def _distance(got: Any, right: Any) -> float:
    """Return the largest gap between two distribution functions, for values that may each be 1% off."""
    got, right = numpy.sort(got), numpy.sort(right)
    points = right[:: max(1, len(right) // 256)]
    slack = GROSS * numpy.abs(points)
    low, high = (numpy.searchsorted(got, points + side * slack, "right") / len(got) for side in (-1, 1))
    below, up_to = (numpy.searchsorted(right, points, side) / len(right) for side in ("left", "right"))
    return float(numpy.maximum(below - high, numpy.where(slack > 0, low - up_to, abs(low - up_to))).max())


def in_words(value: float) -> str:
    return f"{int(value):,}" if 1 <= abs(value) < 2**63 and value == int(value) else f"{value:.4g}"
