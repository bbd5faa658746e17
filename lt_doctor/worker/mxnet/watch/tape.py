"""The calls of the present step, and how their arrays connect, so that a worker can replay it.

The tape holds the arrays that enter the step, and none that the step makes. It begins anew when the job
begins to record gradients, and before it would keep much memory alive that the job has let go of.
"""

import json
import sys
from typing import Any, Dict, Iterable, List, NamedTuple, Optional, Sequence, Set, Tuple

from ...guard_messages import Message, TapedCall
from ...spec.step import ENTERING, Source
from . import labels
from .sites import Site

_MIB = 2**20
_MOST_CALLS, _MOST_RECORDED_CALLS = 2_000, 50_000
# Of arrays that only the tape keeps alive. The first holds once a result has been read outside training.
_FEW_ORPHAN_BYTES, _MOST_ORPHAN_BYTES = 4 * _MIB, 256 * _MIB
LARGE_BYTES = 16 * _MIB  # before a result of this size is made, the tape looks at what it keeps alive
_MOST_HEADS = 256
_OWN_REFERENCES = 3  # the tape's list, a loop's variable, and the argument of getrefcount

_Mark = Tuple[object, int, int]  # the tape's token, and then a Source


class Excerpt(NamedTuple):
    """The part of a tape that some arrays depend on, numbered by itself."""

    calls: List[TapedCall]
    arrays: List[Any]  # that enter it
    targets: List[Source]
    is_stale: bool = False  # one of the arrays has been written into since


class Lookup:
    """A call that has used ids. They are looked at later, since to look is to wait for them."""

    __slots__ = ("found", "input_count", "inputs", "position", "site")

    def __init__(self, position: int, site: Site, inputs: Optional[Dict[int, Any]], input_count: int) -> None:
        self.position, self.site, self.input_count = position, site, input_count
        self.inputs = inputs  # by slot, those that hold the ids; None once they have been looked at
        self.found: Any = None


