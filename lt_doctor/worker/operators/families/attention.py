"""Attention. Interleaved inputs are (steps, batch, width), and scores are (batch * heads, steps, steps)."""

from functools import partial
from typing import Sequence, Tuple

from ...spec.call import Call
from ...spec.tensor import Tensor
from ..attributes import Attributes, count
from ..common import length_along, lengths_up_to, moves
from ..entry import Domain, Extent, Operator, Shrinking


def _extent(call: Call) -> Extent:
    steps, batch, width = call.inputs[0].shape
    scores = batch * count(call.attributes, "heads") * steps * max(steps, call.inputs[-1].shape[1])
    return Extent(scores, max(steps, width))


def _packed_widths(call: Call) -> Sequence[int]:
    """Return the lengths of the last axes, which pack heads or a window."""
    return [factor * tensor.shape[-1] for tensor in call.inputs[:1] for factor in (1, 2)]


def _with_a_score_for_each_head(attributes: Attributes, inputs: Tuple[Tensor, ...]) -> Tuple[Tensor, ...]:
    values, scores = inputs
    return values, scores._replace(shape=(values.shape[1] * count(attributes, "heads"), *scores.shape[1:]))


def _dilation(_: Call) -> Domain:
    return lengths_up_to(1)


_packed = partial(Operator, shrinking=Shrinking(_packed_widths))
_weighs_values = partial(Operator, shrinking=Shrinking(_packed_widths, _with_a_score_for_each_head, (1, 0)))

OPERATORS = (
    _packed("_contrib_interleaved_matmul_selfatt_qk", extent=_extent),
    _weighs_values("_contrib_interleaved_matmul_selfatt_valatt", extent=_extent),
    _packed("_contrib_interleaved_matmul_encdec_qk"),
    _weighs_values("_contrib_interleaved_matmul_encdec_valatt"),
    Operator("_contrib_div_sqrt_dim", extent=moves),
    _packed("_contrib_sldwin_atten_score", domains={2: _dilation}),
    _packed("_contrib_sldwin_atten_context", domains={2: _dilation}),
    _packed(
        "_contrib_sldwin_atten_mask_like",
        domains={1: _dilation, 2: lambda call: lengths_up_to(length_along(call, 1))},
    ),
)
