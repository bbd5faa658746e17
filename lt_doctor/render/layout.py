"""The pieces that a terminal's report is made of: marks, headings, labelled rows, and lines to paste."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from ..shell import Command
from . import literal
from .screen import Line, Screen

NARROW_COLUMNS = 60  # below this, text goes under its label and not beside it
_LABEL_COLUMNS = 12


class Mark(NamedTuple):
    sign: str
    in_ascii: str
    colour: str

    def on(self, screen: Screen) -> Line:
        return [((self.in_ascii if screen.ascii_only else self.sign) + " ", f"bold {self.colour}")]


GOOD, BAD, WARN = Mark("✓", "+", "green"), Mark("✗", "x", "red"), Mark("!", "!", "yellow")
OPEN, INFO, SKIP = Mark("?", "?", "yellow"), Mark("i", "i", "blue"), Mark("-", "-", "dim")
_MARKS = {"clear": GOOD, "errors": BAD, "error": BAD, "warnings": WARN, "warning": WARN, "info": INFO}


def mark(verdict_or_severity: str) -> Mark:
    return _MARKS.get(verdict_or_severity, OPEN)


def title(text: str) -> Line:
    return [(text, "bold underline"), ("  ", "")]


def heading(text: str) -> list[Line]:
    return [[], title(text)]


def section(screen: Screen, name: str, rows: Sequence[tuple[str, str]]) -> list[Line]:
    lines = [line for word, text in rows for line in labelled(screen, word, text)]
    return heading(name) + lines if lines else []


def label(screen: Screen, word: str) -> Line:
    return [(f"  {screen.fit(word):9} ", "dim")]


def labelled(screen: Screen, word: str, text: str) -> list[Line]:
    lead = label(screen, word)
    if screen.width < NARROW_COLUMNS:
        return [lead, *screen.wrap(text, lead=indent(4))]
    if len(lead[0][0]) > _LABEL_COLUMNS:
        return [lead, *screen.wrap(text, lead=indent(_LABEL_COLUMNS))]
    return screen.wrap(text, lead=lead)


def indent(columns: int) -> Line:
    return [(" " * columns, "")]


def to_paste(screen: Screen, commands: Sequence[Command] = (), code: str | None = None) -> list[Line]:
    """Return the commands and the code, unwrapped: a terminal folds a long line without breaking it."""
    lines = [literal.command(command, ascii_only=screen.ascii_only) for command in commands]
    return [[(line, "cyan")] for line in (*lines, *literal.code(code, screen.ascii_only))]
