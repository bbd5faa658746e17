"""Host memory as flat numpy arrays, real or folded."""

import ctypes
from typing import Any, Iterable, Optional, Tuple

import numpy

from .folding import FoldedMapping, prefer_huge_pages

# Elements kept private on either side of a place, so that a short row is private as a whole.
_MARGIN = 4096


def view(address: int, elements: int, dtype: str) -> Any:
    length = elements * numpy.dtype(dtype).itemsize
    return numpy.frombuffer((ctypes.c_char * length).from_address(address), dtype)


def filled(address: int, elements: int, dtype: str, fill: float) -> Any:
    values = view(address, elements, dtype)
    prefer_huge_pages(address, values.nbytes)
    values.fill(fill)
    return values


def folded(
    folder: FoldedMapping, address: Optional[int], elements: int, dtype: str, fill: float, own: Iterable[int]
) -> Any:
    """Over the memory at `address`, or over a new range. Only the pages around `own` are private."""
    element = numpy.array(fill, dtype).tobytes()
    width, length = len(element), elements * len(element)
    base = folder.reserve(length) if address is None else address
    private = [(base + (flat - _MARGIN) * width, base + (flat + _MARGIN) * width) for flat in own]
    values = view(base, elements, dtype)
    for low, high in folder.fold(base, length, element, private):
        values[(low - base) // width : (high - base) // width] = fill
    return values


def repeating(folder: FoldedMapping, elements: int, period: Any, own: Iterable[Tuple[int, int]]) -> Any:
    """`period` again and again: one value, or whole pages. Only the stretches in `own` are private."""
    width = period.itemsize
    base = folder.reserve(elements * width)
    values = view(base, elements, period.dtype.name)
    private = [(base + start * width, base + stop * width) for start, stop in own]
    for low, high in folder.fold(base, elements * width, period.tobytes(), private):
        start, stop = (low - base) // width, (high - base) // width
        if len(period) == 1:
            values[start:stop] = period[0]
            continue
        while start < stop:
            part = period[start % len(period) :][: stop - start]
            values[start : start + len(part)] = part
            start += len(part)
    return values
