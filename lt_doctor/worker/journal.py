"""A process's last calls and its counters, in a mapped file of fixed size that outlives a crash."""

import json
import mmap
import os
from typing import Any, Dict, List, Optional, Tuple

from .guard_messages import Message
from .spec.compat import TypedDict

CALLS = 64
SLOT_BYTES = 1024
_COUNTERS_BYTES = 4096
_COUNTERS_AT = CALLS * SLOT_BYTES
_FAILURE_AT = _COUNTERS_AT + _COUNTERS_BYTES
# The last byte numbers the slot that was written last.
NEWEST_AT = _FAILURE_AT + SLOT_BYTES
_BYTES = NEWEST_AT + 1


class Counters(TypedDict):
    """Counts since the process began."""

    calls: int
    new_calls: int
    new_parameters: int  # those of the new calls that initialize a parameter
    waits: int  # for the engine
    calls_since_wait: int
    backward_passes: int
    has_work_to_lose: bool
    is_hurried: bool  # it has just been told to end
    kept: Dict[str, Tuple[int, int]]  # how many arrays of a line are alive, and their bytes


def path_of(folder: str, pid: int) -> str:
    return os.path.join(folder, f"{pid}.journal")


def create(folder: str) -> mmap.mmap:
    with open(path_of(folder, os.getpid()), "w+b") as file:
        file.write(bytes(_BYTES))  # not a hole: a disk that fills later would mean SIGBUS
        file.flush()
        return mmap.mmap(file.fileno(), _BYTES)


def entry(call: Message) -> bytes:
    """Return what goes into a slot. A call with too many inputs keeps only its name and its line."""
    line = line_of(call)
    if len(line) > SLOT_BYTES:
        line = line_of({"about": "unseen", "operator": call["operator"][:50], "where": call["where"][-70:]})
    return line


def write_counters(pages: mmap.mmap, counters: Counters) -> None:
    line = line_of(counters)[:_COUNTERS_BYTES]
    pages[_COUNTERS_AT : _COUNTERS_AT + len(line)] = line


def read_counters(folder: str, pid: int) -> Optional[Counters]:
    counters: Optional[Counters] = _parse(_read(folder, pid, _COUNTERS_AT))
    return counters


def write_failure(pages: mmap.mmap, text: str) -> None:
    """Note a fault of the guard here, since it may be that the doctor cannot be reached."""
    line = line_of(text.encode("ascii", "replace").decode()[:300])
    pages[_FAILURE_AT : _FAILURE_AT + len(line)] = line


def read_failure(folder: str, pid: int) -> Optional[str]:
    text: Optional[str] = _parse(_read(folder, pid, _FAILURE_AT))
    return text


def read_calls(folder: str, pid: int) -> List[Message]:
    """Return the process's last calls, the oldest first."""
    data = _read(folder, pid, 0)
    if len(data) < _BYTES:
        return []
    starts = ((data[NEWEST_AT] + 1 + age) % CALLS * SLOT_BYTES for age in range(CALLS))
    return list(filter(None, (_parse(data[start : start + SLOT_BYTES]) for start in starts)))


def line_of(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"


def _read(folder: str, pid: int, start: int) -> bytes:
    try:
        with open(path_of(folder, pid), "rb") as file:
            file.seek(start)
            return file.read()
    except OSError:
        return b""


def _parse(data: bytes) -> Any:
    """Return its value, or None for a slot that is empty, or was being written."""
    try:
        return json.loads(data.partition(b"\n")[0].decode())
    except ValueError:
        return None
