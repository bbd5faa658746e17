"""Suggested commands. They stay argument lists until they are shown, so that text stays text."""

from __future__ import annotations

import re
import shlex
from typing import Iterable, Tuple, Union

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)


class Verbatim(str):
    """Shell syntax that we wrote, such as `&&`. Never put a user's text in one."""


class Joined(Tuple[str, ...]):
    """One argument made of parts, as in `Joined((Verbatim("PATH="), folder, Verbatim(':"$PATH"')))`."""


Argument = Union[str, Joined]
# A plain string is a command that is already quoted, as in a saved report.
Command = Union[Tuple[Argument, ...], str]


def join(command: Command) -> str:
    """Return the command as a line to paste into a POSIX shell."""
    if isinstance(command, str):
        return command

    def word(argument: Argument) -> str:
        if isinstance(argument, Joined):
            return "".join(map(word, argument))
        return argument if isinstance(argument, Verbatim) else shlex.quote(argument)

    return " ".join(map(word, command))


def splice(command: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """In a command that is quoted already, put a shell word in the place of each (start, end)."""
    quoted = [match.span() for match in _QUOTED.finditer(command) if match[0][0] != "\\"]

    def quote_at(position: int) -> str:
        return next((command[start] for start, end in quoted if start < position < end), "")

    parts, done, reopen = [], 0, ""
    for start, end, word in [*sorted(edits), (len(command), len(command), "")]:
        kept = reopen + command[done:start] + quote_at(start)
        if reopen and kept.startswith(reopen * 2):
            kept = kept[2:]
        if quote_at(start) and any(start == opening + 1 for opening, _ in quoted):
            kept = kept[:-2]
        parts += [kept, word]
        done, reopen = end, quote_at(end)
    return "".join(parts)
