"""libmxnet without the Python package: what it says of itself, and why it will not load."""

import ctypes
import glob
import os
import re
import subprocess
import sys
from typing import Dict, List, Optional

from ...spec.answers import Formats, Loader, Mxnet
from .interpreter import read_text

_ELF_MACHINES = {3: "x86", 21: "ppc64", 22: "s390x", 40: "arm", 62: "x86-64", 183: "aarch64", 243: "riscv"}
_MACH_O_MAGICS = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_LOADER_TIMEOUT_SECONDS = 15


class _LibFeature(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("enabled", ctypes.c_bool))


def load(path: str) -> Mxnet:
    return describe(ctypes.CDLL(path))


def describe(library: ctypes.CDLL) -> Mxnet:
    number = ctypes.c_int()
    library.MXGetVersion(ctypes.byref(number))
    version = f"{number.value // 10000}.{number.value // 100 % 100}.{number.value % 100}"
    features: Dict[str, Optional[bool]] = {}
    if hasattr(library, "MXLibInfoFeatures"):
        table, count = ctypes.POINTER(_LibFeature)(), ctypes.c_size_t()
        if library.MXLibInfoFeatures(ctypes.byref(table), ctypes.byref(count)) == 0:
            features = {table[i].name.decode(): bool(table[i].enabled) for i in range(count.value)}
    return {"library_version": version, "features": features}


def formats(path: str) -> Formats:
    """Return what the library and this Python were built for. The loader calls a foreign file missing."""
    running = "/proc/self/exe" if os.path.exists("/proc/self/exe") else sys.executable
    return {"library": _format(path), "python": _format(running)}


def _format(path: str) -> Optional[str]:
    with open(path, "rb") as file:
        head = file.read(20)
    if head.startswith(b"\x7fELF") and len(head) == 20:
        machine = int.from_bytes(head[18:], "big" if head[5] == 2 else "little")
        return "Linux, {}-bit {}".format(32 * head[4], _ELF_MACHINES.get(machine, f"machine {machine}"))
    if head.startswith(_MACH_O_MAGICS):
        return "macOS"
    return "Windows" if head.startswith(b"MZ") else None


def unresolved(path: str) -> Loader:
    """Ask the loader of this very interpreter for all that the library lacks, at any depth."""
    mapped = re.search(r"(?m) (/\S*/ld(?:64)?[-.][^/\s]*so[^/\s]*)$", read_text("/proc/self/maps"))
    if mapped is None:
        raise OSError("listing a library's needs takes Linux's loader")
    loader = mapped.group(1)
    is_musl = "musl" in os.path.basename(loader)
    listing = subprocess.run(
        [loader, "--list", path] if is_musl else [loader, path],
        env=dict(os.environ, LD_TRACE_LOADED_OBJECTS="1", LC_ALL="C"),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=_LOADER_TIMEOUT_SECONDS,
    ).stdout.decode("utf-8", "replace")
    names = re.findall(r"(\S+) => not found", listing) + re.findall(r"loading shared library (\S+):", listing)
    outdated = re.findall(r"([^/\s]+): version `(\S+)' not found", listing)
    return {
        "missing": [
            {"name": name, "found_in": _folder_with(name)}
            for name in dict.fromkeys(names)
            if not _loads(name)
        ],
        "outdated": [{"name": name, "lacks": version} for name, version in dict.fromkeys(outdated)],
        "links": re.findall(r"(?m)^\s+(\S+) =>", listing),
        "needs_glibc": is_musl and "ld-linux" in listing,
    }


def _loads(name: str) -> bool:
    """Whether the library loads here. The interpreter may have a search path of its own, as conda's has."""
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def _folder_with(name: str) -> Optional[str]:
    """Return a usual place that holds the library, though the loader does not look there."""
    patterns: List[str] = [os.path.join(glob.escape(entry), "nvidia/*/lib") for entry in sys.path if entry]
    patterns += [
        glob.escape(os.path.join(sys.prefix, "lib")),
        "/usr/local/cuda*/lib64",
        "/usr/local/nvidia/lib64",
        "/opt/arm/armpl*/lib",
    ]
    patterns += [glob.escape(os.path.join(os.environ[v], "lib64")) for v in ("CUDA_HOME",) if v in os.environ]
    folders = (folder for pattern in patterns for folder in sorted(glob.glob(pattern)))
    return next((folder for folder in folders if os.path.isfile(os.path.join(folder, name))), None)
