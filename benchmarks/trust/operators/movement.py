"""Operators that only move elements about."""

from __future__ import annotations

import math
from typing import Callable

from ..dice import Dice, replaced
from ..values import Attributes, Tensor
from .entry import Draw, Drawn, Entry, Reference, Trait, entries, functional, torch


def moves(names: str, draw: Draw, move: Reference, *traits: Trait) -> list[Entry]:
    return entries(names, draw, move, "trains", "integers", "exact", "linear", *traits)


def _with(
    attributes: Callable[[Dice, tuple[int, ...]], Attributes], least_rank: int = 1, count: int = 1
) -> Draw:
    def draw(dice: Dice) -> Drawn:
        shape = dice.any_shape(least_rank)
        names = ["data"] if count == 1 else [f"arg{at}" for at in range(count)]
        return attributes(dice, shape), [dice.data(shape, name=name) for name in names]

    return draw


def _axis(dice: Dice, shape: tuple[int, ...]) -> int:
    return dice.between(0, len(shape) - 1)


def _slice(dice: Dice, shape: tuple[int, ...]) -> Attributes:
    if dice.unusual:
        steps = tuple(dice.pick(-1, -2, 3) for _ in shape)
        return {
            "begin": tuple(-1 if step < 0 else None for step in steps),
            "end": (None,) * len(shape),
            "step": steps,
        }
    return {
        "begin": tuple(dice.between(0, length // 3) for length in shape),
        "end": tuple(dice.between(length // 2 + 1, length) for length in shape),
        "step": tuple(dice.pick(1, 1, 2) for _ in shape),
    }


def _slice_axis(dice: Dice, shape: tuple[int, ...]) -> Attributes:
    axis = _axis(dice, shape)
    return {"axis": axis, "begin": shape[axis] // 3, "end": shape[axis]}


def _split(dice: Dice) -> Drawn:
    (shape, axis), parts = dice.shape_and_axis(), dice.pick(2, 3)
    return {"axis": axis, "num_outputs": parts}, [
        dice.data(replaced(shape, axis, parts * -(-shape[axis] // parts)))
    ]


def _broadcast(dice: Dice) -> Drawn:
    shape, axis = dice.shape_and_axis(2)
    return {"shape": shape}, [dice.data(replaced(shape, axis, 1))]


def _broadcast_axis(dice: Dice) -> Drawn:
    shape, axis = dice.shape_and_axis(2)
    return {"axis": axis % len(shape), "size": shape[axis]}, [dice.data(replaced(shape, axis, 1))]


def _repeat(dice: Dice) -> Drawn:
    shape, axis = dice.shape_and_axis(2)
    repeats, length = (shape[axis], 1) if dice.long else (dice.between(2, 4), shape[axis])
    return {"repeats": repeats, "axis": axis}, [dice.data(replaced(shape, axis, length))]


def _pad(dice: Dice) -> Drawn:
    batch, channels, height, width = dice.shape(4)
    widths = (0, 0, 0, 0, *(dice.between(0, 2) for _ in range(4)))
    mode = dice.pick("constant", "edge", "reflect")
    return {"mode": mode, "pad_width": widths}, [dice.data((batch, channels, height + 2, width + 2))]


def _image(channels: int = 1, side: int = 1, **attributes: object) -> Draw:
    """Its channels and its sides are multiples of these."""

    def draw(dice: Dice) -> Drawn:
        shape = dice.shape(4)
        return dict(attributes), [dice.data([a * b for a, b in zip(shape, (1, channels, side, side))])]

    return draw


def _sliced(a: Attributes, x: Tensor) -> Tensor:
    for axis, each in enumerate(map(slice, a["begin"], a["end"], a["step"])):
        x = x.index_select(axis, torch.arange(*each.indices(x.shape[axis])))
    return x


def _padded(a: Attributes, x: Tensor) -> Tensor:
    widths = a["pad_width"]
    return functional.pad(x, (*widths[6:], *widths[4:6]), a["mode"].replace("edge", "replicate"))


def _to_space(_: Attributes, x: Tensor) -> Tensor:
    # PyTorch keeps a block's pixels together in the channels, and MXNet keeps a pixel's channels together.
    return functional.pixel_shuffle(functional.channel_shuffle(x, 4), 2)


def _to_depth(_: Attributes, x: Tensor) -> Tensor:
    return functional.channel_shuffle(functional.pixel_unshuffle(x, 2), x.shape[1])


def _reshape(dice: Dice, shape: tuple[int, ...]) -> Attributes:
    if dice.unusual:
        return {"shape": dice.pick((0, -1), (-2,), (-4, 1, -1, -2), (-1, 0))}
    return {"shape": (-1, shape[-1])}


ENTRIES = [
    *moves("_copy _np_copy _npi_copy", _with(lambda d, s: {}), lambda a, x: x.clone()),
    # A result is compared in the order of its elements, which a reshape keeps.
    *moves("Flatten", _with(lambda d, s: {}, 2), lambda a, x: x.flatten()),
    *moves("Reshape", _with(_reshape, 2), lambda a, x: x.flatten()),
    *moves("_np_reshape", _with(lambda d, s: {"newshape": (math.prod(s),)}), lambda a, x: x.flatten()),
    *moves("expand_dims", _with(lambda d, s: {"axis": _axis(d, s)}), lambda a, x: x.unsqueeze(a["axis"])),
    *moves(
        "transpose _np_transpose _npi_transpose",
        _with(lambda d, s: {"axes": d.order(len(s))}, 2),
        lambda a, x: x.permute(a["axes"]),
    ),
    *moves(
        "SwapAxis",
        _with(lambda d, s: {"dim1": 0, "dim2": len(s) - 1}, 2),
        lambda a, x: x.transpose(0, a["dim2"]),
    ),
    *moves(
        "_np_moveaxis _npi_moveaxis",
        _with(lambda d, s: {"source": (_axis(d, s),), "destination": (0,)}, 2),
        lambda a, x: x.movedim(a["source"], a["destination"]),
    ),
    *moves("reverse _npi_flip", _with(lambda d, s: {"axis": (_axis(d, s),)}), lambda a, x: x.flip(a["axis"])),
    *moves(
        "_np_roll _npi_roll",
        _with(lambda d, s: {"shift": (d.between(1, 5),), "axis": (_axis(d, s),)}),
        lambda a, x: x.roll(a["shift"], a["axis"]),
    ),
    *moves(
        "_npi_rot90",
        _with(lambda d, s: {"k": d.between(1, 3), "axes": (0, 1)}, 2),
        lambda a, x: x.rot90(a["k"], a["axes"]),
    ),
    *moves("_npi_tril", _with(lambda d, s: {"k": d.between(-1, 1)}, 2), lambda a, x: x.tril(a["k"])),
    *moves("_npi_triu", _with(lambda d, s: {"k": d.between(-1, 1)}, 2), lambda a, x: x.triu(a["k"])),
    *moves("diag _np_diagonal _npi_diagonal", _with(lambda d, s: {}, 2), lambda a, x: x.diagonal()),
    *moves("slice", _with(_slice), _sliced),
    *moves(
        "slice_axis", _with(_slice_axis), lambda a, x: x.narrow(a["axis"], a["begin"], a["end"] - a["begin"])
    ),
    *moves("SliceChannel", _split, lambda a, x: torch.stack(x.chunk(a["num_outputs"], a["axis"]))),
    *moves(
        "Concat",
        _with(lambda d, s: {"num_args": 2, "dim": _axis(d, s)}, count=2),
        lambda a, *parts: torch.cat(parts, a["dim"]),
    ),
    *moves(
        "stack _npi_stack",
        _with(lambda d, s: {"num_args": 3, "axis": _axis(d, s)}, count=3),
        lambda a, *parts: torch.stack(parts, a["axis"]),
    ),
    *moves(
        "_npi_vstack", _with(lambda d, s: {"num_args": 2}, count=2), lambda a, *parts: torch.vstack(parts)
    ),
    *moves(
        "tile",
        _with(lambda d, s: {"reps": tuple(d.pick(1, 2, 2) for _ in s)}),
        lambda a, x: x.tile(a["reps"]),
    ),
    *moves("repeat", _repeat, lambda a, x: x.repeat_interleave(a["repeats"], a["axis"]), "sums"),
    *moves("broadcast_to _npi_broadcast_to", _broadcast, lambda a, x: x.expand(a["shape"]), "sums"),
    *moves("broadcast_axis", _broadcast_axis, lambda a, x: x.repeat_interleave(a["size"], a["axis"]), "sums"),
    *moves("Pad", _pad, _padded),
    *moves("depth_to_space", _image(channels=4, block_size=2), _to_space),
    *moves("space_to_depth", _image(side=2, block_size=2), _to_depth),
    *moves(
        "UpSampling",
        _image(scale=2, sample_type="nearest", num_args=1),
        lambda a, x: functional.interpolate(x, scale_factor=2),
    ),
]
