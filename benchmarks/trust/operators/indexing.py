"""Operators that are told where to read or write. The reference has the indices as they were meant."""

from __future__ import annotations

from typing import Callable

from ..dice import Dice, without
from ..values import Attributes, Operand, Tensor
from .entry import Drawn, Reference, entries, functional, torch
from .movement import moves


def _take(dice: Dice) -> Drawn:
    shape, axis = dice.shape_and_axis()
    # An unusual call has indices past the end, for its mode to deal with.
    indices = dice.indices([dice.between(2, 8)], shape[axis] * (1 + dice.unusual))
    return {"axis": axis, "mode": dice.pick("clip", "wrap")}, [dice.data(shape), indices]


def _pick(dice: Dice) -> Drawn:
    shape, axis = dice.shape_and_axis(2)
    return {"axis": axis}, [dice.data(shape), dice.indices(without(shape, axis), shape[axis])]


def _batch_take(dice: Dice) -> Drawn:
    rows, columns = dice.shape(2, [1])
    return {}, [dice.data((rows, columns)), Operand("indices", (rows,), "int32", "index", columns)]


def _embedding(dice: Dice) -> Drawn:
    """Either the vocabulary is long, or each word is used many times."""
    (many, width), few = dice.shape(2, [0]), dice.between(2, 40)
    words, uses = dice.pick((many, few), (few, many))
    weight = dice.parameter("weight", (words, width))
    return {"input_dim": words, "output_dim": width, "dtype": dice.dtype}, [
        dice.indices([uses], words),
        weight,
    ]


def _gather(dice: Dice) -> Drawn:
    (many, width), few = dice.shape(2, [0]), dice.between(2, 40)
    rows, uses = dice.pick((many, few), (few, many))
    return {}, [dice.data((rows, width)), dice.indices((1, uses), rows)]


def _scatter(dice: Dice) -> Drawn:
    (length,) = dice.shape(1)
    count = min(length, dice.between(2, 40))
    return {"shape": (length,)}, [dice.data([count]), dice.indices((1, count), length, "distinct")]


def _one_hot(dice: Dice) -> Drawn:
    count, depth = dice.shape(2, [1])
    return {"depth": depth, "dtype": dice.dtype}, [dice.indices([count], depth)]


def _sequence(dice: Dice) -> Drawn:
    shape = dice.shape(3, [0])
    lengths = Operand(
        "lengths", (shape[1],), dice.dtype if "float" in dice.dtype else "int32", "length", shape[0]
    )
    if dice.unusual:
        return {"use_sequence_length": True, "axis": 1}, [dice.data((shape[1], shape[0], shape[2])), lengths]
    return {"use_sequence_length": True}, [dice.data(shape), lengths]


def _where(dice: Dice) -> Drawn:
    shape = dice.any_shape()
    return {}, [
        dice.data(shape, "flags", "condition"),
        dice.data(shape, name="x"),
        dice.data(shape, name="y"),
    ]


def _taken(a: Attributes, x: Tensor, at: Tensor) -> Tensor:
    length = x.shape[a["axis"]]
    return x.index_select(a["axis"], at % length if a["mode"] == "wrap" else at.clamp(max=length - 1))


def _each_sequence(change: Callable[[Tensor, Tensor], Tensor]) -> Reference:
    """Return a reference that joins what `change` makes of each sample's valid steps and its padding."""

    def reference(a: Attributes, x: Tensor, lengths: Tensor) -> Tensor:
        axis = 1 - a.get("axis", 0)
        parts = [change(sample[:n], sample[n:]) for sample, n in zip(x.unbind(axis), lengths)]
        return torch.stack(parts, axis if parts[0].ndim == 2 else 0)

    return reference


ENTRIES = [
    *moves("take", _take, _taken, "indexes"),
    *moves("pick", _pick, lambda a, x, at: x.gather(a["axis"], at.unsqueeze(a["axis"])), "indexes"),
    *entries("batch_take", _batch_take, lambda a, x, at: x.gather(1, at[:, None]), "integers", "exact"),
    *moves(
        "Embedding", _embedding, lambda a, at, weight: functional.embedding(at, weight), "indexes", "sums"
    ),
    *moves("gather_nd", _gather, lambda a, x, at: x[at[0]], "indexes", "sums"),
    *moves("scatter_nd", _scatter, lambda a, x, at: x.new_zeros(a["shape"]).scatter(0, at[0], x), "indexes"),
    *entries(
        "one_hot", _one_hot, lambda a, at: functional.one_hot(at, a["depth"]), "integers", "indexes", "exact"
    ),
    *moves("SequenceLast", _sequence, _each_sequence(lambda valid, _: valid[-1]), "indexes"),
    *moves("SequenceMask", _sequence, _each_sequence(lambda valid, rest: torch.cat([valid, 0 * rest]))),
    *moves(
        "SequenceReverse", _sequence, _each_sequence(lambda valid, rest: torch.cat([valid.flip(0), rest]))
    ),
    *moves("where _npi_where", _where, lambda a, condition, x, y: torch.where(condition.bool(), x, y)),
]
