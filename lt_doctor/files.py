"""Files: the one way to replace one, and the one way to read JSON that a stranger may have written."""

from __future__ import annotations

import contextlib
import json
import os
import re
import stat
from typing import Any, Iterator, Literal

# Up to the next bracket that is outside a string, or to the end.
_TO_A_BRACKET = re.compile(r'(?:[^][{}"]+|"[^"\\]*(?:\\.[^"\\]*)*"?)*(.?)', re.DOTALL)


class JsonError(ValueError):
    def __init__(
        self, problem: Literal["nesting", "cut", "damage", "number"], line: int = 0, about: str = ""
    ):
        super().__init__(problem)
        self.problem, self.line, self.about = problem, line, about


def replace(path: str, data: bytes, *, is_private: bool = False) -> None:
    """Replace the file whole, for its owner alone if it `is_private`. An OSError leaves the old one."""
    target = os.path.realpath(path)  # a link stays a link
    with draft(target, data, 0o600 if is_private else 0o666) as finished:
        with contextlib.suppress(OSError):  # a new file, or a file system without modes
            os.chmod(finished, 0o600 if is_private else stat.S_IMODE(os.stat(target).st_mode))
        os.replace(finished, target)


def draft_path(target: str) -> str:
    return os.path.join(os.path.dirname(target), f".lt-doctor-{os.urandom(6).hex()}")


@contextlib.contextmanager
def draft(target: str, data: bytes, mode: int = 0o666) -> Iterator[str]:
    """Yield a finished file beside the target. It is gone afterwards, unless it was renamed."""
    path = draft_path(target)
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())  # a network disk says only now that it is full
        yield path
    finally:
        with contextlib.suppress(OSError):
            os.unlink(path)


def json_text(raw: bytes) -> str:
    """Decode the bytes from any encoding that JSON may have."""
    return raw.decode(json.detect_encoding(raw), "replace")


def read_json(text: str, max_nesting: int, start: int = 0) -> tuple[Any, int]:
    """Return the object or array that opens at `start`, and where it ends. Raise JsonError."""
    # Counted first: the parser recurses, and a caller may have lifted Python's recursion limit.
    depth, end = 0, len(text)
    for match in _TO_A_BRACKET.finditer(text, start):
        if match[1] in ("[", "{", "]", "}"):
            depth += 1 if match[1] in "[{" else -1
        if depth > max_nesting:
            raise JsonError("nesting")
        if depth <= 0:
            end = match.end()
            break
    try:
        return json.loads(text[start:end]), end
    except json.JSONDecodeError as error:
        at = start + error.pos
        is_cut = depth > 0 and "\n" not in text[at:].rstrip()
        about = f"column {error.colno}: {error.msg}"
        raise JsonError("cut" if is_cut else "damage", text.count("\n", 0, at) + 1, about) from None
    except ValueError:
        raise JsonError("number") from None
