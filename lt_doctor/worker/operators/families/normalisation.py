"""BatchNorm, and the other normalisations."""

from functools import partial
from typing import Any, List, Optional

from ...spec.call import Call, literal
from ...spec.cure import Cast, Cure, OtherCall
from ...spec.oracle import standardised, standardised_gradient
from ...spec.probe import ClosedForm, Pattern, Probe
from ..attributes import Attributes, count, is_on, number
from ..common import axis_length
from ..entry import BackwardFormula, Cures, Extent, ExtraMemory, Misfit, Operator, Trait
from ..formula import Formula, along
from ..formulas import normalisation as formulas
from ..lazy import numpy
from ..probes import (
    GAUGES,
    IMAGES,
    PER_ROW,
    SIGNALS,
    VECTOR,
    Keywords,
    changed,
    closed_form,
    constant,
    fixed,
    in_float16,
    large_workspace,
    long_sum,
    nd,
    scenario,
    script,
)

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


def _standardised(attributes: Attributes, x: Any, axes: Any) -> Any:
    """Return `x` with a mean of 0 and a variance of 1 over the axes, and the spread that it had."""
    spread = numpy.sqrt(x.var(axes, keepdims=True) + float(attributes.get("eps", 1e-3)))
    scores = x - x.mean(axes, keepdims=True)
    scores /= spread
    return scores, spread


def _gradients(attributes: Attributes, head: Any, x: Any, gamma: Any, axes: Any) -> List[Any]:
    (scores, spread), others = _standardised(attributes, x, axes), (0, *range(2, x.ndim))
    terms = head * scores
    scores *= terms.mean(axes, keepdims=True)
    to_x = head - head.mean(axes, keepdims=True)
    to_x -= scores
    to_x *= along(gamma, 1, x.ndim) / spread
    return [to_x, terms.sum(others), head.sum(others)]


def _instance_norm_gradients(attributes: Attributes, head: Any, x: Any, gamma: Any, _: Any) -> List[Any]:
    return _gradients(attributes, head, x, gamma, tuple(range(2, x.ndim)))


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
_layer = partial(Operator, traits=Trait.WEIGHTED, memory=ExtraMemory(keeps_input=True))

# For the probes.
_ALONG_AXIS_0 = nd("BatchNorm", "x gamma beta mean var", axis=0, eps=0.001, fix_gamma=False)
_SHORT_PARAMETERS = """\
x = nd.ones((r, c))
gamma, beta, mean, var = (nd.ones((r,)) for _ in range(4))  # axis 1 needs c values, not r
try:
    nd.BatchNorm(x, gamma, beta, mean, var, axis=1).wait_to_read()
except mx.base.MXNetError:
    detail = "the bad call was rejected"
else:
    raise AssertionError(f"{r} parameters were accepted for an axis of {c:,}")"""

_MATCHING_PARAMETERS = """\
x = nd.ones((r, c))
gamma, beta, mean, var = (nd.ones((r,)) for _ in range(4))
got = nd.BatchNorm(x, gamma, beta, mean, var, axis=0)[r - 1].asnumpy()[-1]
assert abs(got - 1) < 1e-3, f"expected 1, got {got:.4g}\""""

_BATCH_NORM_ALLOCATION = """\
x = nd.ones((1, r, c, c))
gamma, beta, mean, var = (nd.ones((r,)) for _ in range(4))
nd.waitall()
before = reset_peak()
with autograd.train_mode():
    y = nd.BatchNorm(x, gamma, beta, mean, var)
y.wait_to_read()
extra, budget = memory_mib("VmHWM") - before, 1e8 / 2**20 * max(1, (c / 416) ** 2)
got = y[0][r - 1][c - 1].asnumpy()[-1]
assert abs(got - 1) < 1e-2, f"expected 1, got {got:.4g}"
detail = f"{extra:.0f} MiB extra, against a budget of {budget:.0f} MiB"
assert extra <= budget, detail"""

_IN_TRAINING: Keywords = {"train": True, "fix_gamma": False}
_LAYER_NORM_INPUTS = lambda r, c: [(r, c), (c,), (c,)]
_ROW_GRADIENT = lambda x, dy, i, j: standardised_gradient(x[i, :], x[i, j], dy[i, :], dy[i, j], 1e-3)
_CHANNEL_GRADIENT = lambda x, dy, i, k: standardised_gradient(
    x[i, 0, :], x[i, 0, k], dy[i, 0, :], dy[i, 0, k], 1e-3
)


