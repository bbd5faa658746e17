"""Attention. Interleaved inputs are (steps, batch, width), and scores are (batch * heads, steps, steps)."""

import math
from functools import partial
from typing import Sequence

from ...spec.call import Call
from ..attributes import count
from ..common import length_along, lengths_up_to, moves
from ..entry import Domain, Extent, Operator, Shrinking, Trait
from ..formula import Formula
from ..formulas import attention as formulas
from ..probes import Keywords, rehearsed


def _extent(call: Call) -> Extent:
    steps, batch, width = call.inputs[0].shape
    scores = batch * count(call.attributes, "heads") * steps * max(steps, call.inputs[-1].shape[1])
    return Extent(scores, max(steps, width))


def _packed_widths(call: Call) -> Sequence[int]:
    """Return the lengths of the last axes, which pack heads or a window."""
    return [factor * tensor.shape[-1] for tensor in call.inputs[:1] for factor in (1, 2)]


def _with_a_score_for_each_head(_: Call, resized: Call) -> Call:
    values, scores = resized.inputs
    shape = (values.shape[1] * count(resized.attributes, "heads"), *scores.shape[1:])
    return resized._replace(inputs=(values, scores._replace(shape=shape)))


def _dilation(_: Call) -> Domain:
    return lengths_up_to(1)


_packed = partial(Operator, shrinking=Shrinking(_packed_widths))
_weighs_values = partial(Operator, shrinking=Shrinking(_packed_widths, _with_a_score_for_each_head, (1, 0)))

# For the probes.
#
# Their inputs are (steps, batch, width), and the scores of 256 steps make a row.
_STEPS: Keywords = {"heads": 1, "width": 256 * 256, "control_size": 2**17, "seconds": 6}
_NAME = "_contrib_interleaved_matmul_"
# Theirs are (batch, steps, heads, width), and a window has three steps.
_WINDOW: Keywords = {"w": 1, "symmetric": True}

OPERATORS = (
    _packed(
        "_contrib_interleaved_matmul_selfatt_qk",
        Formula(lambda call, x: formulas.scores(*formulas.heads(call, x, 3)[:2])),
        traits=Trait.MULTIPLIES,
        extent=_extent,
        probes=lambda: rehearsed(
            _NAME + "selfatt_qk", lambda r, c: [(256, r, 3)], out=lambda r, c: (r, 256, 256), **_STEPS
        ),
    ),
    _weighs_values(
        "_contrib_interleaved_matmul_selfatt_valatt",
        formulas.weighted_values(3),
        traits=Trait.MULTIPLIES,
        extent=_extent,
        probes=lambda: rehearsed(
            _NAME + "selfatt_valatt", lambda r, c: [(256, r, 12), (r, 256, 256)], **_STEPS
        ),
    ),
    _packed(
        "_contrib_interleaved_matmul_encdec_qk",
        Formula(
            lambda call, queries, x: formulas.scores(
                formulas.heads(call, queries, 1)[0], formulas.heads(call, x, 2)[0]
            )
        ),
        traits=Trait.MULTIPLIES,
        probes=lambda: rehearsed(
            _NAME + "encdec_qk",
            lambda r, c: [(256, r, 4), (256, r, 8)],
            out=lambda r, c: (r, 256, 256),
            **_STEPS,
        ),
    ),
    _weighs_values(
        "_contrib_interleaved_matmul_encdec_valatt",
        formulas.weighted_values(2),
        traits=Trait.MULTIPLIES,
        probes=lambda: rehearsed(
            _NAME + "encdec_valatt", lambda r, c: [(256, r, 8), (r, 256, 256)], **_STEPS
        ),
    ),
    Operator(
        "_contrib_div_sqrt_dim",
        Formula(lambda _, x: x / math.sqrt(x.shape[-1])),
        extent=moves,
        probes=lambda: rehearsed("_contrib_div_sqrt_dim"),
    ),
    _packed(
        "_contrib_sldwin_atten_score",
        domains={2: _dilation},
        probes=lambda: rehearsed(
            "_contrib_sldwin_atten_score",
            lambda r, c: [(r, 16, 1, 64), (r, 16, 1, 64), (1,)],
            dtypes={2: "int32"},
            width=1024,
            seconds=20,
            **_WINDOW,
        ),
    ),
    _packed(
        "_contrib_sldwin_atten_context",
        domains={2: _dilation},
        probes=lambda: rehearsed(
            "_contrib_sldwin_atten_context",
            lambda r, c: [(r, 16, 1, 3), (r, 16, 1, 64), (1,)],
            dtypes={2: "int32"},
            width=1024,
            seconds=90,
            **_WINDOW,
        ),
    ),
    _packed(
        "_contrib_sldwin_atten_mask_like",
        domains={1: _dilation, 2: lambda call: lengths_up_to(length_along(call, 1))},
        probes=lambda: rehearsed(
            "_contrib_sldwin_atten_mask_like",
            lambda r, c: [(r, 340, 1, 3), (1,), (r,)],
            dtypes={1: "int32", 2: "int32"},
            width=1020,
            seconds=60,
            **_WINDOW,
        ),
    ),
)
