"""Where text goes: its width, colours and alphabet, and lines laid out for it."""

from __future__ import annotations

import contextlib
import locale
import os
import textwrap
from dataclasses import dataclass, replace
from typing import IO, List, Tuple

from . import literal

Line = List[Tuple[str, str]]  # (text, rich style) pairs

_PIPE_WIDTH, _NARROWEST, _WIDEST = 100, 24, 120


@dataclass(frozen=True)
class Screen:
    width: int = _PIPE_WIDTH
    colour: bool = False
    ascii_only: bool = False

    @classmethod
    def of(cls, stream: IO[str] | None) -> Screen:
        if stream is None:
            return cls()
        width, is_terminal = _PIPE_WIDTH, False
        with contextlib.suppress(OSError, ValueError):
            is_terminal = stream.isatty()
            width = os.get_terminal_size(stream.fileno()).columns or width
        with contextlib.suppress(ValueError):
            width = int(os.environ.get("COLUMNS", "")) or width
        wanted = os.environ.get("FORCE_COLOR") or (is_terminal and os.environ.get("TERM") != "dumb")
        colour = bool(wanted) and not os.environ.get("NO_COLOR")
        return cls(min(max(width, _NARROWEST), _WIDEST), colour, not _shows_unicode(stream))

    def fit(self, text: str) -> str:
        """Return the text as one line that this screen can show."""
        text = literal.line(text)
        return literal.in_ascii(text) if self.ascii_only else text

    def narrowed(self, width: int) -> Screen:
        return replace(self, width=width)

    def wrap(self, text: str, style: str = "", *, lead: Line | None = None) -> list[Line]:
        """Return a paragraph that hangs from `lead`. Words stay whole, so paths and ids can be copied."""
        lead = lead or []
        indent = length(lead)
        room = max(self.width - indent, 10)
        parts = [
            part
            for line in literal.lines(text)
            for part in textwrap.wrap(self.fit(line), room, break_long_words=False, break_on_hyphens=False)
        ] or [""]
        return [[*([(" " * indent, "")] if n else lead), (part, style)] for n, part in enumerate(parts)]

    def tag(self, lines: list[Line], text: str, style: str) -> list[Line]:
        """Put `text` at the right margin of the first or last line if there is room, or else below."""
        text = self.fit(text)
        for line in (lines[0], lines[-1]):
            gap = self.width - length(line) - len(text)
            if gap >= 2:
                line += [(" " * gap, ""), (text, style)]
                return lines
        return [*lines, [(" " * (self.width - len(text)), ""), (text, style)]]

    def rows(self, lines: list[Line]) -> int:
        """Return how many rows the lines take once the terminal has folded the long ones."""
        return sum(max(1, -(-length(line) // self.width)) for line in lines)

    def join(self, lines: list[Line]) -> str:
        if self.colour:
            from rich.style import Style  # here, since only a terminal needs it

            lines = [[(Style.parse(style).render(text), "") for text, style in line] for line in lines]
        return "".join("".join(text for text, _ in line).rstrip() + "\n" for line in lines)


def length(line: Line) -> int:
    return sum(len(text) for text, _ in line)


def _shows_unicode(stream: IO[str]) -> bool:
    # Under LC_ALL=C Python writes UTF-8 all the same, so ask the locale too.
    codeset = locale.nl_langinfo(locale.CODESET) if hasattr(locale, "nl_langinfo") else "utf"
    return all("utf" in name.lower() for name in (getattr(stream, "encoding", None) or "utf", codeset))
