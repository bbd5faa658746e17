"""The random choices that make one call."""

from __future__ import annotations

import math
import random
from typing import Sequence, TypeVar

from .values import Holds, Operand

T = TypeVar("T")


class Dice:
    """Each choice uses one number, so the same seed at another size or dtype gives the same kind of call."""

    def __init__(
        self,
        seed: str,
        elements: int,
        dtype: str,
        *,
        long: bool = False,
        unusual: bool = False,
        major: int = 1,
    ) -> None:
        self.elements, self.dtype = elements, dtype
        self.long = long  # nearly all the elements lie along the axes that are summed or indexed
        self.unusual = unusual  # it sets attributes that most calls leave alone
        self.major = major  # of MXNet's version
        self._random = random.Random(seed)

    def pick(self, *choices: T) -> T:
        return choices[int(self._random.random() * len(choices))]

    def flip(self) -> bool:
        return self.pick(False, True)

    def between(self, low: int, high: int) -> int:
        return low + int(self._random.random() * (high - low + 1))

    def order(self, rank: int) -> tuple[int, ...]:
        return tuple(sorted(range(rank), key=lambda axis: self._random.random()))

    def shape(self, rank: int, along: Sequence[int] = ()) -> tuple[int, ...]:
        """About `elements` in all. In a long call the axes `along` get nearly all of them."""
        wide = [axis % rank for axis in along] if self.long and along else list(range(rank))
        narrow = {axis: self.pick(1, 1, 2, 3) for axis in range(rank) if axis not in wide}
        if self.elements > 2**22:
            # A long call is dear, so its elements go where they count.
            narrow = {axis: length if axis == max(narrow) else 1 for axis, length in narrow.items()}
            narrow = {axis: min(length, 2) for axis, length in narrow.items()}
        shares = {axis: 0.2 + self._random.random() for axis in wide}
        room = max(2, self.elements / math.prod(narrow.values()))
        lengths = {axis: round(room ** (share / sum(shares.values()))) for axis, share in shares.items()}
        if len(wide) == 1:
            # Its last index is then odd, which is the first kind that a float cannot hold.
            lengths = {axis: length + length % 2 for axis, length in lengths.items()}
        return tuple({**narrow, **lengths}[axis] for axis in range(rank))

    def shape_and_axis(self, least_rank: int = 1) -> tuple[tuple[int, ...], int]:
        rank = self.between(least_rank, 4)
        axis = self.pick(-1, self.between(0, rank - 1))
        return self.shape(rank, [axis]), axis

    def any_shape(self, least_rank: int = 1) -> tuple[int, ...]:
        return self.shape(self.between(least_rank, 4))

    def data(self, shape: Sequence[int], holds: Holds = "any", name: str = "data") -> Operand:
        return Operand(name, tuple(shape), self.dtype, holds)

    def parameter(self, name: str, shape: Sequence[int], holds: Holds = "any") -> Operand:
        return Operand(name, tuple(shape), self.dtype, holds, role="parameter")

    def indices(self, shape: Sequence[int], bound: int, holds: Holds = "index") -> Operand:
        """Scripts often leave indices in the dtype of their data."""
        like_data = self.dtype if self.dtype.startswith("float") else "float32"
        return Operand("indices", tuple(shape), self.pick(like_data, like_data, "int32"), holds, bound)


def replaced(shape: Sequence[int], axis: int, length: int) -> tuple[int, ...]:
    return tuple(length if at == axis % len(shape) else old for at, old in enumerate(shape))


def without(shape: Sequence[int], axis: int) -> tuple[int, ...]:
    return tuple(length for at, length in enumerate(shape) if at != axis % len(shape))
