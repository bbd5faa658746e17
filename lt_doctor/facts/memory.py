"""Host memory: how much a process can still take, and which limit says so."""

from __future__ import annotations

import os
import re
import sys
from typing import Iterator, NamedTuple

from ..patient.locate import Patient, this_process
from ..report import Facts
from ..report.facts import LimitKind, Memory, MemoryLimit
from ..worker.memory import cgroups, kernel_files
from ..worker.spec.answers import Mapped

_OVERCOMMIT_MODES = {"0": "heuristic", "1": "always", "2": "never"}
# The row of /proc/self/limits, its name in the shell, and its kind.
_RLIMITS: tuple[tuple[str, str, LimitKind], ...] = (
    ("Max address space", "ulimit -v", "address_space"),
    ("Max data size", "ulimit -d", "private"),
)


class Ulimit(NamedTuple):
    name: str
    kind: LimitKind
    limit_bytes: int
    can_be_raised: bool


def ulimits(root: str = "") -> list[Ulimit]:
    """Return the memory ulimits that are set. Each process has the whole of one to itself."""
    table = kernel_files.text(f"{root}/proc/self/limits")
    return [
        Ulimit(name, kind, int(found[1]), found[1] != found[2])
        for row, name, kind in _RLIMITS
        if (found := re.search(rf"^{row} +(\d+) +(\S+)", table, re.MULTILINE))
    ]


def for_the_job(facts: Facts, patient: Patient) -> Memory:
    """Return the memory that a job has. A script that calls the API is the job, and its mappings count."""
    return collect(mapped=facts["mxnet"].get("mapped"), is_this_process=patient == this_process())


def collect(root: str = "", mapped: Mapped | None = None, *, is_this_process: bool = False) -> Memory:
    """Return the memory facts. `root` holds proc, sys and dev. With no `mapped`, a ulimit's room is ours."""
    info = kernel_files.table(f"{root}/proc/meminfo")
    if "MemTotal" not in info:
        info = _meminfo_from_psutil()
    overcommit = _OVERCOMMIT_MODES.get(kernel_files.text(f"{root}/proc/sys/vm/overcommit_memory").strip())
    limits = list(_limits(root, info, overcommit))
    for name, kind, limit_bytes, can_be_raised in ulimits(root):
        left_bytes = limit_bytes - _used_bytes(root, kind, mapped, is_this_process)
        limits.append({**_limit(kind, name, limit_bytes, left_bytes), "can_be_raised": can_be_raised})
    binding = min(limits, key=lambda limit: limit["room_bytes"])

    def room_bytes(kind: LimitKind) -> int | None:
        return min((limit["room_bytes"] for limit in limits if limit["kind"] == kind), default=None)

    return {
        "total_bytes": info["MemTotal"],
        "usable_bytes": binding["room_bytes"],
        "bound_by": binding["name"],
        "physical_bytes": room_bytes("physical"),
        "address_space_bytes": room_bytes("address_space"),
        "limits": limits,
        "swap_total_bytes": info.get("SwapTotal"),
        "swap_free_bytes": info.get("SwapFree"),
        "overcommit": overcommit,
        **_shared_memory(f"{root}/dev/shm"),
    }


def _limit(kind: LimitKind, name: str, limit_bytes: int, room_bytes: int) -> MemoryLimit:
    return {"name": name, "kind": kind, "limit_bytes": limit_bytes, "room_bytes": max(0, room_bytes)}


def _limits(root: str, info: dict[str, int], overcommit: str | None) -> Iterator[MemoryLimit]:
    """Yield the limits that processes share."""
    # Linux before 3.14 makes no estimate of its own.
    free_and_cache = sum(info.get(name, 0) for name in ("MemFree", "Active(file)", "Inactive(file)"))
    yield _limit("physical", "free RAM", info["MemTotal"], info.get("MemAvailable", free_and_cache))
    for cgroup in cgroups.limits(root, cgroups.hierarchies(root, "memory")):
        yield _limit("physical", *cgroup)
    if overcommit == "never" and "CommitLimit" in info:
        uncommitted = info["CommitLimit"] - info.get("Committed_AS", 0)
        yield _limit("private", "vm.overcommit_memory=2", info["CommitLimit"], uncommitted)


def _used_bytes(root: str, kind: LimitKind, mapped: Mapped | None, is_this_process: bool) -> int:
    """Return what counts against a ulimit before the workload's first array."""
    status = kernel_files.table(f"{root}/proc/self/status")
    own_bytes = status.get("VmSize" if kind == "address_space" else "VmData", 0)
    if mapped is None:
        return own_bytes
    mxnet_bytes = mapped["address_space_bytes"] if kind == "address_space" else mapped["private_bytes"]
    if not is_this_process:
        return mxnet_bytes
    # The script may have loaded its data, and have yet to import MXNet or to start its engine.
    data_bytes = max(0, status.get("RssAnon", 0) - mapped["touched_bytes"])
    return max(own_bytes, mxnet_bytes + data_bytes)


def _shared_memory(folder: str) -> Memory:
    facts: Memory = {"shm_total_bytes": None, "shm_free_bytes": None, "shm_writable": None}
    if sys.platform == "linux":
        facts["shm_writable"] = os.path.isdir(folder) and os.access(folder, os.W_OK)
        # A tmpfs that is mounted with size=0 has no limit, and reports no blocks.
        if facts["shm_writable"] and (disk := os.statvfs(folder)).f_blocks:
            facts["shm_total_bytes"] = disk.f_blocks * disk.f_frsize
            facts["shm_free_bytes"] = disk.f_bavail * disk.f_frsize
    return facts


def _meminfo_from_psutil() -> dict[str, int]:
    import psutil  # here, since Linux has no need of it

    ram, swap = psutil.virtual_memory(), psutil.swap_memory()
    return {
        "MemTotal": ram.total,
        "MemAvailable": ram.available,
        "SwapTotal": swap.total,
        "SwapFree": swap.free,
    }
