"""A log as blocks of UTF-8, whether it came packed, in UTF-16 or as a notebook."""

from __future__ import annotations

import bz2
import codecs
import gzip
import itertools
import json
import lzma
import os
import re
import sys
import zlib
from io import BufferedIOBase, BufferedReader
from typing import Any, Callable, Iterator

import filetype
import pyzstd

from ...errors import InputError
from ...units import GIB, KIB, MIB, format_bytes
from . import notebook

BLOCK_BYTES = 128 * KIB
MAX_UNPACKED_BYTES = 8 * GIB
# From here on, the ratio so far is taken to hold for the whole file, so that a refusal comes early.
_FORECAST_FROM_BYTES = 128 * MIB

# These give all that they could unpack before a damaged end, which is where a dead job's error is.
# xopen drops that part, and smart_open and fsspec know a format only by the file's name.
_UNPACKERS: dict[str, Callable[..., Any]] = {
    "gz": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zst": pyzstd.open,
}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, pyzstd.ZstdError)
# A run of NULs counts once: a crash, or logrotate's copytruncate, leaves such a run in a good log.
_NOT_TEXT = re.compile(rb"\x00+|[\x01-\x06\x0e-\x1a\x1c-\x1f]")
_NOT_TEXT_SHARE = 0.04


class NoLog(InputError):
    """The file holds no text."""


class LogSource:
    def __init__(self, path: str) -> None:
        self._path = path
        self.damage: str | None = None  # why the end of the log was not read
        self.is_notebook = False

    def blocks(self) -> Iterator[bytes]:
        """Yield the text in whole lines, unless one is longer than a block. Raise OSError or InputError."""
        with self._open() as file:
            packing = filetype.guess_extension(file.peek())
            raw = self._unpacked(file, packing) if packing in _UNPACKERS else _chunks(file)
            head, chunks = _peek(_checked(_as_utf8(raw)))
            self.is_notebook = notebook.is_notebook(head)
            yield from _whole_lines(_sliced(notebook.outputs(chunks)) if self.is_notebook else chunks)

    def _open(self) -> BufferedReader:
        if self._path != "-":
            return open(self._path, "rb")
        if sys.stdin is None:
            raise InputError("it is closed.")
        return open(sys.stdin.fileno(), "rb", closefd=False)

    def _unpacked(self, file: BufferedReader, packing: str) -> Iterator[bytes]:
        unpacked_bytes = 0
        try:
            for chunk in _chunks(_UNPACKERS[packing](file)):
                unpacked_bytes += len(chunk)
                _check_size(unpacked_bytes, file)
                yield chunk
        except _DAMAGE:
            if not unpacked_bytes:
                raise InputError(f"its .{packing} data is cut short or damaged.") from None
            read = format_bytes(unpacked_bytes)
            self.damage = f"The .{packing} data is cut short or damaged after {read} of text."


def _chunks(file: BufferedIOBase) -> Iterator[bytes]:
    """Yield the file's bytes by read1, since read drops what it has when it meets damage or Ctrl-C."""
    parts: list[bytes] = []
    room_bytes = BLOCK_BYTES
    try:
        while part := file.read1(room_bytes):
            parts.append(part)
            room_bytes -= len(part)
            if not room_bytes:
                chunk, parts, room_bytes = b"".join(parts), [], BLOCK_BYTES
                yield chunk
    except (*_DAMAGE, KeyboardInterrupt):
        if parts:
            yield b"".join(parts)
        raise
    yield b"".join(parts)


def _check_size(unpacked_bytes: int, file: BufferedReader) -> None:
    if unpacked_bytes >= _FORECAST_FROM_BYTES and file.seekable():
        unpacked_bytes = unpacked_bytes * os.fstat(file.fileno()).st_size // file.tell()
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise InputError(
            f"it unpacks, at the ratio so far, to more than {format_bytes(MAX_UNPACKED_BYTES)}. "
            "If that is meant, unpack it into a pipe, as zcat does: plain text has no limit."
        )


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = next(filter(None, chunks), b"")
    return head, itertools.chain([head], chunks)


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Return the chunks in UTF-8. An encoding of single bytes passes as it is: the messages are ASCII."""
    head, chunks = _peek(chunks)
    encoding = json.detect_encoding(head.replace(bytes(4), b""))  # a run of NULs is no sign of UTF-32
    return chunks if encoding == "utf-8" else map(str.encode, codecs.iterdecode(chunks, encoding, "replace"))


def _checked(chunks: Iterator[bytes]) -> Iterator[bytes]:
    has_text = False
    for chunk in chunks:
        if not has_text and (sample := chunk.strip(b"\0 \t\r\n")):
            has_text = True
            if not _is_text(sample):
                raise NoLog("it is a binary file or an archive, not a log.")
        yield chunk
    if not has_text:
        raise NoLog("it is empty.")


def _is_text(sample: bytes) -> bool:
    size_bytes = len(sample.replace(b"\0", b""))
    # Numbers that pass for UTF-16 decode to hardly any ASCII.
    has_ascii = len(sample.decode("ascii", "ignore")) > _NOT_TEXT_SHARE * size_bytes
    return has_ascii and len(_NOT_TEXT.findall(sample)) <= 2 + _NOT_TEXT_SHARE * size_bytes


def text_blocks(text: str) -> Iterator[bytes]:
    return _whole_lines(_sliced(text))


def _sliced(text: str) -> Iterator[bytes]:
    data = text.encode("utf-8", "replace")
    return (data[start : start + BLOCK_BYTES] for start in range(0, len(data), BLOCK_BYTES))


def _whole_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    head, chunks = _peek(chunks)
    if b"\n" not in head and b"\r" in head and len(head) < BLOCK_BYTES:  # a Mac's old line ends
        chunks = (chunk.replace(b"\r", b"\n") for chunk in chunks)
    rest = b""
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1 or (len(chunk) if len(rest) + len(chunk) >= BLOCK_BYTES else 0)
        if end:
            yield rest + memoryview(chunk)[:end]  # a view spares a copy
            rest = b""
        rest += chunk[end:]
    if rest:
        yield rest
