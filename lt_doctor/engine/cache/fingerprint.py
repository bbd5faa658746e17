"""All that could change a patient's facts or probe results, read without starting the patient."""

from __future__ import annotations

import os
import re
from typing import Any, Iterable, Iterator

from ... import worker
from ...patient.locate import Patient
from ...report import Facts
from ...version import __version__
from ...worker.memory import kernel_files

# Each rank of a job may see another GPU, and they must still share what they learn about the CPU.
_SETTING = re.compile(
    r"(MXNET|NNVM|OMP|GOMP|KMP|MKL|MKLDNN|DNNL|ONEDNN|OPENBLAS|MALLOC|LD|DYLD|NVIDIA_TF32)_"
    r"|CUDA_(?!VISIBLE_DEVICES)|PYTHON(PATH|HOME|NOUSERSITE|USERBASE|OPTIMIZE|WARNINGS)$"
)
# The entries of a search folder that `import mxnet` depends on, or that are built on it. Its own mtime
# would not do: a script's folder changes with every checkpoint.
_PACKAGE = re.compile(
    r"(mxnet|numpy|scipy|setuptools|requests|graphviz|nvidia|sitecustomize|usercustomize"
    r"|gluon[a-z]*|horovod|keras_mxnet|sockeye|mxboard)"
    r"(\.py|\.egg-link|([-_].*)?\.(dist-info|egg-info|egg))?|.*\.pth",
    re.IGNORECASE,
)
_CPU_LINES = (b"model", b"flags", b"Features", b"CPU part", b"microcode")


def before_start(patient: Patient) -> list[Any]:
    """Return what is known before the patient has ever run. This names its entry in the cache."""
    return [
        __version__,
        _code(),
        patient.python,
        _stamp(patient.python),
        sorted((name, value) for name, value in os.environ.items() if _SETTING.match(name)),
        _processor(),
        [os.cpu_count(), len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None],
        _ulimits(),
        # Scripts in different folders share an entry, unless one of those holds a package that counts.
        [path for folder in patient.search_path for path in _packages(folder)],
    ]


def files(patient: Patient, own_path: Iterable[str], facts: Facts) -> list[Any]:
    """Return the path, size and mtime of the library and the packages."""
    mxnet = facts.get("mxnet", {})
    paths = [
        os.path.join(os.path.dirname(os.path.dirname(patient.python)), "pyvenv.cfg"),
        "/etc/ld.so.cache",  # rewritten whenever a system library comes or goes
        *filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)),
        *filter(None, [mxnet.get("library"), facts.get("python", {}).get("executable")]),
        *(path for folder in (*patient.search_path, *own_path) for path in _packages(folder)),
        *(_sources(package) if (package := mxnet.get("path")) else ()),
    ]
    return [_stamp(path) for path in paths]


def _code() -> list[Any]:
    """Return the stamps of the workers' code: two checkouts of one version may judge a call differently."""
    return [_stamp(path)[1:] for path in _sources(os.path.dirname(worker.__file__))]


def _ulimits() -> list[str]:
    """Return the limits under which MXNet may not start. Each of its threads maps one whole stack."""
    rows = r"^Max (?:address space|data size|stack size) +\S+"
    return re.findall(rows, kernel_files.text("/proc/self/limits"), re.MULTILINE)


def _stamp(path: str) -> list[Any]:
    try:
        status = os.stat(path)
    except OSError:
        return [path]
    return [path, status.st_size, status.st_mtime_ns]


def _packages(folder: str) -> Iterator[str]:
    try:
        names = sorted(filter(_PACKAGE.fullmatch, os.listdir(folder or ".")))
    except NotADirectoryError:  # a zip or an egg
        yield folder
        return
    except OSError:
        return
    for path in (os.path.abspath(os.path.join(folder, name)) for name in names):
        if path.endswith(".pth") and not folder.endswith("-packages"):
            continue  # a checkpoint: Python reads path files only in its site folders
        # A package's folder changes when Python first writes bytecode into it.
        is_package = "." not in os.path.basename(path)
        yield os.path.join(path, "__init__.py") if is_package else path


def _sources(package: str) -> Iterator[str]:
    for parent, folders, names in os.walk(package):
        folders[:] = sorted(set(folders) - {"__pycache__", "include", "licenses"})
        yield from (os.path.join(parent, name) for name in sorted(names))


def _processor() -> list[str]:
    try:
        with open("/proc/cpuinfo", "rb") as listing:
            first = listing.read(8192).partition(b"\n\n")[0]
    except OSError:
        import platform  # here, since Linux has no need of it

        return [platform.machine(), platform.node()]
    return [line.decode("latin-1") for line in first.splitlines() if line.startswith(_CPU_LINES)]
