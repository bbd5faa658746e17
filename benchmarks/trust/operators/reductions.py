"""Sums, means, extremes and the like, over some axes."""

from __future__ import annotations

from ..dice import Dice
from ..values import Attributes, Holds, Tensor
from .entry import Draw, Drawn, Reference, Trait, entries, torch


def _over(holds: Holds = "any", **choices: tuple[object, ...]) -> Draw:
    def draw(dice: Dice) -> Drawn:
        rank = dice.between(1, 4)
        axes = tuple(sorted(dice.order(rank)[: dice.between(1, rank)]))
        attributes = {name: dice.pick(*values) for name, values in choices.items()}
        keeps = dice.flip() or len(axes) == rank
        return {"axis": axes, "keepdims": keeps, **attributes}, [dice.data(dice.shape(rank, axes), holds)]

    return draw


def _draw_moments(dice: Dice) -> Drawn:
    attributes, operands = _over()(dice)
    return {"axes": attributes["axis"], "keepdims": attributes["keepdims"]}, operands


def _along(dice: Dice) -> Drawn:
    shape, axis = dice.shape_and_axis()
    return {"axis": axis % len(shape)}, [dice.data(shape)]


def _draw_several(dice: Dice) -> Drawn:
    shape, count = dice.any_shape(), dice.between(2, 5)
    return {"num_args": count}, [dice.data(shape, name=f"arg{at}") for at in range(count)]


def _excluding(dice: Dice) -> Drawn:
    """Return a reduction of mx.nd. An unusual one names the axes that it keeps."""
    attributes, operands = _over()(dice)
    others = tuple(axis for axis in range(len(operands[0].shape)) if axis not in attributes["axis"])
    return {
        **attributes,
        "axis": others,
        "exclude": True,
    } if dice.unusual and others else attributes, operands


def _reduction(name: str, **keywords: object) -> Reference:
    def reference(a: Attributes, x: Tensor) -> Tensor:
        axes = [axis for axis in range(x.ndim) if (axis in a["axis"]) != a.get("exclude", False)]
        return getattr(torch, name)(x, dim=axes, **keywords)

    return reference


def _product(a: Attributes, x: Tensor) -> Tensor:
    for axis in a["axis"]:
        x = x.prod(axis, keepdim=True)
    return x


def _moments(a: Attributes, x: Tensor) -> Tensor:
    return torch.stack(torch.var_mean(x, a["axes"], correction=0)[::-1])


_SUMS: tuple[Trait, ...] = ("trains", "integers", "sums", "linear")
_EXTREMES: tuple[Trait, ...] = ("trains", "integers", "kinks")

ENTRIES = [
    *entries("sum nansum", _excluding, _reduction("sum"), *_SUMS),
    *entries("_np_sum _npi_sum", _over(), _reduction("sum"), *_SUMS),
    *entries("mean", _excluding, _reduction("mean"), *_SUMS),
    *entries("_npi_mean", _over(), _reduction("mean"), *_SUMS),
    *entries("prod _np_prod _npi_prod", _over("near one"), _product, "trains"),
    *entries("max _np_max _npi_max", _over(), _reduction("amax"), *_EXTREMES),
    *entries("min _np_min _npi_min", _over(), _reduction("amin"), *_EXTREMES),
    *entries(
        "norm",
        _over(ord=(1, 2, 2)),
        lambda a, x: torch.linalg.vector_norm(x, a["ord"], a["axis"]),
        "trains",
        "sums",
    ),
    *entries("_npi_var", _over(), _reduction("var", correction=0), "trains", "sums"),
    *entries("_npi_std", _over(), _reduction("std", correction=0), "trains", "sums"),
    *entries("moments", _draw_moments, _moments, "trains", "sums"),
    *entries("_np_cumsum _npi_cumsum", _along, lambda a, x: x.cumsum(a["axis"]), *_SUMS),
    *entries("add_n", _draw_several, lambda _, *parts: sum(parts), "trains", "integers", "linear"),
    *entries(
        "_np_trace _npi_trace",
        lambda dice: ({}, [dice.data(dice.shape(2))]),
        lambda _, x: x.trace(),
        "trains",
        "integers",
        "linear",
    ),
]
