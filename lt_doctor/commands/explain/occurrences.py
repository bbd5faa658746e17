"""The types for a known message: its matcher, its meaning, and its occurrence in a log."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Literal, NamedTuple

from ...report import Confidence
from .excerpts import LogExcerpt


class Advice(NamedTuple):
    """The advice of a message that tells more than its cause does. It replaces the cause's own words."""

    summary: str
    cures: tuple[str, ...] = ()
    subject: str | None = None


class Meaning(NamedTuple):
    """What a matcher makes of a message."""

    kind: str  # a finding id, or the name of a fact or a clue
    confidence: Confidence = "certain"
    detail: str = ""  # for the evidence
    value: Any = None
    probe: str | None = None  # the one that would confirm it
    # A death is how a process ended, which an earlier error may account for.
    # A side effect is a death that any error brings about: its abort, or a launcher's kill of other ranks.
    role: Literal["error", "death", "side_effect"] = "error"
    advice: Advice | None = None


class Matcher(NamedTuple):
    """The recogniser of one kind of message. `read` is called only where one of the phrases stands."""

    phrases: str  # with a | between them
    read: Callable[[LogExcerpt], Meaning | None]


@dataclass(eq=False)
class Log:
    name: str  # empty where there is no other
    is_notebook: bool = False

    def place(self, line: int) -> str:
        return f"{self.name}{', ' * bool(self.name)}{'output ' * self.is_notebook}line {line}"


@dataclass(eq=False)
class Occurrence:
    """One message, however often a log says it."""

    meaning: Meaning
    quote: str
    log: Log
    line: int
    last_line: int
    time: tuple[str, str] | None = None  # the date, which may be empty, and the time of day
    count: int = 1
    is_fragment: bool = False  # it never stands in a line that a program wrote as an error

    @property
    def confidence(self) -> Confidence:
        """The confidence of its meaning, but never "certain" for a fragment."""
        return (
            "likely" if self.is_fragment and self.meaning.confidence == "certain" else self.meaning.confidence
        )

    def lines_from(self, other: Occurrence) -> float:
        if self.log is not other.log:
            return float("inf")
        return max(0, self.line - other.last_line, other.line - self.last_line)
