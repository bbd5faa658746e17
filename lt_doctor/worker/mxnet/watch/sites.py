"""The calls that a process has asked about already, each at its line."""

import collections
from typing import Any, Callable, Dict, Hashable, List, Optional, Sequence, Set, Tuple

from ...spec.place import Place
from ...spec.values import IdUses
from .labels import ArrayToken, LineUsage

_FIRST_CAPACITY = 16_384
_FORGOTTEN_SLOTS = 2**18
_MOST_SETTINGS = 8


class Sightings:
    """How often a call was given ids outside their axis, of which nothing has come so far."""

    def __init__(self) -> None:
        self.count = self.replays = 0
        self.values: Set[float] = set()


class Gaps:
    """What a call's integer ids show of a float32 that they may have been, outside MXNet."""

    def __init__(self) -> None:
        self.looks = 0
        self.is_settled = False
        self.large: Set[float] = set()  # distinct ids past its exact range, all of which it holds
        self.has_odd = False  # a smaller id is odd, so they are not all multiples of something


class Ids:
    """The ids that a call uses."""

    def __init__(self, said: IdUses) -> None:
        self.uses, self.symbol, self.symbol_slots = said["uses"], said["symbol"], said["symbol_slots"]
        self.graph: Any = None  # the symbol, once it has been made ready to run
        self.sightings: Dict[Hashable, Sightings] = collections.defaultdict(Sightings)  # by what they go into
        self.is_rounding_told = False
        self.gaps = Gaps()


class Site:
    """One call at one line, which the doctor has let pass."""

    __slots__ = (
        "built_at",
        "entry",
        "fix",
        "has_fixed_results",
        "ids",
        "is_marked",
        "is_new",
        "is_recorded",
        "is_taped",
        "library",
        "makes_integers",
        "message",
        "narrows_integers",
        "result_bytes",
        "results",
        "runs",
        "statistics",
        "usage",
        "writes",
    )

    def __init__(self, entry: bytes, usage: LineUsage) -> None:
        self.entry, self.usage = entry, usage
        self.message = entry  # all that the doctor was told of it, which the journal may have no room for
        self.is_new = False  # the doctor wants to see the step that it is part of
        self.fix: Optional[Callable[..., Any]] = None  # makes the call with a cure in its place
        self.is_recorded = self.is_taped = False
        self.result_bytes = 0  # of its first result, once that is known
        self.has_fixed_results = True  # they have the same shapes each time
        self.ids: Optional[Ids] = None  # if it uses any
        self.statistics: Sequence[int] = ()  # the slots of the running statistics that it moves
        self.makes_integers = False  # by a cast or a copy
        self.library = ""
        self.built_at: Optional[Dict[str, Place]] = None  # of a graph: the line that built each node
        self.is_marked = True  # its results are labelled as it makes them
        self.narrows_integers = False
        self.writes = False  # it is a packed function whose last argument is its `out`
        self.results: Optional[List[Tuple[str, List[ArrayToken]]]] = None  # the label and the token of each
        self.runs = 0  # how often it was made; negative for a call that only makes or copies an array


class Sites(collections.OrderedDict):  # type: ignore[type-arg]
    """The oldest are forgotten, so a job whose shapes are always new stays flat.

    Each forgotten one that comes back makes room for one more, so a job that has many calls still warms up.
    """

    def __init__(self) -> None:
        super().__init__()
        self._capacity = _FIRST_CAPACITY
        self._forgotten: Optional[memoryview] = None  # hashes, each in the slot that it names
        self._set_aside: Dict[Hashable, Dict[Hashable, Site]] = {}

    def add(self, key: Hashable, site: Site) -> None:
        if self._forgotten is not None and self._forgotten[hash(key) % _FORGOTTEN_SLOTS] == hash(key):
            self._capacity += 1
        self[key] = site
        while len(self) > self._capacity:
            if self._forgotten is None:
                self._forgotten = memoryview(bytearray(8 * _FORGOTTEN_SLOTS)).cast("q")
            oldest = hash(self.popitem(last=False)[0])
            self._forgotten[oldest % _FORGOTTEN_SLOTS] = oldest

    def switch(self, old: Hashable, new: Hashable) -> None:
        """Set aside the sites of the old settings, and take up those of the new."""
        if len(self._set_aside) >= _MOST_SETTINGS:
            self._set_aside.clear()
        self._set_aside[old] = dict(self)
        self.clear()
        self.update(self._set_aside.pop(new, ()))
