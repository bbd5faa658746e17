"""Wide twins of running statistics. The job's own arrays hold the values, and a twin only borrows them."""

import contextlib
import sys
import weakref
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator, Tuple

if TYPE_CHECKING:
    from ..watcher import Watcher

Pair = Tuple[Any, Any]  # a job's array, and its twin


class _Twins:
    """The handle of a job's array holds this, so the twin lives as long as that array does."""

    def __init__(self, array: Any, dtype: str) -> None:
        self.pair: Pair = (array.detach(), array.astype(dtype))


_alive: "weakref.WeakSet[_Twins]" = weakref.WeakSet()


def pair(watcher: "Watcher", array: Any, dtype: str) -> Pair:
    if not hasattr(array.handle, "lt_twins"):
        with _quietly(watcher):
            array.handle.lt_twins = _Twins(array, dtype)
        _alive.add(array.handle.lt_twins)
    twins: _Twins = array.handle.lt_twins
    return twins.pair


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
        if not _alive:
            return backward(*arguments)
        with in_step(watcher, (each.pair for each in _alive)):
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
