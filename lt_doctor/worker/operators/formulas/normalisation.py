"""BatchNorm, and the other normalisations."""

from typing import Any, Dict, Tuple, Union

from ...spec.call import Call
from ..formula import Array, along, attribute, require
from ..lazy import numpy


def _standardised(x: Array, axes: Union[int, Tuple[int, ...]], epsilon: float) -> Tuple[Array, Array, Array]:
    """Return `x` with a mean of 0 and a variance of 1 over the axes, and the mean and spread that it had."""
    mean = x.mean(axes, keepdims=True)
    scores = x - mean
    every = list(range(x.ndim))
    summed = {axis % x.ndim for axis in (axes if isinstance(axes, tuple) else (axes,))}
    squares = numpy.einsum(scores, every, scores, every, [axis for axis in every if axis not in summed])
    spread = numpy.sqrt(numpy.reshape(squares, mean.shape) * mean.size / x.size + epsilon)
    scores /= spread
    return scores, mean, spread


def _scaled(scores: Array, gamma: Array, beta: Array, axis: int) -> Array:
    """Return the scores times gamma, plus beta. It works in place, since they may be large."""
    require(gamma.size == beta.size == scores.shape[axis], "the parameters do not fit the axis")
    scores *= along(gamma, axis, scores.ndim)
    scores += along(beta, axis, scores.ndim)
    return scores


def _uses_the_batch(call: Call) -> bool:
    require(attribute(call, "ndev", 1) == 1, "the statistics are shared with other devices")
    return call.train and not attribute(call, "use_global_stats", False)


def _other_axes(call: Call, x: Array) -> Tuple[int, ...]:
    return tuple(axis for axis in range(x.ndim) if axis != attribute(call, "axis", 1) % x.ndim)


def batch_norm(call: Call, x: Array, gamma: Array, beta: Array, mean: Array, var: Array) -> Array:
    require(
        not attribute(call, "output_mean_var", False), "kernels differ on what they give for the variance"
    )
    axis, epsilon = attribute(call, "axis", 1), attribute(call, "eps", 1e-3)
    if _uses_the_batch(call):
        scores = _standardised(x, _other_axes(call, x), epsilon)[0]
    else:
        scores = (x - along(mean, axis, x.ndim)) / along(numpy.sqrt(var + epsilon), axis, x.ndim)
    return _scaled(
        scores, numpy.ones_like(gamma) if attribute(call, "fix_gamma", True) else gamma, beta, axis
    )


def running_statistics(
    call: Call, x: Array, gamma: Array, beta: Array, mean: Array, var: Array
) -> Dict[int, Any]:
    """Return BatchNorm's new running mean and variance. Some kernels average the unbiased variance."""
    if not _uses_the_batch(call):
        return {3: mean, 4: var}
    axes, kept, count = _other_axes(call, x), attribute(call, "momentum", 0.9), x.size // mean.size
    biased = x.var(axes)
    variances = (biased, biased * count / max(count - 1, 1))
    return {
        3: kept * mean + (1 - kept) * x.mean(axes),
        4: tuple(kept * var + (1 - kept) * each for each in variances),
    }


def layer_norm(call: Call, x: Array, gamma: Array, beta: Array) -> Any:
    axis = attribute(call, "axis", -1)
    scores, mean, spread = _standardised(x, axis, attribute(call, "eps", 1e-5))
    y = _scaled(scores, gamma, beta, axis)
    return (y, mean, spread) if attribute(call, "output_mean_var", False) else y


def instance_norm(call: Call, x: Array, gamma: Array, beta: Array) -> Array:
    return _scaled(_standardised(x, tuple(range(2, x.ndim)), attribute(call, "eps", 1e-3))[0], gamma, beta, 1)


def group_norm(call: Call, x: Array, gamma: Array, beta: Array) -> Any:
    groups = x.reshape(len(x), attribute(call, "num_groups", 1), -1)
    scores, mean, spread = _standardised(groups, 2, attribute(call, "eps", 1e-5))
    # MXNet 1.x has parameters for each group, and 2.0 for each channel.
    y = _scaled(scores.reshape(len(x), gamma.size, -1), gamma, beta, 1).reshape(x.shape)
    return (y, mean[..., 0], spread[..., 0]) if attribute(call, "output_mean_var", False) else y


def l2_normalization(call: Call, x: Array) -> Array:
    axes = {"instance": range(1, x.ndim), "channel": [1], "spatial": range(2, x.ndim)}[
        attribute(call, "mode", "instance")
    ]
    return x / numpy.sqrt((x * x).sum(tuple(axes), keepdims=True) + attribute(call, "eps", 1e-10))


def local_response(call: Call, x: Array) -> Array:
    size = attribute(call, "nsize")
    squares = numpy.pad(x * x, [(0, 0), (size // 2, size // 2), (0, 0), (0, 0)], "constant")
    mean = sum(squares[:, at : at + x.shape[1]] for at in range(size)) / size
    return x / (attribute(call, "knorm", 2) + attribute(call, "alpha", 1e-4) * mean) ** attribute(
        call, "beta", 0.75
    )
