"""The mean and the variance of what a sampler draws, by the law of its distribution."""

import math
from typing import Any, Callable, Dict, NamedTuple

from ...spec.call import Call
from ...spec.tensor import Shape
from ..formula import Array, Formula, Moments, NoFormula, attribute, require, sequence
from ..lazy import numpy

_EULER = 0.5772156649015329


class RandomDistribution(NamedTuple):
    """A distribution."""

    defaults: Dict[str, float]  # of its parameters, in their order and by their names in mx.nd
    moments: Callable[..., Moments]


UNIFORM = RandomDistribution(
    {"low": 0, "high": 1}, lambda low, high: ((low + high) / 2, (high - low) ** 2 / 12)
)
INTEGERS = RandomDistribution(
    {"low": 0, "high": 1}, lambda low, high: ((low + high - 1) / 2, ((high - low) ** 2 - 1) / 12)
)
NORMAL = RandomDistribution({"loc": 0, "scale": 1}, lambda loc, scale: (loc, scale**2))
EXPONENTIAL = RandomDistribution({"lam": 1}, lambda rate: (1 / rate, 1 / rate**2))
SCALED_EXPONENTIAL = RandomDistribution({"scale": 1}, lambda scale: (scale, scale**2))
GAMMA = RandomDistribution({"alpha": 1, "beta": 1}, lambda shape, scale: (shape * scale, shape * scale**2))
POISSON = RandomDistribution({"lam": 1}, lambda rate: (rate, rate))
BINOMIAL = RandomDistribution({"n": 1, "p": 1}, lambda n, p: (n * p, n * p * (1 - p)))
NEGATIVE_BINOMIAL = RandomDistribution({"k": 1, "p": 1}, lambda k, p: (k * (1 - p) / p, k * (1 - p) / p**2))
GAMMA_POISSON = RandomDistribution({"mu": 1, "alpha": 1}, lambda mu, alpha: (mu, mu + alpha * mu**2))
GUMBEL = RandomDistribution(
    NORMAL.defaults, lambda loc, scale: (loc + _EULER * scale, (math.pi * scale) ** 2 / 6)
)
LAPLACE = RandomDistribution(NORMAL.defaults, lambda loc, scale: (loc, 2 * scale**2))
LOGISTIC = RandomDistribution(NORMAL.defaults, lambda loc, scale: (loc, (math.pi * scale) ** 2 / 3))
RAYLEIGH = RandomDistribution(
    {"scale": 1}, lambda scale: (scale * math.sqrt(math.pi / 2), (2 - math.pi / 2) * scale**2)
)
# The laws that mx.nd has three samplers for, by their names there.
LAWS = {
    "uniform": UNIFORM,
    "normal": NORMAL,
    "exponential": EXPONENTIAL,
    "gamma": GAMMA,
    "poisson": POISSON,
    "negative_binomial": NEGATIVE_BINOMIAL,
    "generalized_negative_binomial": GAMMA_POISSON,
}


def _unknowable(*_: Any) -> Array:
    raise NoFormula("the outputs are random")


def random(moments: Callable[..., Moments]) -> Formula:
    """Return the formula of an operator that always draws."""
    return Formula(_unknowable, moments=moments)


def _in_shape(moments: Moments, shape: Shape) -> Moments:
    return numpy.broadcast_to(moments[0], shape), numpy.broadcast_to(moments[1], shape)


def _for_each_draw(call: Call, moments: Moments) -> Moments:
    """Return the moments of an array of distributions, each of which is drawn from `shape` times."""
    (mean, variance), draws = moments, sequence(call, "shape")
    index = (..., *[None] * len(draws))
    return _in_shape((mean[index], variance[index]), mean.shape + draws)


def of_attributes(law: RandomDistribution) -> Formula:
    """Return the formula of a sampler whose parameters are attributes. An input only lends its shape."""

    def moments(call: Call, *like: Array) -> Moments:
        require(like or sequence(call, "shape"), "the shape is that of `out`")
        parameters = (attribute(call, name, default) for name, default in law.defaults.items())
        return _in_shape(law.moments(*parameters), like[0].shape if like else sequence(call, "shape"))

    return random(moments)


def of_arrays(law: RandomDistribution) -> Formula:
    """Return the formula of a sampler whose parameters are arrays."""
    return random(lambda call, *parameters: _for_each_draw(call, law.moments(*parameters)))


def of_either(law: RandomDistribution, *names: str) -> Formula:
    """Return the formula of a sampler of mx.np, whose inputs stand in for the attributes that are None."""

    def moments(call: Call, *inputs: Array) -> Moments:
        given, arrays = [attribute(call, name, None) for name in names or law.defaults], iter(inputs)
        require(given.count(None) == len(inputs), "a parameter is missing")
        mean, variance = law.moments(*(next(arrays) if value is None else value for value in given))
        return _in_shape((mean, variance), sequence(call, "size") or numpy.broadcast(mean, variance).shape)

    return random(moments)


def categorical(call: Call, chances: Array) -> Moments:
    require(not attribute(call, "get_prob", False), "the second output depends on the draw")
    require(numpy.allclose(chances.sum(-1), 1, atol=1e-3), "the chances do not sum to 1")
    classes = numpy.arange(chances.shape[-1])
    mean = (chances * classes).sum(-1, keepdims=True)
    return _for_each_draw(call, (mean[..., 0], numpy.asarray((chances * (classes - mean) ** 2).sum(-1))))


def shuffled(_: Call, x: Array) -> Moments:
    require(x.size == len(x), "the elements of a row move together, so they are not independent")
    return _in_shape((x.mean(), x.var()), x.shape)
