"""Calls with a sparse operand. Each means what it would mean if that operand were dense."""

from __future__ import annotations

from typing import Callable, Sequence

from .dice import Dice
from .values import Attributes, Case, Operand, Storage


def _matrix(dice: Dice, shape: Sequence[int], storage: Storage, name: str = "data") -> Operand:
    return dice.data(shape, name=name)._replace(storage=storage)


def _either(dice: Dice) -> Storage:
    return "csr" if dice.flip() else "row_sparse"


def _dot(dice: Dice) -> Case:
    shape, transposes = dice.shape(2), dice.flip()
    weight = dice.parameter("rhs", (shape[not transposes], dice.between(1, 16)))
    attributes = {"transpose_a": transposes, "transpose_b": False}
    return Case("dot", attributes, [_matrix(dice, shape, "csr", "lhs"), weight], dice.flip())


def _pair(dice: Dice) -> Case:
    shape, storage = dice.shape(2), _either(dice)
    operands = [
        _matrix(dice, shape, storage, "lhs"),
        _matrix(dice, shape, dice.pick(storage, "default"), "rhs"),
    ]
    return Case(dice.pick("elemwise_add", "elemwise_sub", "elemwise_mul"), {}, operands, False)


def _single(dice: Dice) -> Case:
    operator = dice.pick("abs", "square", "sign", "tanh", "relu", "cos", "_mul_scalar", "_plus_scalar")
    attributes: Attributes = {"scalar": 3.0} if operator.endswith("scalar") else {}
    return Case(operator, attributes, [_matrix(dice, dice.shape(2), _either(dice))], False)


def _reduction(dice: Dice) -> Case:
    attributes = {"axis": (dice.between(0, 1),), "keepdims": dice.flip()}
    return Case(dice.pick("sum", "mean"), attributes, [_matrix(dice, dice.shape(2), "csr")], False)


def _rows(dice: Dice) -> Case:
    data = _matrix(dice, dice.shape(2), "csr")
    if dice.flip():
        return Case("take", {"axis": 0, "mode": "clip"}, [data, dice.indices([5], data.shape[0])], False)
    attributes = {"begin": (data.shape[0] // 3, 0), "end": data.shape, "step": (1, 1)}
    return Case("slice", attributes, [data], False)


CALLS: list[Callable[[Dice], Case]] = [_dot, _pair, _single, _dot, _reduction, _rows]
