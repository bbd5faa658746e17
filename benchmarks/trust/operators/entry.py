"""What the benchmark knows of one operator."""

from __future__ import annotations

import importlib
from functools import reduce
from typing import Any, Callable, Literal, NamedTuple, Sequence, Tuple

from ..dice import Dice
from ..values import Array, Attributes, Operand, Tensor

Drawn = Tuple[Attributes, Sequence[Operand]]
Draw = Callable[[Dice], Drawn]
# From the attributes and the operands, in float64 or as int64 indices. Several results are stacked.
Reference = Callable[..., Tensor]

Trait = Literal[
    "trains",  # it has a gradient
    "integers",  # it means something for integers
    "sums",  # it sums many terms
    "indexes",  # it takes or gives positions
    "exact",  # its result needs no rounding
    "linear",  # in each operand, so that on their magnitudes it gives the sum of its terms' magnitudes
    "kinks",  # at some values it has no one gradient
]


class _Torch:
    """A module of PyTorch, which is imported when it is used. The Pythons that draw calls do not have it."""

    def __init__(self, *path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> Any:
        return reduce(getattr, (*self._path, name), importlib.import_module("torch"))


torch: Any = _Torch()
functional: Any = _Torch("nn", "functional")


class Entry(NamedTuple):
    name: str  # as MXNet registers it
    draw: Draw
    reference: Reference
    traits: tuple[Trait, ...]
    # Broadcasts the operands for the reference, which shows the terms that each one's gradient is a sum of.
    stretch: Callable[..., Sequence[Tensor]] = lambda _, *operands: operands
    # From the attributes, MXNet's result and the operands: what of that result the reference gives.
    view: Callable[..., Array] = lambda _, got, *operands: got


def entries(names: str, draw: Draw, reference: Reference, *traits: Trait, **more: Any) -> list[Entry]:
    """Return an entry for every name that this function goes by: in mx.nd, and in each version's mx.np."""
    return [Entry(name, draw, reference, traits, **more) for name in names.split()]
