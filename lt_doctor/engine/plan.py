"""Which probes a run holds, and in what order."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Iterable, Sequence, TypedDict

from ..errors import InputError, did_you_mean
from ..report import Level
from ..worker.spec.probe import SMALLEST_SIZE, Probe, Rehearsed, Scenario
from . import cost

_LARGEST_SIZE = 2**40


class ListedProbe(TypedDict):
    """A probe, as `list` gives it."""

    id: str
    level: str
    about: str
    operators: list[str]
    shape: list[int]
    dtype: str
    elements: int
    folded_bytes: int | None
    real_bytes: int
    seconds: float
    poisoned: bool | None  # whether its output starts poisoned in any memory; None for a scenario


def catalogue() -> dict[str, Probe]:
    from ..worker.operators.catalogue import (
        PROBES,  # here, since a quick check and most pre-flights need none
    )

    return PROBES


def find(probe_id: str) -> Probe:
    if probe_id not in catalogue():
        hint = did_you_mean(probe_id, catalogue()) or " `lt-doctor list` has the ids."
        raise InputError(f"There is no probe {probe_id!r}.{hint}")
    return catalogue()[probe_id]


def check_size(size: int | None) -> None:
    if size is not None and not SMALLEST_SIZE <= size <= _LARGEST_SIZE:
        raise InputError(f"A probe's size is from {SMALLEST_SIZE} to 2^40 elements, and {size:,} is not.")


def check_globs(globs: Iterable[str]) -> None:
    for glob in globs:
        if not any(matches(probe_id, [glob]) for probe_id in catalogue()):
            raise InputError(f"No probe matches {glob!r}.{did_you_mean(glob, catalogue())}")


def check_selection(level: Level, only: Sequence[str], skip: Sequence[str]) -> None:
    if level == "quick" and only:
        raise InputError("The quick level runs no probes, so --only has nothing to choose from.")
    check_globs((*only, *skip))
    if level != "quick" and not select(level, only, skip, int64=False):
        raise InputError("--skip leaves no probe to run. For the facts alone, use --level quick.")


def select(level: Level, only: Sequence[str], skip: Sequence[str], *, int64: bool) -> list[Probe]:
    """Return a level's probes. `only` chooses from the whole catalogue, whatever the level."""
    if level == "quick":
        return []
    levels = ["standard", "standard-int64" if int64 else "standard-int32"]
    if level == "full":
        levels += ["full"] if int64 else ["full", "full-int32", "standard-int64"]
    return [
        probe
        for probe in catalogue().values()
        if (matches(probe.id, only) if only else probe.schedule.level in levels)
        and not matches(probe.id, skip)
    ]


def listing() -> list[ListedProbe]:
    return [_describe(probe) for probe in catalogue().values()]


def _describe(probe: Probe) -> ListedProbe:
    needs, is_scenario = cost.of(probe), isinstance(probe.check, Scenario)
    is_poisoned = isinstance(probe.check, Rehearsed) or probe.call.spelling.takes_out
    return {
        "id": probe.id,
        "level": probe.schedule.level,
        "about": probe.about,
        "operators": list(probe.operators),
        "shape": list(needs.shape),
        "dtype": probe.arrays.dtype,
        "elements": needs.elements,
        "folded_bytes": None if is_scenario else needs.folded_bytes,
        "real_bytes": needs.real_bytes,
        "seconds": probe.schedule.seconds,
        "poisoned": None if is_scenario else is_poisoned,
    }


def matches(probe_id: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(probe_id, glob) for glob in globs)
