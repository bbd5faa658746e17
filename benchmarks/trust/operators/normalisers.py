"""Operators that divide by a long sum: the norms and the softmaxes."""

from __future__ import annotations

import math

from ..dice import Dice, without
from ..values import Attributes, Operand, Tensor
from .entry import Draw, Drawn, Entry, Reference, entries, functional, torch

EPSILON = 1e-5


def _scales(dice: Dice, length: int) -> list[Operand]:
    return [dice.parameter("gamma", [length], "near one"), dice.parameter("beta", [length], "unit")]


def _draw_batch_norm(dice: Dice) -> Drawn:
    rank = dice.pick(2, 3, 4, 4)
    axis = dice.pick(1, 1, rank - 1)
    shape = dice.shape(rank, [at for at in range(rank) if at != axis])
    dtype = "float32" if dice.dtype == "float16" else dice.dtype
    scales = [it._replace(dtype=dtype) for it in _scales(dice, shape[axis])]
    mean = Operand("moving_mean", (shape[axis],), dtype, "unit", role="state")
    variance = Operand("moving_var", (shape[axis],), dtype, "positive", role="state")
    attributes = {"eps": EPSILON, "fix_gamma": False, "axis": axis}
    if dice.unusual:
        attributes.update(fix_gamma=dice.flip(), use_global_stats=dice.flip(), eps=dice.pick(EPSILON, 0.1))
    return attributes, [dice.data(shape), *scales, mean, variance]


def _draw_layer_norm(dice: Dice) -> Drawn:
    """Either the rows are long, or the gradients of gamma and beta sum many of them."""
    rank = dice.between(2, 3)
    axis = dice.pick(-1, -1, 1)
    shape = list(dice.shape(rank, [dice.pick(axis, axis, 0)]))
    if shape[axis] < 8:
        shape[0], shape[axis] = -(-shape[0] * shape[axis] // 8), 8
    return {"axis": axis, "eps": EPSILON}, [dice.data(shape), *_scales(dice, shape[axis])]


def _planes(dice: Dice) -> tuple[int, ...]:
    batch, channels, height, width = dice.shape(4, [2, 3])
    return batch, channels, height + 1, width + 1


def _draw_instance_norm(dice: Dice) -> Drawn:
    shape = _planes(dice)
    return {"eps": EPSILON}, [dice.data(shape), *_scales(dice, shape[1])]


def _draw_group_norm(dice: Dice) -> Drawn:
    batch, groups, height, width = _planes(dice)
    # 1.x scales each group, and 2.0 each channel.
    scales = _scales(dice, groups if dice.major == 1 else 2 * groups)
    return {"num_groups": groups, "eps": EPSILON}, [
        dice.data((batch, 2 * groups, height, -(-width // 2))),
        *scales,
    ]


L2_AXES = {"instance": (1, 2), "channel": (1,), "spatial": (2,)}


def _draw_l2(dice: Dice) -> Drawn:
    mode = dice.pick(*L2_AXES)
    return {"mode": mode}, [dice.data(dice.shape(3, L2_AXES[mode]))]


def _draw_softmax(dice: Dice) -> Drawn:
    shape, axis = dice.shape_and_axis()
    return {"axis": axis, **dice.pick({}, {}, {"temperature": 2.0})}, [dice.data(shape)]


def _draw_masked_softmax(dice: Dice) -> Drawn:
    attributes, (data,) = _draw_softmax(dice)
    axis = attributes["axis"]
    if not dice.unusual or len(data.shape) == 1:
        return attributes, [data]
    lengths = Operand("length", without(data.shape, axis), "int32", "length", data.shape[axis])
    return {**attributes, "use_length": True}, [data, lengths]


def _on_axis(vector: Tensor, x: Tensor, axis: int) -> Tensor:
    """Return a vector in the shape of `x`. Its values may each stand for several places along the axis."""
    vector = vector.repeat_interleave(x.shape[axis] // len(vector))
    return vector.expand(x.movedim(axis, -1).shape).movedim(-1, axis)


def _layer(name: str, draw: Draw, standardise: Reference) -> list[Entry]:
    """Return the entry of a layer that standardises its data, and then scales and shifts it."""

    def stretch(a: Attributes, x: Tensor, gamma: Tensor, beta: Tensor, *states: Tensor) -> list[Tensor]:
        return [x, *(_on_axis(it, x, a.get("axis", 1)) for it in (gamma, beta)), *states]

    def reference(a: Attributes, x: Tensor, gamma: Tensor, beta: Tensor, *states: Tensor) -> Tensor:
        return standardise(a, x, *states) * (1 + 0 * gamma if a.get("fix_gamma") else gamma) + beta

    return entries(name, draw, reference, "trains", "sums", stretch=stretch)


def _batch_norm(a: Attributes, x: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
    training = a["training"] and not a.get("use_global_stats")
    statistics = (None, None) if training else (mean, variance)
    y = functional.batch_norm(x.movedim(a["axis"], 1), *statistics, training=training, eps=a["eps"])
    return y.movedim(1, a["axis"])


def _layer_norm(a: Attributes, x: Tensor) -> Tensor:
    rows = x.movedim(a["axis"], -1)
    return functional.layer_norm(rows, rows.shape[-1:], eps=a["eps"]).movedim(-1, a["axis"])


def _softmax(a: Attributes, x: Tensor, *lengths: Tensor) -> Tensor:
    rows = x.movedim(a.get("axis", 1), -1) / a.get("temperature", 1)
    for ends in lengths:
        rows = rows.masked_fill(torch.arange(rows.shape[-1]) >= ends[..., None], -math.inf)
    return rows.softmax(-1).movedim(-1, a.get("axis", 1))


ENTRIES = [
    *_layer("BatchNorm", _draw_batch_norm, _batch_norm),
    *_layer("LayerNorm", _draw_layer_norm, _layer_norm),
    *_layer("InstanceNorm", _draw_instance_norm, lambda a, x: functional.instance_norm(x, eps=a["eps"])),
    *_layer(
        "GroupNorm", _draw_group_norm, lambda a, x: functional.group_norm(x, a["num_groups"], eps=a["eps"])
    ),
    *entries(
        "L2Normalization",
        _draw_l2,
        lambda a, x: x / (x.square().sum(L2_AXES[a["mode"]], keepdim=True) + 1e-10).sqrt(),
        "trains",
        "sums",
    ),
    *entries(
        "LRN",
        lambda dice: ({"nsize": dice.pick(3, 5), "alpha": 0.25}, [dice.data(dice.shape(4))]),
        lambda a, x: functional.local_response_norm(x, a["nsize"], a["alpha"], k=2),
        "trains",
    ),
    *entries("softmax", _draw_masked_softmax, _softmax, "trains", "sums"),
    *entries("softmin", _draw_softmax, lambda a, x: _softmax(a, -x), "trains", "sums"),
    *entries(
        "log_softmax",
        _draw_softmax,
        lambda a, x: (x / a.get("temperature", 1)).log_softmax(a["axis"]),
        "trains",
        "sums",
    ),
    *entries(
        "SoftmaxActivation", lambda dice: ({}, [dice.data(dice.shape(2, [1]))]), _softmax, "trains", "sums"
    ),
]
