"""Activations, softmax and dropout."""

from typing import Any, List, Optional

from ...spec.call import Call
from ...spec.cure import Cast, Cure, OtherCall
from ..attributes import Attributes
from ..common import axis_length, lengths_up_to, mask, moves
from ..entry import Cures, Extent, Gradients, Operator, Trait, always
from ..lazy import numpy
from .normalisation import by_channel


def _leaky_relu_extent(call: Call) -> Optional[Extent]:
    # PReLU has a slope for each channel, whose gradient is a sum.
    return moves(call) if len(call.inputs) == 1 else by_channel(call)


def _softmax_extent(call: Call) -> Extent:
    return Extent(terms=axis_length(call, -1))


def softmax(x: Any, axis: int) -> Any:
    y = numpy.exp(x - x.max(axis, keepdims=True))
    y /= y.sum(axis, keepdims=True)
    return y


def _activation_axis(attributes: Attributes) -> int:
    return 1 if attributes.get("mode") == "channel" else -1


def _softmax_activation(attributes: Attributes, x: Any) -> Any:
    return softmax(x, _activation_axis(attributes))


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
    Operator("Activation", extent=moves),
    Operator("relu _npx_relu", extent=moves),
    Operator("sigmoid _npx_sigmoid", extent=moves),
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
    ),
    Operator(
        "softmax", domains={1: lambda call: lengths_up_to(axis_length(call, -1))}, extent=_softmax_extent
    ),
    Operator("log_softmax", extent=_softmax_extent),
    Operator("masked_softmax", domains={1: mask}, extent=_softmax_extent),
    Operator("masked_log_softmax", domains={1: mask}),
    Operator(
        "SoftmaxActivation",
        _softmax_activation,
        gradients=Gradients(_softmax_activation_gradients),
        cures=Cures(_use_softmax),
    ),
    Operator("Dropout", traits=Trait.KNOWS_MODE, is_random=always, extent=moves),
)
