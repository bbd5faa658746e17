"""Markdown pieces in which text stays text: no mention, link, tag or fence gets through."""

from __future__ import annotations

import re
from typing import Iterable, Sequence

from . import literal

# A backslash doesn't stop GitHub from linking @name, #1 or :emoji:. Only a code span does.
# A quoted report's first key is set apart too, or `show` would take it for the report itself.
_ACTIVE = re.compile(r"schema_version|[\\`*\[\]<>@#&|~$]|://|www\.|GH-\d|:[\w+-]+:|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"\d+[.)]|[-+=]+")
# An index is part of its word, spaces and all: y[0, 5], and x[ids[0], 5].
_INDEX = r"\[(?:[^][`]|\[[^][`]{0,80}\]){0,80}\]"
_WORD = re.compile(rf"(?<![^\s(])`[^`]+`(?=[.,:;)]*(?:\s|$))|(?:{_INDEX}|[^\s(])(?:{_INDEX}|\S)*")


def prose(text: str) -> str:
    def word(match: re.Match[str]) -> str:
        if re.fullmatch(r"`[^`]+`", match[0]):
            return match[0]
        if _ACTIVE.search(match[0]) or (match.start() == 0 and _BLOCK_START.fullmatch(match[0])):
            core = match[0].rstrip(".,;:" if "(" in match[0] else ".,;:)") or match[0]
            return code(core) + match[0][len(core) :]
        return match[0]

    return _WORD.sub(word, literal.line(text).strip())


def code(text: str) -> str:
    text = literal.line(text)
    ticks = _ticks(text, 1)
    pad = " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}" if text else ""


def fenced(lines: Iterable[str], language: str = "text", indent: str = "") -> str:
    # A quoted line must not pass for the report that `show` looks for.
    body = [re.sub(r'^([\s>]*)(?=\{\s*("schema_version"|$))', r"\1\\", line) for line in lines]
    fence = _ticks("\n".join(body), 3)
    return "\n".join(indent + line for line in (fence + language, *body, fence))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table of cells that are Markdown already."""
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def folded(title: str, *blocks: str) -> str:
    """Return a collapsed section. `title` is HTML, so it must be our own words."""
    return "\n\n".join((f"<details><summary>{title}</summary>", *blocks, "</details>"))


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
