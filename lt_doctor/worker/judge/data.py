"""The values of a rehearsal's inputs. Each maker stands alone, since a repro script carries its source.

A maker gives one period of an array's values, which is repeated to fill the array.
"""

import functools
from typing import Any, Callable, Dict, NamedTuple, Optional, Sequence

import numpy

# No power of two divides it, so an index that wraps at 2^31 or 2^32 reads another value. It is whole pages.
PERIOD = 7 * 2**19
_MOST_REMEMBERED = 4 * PERIOD


def ordinary(count: int, seed: int, mean: float, spread: float, like: Optional[int] = None) -> Any:
    """Return normal values: all positive if they have a mean, and correlated with the seed `like`."""
    scores = normal(count, seed)
    if like is not None:
        scores = 0.9 * normal(count, like) + 0.436 * scores
    return numpy.maximum(mean + spread * scores, mean / 32) if mean else spread * scores


def normal(count: int, seed: int) -> Any:
    return numpy.random.RandomState(seed).standard_normal(count).astype("float32")


def whole(count: int, seed: int, least: int, most: int) -> Any:
    """Return whole numbers. 0 is among them only if it is the least."""
    values = numpy.random.RandomState(seed).randint(least, most + 1, count, dtype="int64")
    return numpy.where(values == 0, most, values) if least else values


def indices(count: int, seed: int, limits: Sequence[int], least: int, distinct: bool) -> Any:
    """Return a row of indices for each limit, with the largest among them."""
    random, length = numpy.random.RandomState(seed), count // len(limits)
    places = int(numpy.prod(limits, dtype="float64")) - least
    # First the largest that a float rounds down: one that is rounded up may be clipped back into place.
    top = [max(0, (places - 2) // 4 * 4 + 1) % places]
    top += [place for place in range(places - 1, max(-1, places - 9), -1) if place != top[0]]
    top = top[: min(length, max(2, length // 2))]
    if distinct:
        step = max(1, (places - 9) // length)
        spread = numpy.setdiff1d(numpy.arange(min(places, length + 9)) * step % places, top)
        rest = numpy.resize(random.permutation(spread), length - len(top)).astype("int64")
    else:
        rest = random.randint(0, places, length - len(top), dtype="int64")
    flat = numpy.concatenate([rest, top]) + least
    return numpy.concatenate(numpy.unravel_index(flat, tuple(limits)))


def boxes(count: int, seed: int, width: int, labels: int, side: int) -> Any:
    """Return rows that end in two corners inside a square, and may begin with a label."""
    random = numpy.random.RandomState(seed)
    rows = random.randint(0, labels, (count // width, width)).astype("float32")
    rows[:, -4:-2] = random.uniform(0, side / 2, (len(rows), 2))
    rows[:, -2:] = rows[:, -4:-2] + random.uniform(side / 8, side / 2.5, (len(rows), 2))
    return rows.ravel()


def matrices(count: int, seed: int, side: int) -> Any:
    """Return symmetric, positive definite, well conditioned matrices with distinct eigenvalues."""
    noise = numpy.random.RandomState(seed).uniform(-1, 1, (max(1, count // side**2), side, side))
    diagonal = numpy.diag(numpy.linspace(0.7, 1.4, side))
    return (diagonal + (noise + noise.transpose(0, 2, 1)) / (8 * side)).ravel()


def probabilities(count: int, seed: int, width: int) -> Any:
    rows = numpy.random.RandomState(seed).uniform(0.5, 1.5, (max(1, count // width), width))
    return (rows / rows.sum(axis=1, keepdims=True)).ravel()


def _remembering(draw: Callable[[int, int], Any]) -> Callable[[int, int], Any]:
    """Keep each seed's longest draw, since the same seeds come again and a shorter draw is its beginning."""
    drawn: Dict[int, Any] = {}

    @functools.wraps(draw)
    def remembered(count: int, seed: int) -> Any:
        values = drawn.pop(seed, None)
        drawn[seed] = values = draw(count, seed) if values is None or len(values) < count else values
        while len(drawn) > 1 and sum(map(len, drawn.values())) > _MOST_REMEMBERED:
            del drawn[next(iter(drawn))]
        return values[:count]

    return remembered


normal = _remembering(normal)  # type: ignore[assignment]


class Recipe(NamedTuple):
    """How one input gets its values."""

    maker: Any
    arguments: Dict[str, Any]
    marks: Dict[int, float] = {}  # noqa: RUF012  (values at single places, by flat position)

    def period(self, dtype: str) -> Any:
        return self.maker(**self.arguments).astype(dtype)
