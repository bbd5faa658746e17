"""Recurrent layers, and operators on sequences of several lengths."""

from functools import partial
from typing import Optional, Tuple

from ...spec.call import Call
from ...spec.tensor import Tensor
from ..attributes import Attributes, count, is_on, number
from ..common import axis_length, lengths_up_to, sums_nothing
from ..entry import Domain, Extent, ExtraMemory, Inference, Operator, Shapes, Shrinking, Weights
from ..formula import Formula
from ..formulas import recurrent
from ..formulas import sequences as formulas
from ..probes import Keywords, closed_form, fixed, indices, nd, rehearsed

# A fused RNN's hidden buffers, for each layer, in sizes of its output: from an LSTM in training on oneDNN.
_RESERVED_OUTPUTS = 32


def _rnn_lengths(call: Call) -> Optional[Domain]:
    return lengths_up_to(call.inputs[0].shape[0]) if is_on(call.attributes, "use_sequence_length") else None


def _rnn_extent(call: Call) -> Extent:
    (steps, batch, width), hidden = call.inputs[0].shape, count(call.attributes, "state_size")
    reserve = steps * batch * hidden * count(call.attributes, "num_layers") * 14  # 7 for each direction
    return Extent(reserve, max(width, 8 * hidden, steps * batch))


def _rnn_fan_in(call: Call, tensor: Tensor) -> Optional[int]:
    is_weight = tensor.name == "parameters"
    return call.inputs[0].shape[-1] + count(call.attributes, "state_size") if is_weight else None


def _rnn_shapes(attributes: Attributes, inputs: Shapes) -> Tuple[Shapes, Shapes]:
    steps, batch, width = inputs[0]
    hidden, layers = int(attributes["state_size"]), int(attributes["num_layers"])
    projected = number(attributes, "projection_size") or 0
    directions, emitted = 2 if is_on(attributes, "bidirectional") else 1, projected or hidden
    gates = {"lstm": 4, "gru": 3}.get(attributes["mode"], 1)
    widths = width + (layers - 1) * directions * emitted
    weights = directions * hidden * (gates * (widths + layers * (emitted + 2)) + layers * projected)
    states: Shapes = [(layers * directions, batch, emitted)]
    if attributes["mode"] == "lstm":
        states.append((layers * directions, batch, hidden))
    outputs: Shapes = [(steps, batch, directions * emitted)]
    if is_on(attributes, "state_outputs"):
        outputs += states
    return [inputs[0], (weights,), *states, (batch,)], outputs


def _with_its_projection(call: Call, resized: Call) -> Call:
    """Keep an LSTM's projection in proportion. One that is wider than the state overruns the workspace."""
    projected = number(call.attributes, "projection_size")
    if not projected:
        return resized
    before, after = (count(each.attributes, "state_size") for each in (call, resized))
    projected = max(-(-projected * after // before), min(projected, 2))
    data, parameters, state, *others = resized.inputs
    return resized._replace(
        attributes={**resized.attributes, "projection_size": str(projected)},
        inputs=(data, parameters, state._replace(shape=(*state.shape[:-1], projected)), *others),
    )


_sequence = partial(
    Operator, domains={1: lambda call: lengths_up_to(axis_length(call, 0))}, extent=sums_nothing
)

# For the probes.
#
# Time is axis 0: r steps of c values, or c steps of one.
_TIME_STEPS: Keywords = {"x": lambda r, c: (max(r, c), 1, min(r, c))}
_LENGTH = indices(fixed(1), lambda r, c: max(r, c) - 1)
_RNN: Keywords = {
    "state_size": 2,
    "num_layers": 1,
    "out": lambda r, c: (2, r, 2),
    "control_size": 2**14,
    "seconds": 15,
}

OPERATORS = (
    _sequence(
        "SequenceMask",
        formulas.on_sequences(formulas.mask),
        probes=lambda: closed_form(
            "sequence_mask",
            nd("SequenceMask", "x length", value=-1, use_sequence_length=True),
            lambda x, length, i, k: x[i, 0, k] if i < length[0] else -1,
            length=_LENGTH,
            out=_TIME_STEPS["x"],
            gradients={"x": lambda dy, length, i, k: dy[i, 0, k] if i < length[0] else 0},
            **_TIME_STEPS,
            also_4g=True,
        ),
    ),
    _sequence(
        "SequenceLast",
        formulas.on_sequences(formulas.last, keeps_steps=False),
        probes=lambda: closed_form(
            "sequence_last",
            nd("SequenceLast", "x length", use_sequence_length=True),
            lambda x, length, j: x[length[0] - 1, 0, j],
            length=_LENGTH,
            out=lambda r, c: (1, min(r, c)),
            gradients={"x": lambda dy, length, i, k: dy[0, k] if i == length[0] - 1 else 0},
            **_TIME_STEPS,
            also_4g=True,
        ),
    ),
    _sequence(
        "SequenceReverse",
        formulas.on_sequences(formulas.reverse),
        probes=lambda: closed_form(
            "sequence_reverse",
            nd("SequenceReverse"),
            lambda x, r, c, i, k: x[max(r, c) - 1 - i, 0, k],
            out=_TIME_STEPS["x"],
            gradients={"x": lambda dy, r, c, i, k: dy[max(r, c) - 1 - i, 0, k]},
            same_in_training=True,
            seconds=(50,),
            **_TIME_STEPS,
            also_4g=True,
        ),
    ),
    Operator(
        "RNN",
        Formula(recurrent.rnn),
        is_random=lambda call: call.train and float(call.attributes.get("p", 0)) > 0,
        domains={-1: _rnn_lengths},
        extent=_rnn_extent,
        inference=Inference(_rnn_shapes, from_data=True),
        weights=Weights(_rnn_fan_in),
        shrinking=Shrinking(refit=_with_its_projection),
        memory=ExtraMemory(
            keeps_input=True,
            reserved_outputs=lambda attributes: _RESERVED_OUTPUTS * count(attributes, "num_layers"),
        ),
        probes=lambda: [
            *rehearsed(
                "RNN",
                lambda r, c: [(2, r, c // 2), (8 * (c // 2 + 4),), (1, r, 2), (1, r, 2)],
                subject="rnn",
                width=4096,
                mode="lstm",
                **_RNN,
            ),
            *rehearsed(
                "RNN",
                lambda r, c: [(2, r, c // 2), (6 * (c // 2 + 4),), (1, r, 2)],
                subject="rnn",
                name="gru_elements",
                width=4096,
                mode="gru",
                **_RNN,
            ),
        ],
    ),
    Operator("_contrib_hawkesll"),
)
