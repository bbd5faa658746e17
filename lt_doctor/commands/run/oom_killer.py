"""Who sent a job its SIGKILL: the kernel for want of memory, or somebody outside."""

from __future__ import annotations

import time
from collections import deque
from typing import NamedTuple

from ...patient import deaths
from ...report import Finding
from ...rules.memory import HOST
from ...units import format_bytes
from ...worker.memory import cgroups, kernel_files
from .memory_history import MemoryHistory

_COUNT_EVERY_SECONDS = 10.0
_NEAR_THE_LIMIT = 0.8


class Counts(NamedTuple):
    """How many processes the OOM killer has ended. A count is None where the kernel keeps none."""

    in_cgroup: int | None
    on_box: int | None


class Killer(NamedTuple):
    words: str  # to follow "killed by SIGKILL"
    finding: Finding | None = None


class RecentCounts:
    """The counts of 10 to 20 seconds ago. A victim of yesterday says nothing about this death."""

    def __init__(self) -> None:
        self._counts = deque([count()], maxlen=2)
        self._counted = time.monotonic()

    @property
    def before(self) -> Counts:
        return self._counts[0]

    def keep_up(self) -> None:
        if time.monotonic() - self._counted > _COUNT_EVERY_SECONDS:
            self._counts.append(count())
            self._counted = time.monotonic()


def count(root: str = "") -> Counts:
    tables = (
        kernel_files.table(f"{folders[0]}/{'memory.events' if version == 2 else 'memory.oom_control'}")
        for version, folders in cgroups.hierarchies(root, "memory")
    )
    return Counts(
        next((table["oom_kill"] for table in tables if "oom_kill" in table), None), deaths.oom_kills()
    )


def killer(before: Counts, after: Counts, history: MemoryHistory) -> Killer:
    in_cgroup, on_box = (None if old is None or new is None else new > old for old, new in zip(before, after))
    held_bytes = max([history.last_bytes, *(sample.high_bytes for sample in history.samples[-5:])])
    was_near = bool(history.limit_bytes and held_bytes >= _NEAR_THE_LIMIT * history.limit_bytes)
    limit = f", of {format_bytes(history.limit_bytes)} ({history.bound_by})" if history.limit_bytes else ""
    held = f"The job held {format_bytes(held_bytes)} when it was last seen{limit}."
    if in_cgroup or (in_cgroup is None and on_box and was_near):
        counted = (
            f"The kernel counted an OOM kill {'in its cgroup' if in_cgroup else 'on this box'} just then."
        )
        summary = "The kernel killed the job for want of memory"
        finding = HOST.finding(severity="error", basis="observed", summary=summary, evidence=[counted, held])
        return Killer("by the kernel's OOM killer", finding)
    if in_cgroup is False or on_box is False:
        words = "from outside: the kernel counted no OOM kill"
        doubt = "The kernel did not do it. A scheduler, or a daemon such as systemd-oomd, may have."
    else:
        why = "the box counted an OOM kill, but not whose" if on_box else "this kernel counts no OOM kills"
        words = f"and it cannot be told whether by the OOM killer or from outside: {why}"
        doubt = "The kernel's log (dmesg) names the OOM killer's victims."
    if not was_near:
        return Killer(words)
    summary = "The job was killed near its memory limit"
    return Killer(
        words, HOST.finding(severity="warning", basis="observed", summary=summary, evidence=[held, doubt])
    )
