"""What a probe's script may call besides the framework. A repro script carries a copy of those it uses."""

import os
import shutil
import tempfile
from typing import Any


def memory_mib(field: str) -> float:
    """Return what this process holds now for VmRSS, and the most that it has held for VmHWM."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field + ":")) / 1024


def reset_peak() -> float:
    """Start VmHWM again from what is held now, and return that."""
    with open("/proc/self/clear_refs", "w") as control:
        control.write("5")
    return memory_mib("VmRSS")


def scratch_file(size: int) -> Any:
    """Return a file with no name, on a disk rather than in memory, and a path that opens it."""
    folder = os.environ.get("TMPDIR", "/var/tmp")
    if shutil.disk_usage(folder).free < 2 * size:
        raise OSError(f"no room for {size:,} bytes in {folder}")
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    return file, f"/dev/fd/{file.fileno()}"
