"""Sorting and searching. A position is right if the right value lies there, so ties do not matter."""

from __future__ import annotations

import numpy as np

from ..dice import Dice, replaced
from ..values import Array, Attributes, Tensor
from .entry import Drawn, Trait, entries


def _found(a: Attributes, got: Array, x: Array) -> Array:
    """Return the values that lie at the positions, or NaN where there is no such position."""
    if a.get("ret_typ") == "value":
        return got
    axis = a["axis"]
    at = got.astype("float64").reshape(replaced(x.shape, axis, -1))
    is_valid = (at >= 0) & (at < x.shape[axis])
    there = np.take_along_axis(x, np.where(is_valid, at, 0).astype("int64"), axis)
    # A tie excuses another position, but not the same one twice.
    is_repeated = np.diff(np.sort(at, axis), axis=axis, prepend=-1) == 0
    return np.where(is_valid & ~is_repeated, there, np.nan)


def _search(dice: Dice) -> Drawn:
    shape, axis = dice.shape_and_axis(2)
    return {"axis": axis}, [dice.data(shape, "ranked")]


def _sort(dice: Dice) -> Drawn:
    # Sorting is slow, and what goes wrong past 2^24 shows in topk too.
    dice.elements = min(dice.elements, 2**20)
    attributes, operands = _search(dice)
    return {**attributes, "is_ascend": dice.flip()}, operands


def _argsort(dice: Dice) -> Drawn:
    attributes, operands = _sort(dice)
    return {**attributes, "dtype": dice.pick("float32", "float16", "int32")}, operands


def _topk(dice: Dice) -> Drawn:
    attributes, operands = _search(dice)
    attributes["k"] = min(dice.pick(1, 2, 5), operands[0].shape[attributes["axis"]])
    attributes["ret_typ"] = dice.pick("indices", "indices", "value")
    return {
        **attributes,
        "is_ascend": dice.flip(),
        "dtype": dice.pick("float32", "float32", "int32"),
    }, operands


def _sorted(a: Attributes, x: Tensor) -> Tensor:
    return x.sort(a["axis"], descending=not a["is_ascend"]).values


_POSITIONS: tuple[Trait, ...] = ("integers", "indexes", "exact")

ENTRIES = [
    *entries("argmax _npi_argmax", _search, lambda a, x: x.amax(a["axis"]), *_POSITIONS, view=_found),
    *entries("argmin _npi_argmin", _search, lambda a, x: x.amin(a["axis"]), *_POSITIONS, view=_found),
    *entries("sort", _sort, _sorted, "integers", "exact"),
    *entries("argsort", _argsort, _sorted, *_POSITIONS, view=_found),
    *entries(
        "topk",
        _topk,
        lambda a, x: x.topk(a["k"], a["axis"], largest=not a["is_ascend"]).values,
        *_POSITIONS,
        view=_found,
    ),
]
