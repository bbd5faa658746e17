"""BatchNorm, and the other normalisations."""

from functools import partial
from typing import Any, List, Optional

from ...spec.call import Call, literal
from ...spec.cure import Cast, Cure, OtherCall
from ..attributes import Attributes, count, is_on, number
from ..common import axis_length
from ..entry import Cures, Extent, Gradients, Memory, Misfit, Operator, Trait
from ..lazy import numpy

BATCH_NORM_AXIS = (
    "Pass the axis that BatchNorm's parameters belong to (the default is axis=1), "
    "or make gamma, beta, mean and var as long as that axis."
)
_CAST_LAYER = 'layer.cast("{wide}")  # once\ny = layer(x.astype("{wide}")).astype("{own}")'
_BY_HAND = """\
centred = x - x.mean(axis={axes}, keepdims=True)
scaled = centred / nd.sqrt(centred.square().mean(axis={axes}, keepdims=True) + {epsilon})
y = scaled * gamma.reshape({shape}) + beta.reshape({shape})"""


def _channels(call: Call, default_axis: int) -> Optional[int]:
    """Return the length of the axis that the parameters go with, or None if they do not fit it."""
    length = axis_length(call, default_axis)
    return length if all(parameter.shape == (length,) for parameter in call.inputs[1:]) else None


