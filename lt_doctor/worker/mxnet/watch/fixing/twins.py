"""Wide twins of running statistics. The job's own arrays hold the values, and a twin only borrows them."""

import contextlib
import sys
import weakref
from typing import TYPE_CHECKING, Any, Callable, Dict, Iterable, Iterator, Tuple

if TYPE_CHECKING:
    from ..watcher import Watcher

Pair = Tuple[Any, Any]  # a job's array, and its twin

_twins: Dict[int, Tuple[Any, Any]] = {}  # by the id of a job's array: a weak reference to it, and its twin


def pair(watcher: "Watcher", array: Any, dtype: str) -> Pair:
    key = id(array)
    if key not in _twins:
        with _quietly(watcher):
            _twins[key] = weakref.ref(array, lambda _: _twins.pop(key, None)), array.astype(dtype)
    return array, _twins[key][1]


@contextlib.contextmanager
def in_step(watcher: "Watcher", pairs: Iterable[Pair]) -> Iterator[None]:
    """Fill the twins before a pass, and copy them back after it."""
    pairs = list(pairs)
    _copy(watcher, pairs)
    yield
    _copy(watcher, [(twin, array) for array, twin in pairs])


def keeping_in_step(backward: Callable[..., int], watcher: "Watcher") -> Callable[..., int]:
    """Return a stand-in for a backward pass of the C API, in which the CPU's kernels move the statistics."""

    def watched(*arguments: Any) -> int:
        if not _twins:
            return backward(*arguments)
        alive = ((reference(), twin) for reference, twin in list(_twins.values()))
        with in_step(watcher, (each for each in alive if each[0] is not None)):
            return backward(*arguments)

    return watched


def _copy(watcher: "Watcher", pairs: Iterable[Pair]) -> None:
    for source, target in pairs:
        with _quietly(watcher):
            source.astype(target.dtype).copyto(target)


@contextlib.contextmanager
def _quietly(watcher: "Watcher") -> Iterator[None]:
    with watcher.looking_away(), sys.modules["mxnet"].autograd.pause():
        yield