def _of_one_channel(subject: str, call: Call, **more: Any) -> List[Probe]:
    """Return the probes of a layer that standardises each sample's only channel."""
    return closed_form(
        subject,
        call,
        lambda x, i, k: standardised(x[i, 0, :], x[i, 0, k], 1e-3),
        x=SIGNALS,
        gamma=constant(fixed(1), 1),
        beta=constant(fixed(1), 0),
        out=SIGNALS,
        gradients={"x": _CHANNEL_GRADIENT},
        same_in_training=True,
        **more,
    )


OPERATORS = (
    _layer(
        "BatchNorm _npx_batch_norm",
        Formula(formulas.batch_norm, updates=formulas.running_statistics),
        traits=Trait.WEIGHTED | _STATISTICS,
        extent=by_channel,
        misfit=_WRONG_AXIS,
        cures=Cures(_cast_the_layer, layer=_batch_norm_layer),
        probes=lambda: [
            # With its running statistics. `batch_norm.training` has the batch's own.
            *closed_form(
                "batch_norm",
                nd("BatchNorm", "x gamma beta mean var", eps=1, fix_gamma=False, use_global_stats=True),
                lambda x, i, k: 3 * (x[i, 0, k] - 0.25) / 2 + 0.5,
                x=SIGNALS,
                gamma=constant(fixed(1), 3),
                beta=constant(fixed(1), 0.5),
                mean=constant(fixed(1), 0.25),
                var=constant(fixed(1), 3),
                out=SIGNALS,
                gradients={"x": lambda dy, i, k: 1.5 * dy[i, 0, k]},
                onednn=True,
                seconds=(5,),
            ),
            changed(
                Probe(
                    "batch_norm",
                    "training",
                    _ALONG_AXIS_0._replace(train=True),
                    check=ClosedForm(lambda x, i, j: standardised(x[i, :], x[i, j], 1e-3) + 0.5),
                ),
                about="BatchNorm in training on 2 x 1,000,000,000, forward and backward",
                size=2 * 10**9,
                layout=lambda n: (2, n // 2),
                inputs={
                    "x": Pattern(fill=1, mark=lambda k: 2 + k % 5, edges_only=True),
                    "gamma": constant(PER_ROW, 1),
                    "beta": constant(PER_ROW, 0.5),
                    "mean": constant(PER_ROW, 0),
                    "var": constant(PER_ROW, 1),
                },
                gradients={"x": _ROW_GRADIENT},
                cause="precision.accumulation",
                terms="{c:,} values a channel",
                cures=(
                    Cast("Cast this layer and its input to float64.", "float64", (0, 1, 2, 3, 4), "float32"),
                ),
                level="standard",
                seconds=10,
            ),
            *scenario(
                "batch_norm",
                "params",
                script("BatchNorm", _SHORT_PARAMETERS),
                about="BatchNorm with parameters shorter than its axis, which must be rejected",
                size=2 * 4_000_000,
                layout=lambda n: (2, n // 2),
                control=script("BatchNorm", _MATCHING_PARAMETERS),
                workspace_bytes=24,
                cause="shape.mismatch",
                terms="an axis of {c:,}",
                cures=(
                    OtherCall(
                        "Pass the axis that the parameters belong to (here axis=0; the default is 1), "
                        "or make gamma, beta, mean and var as long as that axis.",
                        script("BatchNorm", _MATCHING_PARAMETERS),
                    ),
                ),
                level="standard",
                seconds=0.3,
            ),
            *scenario(
                "batch_norm",
                "allocation",
                script("BatchNorm", _BATCH_NORM_ALLOCATION, tools=GAUGES),
                about="the memory that BatchNorm takes on 1 x 32 x 416 x 416, against 100 MB",
                size=32 * 416 * 416,
                layout=lambda n: (32, int((n // 32) ** 0.5)),
                out=lambda r, c: (1, r, c, c),
                failure="over_allocated",
                workspace_bytes=24,
                cause="memory.allocation-churn",
                level="standard",
                seconds=0.3,
            ),
            *long_sum(
                "batch_norm",
                "BatchNorm",
                lambda r, c: [(1, r, c // 16, 16), (r,), (r,), (r,), (r,)],
                level="standard",
                **_IN_TRAINING,
            ),
            *long_sum(
                "batch_norm",
                "BatchNorm",
                lambda r, c: [(1, c // 16, 16, r), (r,), (r,), (r,), (r,)],
                name="long_sum_channels_last",
                axis=3,
                level="standard-int64",
                **_IN_TRAINING,
            ),
        ],
    ),
    Operator(
        "BatchNorm_v1",
        Formula(formulas.batch_norm, updates=formulas.running_statistics),
        traits=_STATISTICS,
        misfit=_WRONG_AXIS,
    ),
    Operator(
        "_contrib_BatchNormWithReLU",
        Formula(
            lambda *given: numpy.maximum(formulas.batch_norm(*given), 0), updates=formulas.running_statistics
        ),
        traits=_STATISTICS,
        extent=by_channel,
        misfit=_WRONG_AXIS,
    ),
    Operator(
        "_contrib_SyncBatchNorm",
        Formula(formulas.batch_norm, updates=formulas.running_statistics),
        gradients=BackwardFormula(_sync_batch_norm_gradients, holds=_uses_batch_statistics),
    ),
    _layer(
        "LayerNorm",
        Formula(formulas.layer_norm),
        extent=_layer_norm_extent,
        probes=lambda: [
            *closed_form(
                "layer_norm",
                nd("LayerNorm", "x gamma beta", eps=0.001),
                gamma=constant(VECTOR, 1),
                beta=constant(VECTOR, 0),
                expect=lambda x, i, j: standardised(x[i, :], x[i, j], 1e-3),
                gradients={"x": _ROW_GRADIENT},
                onednn=True,
                seconds=(4,),
            ),
            *long_sum("layer_norm", "LayerNorm", _LAYER_NORM_INPUTS),
            *in_float16("layer_norm", "LayerNorm", _LAYER_NORM_INPUTS, 2**14),
            *large_workspace("layer_norm", "LayerNorm", _LAYER_NORM_INPUTS, 2**28 * 9 // 8, 8, train=True),
        ],
    ),
    _layer(
        "InstanceNorm",
        Formula(formulas.instance_norm),
        extent=partial(by_channel, always_sums=True),
        gradients=BackwardFormula(_instance_norm_gradients),
        cures=Cures(_normalise_by_hand),
        probes=lambda: [
            *_of_one_channel(
                "instance_norm",
                nd("InstanceNorm", "x gamma beta", eps=0.001),
                backward={"seconds": 600},
                seconds=(200,),
            ),
            *long_sum("instance_norm", "InstanceNorm", lambda r, c: [(1, r, c), (r,), (r,)]),
        ],
    ),
    _layer(
        "GroupNorm",
        Formula(formulas.group_norm),
        probes=lambda: [
            *_of_one_channel(
                "group_norm",
                nd("GroupNorm", "x gamma beta", num_groups=1, eps=0.001),
                backward={"workspace_bytes": 8},
                seconds=(85,),
            ),
            *long_sum("group_norm", "GroupNorm", lambda r, c: [(1, r, c), (r,), (r,)], num_groups=1),
        ],
    ),
    Operator(
        "L2Normalization",
        Formula(formulas.l2_normalization),
        extent=lambda call: Extent(terms=call.inputs[0].elements // call.inputs[0].shape[0]),
        probes=lambda: [
            *closed_form(
                "l2_normalization",
                nd("L2Normalization"),
                lambda x, i, j: x[i, j] / x[i, :].norm(),
                gradients={
                    "x": lambda dy, x, i, j: (
                        (dy[i, j] - x[i, j] * x[i, :].dot(dy[i, :]) / x[i, :].norm() ** 2) / x[i, :].norm()
                    )
                },
                standard="axis",
            ),
            *long_sum("l2_normalization", "L2Normalization"),
        ],
    ),
    Operator(
        "LRN",
        Formula(formulas.local_response),
        extent=lambda call: Extent(terms=count(call.attributes, "nsize")),
        probes=lambda: closed_form(
            "lrn",
            nd("LRN", alpha=1, beta=0.75, knorm=2, nsize=1),
            lambda x, i, m: x[i, 0, 0, m] / (2 + x[i, 0, 0, m] ** 2) ** 0.75,
            x=IMAGES,
            out=IMAGES,
            gradients={
                "x": lambda dy, x, i, m: (
                    dy[i, 0, 0, m] * (2 - x[i, 0, 0, m] ** 2 / 2) / (2 + x[i, 0, 0, m] ** 2) ** 1.75
                )
            },
            backward={"seconds": 130},
            onednn=True,
            seconds=(50,),
        ),
    ),
)
