"""The files that paths stand for, and the names by which a report may call them."""

from __future__ import annotations

import glob
import os
import re
from collections import Counter
from typing import Iterator, NamedTuple, Sequence

from ...errors import InputError

MAX_FILES = 10_000
_CODE = (".py", ".pyc", ".sh", ".sbatch", ".c", ".cc", ".cpp", ".cu", ".h", ".yaml", ".yml", "-symbol.json")
# A report's advice names symptoms that the job never had.
_REPORT = re.compile(
    rb'\{\s*"schema_version"|(?:#+ )?lt-doctor[: ]|(?:\S+ )?(?:Errors|Inconclusive|Warnings|Clear): '
)


class LogFile(NamedTuple):
    path: str
    name: str  # never a path, which could hold a user's name
    is_in_a_folder: bool

    def is_no_log(self) -> bool:
        """Whether the file is code or a report among a folder's logs. A named file is always read."""
        if not self.is_in_a_folder:
            return False
        if self.name.lower().endswith(_CODE) or not os.path.isfile(self.path):
            return True
        with open(self.path, "rb") as file:
            return bool(_REPORT.match(file.read(100)))


def gather(paths: Sequence[str]) -> list[LogFile]:
    """Return each file once, and a folder's files in the order of their numbers."""
    found: dict[str, LogFile] = {}
    for path in paths:
        is_folder = path != "-" and os.path.isdir(path)
        for file in _files_in(path) if is_folder else [path]:
            name = "standard input" if file == "-" else os.path.basename(file)
            found.setdefault(os.path.realpath(file), LogFile(file, name, is_folder))
    if not found:
        raise InputError(f"Cannot read {paths[0]}: no file is to be seen in that folder.")
    return list(_with_unique_names(list(found.values())))


def _files_in(folder: str) -> list[str]:
    files: list[str] = []
    for parent, folders, _ in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += (
            path for path in glob.glob(os.path.join(glob.escape(parent), "*")) if not os.path.isdir(path)
        )
        if len(files) > MAX_FILES:
            raise InputError(f"Cannot read {folder}: it holds more than {MAX_FILES:,} files. Name the logs.")
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), path))


def _with_unique_names(inputs: list[LogFile]) -> Iterator[LogFile]:
    """Yield the files with unique names, since launchers write rank.0/stderr, rank.1/stderr and so on."""
    in_all = Counter(each.name for each in inputs)
    so_far: Counter[str] = Counter()
    for each in inputs:
        so_far[each.name] += 1
        rank = re.fullmatch(r"(?i:rank)[._-]?(\d+)", os.path.basename(os.path.dirname(each.path)))
        which = f"rank {int(rank[1])}" if rank else so_far[each.name]
        yield each._replace(name=f"{each.name} ({which})") if in_all[each.name] > 1 else each
