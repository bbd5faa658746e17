"""The files that a process is writing, which a stop would leave cut short."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from typing import Collection, Iterator, NamedTuple


class OpenFile(NamedTuple):
    path: str
    is_write_only: bool


def being_written(pid: int, streams: Collection[int] = ()) -> set[OpenFile]:
    """Return them without appended logs, files that have no name, and the process's own streams.

    `streams` are descriptors that count as such, beside the standard three.
    """
    descriptors = list(_descriptors(pid))
    own = {path for number, path, _ in descriptors if number <= 2 or number in streams}
    found = set()
    for _, path, flags in descriptors:
        if path not in own and flags & (os.O_WRONLY | os.O_RDWR) and not flags & os.O_APPEND:
            with contextlib.suppress(OSError):
                if os.path.isabs(path) and stat.S_ISREG(os.stat(path).st_mode):
                    found.add(OpenFile(path, bool(flags & os.O_WRONLY)))
    return found


def _descriptors(pid: int) -> Iterator[tuple[int, str, int]]:
    """Yield the number, the path and the flags of each."""
    if sys.platform != "linux":
        import psutil  # here, since Linux has no need of it

        with contextlib.suppress(psutil.Error):  # macOS does not tell the flags, so each file may be written
            yield from ((each.fd, each.path, os.O_RDWR) for each in psutil.Process(pid).open_files())
        return
    with contextlib.suppress(OSError):
        for number in os.listdir(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/fdinfo/{number}") as info:
                flags = next(int(line.split()[1], 8) for line in info if line.startswith("flags:"))
                yield int(number), os.readlink(f"/proc/{pid}/fd/{number}"), flags
