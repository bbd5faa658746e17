"""Whole numbers that a float has rounded on their way into MXNet, and their later use as indices."""

import sys
from typing import TYPE_CHECKING, Any, NamedTuple, Sequence

from ...guard_messages import Message
from ...spec.tensor import DTYPES
from . import labels
from .lines import Line
from .sites import Site

if TYPE_CHECKING:
    from .watcher import Watcher

_CHUNK_ELEMENTS = 2**20
_MOST_VALUES, _MOST_LINES = 2**16, 16


class Rounded(NamedTuple):
    """Some of the numbers that one line has rounded last."""

    dtype: str
    given: Any
    stored: Any  # in ascending order, and `given` with them


def may_round(source: str, target: str) -> bool:
    if not (source in DTYPES and target in DTYPES and DTYPES[target].is_float):
        return False
    return not DTYPES[source].is_float and DTYPES[source].exact_up_to > DTYPES[target].exact_up_to


def check_copy(watcher: "Watcher", source: Any, target: Any, line: Line) -> None:
    """Tell the doctor, once a line, if `target`'s dtype does not hold one of `source`'s integers."""
    numpy = sys.modules["numpy"]
    if not _holds_integers(numpy, source):
        return
    source, dtype = numpy.asarray(source), labels.read(labels.label_of(target))["dtype"]
    if not (source.size and dtype in ("float16", "float32") and may_round(source.dtype.name, dtype)):
        return
    exact = DTYPES[dtype].exact_up_to
    if -exact <= source.min() and source.max() <= exact:
        return
    for start in range(0, source.size, _CHUNK_ELEMENTS):  # a whole copy might not fit
        part = source.flat[start : start + _CHUNK_ELEMENTS]
        with numpy.errstate(all="ignore"):
            changed = numpy.unique(part[part.astype(dtype).astype(part.dtype) != part][:_MOST_VALUES])
            rounded = Rounded(dtype, changed, changed.astype(dtype).astype("float64"))
        if changed.size:
            break
    else:
        return
    is_new = watcher.rounded.pop(line, None) is None
    if len(watcher.rounded) >= _MOST_LINES:
        del watcher.rounded[next(iter(watcher.rounded))]
    watcher.rounded[line] = rounded
    if is_new:
        watcher.ask(_message(rounded, 0, watcher.where(line)))


def check_use(watcher: "Watcher", site: Site, inputs: Sequence[Any]) -> None:
    """Tell the doctor if the indices of a call are such numbers, whatever dtype they have by now."""
    numpy = sys.modules["numpy"]
    for slot in site.id_slots:
        values = watcher.read(inputs[slot].asnumpy)
        ids = numpy.ravel(() if values is None else values).astype("float64")
        for line, rounded in list(watcher.rounded.items()):
            places = numpy.searchsorted(rounded.stored, ids).clip(max=rounded.stored.size - 1)
            matches = places[rounded.stored[places] == ids]
            with numpy.errstate(all="ignore"):
                # Ids of which the float does not hold every one have not been through it.
                is_rounded = matches.size and (ids.astype(rounded.dtype) == ids).all()
            if is_rounded:
                message = _message(rounded, int(matches[0]), site.maker.where)
                message["rounded_at"] = watcher.where(line)
                watcher.ask(message)
                site.id_slots = ()
                return


def _message(rounded: Rounded, position: int, where: str) -> Message:
    given, stored = int(rounded.given[position]), float(rounded.stored[position])
    return {"about": "ids", "given": given, "stored": stored, "dtype": rounded.dtype, "where": where}


def _holds_integers(numpy: Any, source: Any) -> bool:
    """Return whether it does. A list goes by its first number, since it may hold NDArrays."""
    while isinstance(source, (list, tuple)) and source:
        source = source[0]
    if isinstance(source, (numpy.ndarray, numpy.generic)):
        return source.dtype.kind in "iu"
    return isinstance(source, (int, range))