class Tape:
    """Each thread has its own."""

    def __init__(self) -> None:
        self.restart()

    def restart(self, is_recorded: bool = False) -> None:
        self.is_recorded = is_recorded  # the step began with a call whose gradients are recorded
        self.has_backward = False
        self.has_new_calls = False  # with which the step has not been run whole
        self.calls: List[Tuple[Optional[Site], Any, List[_Mark]]] = []  # a view has no site
        self.arrays: List[Any] = []
        self.lookups: List[Lookup] = []
        self.goes_on = False  # into the next step, which may learn from one of the lookups
        self.weights: List[Any] = []  # the arrays that enter it and get a gradient
        self.heads: List[Tuple[Source, Optional[Source]]] = []  # of its backward passes, with their gradients
        self._overwritten: Set[int] = set()
        self._token = object()
        self._entered: Dict[int, _Mark] = {}  # by the id of a handle
        self._bytes_since_a_look = self._forward_calls = 0
        self._most_calls = _MOST_RECORDED_CALLS if is_recorded else _MOST_CALLS
        self.room = self._most_calls  # the calls up to which `before` has nothing to do

    def before(self, is_recorded: bool, result_bytes: int = 0) -> None:
        """Make room for a call that is about to be made."""
        if is_recorded and (self.has_backward or not self.is_recorded):
            self._begin_a_step()
        elif len(self.calls) > self._most_calls:
            self.restart()
        elif self._bytes_since_a_look > LARGE_BYTES or result_bytes > LARGE_BYTES:
            self.drop_orphans()
        self.room = self._most_calls

    def add(self, site: Optional[Site], details: Any, inputs: Sequence[Any], result: Any) -> None:
        """Note a call that has been made. `details` is whatever may differ between the calls of its site."""
        token, marks = self._token, []
        for array in inputs:
            mark = getattr(array.handle, "lt_mark", None)
            if mark is None or mark[0] is not token:
                mark = self._entered.get(id(array.handle)) or self._enter(array)
            marks.append(mark)
        position = len(self.calls)
        self.calls.append((site, details, marks))
        if type(result) is list:
            for output, array in enumerate(result):
                array.handle.lt_mark = token, position, output
        else:
            result.handle.lt_mark = token, position, 0
        if site is not None and site.is_new:
            site.is_new, self.has_new_calls = False, True

    def overwrite(self, array: Any, keeps_its_mark: bool = False) -> None:
        """Note that an array has been written into, and with it the array that it is a view of."""
        handle = array.handle
        each: Any
        for each in (handle, getattr(handle, "lt_base", None)):
            mark = self._entered.pop(id(each), None)
            if mark is not None:
                self._overwritten.add(mark[2])
            if hasattr(each, "lt_cast_from"):
                del each.lt_cast_from
            if each is not None and not (keeps_its_mark and each is handle and mark is None):
                each.lt_mark = None

    def keep(self, array: Any, copy: Any) -> None:
        """Let a copy enter the step in the place of an array that is about to be written into."""
        mark = array.handle.lt_mark = self._enter(array)
        self.arrays[mark[2]] = copy
        del self._entered[id(array.handle)]

    def end_the_forward_pass(self, heads: Sequence[Any], gradients: Sequence[Any]) -> None:
        self.has_backward, self._most_calls = True, len(self.calls) + _MOST_CALLS
        self.room, self._forward_calls = -1, len(self.calls)
        given = [*map(self.source_of, gradients), *[None] * len(heads)]
        self.heads = [*self.heads[-_MOST_HEADS:], *zip(map(self.source_of, heads), given)]

    def after_a_wait(self) -> None:
        if self._bytes_since_a_look > _FEW_ORPHAN_BYTES:
            self.drop_orphans(_MOST_ORPHAN_BYTES if self.is_recorded else _FEW_ORPHAN_BYTES)

    def drop_orphans(self, most_bytes: int = _MOST_ORPHAN_BYTES) -> None:
        """Begin anew if arrays of more than that many bytes are alive only because the tape holds them."""
        self._bytes_since_a_look, orphan_bytes = 0, 0
        weights = set(map(id, self.weights))
        for array in self.arrays:
            if sys.getrefcount(array) <= _OWN_REFERENCES + (id(array) in weights):
                orphan_bytes += _bytes_of(array)
        if orphan_bytes > most_bytes:
            self.restart()

    def excerpt(self, targets: Iterable[Any]) -> Optional[Excerpt]:
        """Return what those arrays depend on, or None if an array that entered has been written into."""
        excerpt = self.excerpt_of(list(map(self.source_of, targets)))
        return None if excerpt.is_stale else excerpt

    def upstream(self, wanted: Iterable[Source]) -> Set[Source]:
        """Return those sources, and all that they depend on."""
        needed, waiting = set(), list(wanted)
        while waiting:
            source = waiting.pop()
            if source not in needed:
                needed.add(source)
                waiting += (mark[1:] for mark in self.calls[source[0]][2]) if source[0] != ENTERING else ()
        return needed

    def entering(self, arrays: Iterable[Any]) -> List[Any]:
        """Return the arrays that enter the step, and on which those depend."""
        sources = sorted(self.upstream(map(self.source_of, arrays)))
        return [self.arrays[at] for kind, at in sources if kind == ENTERING]

    def excerpt_of(self, wanted: Sequence[Source]) -> Excerpt:
        needed = self.upstream(wanted)
        entering = {old: new for new, old in enumerate(sorted(at for kind, at in needed if kind == ENTERING))}
        positions = {old: new for new, old in enumerate(sorted({at for at, _ in needed} - {ENTERING}))}

        def moved(source: Source) -> Source:
            return (
                (ENTERING, entering[source[1]])
                if source[0] == ENTERING
                else (positions[source[0]], source[1])
            )

        calls = [
            _described(*self.calls[at][:2], [moved(mark[1:]) for mark in self.calls[at][2]])
            for at in positions
        ]
        arrays, is_stale = [self.arrays[at] for at in entering], not self._overwritten.isdisjoint(entering)
        return Excerpt(calls, arrays, list(map(moved, wanted)), is_stale)

    def has_made(self, array: Any) -> bool:
        mark = getattr(array.handle, "lt_mark", None)
        return mark is not None and mark[0] is self._token

    def is_after_the_backward_pass(self, array: Any) -> bool:
        return self.has_backward and self.source_of(array)[0] >= self._forward_calls

    def source_of(self, array: Any) -> Source:
        labels.label_of(array)  # a view is described by its label, which only its first use makes
        mark = getattr(array.handle, "lt_mark", None)
        return (mark if mark is not None and mark[0] is self._token else self._enter(array))[1:]

    def _begin_a_step(self) -> None:
        if not self.goes_on:
            self.restart(is_recorded=True)
            return
        self.is_recorded, self.has_backward, self.goes_on = True, False, False
        self.heads, self._most_calls = [], _MOST_RECORDED_CALLS

    def _enter(self, array: Any) -> _Mark:
        mark = self._entered.get(id(array.handle))
        if mark is None:
            mark = self._entered[id(array.handle)] = self._token, ENTERING, len(self.arrays)
            self.arrays.append(array)
            self._bytes_since_a_look += _bytes_of(array)
            if self._bytes_since_a_look > LARGE_BYTES:
                self.room = -1
        return mark


class View(NamedTuple):
    """The details of a view: rows of an array, or all of it, in the shape of the handle's label."""

    rows: Optional[Tuple[int, int]]
    base_label: str
    handle: Any
    mode: Tuple[bool, bool]


def _bytes_of(array: Any) -> int:
    """Return an array's size. A sparse one counts as large, since its shape does not tell its size."""
    return labels.dense_bytes(labels.label_of(array)) or (
        _FEW_ORPHAN_BYTES if array.stype != "default" else 0
    )


def _described(site: Optional[Site], details: Any, inputs: List[Source]) -> TapedCall:
    if site is None:
        shape, base = labels.read(details.handle.lt_label)["shape"], labels.read(details.base_label)
        view: Message = {"about": "view", "inputs": [base], "rows": details.rows, "shape": shape}
        view["train"], view["train_mode"] = details.mode
        return {"message": view, "inputs": inputs}
    message: Message = json.loads(site.message.decode())
    message["library"] = site.library
    if site.built_at:
        message["built_at"] = site.built_at
    if message["about"] == "call":
        message["attributes"] = {key: str(value) for key, value in zip(*details) if key[:2] != "__"}
    elif details:  # the plain numbers of a packed function, by their places
        for at, number in details:
            message["arguments"][at] = number if isinstance(number, (bool, int)) else float(number)
    return {"message": message, "inputs": inputs}
