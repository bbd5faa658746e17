"""Ordinary data for an operand."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from .values import Array, Operand

Style = Literal["positive", "centred"]
PERIOD = 4_194_301  # a prime. Larger tensors repeat, since fresh numbers would cost more than the call.


def fill(operand: Operand, style: Style, random: Array) -> Array:
    """Indices come as int64, as they are meant, and all else in the operand's dtype."""
    size = math.prod(operand.shape)
    if operand.is_index:
        return _indices(operand, size, random).reshape(operand.shape)
    draw = _floats if operand.dtype.startswith("float") else _integers
    values = np.resize(draw(operand, min(size, PERIOD), style, random).astype(operand.dtype), size)
    if operand.holds == "ranked" and operand.dtype.startswith("float"):
        values[-1] = -8 if style == "positive" else 8
    if operand.storage != "default":
        units = values.reshape(operand.shape[0] if operand.storage == "row_sparse" else size, -1)
        units[random.permutation(len(units))[operand.stored_values // units.shape[1] :]] = 0
    return values.reshape(operand.shape)


def _floats(operand: Operand, size: int, style: Style, random: Array) -> Array:
    if operand.holds == "unit":
        return random.uniform(0.1 if style == "positive" else -0.9, 0.9, size)
    noise = random.standard_normal(size, "float32")
    if operand.holds == "small":
        return noise / 8
    if operand.holds == "near one":
        return 1 + noise / 32
    if operand.holds == "positive":
        return np.exp(noise / 3 + (style == "positive"))
    return noise + 3 * (style == "positive")


def _integers(operand: Operand, size: int, style: Style, random: Array) -> Array:
    """Positive ones span the dtype, or go past 2^24. Centred ones are small, so that more results fit."""
    limits = np.iinfo(operand.dtype)
    low, high = (0, min(limits.max, 2**26)) if style == "positive" else (max(limits.min, -11), 11)
    return random.integers(1 if operand.holds == "positive" else low, high, size, endpoint=True)


def _indices(operand: Operand, size: int, random: Array) -> Array:
    if operand.holds == "flags":
        return random.integers(0, 2, size)
    if operand.holds == "distinct":
        return np.r_[random.choice(operand.bound - 1, size - 1, replace=False), operand.bound - 1]
    values = random.integers(0, operand.bound, size)
    # The largest, and its neighbour: a float that holds one of them may not hold the other.
    values[-2:] = [max(operand.bound - 2, 0), operand.bound - 1][-size:]
    return values + (operand.holds == "length")
