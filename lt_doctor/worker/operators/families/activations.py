"""Activations, softmax and dropout."""

from typing import Any, List, Optional, Tuple
from ...spec.call import Call
from ..lazy import numpy
from .normalisation import by_channel
from ..attributes import Attributes
from ..entry import always, Trait, Extent, Gradients, Operator
from ..common import axis_length, lengths_up_to, mask, moves

def _leaky_relu_extent(call: Call) -> Optional[Extent]:
    # PReLU has a slope for each channel, whose gradient is a sum.
    return moves(call) if len(call.inputs) == 1 else by_channel(call)


def _softmax_extent(call: Call) -> Extent:
    return Extent(terms=axis_length(call, -1))


def softmax(x: Any, axes: Tuple[int, ...]) -> Any:
    y = numpy.exp(x - x.max(axes, keepdims=True))
    y /= y.sum(axes, keepdims=True)
    return y


def _activation_axes(attributes: Attributes, x: Any) -> Any:
    return (1,) if attributes.get("mode") == "channel" else tuple(range(1, x.ndim))


def _softmax_activation(attributes: Attributes, x: Any) -> Any:
    return softmax(x, _activation_axes(attributes, x))


def _softmax_activation_gradients(attributes: Attributes, head: Any, x: Any) -> List[Any]:
    y = _softmax_activation(attributes, x)
    return [y * (head - (head * y).sum(_activation_axes(attributes, x), keepdims=True))]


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
    ),
    Operator("softmax", domains={1: lambda call: lengths_up_to(axis_length(call, -1))}, extent=_softmax_extent),
    Operator("log_softmax", extent=_softmax_extent),
    Operator("masked_softmax", domains={1: mask}, extent=_softmax_extent),
    Operator("masked_log_softmax", domains={1: mask}),
    Operator("SoftmaxActivation", _softmax_activation, gradients=Gradients(_softmax_activation_gradients)),
    Operator("Dropout", traits=Trait.KNOWS_MODE, is_random=always, extent=moves),
)
