"""Whole numbers that a float has rounded on their way into MXNet, and their later use as indices."""

import sys
from typing import TYPE_CHECKING, Any, NamedTuple, Optional

from ...guard_messages import Message
from ...spec.tensor import DTYPES
from ...spec.values import IdUse
from . import labels
from .lines import Line
from .sites import Gaps

if TYPE_CHECKING:
    from .watcher import Watcher

_CHUNK_ELEMENTS = 2**20
_NARROW = ("float16", "float32")
_MOST_VALUES, _MOST_LINES = 2**16, 16
_EXACT_IN_FLOAT32 = DTYPES["float32"].exact_up_to
_ENOUGH_IDS, _MOST_LOOKS = 32, 64


class Rounded(NamedTuple):
    """Some of the numbers that one line has rounded last."""

    dtype: str
    given: Any
    stored: Any  # in ascending order, and `given` with them
    place: str


def may_round(source: str, target: str) -> bool:
    if not (source in DTYPES and target in DTYPES and DTYPES[target].is_float):
        return False
    return DTYPES[source].exact_up_to > DTYPES[target].exact_up_to


def follow_a_cast(source: Any, integers: Any) -> None:
    """Note on an array of integers the narrow float that they have been, if any."""
    dtype = labels.dtype_of(labels.label_of(source))
    integers.handle.lt_cast_from = dtype if dtype in _NARROW else cast_from(source)


def cast_from(array: Any) -> str:
    """Return the narrow float that an array's integers have been, or ""."""
    return str(getattr(getattr(array.handle, "lt_base", array.handle), "lt_cast_from", ""))


def check_copy(watcher: "Watcher", source: Any, target: Any, line: Line) -> None:
    """Tell the doctor, once a line, if `target`'s dtype does not hold one of `source`'s whole numbers."""
    numpy = sys.modules["numpy"]
    if not _holds_numbers(numpy, source):
        return
    dtype = labels.dtype_of(labels.label_of(target))
    if dtype not in _NARROW or getattr(source, "dtype", None) == dtype:
        return
    source, exact = numpy.asarray(source), DTYPES[dtype].exact_up_to
    if not (source.size and may_round(source.dtype.name, dtype)):
        return
    with numpy.errstate(all="ignore"):
        if not (source.min() < -exact or source.max() > exact):
            return
        changed = _changed(numpy, source, dtype)
        if not changed.size:
            return
        rounded = Rounded(
            dtype, changed, changed.astype(dtype).astype("float64"), watcher.place(sys._getframe())["words"]
        )
    is_new = watcher.rounded.pop(line, None) is None
    if len(watcher.rounded) >= _MOST_LINES:
        del watcher.rounded[next(iter(watcher.rounded))]
    watcher.rounded[line] = rounded
    if is_new:
        message = _message(rounded, 0)
        message["where"] = watcher.where(line)
        watcher.ask(message)


def among_ids(watcher: "Watcher", ids: Any, float_dtype: str) -> Optional[Message]:
    """Return what to tell the doctor if a NumPy array's ids have been rounded, whatever their dtype by now.

    `float_dtype` is one that they are known to have had, or "".
    """
    numpy = sys.modules["numpy"]
    ids = numpy.ravel(ids).astype("float64")
    with numpy.errstate(all="ignore"):
        for rounded in watcher.rounded.values():
            places = numpy.searchsorted(rounded.stored, ids).clip(max=rounded.stored.size - 1)
            matches = places[rounded.stored[places] == ids]
            # Ids of which the float does not hold every one have not been through it.
            if matches.size and (ids.astype(rounded.dtype) == ids).all():
                return _message(rounded, int(matches[0]))
    if float_dtype and ids.size and ids.max() > DTYPES[float_dtype].exact_up_to:
        return {"about": "rounded", "stored": float(ids.max()), "dtype": float_dtype}
    return None


def is_past_float32(use: IdUse) -> bool:
    return max(use["limits"], default=0) > _EXACT_IN_FLOAT32


def by_their_gaps(gaps: Gaps, ids: Any) -> Optional[Message]:
    """Return what to tell the doctor if a NumPy array's ids have been a float32 before MXNet had them.

    Past its exact range a float32 holds only even numbers, which many distinct ids hardly all are by chance.
    """
    numpy = sys.modules["numpy"]
    ids = numpy.ravel(ids).astype("float64")
    is_large = ids > _EXACT_IN_FLOAT32
    gaps.looks += 1
    if (ids[is_large].astype("float32") != ids[is_large]).any():
        gaps.is_settled = True
        return None
    gaps.has_odd = gaps.has_odd or bool((ids[~is_large] % 2 == 1).any())
    gaps.large.update(numpy.unique(ids[is_large])[-_ENOUGH_IDS:].tolist())
    is_shown = gaps.has_odd and len(gaps.large) >= _ENOUGH_IDS
    gaps.is_settled = is_shown or gaps.looks >= _MOST_LOOKS
    if not is_shown:
        return None
    return {
        "about": "rounded",
        "stored": max(gaps.large),
        "dtype": "float32",
        "count": len(gaps.large),
    }


def _changed(numpy: Any, source: Any, dtype: str) -> Any:
    """Return some of the whole numbers that the dtype does not hold, in ascending order."""
    is_float = source.dtype.kind == "f"
    for start in range(0, source.size, _CHUNK_ELEMENTS):  # a whole copy might not fit
        part = source.flat[start : start + _CHUNK_ELEMENTS]
        # Measurements have fractions, and every float is whole where it is too large to have any.
        if is_float and ((part % 1).any() or abs(part).max() >= DTYPES[source.dtype.name].exact_up_to):
            break
        changed = numpy.unique(part[part.astype(dtype).astype(part.dtype) != part][:_MOST_VALUES])
        if changed.size > is_float:  # one float alone is a mask's, or stands for what is missing
            return changed
    return numpy.empty(0)


def _message(rounded: Rounded, position: int) -> Message:
    given, stored = int(rounded.given[position]), float(rounded.stored[position])
    return {
        "about": "rounded",
        "given": given,
        "stored": stored,
        "dtype": rounded.dtype,
        "rounded_at": rounded.place,
    }


def _holds_numbers(numpy: Any, source: Any) -> bool:
    """Return whether it does. A list goes by its first element, since it may hold NDArrays."""
    while isinstance(source, (list, tuple)) and source:
        source = source[0]
    if isinstance(source, (numpy.ndarray, numpy.generic)):
        return source.dtype.kind in "iuf"
    return isinstance(source, (int, float, range))
