"""How far two arrays are apart. Nearly all pairs are the same, and some are large, so that case is quick."""

from typing import Any, NamedTuple

import numpy

_BLOCK = 2**16  # an error in one stretch of a large array is not averaged away by the rest
_LEAST_BLOCK = _BLOCK // 16
_BLOCK_ALLOWANCE = 3
_FLUSHED_BELOW = 1e-30  # kernels may flush smaller numbers to zero


class Distance(NamedTuple):
    off: float  # the 2-norm of the difference; infinite where only one of the two is finite
    size: float  # the 2-norm of the reference
    worst_block: float  # the relative error of the stretch that is furthest off

    @property
    def error(self) -> float:
        return self.off / self.size if self.size else float(self.off > 0)

    def exceeds(self, tolerance: float) -> bool:
        return self.error > tolerance or self.worst_block > _BLOCK_ALLOWANCE * tolerance


def distance(got: Any, reference: Any) -> Distance:
    """Return how far apart two arrays of as many elements are. NaN equals NaN, and an infinity itself."""
    got, reference = got.ravel(), reference.ravel()
    offs, sizes = numpy.zeros((2, max(1, -(-got.size // _BLOCK))))
    for at, start in enumerate(range(0, got.size, _BLOCK)):
        offs[at], sizes[at] = _squares(got[start : start + _BLOCK], reference[start : start + _BLOCK])
    if offs.sum() <= _FLUSHED_BELOW**2 * got.size:
        return Distance(0.0, float(sizes.sum()) ** 0.5, 0.0)
    counts = numpy.full(len(offs), _BLOCK)
    counts[-1] = max(got.size - _BLOCK * (len(offs) - 1), min(got.size, _LEAST_BLOCK))
    floors = numpy.maximum(sizes, counts * sizes.sum() / got.size)
    worst = float((offs / floors).max()) if sizes.any() else 1.0
    return Distance(float(offs.sum()) ** 0.5, float(sizes.sum()) ** 0.5, worst**0.5)


def _squares(got: Any, reference: Any) -> Any:
    if got.dtype == reference.dtype == "float32":
        off = got - reference
        quick = float(numpy.dot(off, off)), float(numpy.dot(reference, reference))
        if quick[0] < 1e30 and 1e-20 < quick[1] < 1e30:  # else the squares may have left float32's range
            return quick
    is_equal = (got == reference) | ((got != got) & (reference != reference))
    got, reference = got.astype("float64"), reference.astype("float64")
    # Two large integers may differ, and still be one float.
    off = numpy.where(is_equal, 0, numpy.where(got == reference, 1, got - reference))
    finite = reference[numpy.isfinite(reference)]
    return numpy.dot(off, off) if numpy.isfinite(off).all() else numpy.inf, numpy.dot(finite, finite)
