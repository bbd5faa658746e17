"""Leaving findings out of the verdict, by patterns of the form FINDING[:SUBJECT][@PLACE]."""

from __future__ import annotations

import contextlib
import os
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import combinations
from typing import Iterable, Iterator, NamedTuple

from ..errors import InputError, did_you_mean
from ..report import Finding, Report
from .registry import CAUSES

_LINE = re.compile(r"(.+):\d+")
_MOST_PARTS = 16


class IgnorePattern(NamedTuple):
    name: str  # FINDING or FINDING:SUBJECT
    place: str  # a glob; "" is everywhere

    @classmethod
    def parse(cls, text: str) -> IgnorePattern:
        """Return the pattern, or raise InputError for one that could silence nothing."""
        name, at, place = (part.strip() for part in text.partition("@"))
        cause = name.partition(":")[0]
        if cause not in CAUSES:
            raise InputError(f"There is no finding {cause!r} to ignore.{did_you_mean(cause, CAUSES)}")
        if at and not place:
            raise InputError(f"{text!r} names no place after its @. Write it like {name}@train.py:16.")
        return cls(name, place and os.path.normpath(place))

    def covers(self, finding: Finding, place: str) -> bool:
        if self.name not in (finding.id, f"{finding.id}:{finding.subject}"):
            return False
        return not self.place or any(
            name == self.place or fnmatchcase(name, self.place) for name in _names_of(place)
        )


class Parts(NamedTuple):
    """A finding at the places where it counts, and at those where it is ignored. Each has at most one."""

    counted: tuple[Finding, ...]
    ignored: tuple[Finding, ...]


def parse(patterns: Iterable[str]) -> list[IgnorePattern]:
    return [IgnorePattern.parse(text) for text in patterns]


def split(finding: Finding, patterns: Iterable[IgnorePattern]) -> Parts:
    covered = [place for each in patterns for place in finding.places or ("",) if each.covers(finding, place)]
    if not covered:
        return Parts((finding,), ())
    left = tuple(place for place in finding.places if place not in covered)
    ignored = replace(finding, places=tuple(place for place in finding.places if place in covered))
    return Parts((replace(finding, places=left),) if left else (), (ignored,))


def set_aside(report: Report, patterns: Iterable[str]) -> Report:
    """Return the report with those findings under `ignored`, which is outside its verdict."""
    parsed = parse(patterns)
    parts = [split(finding, parsed) for finding in report.findings]
    return replace(
        report,
        findings=tuple(finding for each in parts for finding in each.counted),
        ignored=(*report.ignored, *(finding for each in parts for finding in each.ignored)),
    )


def is_a_layer(place: str) -> bool:
    """Return whether the place is only a layer, with no line of a script."""
    return not re.search(r":\d+\b", place)


def _names_of(place: str) -> Iterator[str]:
    """Yield what a pattern may call a place such as `src/train.py:16, dense0`.

    A file may go without its line. It may have any number of its folders, since a job starts in any of them.
    """
    # A comma may also be part of a path, so each run of the parts counts.
    parts = place.split(", ", _MOST_PARTS)
    runs = (", ".join(parts[start:stop]) for start, stop in combinations(range(len(parts) + 1), 2))
    for part in filter(None, runs):
        yield part
        if line := _LINE.fullmatch(part):
            for name in (part, line[1]):
                with contextlib.suppress(OSError):  # the current folder has been removed
                    name = os.path.abspath(name)
                folders = name.split(os.sep)
                yield from (os.sep.join(folders[at:]) for at in range(len(folders)))
