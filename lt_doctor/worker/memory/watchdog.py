"""Ending a worker before its container runs out of memory, where the kernel would then kill the job too.

This runs in a process of its own, so it goes on while the doctor is suspended or busy. A limit that the
kernel enforces will not do: RLIMIT_DATA counts the address space of folded arrays, and a kernel of MXNet's
that is refused memory may crash as if it had a fault.
"""

import contextlib
import os
import signal
import time

from . import cgroups, kernel_files

READY, KILLED = b"R", b"K"

# What the worker and the job may take between the last look and the worker's end.
_LEAST_MARGIN_BYTES, _MOST_MARGIN_BYTES, _MARGIN_SHARE = 256 << 20, 2 << 30, 0.05
# Faster than a box fills fresh pages. Far from the limit, looks can be rare.
_FASTEST_BYTES_PER_SECOND = 50 << 30
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.002, 0.2


def watch(doctor_pid: int, worker_group: int, root: str) -> None:
    """Kill the worker's process group once memory is short. Say READY if there is room at the start."""
    hierarchies = list(cgroups.hierarchies(root, "memory"))
    spare_bytes = _spare_bytes(root, hierarchies)
    if spare_bytes > 0:
        os.write(1, READY)
    while spare_bytes > 0:
        time.sleep(min(max(spare_bytes / _FASTEST_BYTES_PER_SECOND, _SHORTEST_SECONDS), _LONGEST_SECONDS))
        if os.getppid() != doctor_pid:
            return
        spare_bytes = _spare_bytes(root, hierarchies)
    os.write(1, KILLED)  # first, so that the doctor never sees the death without its reason
    with contextlib.suppress(ProcessLookupError):
        os.killpg(worker_group, signal.SIGKILL)


def _spare_bytes(root: str, hierarchies: cgroups.Hierarchies) -> float:
    """Return the least room beyond the margin. The box's RAM counts, since its end kills the group too."""
    box = kernel_files.table(f"{root}/proc/meminfo")
    limits = [cgroups.CgroupLimit("free RAM", box["MemTotal"], box["MemAvailable"])]
    return min(
        limit.room_bytes
        - min(max(limit.limit_bytes * _MARGIN_SHARE, _LEAST_MARGIN_BYTES), _MOST_MARGIN_BYTES)
        for limit in limits + cgroups.limits(root, hierarchies)
    )
