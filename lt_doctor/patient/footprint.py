"""How much physical memory a worker, or a job, holds."""

from __future__ import annotations

import sys
from typing import NamedTuple, Sequence

from ..worker.memory import kernel_files


class Footprint(NamedTuple):
    physical_bytes: int  # without folded tiles, which only the worker can count once
    asked_bytes: int  # writable private address space, touched or not
    stopped: bool  # by SIGSTOP or its kin


def measure(pid: int) -> Footprint | None:
    """Return the process's footprint, or None once it is gone."""
    if sys.platform != "linux":
        return _measure_with_psutil(pid)
    try:
        with open(f"/proc/{pid}/status", "rb") as status:
            lines = status.readlines()
    except OSError:
        return None
    rows = [line.split() for line in lines if line.endswith(b" kB\n")]
    size = {row[0][:-1].decode(): int(row[1]) * 1024 for row in rows}
    if "VmRSS" not in size:
        return None
    # RSS counts a tile once for each alias: 16 GiB for 133 MB. Those are all under RssShmem.
    physical = size["VmRSS"] - size.get("RssShmem", 0) + size.get("VmPTE", 0)
    return Footprint(physical, size.get("VmData", 0), any(line.startswith(b"State:\tT") for line in lines))


def together(pids: Sequence[int]) -> int:
    """Return the bytes that the processes hold. A page that forks share counts once, where Linux can tell."""
    alive = {pid: found for pid, found in zip(pids, map(measure, pids)) if found}
    if len(alive) == 1:  # which spares the walk over its pages
        return sum(found.physical_bytes for found in alive.values())
    shares = sum(_share_bytes(pid) or found.physical_bytes for pid, found in alive.items())
    # Strangers take their share of a library's pages too, so a fork would seem to free memory.
    return max([shares, *(found.physical_bytes for found in alive.values())])


def _share_bytes(pid: int) -> int | None:
    return kernel_files.table(f"/proc/{pid}/smaps_rollup").get("Pss")


def _measure_with_psutil(pid: int) -> Footprint | None:
    import psutil  # here, since Linux has no need of it

    try:
        process = psutil.Process(pid)
        resident, stopped = process.memory_info().rss, process.status() == psutil.STATUS_STOPPED
    except psutil.Error:
        return None
    return Footprint(resident, resident, stopped)
