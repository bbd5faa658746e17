"""Activations, softmax and dropout."""

from math import log
from typing import Any, List, Optional

from ...spec.call import Call
from ...spec.cure import Cast, Cure, OtherCall
from ...spec.oracle import softmax, softmax_dot
from ...spec.probe import Pattern
from ..attributes import Attributes
from ..common import axis_length, lengths_up_to, mask, moves
from ..entry import Cures, Extent, Gradients, Operator, Trait, always
from ..lazy import numpy
from ..probes import LOGITS, ONE_MATRIX, SOFTMAX, closed_form, in_float16, long_sum, nd, rehearsed
from .normalisation import by_channel


def _leaky_relu_extent(call: Call) -> Optional[Extent]:
    # PReLU has a slope for each channel, whose gradient is a sum.
    return moves(call) if len(call.inputs) == 1 else by_channel(call)


def _softmax_extent(call: Call) -> Extent:
    return Extent(terms=axis_length(call, -1))


def softmax_along(x: Any, axis: int) -> Any:
    y = numpy.exp(x - x.max(axis, keepdims=True))
    y /= y.sum(axis, keepdims=True)
    return y


def _activation_axis(attributes: Attributes) -> int:
    return 1 if attributes.get("mode") == "channel" else -1


def _softmax_activation(attributes: Attributes, x: Any) -> Any:
    return softmax_along(x, _activation_axis(attributes))


def _softmax_activation_gradients(attributes: Attributes, head: Any, x: Any) -> List[Any]:
    y = _softmax_activation(attributes, x)
    return [y * (head - (head * y).sum(_activation_axis(attributes), keepdims=True))]


def _use_softmax(call: Call, _: Cast) -> Cure:
    # SoftmaxActivation has no float64 kernel.
    script = f"y = nd.softmax(x, axis={_activation_axis(call.attributes)})"
    return OtherCall("Use nd.softmax instead.", call.spelled(script=script))


def _selu_as_elu(call: Call) -> Optional[OtherCall]:
    if not (call.train and call.attributes.get("act_type") == "selu"):
        return None
    script = 'y = 1.050701 * nd.LeakyReLU(x, act_type="elu", slope=1.673263)'
    return OtherCall("Write SELU as a scaled ELU.", call.spelled(script=script))


OPERATORS = (
    Operator(
        "Activation",
        extent=moves,
        probes=lambda: closed_form(
            "activation",
            nd("Activation", act_type="relu"),
            lambda x, i, j: x[i, j],
            gradients={"x": lambda dy, x, i, j: dy[i, j] * (x[i, j] > 0)},
            onednn=True,
        ),
    ),
    Operator(
        "relu _npx_relu",
        extent=moves,
        probes=lambda: [
            *closed_form(
                "relu",
                nd("relu"),
                lambda x, i, j: x[i, j],
                gradients={"x": lambda dy, x, i, j: dy[i, j] * (x[i, j] > 0)},
            ),
            *rehearsed("_npx_relu", seconds=2),
        ],
    ),
    Operator("sigmoid _npx_sigmoid", extent=moves, probes=lambda: rehearsed("_npx_sigmoid", seconds=16)),
    Operator("hard_sigmoid", extent=moves),
    Operator("log_sigmoid", extent=moves),
    Operator("mish", extent=moves),
    Operator("softsign", extent=moves),
    Operator(
        "LeakyReLU",
        traits=Trait.WEIGHTED,
        is_random=lambda call: call.train and call.attributes.get("act_type") == "rrelu",
        extent=_leaky_relu_extent,
        cures=Cures(unverifiable=_selu_as_elu),
        probes=lambda: closed_form(
            "leaky_relu",
            nd("LeakyReLU", act_type="leaky", slope=0.25),
            lambda x, i, j: x[i, j] / 4,
            x=Pattern(mark=lambda k: -1 - k / 32),
            gradients={"x": lambda dy, x, i, j: dy[i, j] * (0.25 if x[i, j] < 0 else 1)},
            onednn=True,
        ),
    ),
    Operator(
        "softmax",
        domains={1: lambda call: lengths_up_to(axis_length(call, -1))},
        extent=_softmax_extent,
        probes=lambda: [
            *closed_form(
                "softmax",
                nd("softmax", axis=1),
                SOFTMAX,
                x=LOGITS,
                gradients={
                    "x": lambda x, dy, i, j: (
                        softmax(x[i, :], x[i, j]) * (dy[i, j] - softmax_dot(x[i, :], dy[i, :]))
                    )
                },
                onednn=True,
            ),
            *long_sum("softmax", "softmax", ONE_MATRIX),
            *in_float16("softmax", "softmax", level="standard"),
        ],
    ),
    Operator(
        "log_softmax",
        extent=_softmax_extent,
        probes=lambda: [
            *closed_form(
                "log_softmax",
                nd("log_softmax", axis=1),
                lambda x, i, j: log(softmax(x[i, :], x[i, j])),
                x=LOGITS,
                gradients={"x": lambda dy, x, i, j: dy[i, j] - softmax(x[i, :], x[i, j]) * dy[i, :].sum()},
                onednn=True,
            ),
            *in_float16("log_softmax", "log_softmax"),
        ],
    ),
    Operator(
        "masked_softmax",
        domains={1: mask},
        extent=_softmax_extent,
        probes=lambda: rehearsed(
            "masked_softmax", lambda r, c: [(r, c), (r, c)], dtypes={1: "bool"}, seconds=60
        ),
    ),
    Operator(
        "masked_log_softmax",
        domains={1: mask},
        probes=lambda: rehearsed(
            "masked_log_softmax", lambda r, c: [(r, c), (r, c)], dtypes={1: "bool"}, seconds=60
        ),
    ),
    Operator(
        "SoftmaxActivation",
        _softmax_activation,
        gradients=Gradients(_softmax_activation_gradients),
        cures=Cures(_use_softmax),
        probes=lambda: [
            *closed_form("softmax_activation", nd("SoftmaxActivation"), SOFTMAX, x=LOGITS, seconds=(20,)),
            *long_sum("softmax_activation", "SoftmaxActivation", ONE_MATRIX),
        ],
    ),
    Operator(
        "Dropout",
        traits=Trait.KNOWS_MODE,
        is_random=always,
        extent=moves,
        probes=lambda: closed_form(
            "dropout",
            nd("Dropout", p=0.5, mode="always", axes=(1,)),
            lambda x, i, j: (0, 2 * x[i, j]),
            gradients={"x": lambda dy, i, j: (0, 2 * dy[i, j])},
            seconds=(6,),
        ),
    ),
)