def by_channel(call: Call, always_sums: bool = False) -> Optional[Extent]:
    """Return the extent of a call with parameters for each channel, which in training sums over the rest."""
    channels = _channels(call, 1)
    if channels is None:
        return None
    return Extent(terms=call.inputs[0].elements // channels if call.train or always_sums else 1)


def _layer_norm_extent(call: Call) -> Optional[Extent]:
    width = _channels(call, -1)
    if width is None:
        return None
    return Extent(terms=max(width, call.inputs[0].elements // width if call.train else 1))


def _along_channels(parameter: Any, x: Any) -> Any:
    return parameter.reshape((-1,) + (1,) * (x.ndim - 2))


def _standardised(attributes: Attributes, x: Any, axes: Any) -> Any:
    """Return `x` with a mean of 0 and a variance of 1 over the axes, and the spread that it had."""
    spread = numpy.sqrt(x.var(axes, keepdims=True) + float(attributes.get("eps", 1e-3)))
    scores = x - x.mean(axes, keepdims=True)
    scores /= spread
    return scores, spread


def _scaled(scores: Any, gamma: Any, beta: Any) -> Any:
    """Return the scores times gamma, plus beta. It works in place, since they may be large."""
    scores *= _along_channels(gamma, scores)
    scores += _along_channels(beta, scores)
    return scores


def _gradients(attributes: Attributes, head: Any, x: Any, gamma: Any, axes: Any) -> List[Any]:
    (scores, spread), others = _standardised(attributes, x, axes), (0, *range(2, x.ndim))
    along = head * scores
    scores *= along.mean(axes, keepdims=True)
    to_x = head - head.mean(axes, keepdims=True)
    to_x -= scores
    to_x *= _along_channels(gamma, x) / spread
    return [to_x, along.sum(others), head.sum(others)]


def _instance_norm(attributes: Attributes, x: Any, gamma: Any, beta: Any) -> Any:
    return _scaled(_standardised(attributes, x, tuple(range(2, x.ndim)))[0], gamma, beta)


def _instance_norm_gradients(attributes: Attributes, head: Any, x: Any, gamma: Any, _: Any) -> List[Any]:
    return _gradients(attributes, head, x, gamma, tuple(range(2, x.ndim)))


def _sync_batch_norm(attributes: Attributes, x: Any, gamma: Any, beta: Any, mean: Any, var: Any) -> Any:
    if is_on(attributes, "train") and not is_on(attributes, "use_global_stats"):
        scores = _standardised(attributes, x, (0, *range(2, x.ndim)))[0]
    else:
        spread = numpy.sqrt(var + float(attributes.get("eps", 1e-3)))
        scores = (x - _along_channels(mean, x)) / _along_channels(spread, x)
    return _scaled(scores, gamma * 0 + 1 if is_on(attributes, "fix_gamma", True) else gamma, beta)


def _sync_batch_norm_gradients(attributes: Attributes, head: Any, x: Any, gamma: Any, *_: Any) -> List[Any]:
    is_fixed, axes = is_on(attributes, "fix_gamma", True), (0, *range(2, x.ndim))
    to_x, to_gamma, to_beta = _gradients(attributes, head, x, gamma * 0 + 1 if is_fixed else gamma, axes)
    return [to_x, None if is_fixed else to_gamma, to_beta]


def _uses_batch_statistics(call: Call) -> bool:
    return call.train and not is_on(call.attributes, "use_global_stats")


def _cast_the_layer(call: Call, cast: Cast) -> Cure:
    # BatchNorm updates its statistics in place, so they must not be copies.
    return cast._replace(
        text=f"Compute this layer in {cast.dtype}. Its input has to be cast too, and its output cast back.",
        script=_CAST_LAYER.format(wide=cast.dtype, own=cast.back_to),
    )


def _batch_norm_layer(mx: Any, call: Call, parameters: List[Any]) -> Any:
    layer = mx.gluon.nn.BatchNorm(
        axis=number(call.attributes, "axis", 1),
        epsilon=float(call.attributes.get("eps", 1e-3)),
        scale=not is_on(call.attributes, "fix_gamma", True),
        use_global_stats=is_on(call.attributes, "use_global_stats"),
        in_channels=call.inputs[1].shape[0],
    )
    layer.initialize(ctx=mx.context.current_context())
    for own, values in zip((layer.gamma, layer.beta, layer.running_mean, layer.running_var), parameters):
        own.set_data(values.astype("float32"))
    return layer


def _normalise_by_hand(call: Call, cast: Cast) -> Cure:
    if cast.back_to != "float32":  # InstanceNorm has no float64 kernel
        return cast
    ndim, epsilon = len(call.inputs[0].shape), literal(call.attributes.get("eps", "0.001"))
    script = _BY_HAND.format(axes=tuple(range(2, ndim)), shape=(1, -1, *[1] * (ndim - 2)), epsilon=epsilon)
    return OtherCall("Normalise with `mean`, which keeps a long sum right.", call.spelled(script=script))


_STATISTICS = Trait.KNOWS_MODE | Trait.RUNNING_STATISTICS
_WRONG_AXIS = Misfit("batch_norm", "The parameters of {layer} do not match BatchNorm's axis", BATCH_NORM_AXIS)
_layer = partial(Operator, traits=Trait.WEIGHTED, memory=Memory(keeps_input=True))

OPERATORS = (
    _layer(
        "BatchNorm",
        traits=Trait.WEIGHTED | _STATISTICS,
        extent=by_channel,
        misfit=_WRONG_AXIS,
        cures=Cures(_cast_the_layer, layer=_batch_norm_layer),
    ),
    Operator("BatchNorm_v1", traits=_STATISTICS, misfit=_WRONG_AXIS),
    Operator("_contrib_BatchNormWithReLU", traits=_STATISTICS, extent=by_channel, misfit=_WRONG_AXIS),
    Operator(
        "_contrib_SyncBatchNorm",
        _sync_batch_norm,
        gradients=Gradients(_sync_batch_norm_gradients, holds=_uses_batch_statistics),
    ),
    _layer("LayerNorm", extent=_layer_norm_extent),
    _layer(
        "InstanceNorm",
        _instance_norm,
        extent=partial(by_channel, always_sums=True),
        gradients=Gradients(_instance_norm_gradients),
        cures=Cures(_normalise_by_hand),
    ),
    _layer("GroupNorm"),
    Operator(
        "L2Normalization",
        extent=lambda call: Extent(terms=call.inputs[0].elements // call.inputs[0].shape[0]),
    ),
    Operator("LRN", extent=lambda call: Extent(terms=count(call.attributes, "nsize"))),
)
