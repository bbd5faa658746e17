"""Activations, softmax and dropout."""

from math import log
from typing import Any, List, Optional

from ...spec.call import Call
from ...spec.cure import Cast, Cure, OtherCall
from ...spec.oracle import softmax, softmax_dot
from ...spec.probe import Pattern
from ..attributes import Attributes
from ..common import axis_length, lengths_up_to, mask, moves
from ..entry import BackwardFormula, Cures, Extent, Operator, Trait, always
from ..formula import Formula, attribute, identity
from ..formulas import activations as formulas
from ..formulas import special
from ..lazy import numpy
from ..probes import LOGITS, SOFTMAX, TWO_MATRICES, closed_form, in_float16, long_sum, nd, rehearsed
from .normalisation import by_channel


def _leaky_relu_extent(call: Call) -> Optional[Extent]:
    # PReLU has a slope for each channel, whose gradient is a sum.
    return moves(call) if len(call.inputs) == 1 else by_channel(call)


def _softmax_extent(call: Call) -> Extent:
    return Extent(terms=axis_length(call, -1))


def _activation_axis(attributes: Attributes) -> int:
    return 1 if attributes.get("mode") == "channel" else -1


def _softmax_activation_gradients(attributes: Attributes, head: Any, x: Any) -> List[Any]:
    y = special.softmax(x, _activation_axis(attributes))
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
        Formula(lambda call, x: formulas.ACTIVATIONS[attribute(call, "act_type")](x)),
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
        formulas.activation("relu"),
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
    Operator(
        "sigmoid _npx_sigmoid",
        formulas.activation("sigmoid"),
        extent=moves,
        probes=lambda: rehearsed("_npx_sigmoid", seconds=16),
    ),
    Operator("hard_sigmoid", Formula(formulas.hard_sigmoid), extent=moves),
    Operator("log_sigmoid", formulas.activation("log_sigmoid"), extent=moves),
    Operator("mish", formulas.activation("mish"), extent=moves),
    Operator("softsign", formulas.activation("softsign"), extent=moves),
    Operator(
        "LeakyReLU",
        Formula(formulas.leaky_relu, moments=formulas.leaky_relu_moments),
        traits=Trait.WEIGHTED,
        is_random=formulas.draws_slopes,
        extent=_leaky_relu_extent,
        cures=Cures(other_call=_selu_as_elu),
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
        Formula(formulas.softmax),
        traits=Trait.SOFTMAX,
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
            *long_sum("softmax", "softmax"),
            *in_float16("softmax", "softmax", level="standard"),
        ],
    ),
    Operator(
        "log_softmax",
        Formula(formulas.log_softmax),
        traits=Trait.SOFTMAX,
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
    Operator("softmin", Formula(lambda call, x: formulas.softmax(call, -x))),
    Operator(
        "masked_softmax",
        Formula(lambda *given: numpy.exp(formulas.masked_log_softmax(*given))),
        traits=Trait.SOFTMAX,
        domains={1: mask},
        extent=_softmax_extent,
        probes=lambda: rehearsed("masked_softmax", TWO_MATRICES, dtypes={1: "bool"}, seconds=60),
    ),
    Operator(
        "masked_log_softmax",
        Formula(formulas.masked_log_softmax),
        traits=Trait.SOFTMAX,
        domains={1: mask},
        probes=lambda: rehearsed("masked_log_softmax", TWO_MATRICES, dtypes={1: "bool"}, seconds=60),
    ),
    Operator(
        "SoftmaxActivation",
        Formula(lambda call, x: special.softmax(x, _activation_axis(call.attributes))),
        traits=Trait.SOFTMAX,
        gradients=BackwardFormula(_softmax_activation_gradients),
        cures=Cures(_use_softmax),
        probes=lambda: [
            *closed_form("softmax_activation", nd("SoftmaxActivation"), SOFTMAX, x=LOGITS, seconds=(20,)),
            *long_sum("softmax_activation", "SoftmaxActivation"),
        ],
    ),
    Operator(
        "Dropout",
        Formula(identity, moments=formulas.dropout_moments),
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
