"""Losses that take labels."""

from __future__ import annotations

from ..dice import Dice
from ..values import Attributes, Operand, Tensor
from .entry import Drawn, entries, functional


def _draw_classes(dice: Dice) -> Drawn:
    rows, classes = dice.shape(2, [dice.pick(0, 1)])
    return {}, [dice.data((rows, classes + 1)), Operand("label", (rows,), dice.dtype, "index", classes + 1)]


def _draw_ctc(dice: Dice) -> Drawn:
    """Labels run from 1, since 0 is the blank."""
    steps = min(max(dice.elements // 64, 24), dice.between(1_000, 12_000))
    batch, letters = dice.between(1, 2), dice.between(5, 30)
    labels = Operand("label", (batch, dice.between(2, 10)), "float32", "length", letters - 1)
    return {}, [dice.data((steps, batch, letters)), labels]


def _ctc(_: Attributes, x: Tensor, labels: Tensor) -> Tensor:
    batch, count = labels.shape
    return functional.ctc_loss(x.log_softmax(2), labels, [len(x)] * batch, [count] * batch, reduction="none")


ENTRIES = [
    *entries(
        "softmax_cross_entropy",
        _draw_classes,
        lambda _, x, labels: functional.cross_entropy(x, labels, reduction="sum"),
        "trains",
        "sums",
    ),
    *entries("CTCLoss", _draw_ctc, _ctc, "trains", "sums"),
]
