"""The processor."""

from __future__ import annotations

import os
import platform
import re

from ..report.facts import Cpu
from ..worker.memory import cgroups, kernel_files


def collect(root: str = "") -> Cpu:
    """Return the CPU's facts. Linux is read directly, since py-cpuinfo sleeps a second to time the clock."""
    listing = kernel_files.text(f"{root}/proc/cpuinfo")
    if listing:
        model = re.search(r"^(?:model name|cpu|Hardware)\s*: *(.+)", listing, re.MULTILINE)
        rows = set(re.findall(r"^(?:flags|[Ff]eatures)\s*: *(.+)", listing, re.MULTILINE))
        # A thread may land on any core, so only what all of them have counts.
        name, flags = model and model[1].strip(), rows and set.intersection(*(set(r.split()) for r in rows))
    else:
        import cpuinfo  # here, since Linux has no need of it

        info = cpuinfo.get_cpu_info()
        name, flags = info.get("brand_raw"), set(info.get("flags", ()))
    return {
        "model": name,
        "architecture": platform.machine() or None,
        "threads": len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count(),
        "quota": cgroups.cpu_quota(root),
        "flags": sorted(flags) or None,
    }
