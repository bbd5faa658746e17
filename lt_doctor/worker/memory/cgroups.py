"""The memory limits and CPU quotas of this process's cgroup and of every one above it, in v1 and v2."""

import os
import re
from typing import Iterable, Iterator, List, NamedTuple, Optional, Tuple

from . import kernel_files

# v1 has no word for "no limit": it shows 2^63, rounded down to a page.
_UNLIMITED_BYTES = 2**62

# The limit's file, and the file of the usage that counts against it. Past memory.high nothing is
# killed, but the process is throttled until it all but stands still.
_FILES = {
    1: {
        "memory.limit_in_bytes": "memory.usage_in_bytes",
        "memory.memsw.limit_in_bytes": "memory.memsw.usage_in_bytes",
    },
    2: {"memory.max": "memory.current", "memory.high": "memory.current"},
}
# Rows of /proc/meminfo.
_PINNED_BY_THE_KERNEL = ("SUnreclaim", "KernelStack", "PageTables", "Percpu")

Hierarchies = Iterable[Tuple[int, List[str]]]


class CgroupLimit(NamedTuple):
    name: str
    limit_bytes: int
    room_bytes: int


def limits(root: str, memory_hierarchies: Hierarchies) -> List[CgroupLimit]:
    """Return the memory limits. Their names hold no paths, since those hold user and job ids."""
    found = []
    for version, folders in memory_hierarchies:
        for levels_up, folder in enumerate(folders):
            if levels_up and kernel_files.number(f"{folder}/memory.use_hierarchy") == 0:
                break  # before Linux 5.11, a v1 parent could leave its children out of its account
            where = f", {levels_up} up" if levels_up else ""
            for limit_file, usage_file in _FILES[version].items():
                limit_bytes = kernel_files.number(f"{folder}/{limit_file}")
                if limit_bytes is not None and limit_bytes < _UNLIMITED_BYTES:
                    room_bytes = _room_bytes(root, limit_bytes, folder, usage_file)
                    found.append(
                        CgroupLimit(f"cgroup v{version} {limit_file}{where}", limit_bytes, room_bytes)
                    )
        # v1 also tells of a limit that is set above what a container can see.
        inherited = kernel_files.table(f"{folders[0]}/memory.stat").get("hierarchical_memory_limit")
        if inherited is not None and inherited < min([_UNLIMITED_BYTES, *(f.limit_bytes for f in found)]):
            room_bytes = _room_bytes(root, inherited, folders[-1], "memory.usage_in_bytes")
            found.append(CgroupLimit("cgroup v1 hierarchical_memory_limit", inherited, room_bytes))
    return found


def has_oom_group(root: str) -> bool:
    """Return whether our cgroup, or one above it, has all its processes killed when the kernel kills one."""
    folders = (folder for _, folders in hierarchies(root, "memory") for folder in folders)
    return any(kernel_files.number(f"{folder}/memory.oom.group") for folder in folders)


def cpu_quota(root: str = "") -> Optional[float]:
    """Return the cores' worth of time that the tightest cgroup allows, or None if none sets a limit."""
    quotas = []
    for version, folders in hierarchies(root, "cpu"):
        files = ("cpu.max",) if version == 2 else ("cpu.cfs_quota_us", "cpu.cfs_period_us")
        for folder in folders:
            words = " ".join(kernel_files.text(f"{folder}/{name}") for name in files).split()
            # For no limit, v2 writes `max` and v1 writes -1.
            if len(words) == 2 and all(word.isdecimal() and int(word) for word in words):
                quotas.append(int(words[0]) / int(words[1]))
    return min(quotas, default=None)


def _room_bytes(root: str, limit_bytes: int, folder: str, usage_file: str) -> int:
    """Return the room under the limit, with the caches that the kernel drops before it kills."""
    stat = kernel_files.table(f"{folder}/memory.stat")

    def total(*names: str) -> int:
        # v1 counts the children only under total_*; v2 always does.
        return sum(stat.get(f"total_{name}", stat.get(name, 0)) for name in names)

    # Not `cache` or `file`: those include tmpfs, which cannot be dropped.
    cache_bytes = total("active_file", "inactive_file")
    unwritten_bytes = total("dirty", "writeback", "file_dirty", "file_writeback")
    slab_bytes = stat.get("slab_reclaimable", _v1_reclaimable_slab_bytes(root, folder))
    droppable_bytes = max(0, cache_bytes - unwritten_bytes) + slab_bytes
    used_bytes = (kernel_files.number(f"{folder}/{usage_file}") or 0) - droppable_bytes
    return max(0, limit_bytes - max(0, used_bytes))


def _v1_reclaimable_slab_bytes(root: str, folder: str) -> int:
    """Return a lower bound: v1 has only the cgroup's kernel memory, less all that the box cannot drop."""
    box = kernel_files.table(f"{root}/proc/meminfo")
    kernel_bytes = kernel_files.number(f"{folder}/memory.kmem.usage_in_bytes") or 0
    pinned_bytes = sum(box.get(name, 0) for name in _PINNED_BY_THE_KERNEL)
    return max(0, min(kernel_bytes - pinned_bytes, box.get("SReclaimable", 0)))


def hierarchies(root: str, controller: str) -> Iterator[Tuple[int, List[str]]]:
    """Yield each version in use, with the folders from our own cgroup up to the highest that is mounted."""
    mounts = list(_mounts(root, controller))
    for line in kernel_files.text(f"{root}/proc/self/cgroup").splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        version = 1 if controller in controllers.split(",") else 2 if line.startswith("0::") else None
        views = [_folders(path, top, root + point) for kind, top, point in mounts if kind == version]
        if version and any(views):
            yield version, max(views, key=len)


def _mounts(root: str, controller: str) -> Iterator[Tuple[int, str, str]]:
    """Yield each mount's version, the cgroup that it shows at its top, and its mount point."""
    for line in kernel_files.text(f"{root}/proc/self/mountinfo").splitlines():
        mount, _, system = (part.split(" ") for part in line.partition(" - "))
        if system[0] == "cgroup2" or (system[0] == "cgroup" and controller in system[-1].split(",")):
            top, point = (re.sub(r"\\([0-7]{3})", lambda m: chr(int(m[1], 8)), field) for field in mount[3:5])
            yield (2 if system[0] == "cgroup2" else 1), top, point


def _folders(path: str, top: str, mount_point: str) -> List[str]:
    parts, top_parts = ([part for part in name.split("/") if part] for name in (path, top))
    if parts[: len(top_parts)] == top_parts:
        below = parts[len(top_parts) :]
    elif set(top_parts) == {".."}:
        below = []  # mounted outside our cgroup namespace: an ancestor, but the way down is hidden
    else:
        return []  # a mount of some other branch
    if ".." in below:
        return []  # we were moved out of the namespace, so its limits are not ours
    return [os.path.join(mount_point, *below[:depth]) for depth in range(len(below), -1, -1)]
