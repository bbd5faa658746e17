"""Host memory as flat numpy arrays, real or folded."""

import ctypes
from typing import Any, Iterable, Optional, Tuple

import numpy

from .folding import FoldedMapping, prefer_huge_pages

Window = Tuple[int, int]  # flat positions, from and up to


def view(address: int, elements: int, dtype: Any) -> Any:
    length = elements * numpy.dtype(dtype).itemsize
    return numpy.frombuffer((ctypes.c_char * length).from_address(address), dtype)


def filled(values: Any, period: Any) -> Any:
    """Fill a flat array with `period`, again and again, and return it."""
    prefer_huge_pages(values.ctypes.data, values.nbytes)
    _repeat(values, period, 0)
    return values


def folded(
    mapping: FoldedMapping, address: Optional[int], elements: int, period: Any, own: Iterable[Window]
) -> Any:
    """Return a folded array that repeats `period`, which is one value or whole pages.

    It lies over the memory at `address`, or over a new range. Only the pages of `own` are private.
    """
    width = period.itemsize
    base = mapping.reserve(elements * width) if address is None else address
    values = view(base, elements, period.dtype)
    private = [(base + start * width, base + stop * width) for start, stop in own]
    for low, high in mapping.fold(base, elements * width, period.tobytes(), private):
        start, stop = (low - base) // width, (high - base) // width
        _repeat(values[start:stop], period, start)
    return values


def _repeat(values: Any, period: Any, start: int) -> None:
    """Fill a part, which begins at `start`, of an array that repeats `period`."""
    head = period[start % len(period) :][: len(values)]
    values[: len(head)] = head
    rest = values[len(head) :]
    left_over = len(rest) % len(period)
    rest[: len(rest) - left_over].reshape(-1, len(period))[:] = period
    rest[len(rest) - left_over :] = period[:left_over]
