"""A log's lines without what carried them: colours, escapes, JSON records, quoting and prefixes."""

from __future__ import annotations

import codecs
import functools
import html
import json
import re
from typing import Match, NamedTuple

# A longer line is cut into pieces, and read as if it were wrapped. So no pattern meets a long text.
PIECE_BYTES = 1000

_COLOURS = re.compile(
    rb"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|\([A-Z0-9])"
)
_RECORD = re.compile(rb'^\{ ?"[^\n]*\}\r?$', re.MULTILINE)
# The first branch is a Windows path, whose backslashes escape nothing.
_BACKSLASHES = re.compile(rb":(?<=\b[A-Za-z]:)\\(?!\\)[^\s\"']*|(\\(?:[\\\"'/nrt]|u[0-9a-fA-F]{4}|x1b|033))")
_ENTITY = re.compile(rb"&(?:amp;)?(#\d{1,6}|#[xX][0-9a-fA-F]{1,5}|[a-z]{2,6});")
_SYSLOG_CONTROL = re.compile(rb"#(033(?=[\[\](])|01[125])")  # as SageMaker writes them too
_MESSAGE_KEYS = ("log", "message", "msg", "MESSAGE", "textPayload", "line", "text", "body")
TIME = r"\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_PREFIXES = (
    r">(?!>> )|#+ |`+|E {3}",  # mail, Markdown and pytest
    r"\[\d+,\d+\]<std(?:out|err)>:|\[\d+\]<std(?:out|err)>:|\[(?:rank|Rank|RANK) ?\d+\]:?|\[\d+\]:? |\d+: ",
    rf"\[?(?:\d{{4}}[-/]\d\d[-/]\d\d[T ])?{TIME}\]?(?: std(?:out|err) [FP])?(?: -)?",
    rf"[A-Z][a-z]{{2}} +\d+ {TIME} \S+ [\w.-]+(?:\[\d+\])?:|\[ *\d+\.\d+\]",  # syslog and dmesg
    r"[\w.-]{1,40} +\| |\([\w ]{0,40}pid=\d+[^)]{0,40}\)|\[pod/\S{1,120}\]",  # Compose, Ray and kubectl
    r'(?:"\w{1,30}": ?)?"(?=.*",?$)',  # a string of indented JSON
    r"\[?(?:DEBUG|INFO|WARNING|ERROR)\]?(?::root:| -|:| )",
)
_PREFIX = re.compile(rf"(?:\s*(?:{'|'.join(_PREFIXES)})){{0,8}}\s*")


class Piece(NamedTuple):
    """A line, or a part of one that has carriage returns or is very long."""

    number: int
    raw: bytes


def unwrap(block: bytes) -> bytes:
    """Return the plain text. An escaped line end becomes a carriage return, so lines keep their numbers."""
    if b"{" in block and (b'{"' in block or b'{ "' in block):  # one byte is far quicker to rule out
        block = _RECORD.sub(_message, block)
    if b"&" in block:
        block = _ENTITY.sub(lambda entity: _in_one_line(html.unescape(f"&{entity[1].decode()};")), block)
    if b"\\" in block:
        block = _BACKSLASHES.sub(_unescaped, block)
    if b"#" in block:
        block = _SYSLOG_CONTROL.sub(lambda octal: _in_one_line(chr(int(octal[1], 8))), block)
    return _COLOURS.sub(b"", block) if b"\x1b" in block else block


def _in_one_line(text: str) -> bytes:
    return text.replace("\n", "\r").encode("utf-8", "ignore")


def _unescaped(escape: Match[bytes]) -> bytes:
    if not escape[1]:
        return escape[0]
    return b"/" if escape[1] == rb"\/" else _in_one_line(codecs.decode(escape[1], "unicode_escape"))


def _message(record: Match[bytes]) -> bytes:
    try:
        fields = json.loads(record[0].decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return record[0]
    message = next((fields[key] for key in _MESSAGE_KEYS if isinstance(fields.get(key), str)), None)
    return record[0] if message is None else _in_one_line(message)


def pieces(block: bytes, first_number: int) -> list[Piece]:
    return [
        Piece(number, part[start : start + PIECE_BYTES])
        for number, line in enumerate(block.split(b"\n"), first_number)
        for part in line.split(b"\r")
        for start in range(0, len(part), PIECE_BYTES)
    ]


def whole(raw: bytes) -> str:
    return _decoded(raw).strip()


def _decoded(raw: bytes) -> str:
    return raw.decode("utf-8", "ignore").replace("\0", "").replace("\ufeff", "")


@functools.lru_cache(maxsize=4096)
def message(raw: bytes) -> str:
    """Return the line without the prefix that a logger, a launcher or a mail put before it."""
    return _PREFIX.sub("", _decoded(raw), count=1).rstrip()
