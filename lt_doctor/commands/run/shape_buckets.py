"""The rule that spares a job whose shapes keep changing a rehearsal at every step.

Calls are of one family if they are made at one place and differ only in their sizes. The first four of a
family are rehearsed. A later one is spared if a rehearsed one is nearly as large in every size: within a
quarter, and with no power of two from 2,048 up between them, since that is where faults begin. From 2^27
elements, where a workspace may overflow at any size, it must be at least as large. The largest spared call of
each family is rehearsed when the job ends.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Generic, Hashable, Iterable, Mapping, NamedTuple, TypeVar

from ...worker.spec.tensor import Tensor

T = TypeVar("T")

ALWAYS_REHEARSED = 4
_SLACK = 1.25
_POWERS_COUNT_FROM = 2**11
_NO_SLACK_FROM = 2**27
_MOST_FAMILIES = 20_000
# In an attribute, a whole number up to this is an axis or a mode, and a larger one is a size.
_LARGEST_CHOICE = 8
_NUMBER = re.compile(r"(?<![A-Za-z_\d])\d+(\.\d*)?(e[-+]?\d+)?")
_POSITIONS = ("begin", "end", "start", "indices", "shift")


class BucketKey(NamedTuple):
    family: Hashable
    sizes: tuple[int, ...]


@dataclass
class _Family(Generic[T]):
    rehearsed: list[tuple[int, ...]] = field(default_factory=list)
    largest_spared: tuple[int, T] | None = None  # with the sum of its sizes


class ShapeBuckets(Generic[T]):
    def __init__(self) -> None:
        self._families: dict[Hashable, _Family[T]] = {}

    def is_known(self, bucket_key: BucketKey) -> bool:
        family = self._families.get(bucket_key.family)
        return family is not None and bucket_key.sizes in family.rehearsed

    def spares(self, bucket_key: BucketKey, call: T) -> bool:
        family, sizes = self._families.get(bucket_key.family), bucket_key.sizes
        if family is None or len(family.rehearsed) < ALWAYS_REHEARSED:
            return False
        if any(all(map(int.__le__, sizes, known)) for known in family.rehearsed):
            return True
        if not any(all(map(_is_near, sizes, known)) for known in family.rehearsed):
            return False
        if family.largest_spared is None or sum(sizes) > family.largest_spared[0]:
            family.largest_spared = sum(sizes), call
        return True

    def add(self, bucket_key: BucketKey) -> None:
        """Note a call that was rehearsed, and that the job may make."""
        if len(self._families) >= _MOST_FAMILIES and bucket_key.family not in self._families:
            del self._families[next(iter(self._families))]
        self._families.setdefault(bucket_key.family, _Family()).rehearsed.append(bucket_key.sizes)

    def take_largest(self) -> list[T]:
        taken = [family.largest_spared[1] for family in self._families.values() if family.largest_spared]
        for family in self._families.values():
            family.largest_spared = None
        return taken


def bucket_key(what: Hashable, attributes: Mapping[str, str], inputs: Iterable[Tensor]) -> BucketKey:
    """Return a call's family and sizes. `what` is all else that must be equal, such as its place."""
    sizes: list[int] = []

    def without_size(number: re.Match[str]) -> str:
        if number[1] is not None or number[2] is not None:
            return "a fraction"
        if int(number[0]) <= _LARGEST_CHOICE:
            return number[0]
        sizes.append(int(number[0]))
        return "a size"

    def without_sizes(name: str, value: str) -> str:
        if name == "stop":  # of a range, where it may be written as a float
            value = re.sub(r"\.\d*$", "", value)
        return _NUMBER.sub("a position" if name in _POSITIONS else without_size, value)

    choices = tuple((name, without_sizes(name, value)) for name, value in sorted(attributes.items()))
    kinds = []
    for tensor in inputs:
        kinds.append((tensor.dtype, tensor.storage, tuple(min(length, 2) for length in tensor.shape)))
        sizes += (*tensor.shape, tensor.elements)
    return BucketKey((what, choices, tuple(kinds)), tuple(sizes))


def _is_near(size: int, known: int) -> bool:
    crosses_a_power = size > _POWERS_COUNT_FROM and (size - 1).bit_length() > (known - 1).bit_length()
    return size <= (_SLACK if size < _NO_SLACK_FROM else 1) * known and not crosses_a_power
