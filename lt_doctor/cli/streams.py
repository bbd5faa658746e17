"""Standard output and error, which may be closed, full or ASCII-only."""

from __future__ import annotations

import contextlib
import io
import os
import sys
from typing import TextIO

from ..errors import InputError


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def write_stdout(text: str, *, utf8: bool = False) -> None:
    """Write to standard output, in UTF-8 if asked. A reader that has left (`| head`) is no error."""
    try:
        _write(sys.stdout, text, "utf-8" if utf8 else None)
    except BrokenPipeError:
        pass
    except OSError as error:
        if is_terminal(sys.stderr):
            write_stderr(text)
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from None


def write_stderr(text: str) -> None:
    with contextlib.suppress(OSError):
        _write(sys.stderr, text, None)


def complain(message: str) -> None:
    """Print the message on standard error as one line, whatever the user's text in it holds."""
    line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in message)
    write_stderr(f"lt-doctor: {line}\n")


def _write(stream: TextIO | None, text: str, encoding: str | None) -> None:
    if stream is None:
        return
    try:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
        stream.write(text)
        stream.flush()
    except OSError:
        # Or the interpreter would flush it again on its way out, and exit 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise
