"""Random draws against the mean and the variance of their distribution."""

from typing import Any, Callable, Optional

import numpy

_LEAST_VALUES = 256
_DRAWS = 12
_SIGMAS = 8  # of the standard error across draws, since the values of one draw may depend on each other
_FEW_VALUES = 16


def mismatch(draw: Callable[[], Any], mean: Any, variance: Any) -> Optional[str]:
    """Return how the draws differ from the distribution, or None if they do not."""
    first = draw()
    mean, variance = (numpy.broadcast_to(each, first.shape) for each in (mean, variance))
    varies = (variance > 0) & numpy.isfinite(variance) & numpy.isfinite(mean)
    if varies.sum() < _LEAST_VALUES:
        return None

    def scores(values: Any) -> Any:
        return (values[varies] - mean[varies]) / numpy.sqrt(variance[varies])

    found = scores(first)
    if abs(found.mean()) < 0.1 and abs((found**2).mean() - 1) < 0.15:
        return None
    draws = [draw() for _ in range(_DRAWS)]
    shifts, spreads = numpy.array([(each.mean(), (each**2).mean()) for each in map(scores, draws)]).T
    if not numpy.isfinite(shifts).all():
        return "some of its draws are no numbers"
    if abs(shifts.mean()) > max(0.1, _SIGMAS * shifts.std() / numpy.sqrt(_DRAWS)):
        return f"the mean of its draws is {abs(shifts.mean()):.2g} standard deviations off"
    # Most of the variance of a rare event lies in draws that may not have come.
    has_all_values = spreads.mean() > 1 or len(numpy.unique(draws)) > _FEW_VALUES
    if has_all_values and abs(spreads.mean() - 1) > max(0.3, _SIGMAS * spreads.std() / numpy.sqrt(_DRAWS)):
        return f"the variance of its draws is {spreads.mean():.2g} times the distribution's"
    return None
