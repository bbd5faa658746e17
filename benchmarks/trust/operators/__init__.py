"""For each operator, how to draw a call of it and what that call should give, in PyTorch."""

from . import (
    elementwise,
    indexing,
    losses,
    movement,
    normalisers,
    ordering,
    products,
    recurrent,
    reductions,
    sampling,
    windows,
)

FAMILIES = [
    elementwise.ENTRIES,
    indexing.ENTRIES,
    losses.ENTRIES,
    movement.ENTRIES,
    normalisers.ENTRIES,
    ordering.ENTRIES,
    products.ENTRIES,
    recurrent.ENTRIES,
    reductions.ENTRIES,
    sampling.ENTRIES,
    windows.ENTRIES,
]
BY_NAME = {entry.name: entry for family in FAMILIES for entry in family}
