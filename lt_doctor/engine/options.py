"""How probes are to be run, and how far they have come."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..report import ProbeResult

LOCK_TIMEOUT_SECONDS = 3600.0

Cures = Literal["all", "cheap", "none"]


@dataclass(frozen=True)
class RunOptions:
    max_memory: int | None = None  # bytes; None: the level's budget, or what is usable
    timeout: float | None = None  # seconds for one run of one probe; None: from the probe's cost
    gpu: int | None = None
    real_memory: bool = False
    lock_timeout: float = LOCK_TIMEOUT_SECONDS  # the longest wait for other doctors on this box


class Policy(NamedTuple):
    """How far a run takes each of its probes."""

    cures: Cures = "all"
    find_limit: bool = False
    budget_bytes: int | None = None  # for all processes together; also allows the shortcuts of `check`
    deadline: float | None = None  # by time.monotonic(). Probes that are running then are ended.
    known: tuple[ProbeResult, ...] = ()  # verdicts of an earlier run, which are not sought again
    is_resumed: bool = False  # it goes on past its deadline until it has one more verdict


@dataclass(frozen=True)
class Progress:
    doing: str
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
