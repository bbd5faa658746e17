"""Random operators, judged by their moments."""

from __future__ import annotations

import numpy as np

from ..dice import Dice
from ..values import Array, Attributes, Tensor
from .entry import Draw, Drawn, Entry, entries, torch


def _many(**attributes: float) -> Draw:
    def draw(dice: Dice) -> Drawn:
        # Enough that chance stays well under 0.5%.
        dice.elements = 2**20
        return dict(attributes), [dice.data(dice.any_shape())]

    return draw


def _sampler(name: str, distribution: str, **attributes: float) -> list[Entry]:
    def reference(a: Attributes, _: Tensor) -> Tensor:
        law = getattr(torch.distributions, distribution)(*(a[key] for key in attributes))
        return torch.stack([law.mean, law.stddev])

    def moments(_: Attributes, got: Array, __: Array) -> Array:
        return np.array([got.mean(dtype="float64"), got.std(dtype="float64")])

    return entries(f"_random_{name}_like", _many(**attributes), reference, view=moments)


ENTRIES = [
    *_sampler("uniform", "Uniform", low=1.0, high=3.0),
    *_sampler("normal", "Normal", loc=1.0, scale=2.0),
    *_sampler("exponential", "Exponential", lam=2.0),
    *_sampler("poisson", "Poisson", lam=4.0),
    *entries(
        "_shuffle",
        lambda dice: ({}, [dice.data(dice.any_shape())]),
        lambda _, x: x.sort(0).values,
        "integers",
        "exact",
        view=lambda _, got, __: np.sort(got, 0),
    ),
]
