"""Keeping a report's text as text: it may come from a log, a file name or a stranger's report."""

from __future__ import annotations

import re

from .. import shell
from ..shell import splice

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
# Control characters, line separators, text-direction overrides, and bytes that were not UTF-8.
_UNSAFE = r"\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_ASCII = str.maketrans(
    {"×": "x", "≥": ">=", "≤": "<=", "≡": "=", "…": "...", "→": "->", "·": "|", "−": "-", "–": "-", "—": "-"}
)


def lines(text: str) -> list[str]:
    """Return the text's lines, with anything that a terminal would obey spelled out."""
    text = _COLOUR.sub("", text).replace("\r\n", "\n").expandtabs(4).strip("\n")
    return [re.sub(f"[{_UNSAFE}]", lambda match: ascii(match[0])[1:-1], part) for part in text.split("\n")]


def line(text: str) -> str:
    return " ".join(lines(text))


def in_ascii(text: str) -> str:
    return text.translate(_ASCII).encode("ascii", "backslashreplace").decode()


def command(suggested: shell.Command, *, ascii_only: bool = False) -> str:
    """Return the command as one line to paste. What can't be shown is $'\\ooo', which the shell reads."""
    text = shell.join(suggested)
    unsafe = r"[^ -~]+" if ascii_only else f"[{_UNSAFE}]+"
    return splice(text, ((*match.span(), _octal(match[0])) for match in re.finditer(unsafe, text)))


def code(python: str | None, ascii_only: bool = False) -> list[str]:
    """Return lines of Python to paste. What can't be shown is escaped, as in a string literal."""
    shown = lines(python) if python else []
    return [part.encode("ascii", "backslashreplace").decode() for part in shown] if ascii_only else shown


def _octal(text: str) -> str:
    try:
        raw = text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        raw = text.encode("utf-8", "replace")
    return "$'" + "".join(f"\\{byte:03o}" for byte in raw) + "'"
