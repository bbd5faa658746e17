"""The fused RNN."""

from __future__ import annotations

from ..dice import Dice
from ..values import Attributes, Operand, Tensor
from .entry import Drawn, entries, torch

GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


def _draw(dice: Dice) -> Drawn:
    # Over many steps, right kernels drift apart.
    dice.elements = min(dice.elements, 2**12)
    steps, batch, width = dice.shape(3)
    steps, mode, hidden = min(steps, 16), dice.pick(*GATES), dice.between(2, 12)
    layers, sides = (dice.between(1, 3), dice.between(1, 2)) if dice.unusual else (1, 1)
    size = sides * GATES[mode] * hidden * (width + (layers - 1) * sides * hidden + layers * (hidden + 2))
    attributes = {"mode": mode, "state_size": hidden, "num_layers": layers, "bidirectional": sides == 2}
    names = ["state", "state_cell"][: 1 + (mode == "lstm")]
    operands = [
        dice.data((steps, batch, width), "unit"),
        dice.parameter("parameters", [size], "small"),
        *(dice.parameter(name, (layers * sides, batch, hidden), "unit") for name in names),
    ]
    if dice.unusual and dice.pick(False, False, True):
        lengths = Operand("sequence_length", (batch,), "int32", "length", steps)
        return {**attributes, "use_sequence_length": True}, [*operands, lengths]
    return attributes, operands


def _rnn(a: Attributes, x: Tensor, parameters: Tensor, *others: Tensor) -> Tensor:
    kind, _, activation = a["mode"].partition("_")
    more = {"nonlinearity": activation} if activation else {}
    make = getattr(torch.nn, kind.upper())
    layer = make(
        x.shape[2], a["state_size"], a["num_layers"], bidirectional=a["bidirectional"], **more
    ).double()
    # MXNet packs all the weights first, and then all the biases.
    own = sorted(layer.named_parameters(), key=lambda it: it[0].startswith("bias"))
    parts = parameters.split([it.numel() for _, it in own])
    weights = {name: part.view_as(it) for (name, it), part in zip(own, parts)}
    lengths = others[-1] if a.get("use_sequence_length") else [len(x)] * x.shape[1]
    packed = torch.nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=False)
    y, _ = torch.func.functional_call(layer, weights, (packed, others[:2] if kind == "lstm" else others[0]))
    return torch.nn.utils.rnn.pad_packed_sequence(y, total_length=len(x))[0]


ENTRIES = entries("RNN", _draw, _rnn, "trains")
