"""What the imported MXNet takes of its process before it holds any data: threads and address space."""

import os
import re
import sys
from typing import Optional

from ...memory import kernel_files
from ...protocol import note
from ...spec.answers import Mapped, Mxnet
from .interpreter import read_text

# Enough that an operator shares the work among OpenMP's threads.
_ELEMENTS = 2**17


def describe() -> Mxnet:
    loaded = re.search(r"(?m) (/.*/libnvrtc(-[0-9a-f]+)?\.so[\d.]*)$", read_text("/proc/self/maps"))
    return {"threads": _threads(), "nvrtc_library": loaded.group(1) if loaded else None}


def first_call() -> Mapped:
    """Run one operator, which starts the engine's threads, and return what the process has mapped then."""
    note(mapped=_mapped())
    (sys.modules["mxnet"].nd.ones((_ELEMENTS,)) + 1).wait_to_read()
    return _mapped()


def _threads() -> Optional[int]:
    """Return OpenMP's count of threads, which MXNet sets as it loads, or None for a build without OpenMP."""
    ask = getattr(sys.modules["mxnet"].base._LIB, "omp_get_max_threads", None)
    if ask is None:
        return None
    threads: int = ask()
    # MXNet applies this one in each operator, and only where OMP_NUM_THREADS is not set.
    most = os.environ.get("MXNET_OMP_MAX_THREADS", "")
    if most.isdecimal() and int(most) and not os.environ.get("OMP_NUM_THREADS"):
        return min(threads, int(most))
    return threads


def _mapped() -> Mapped:
    rows = kernel_files.table("/proc/self/status")
    return {
        "address_space_bytes": rows["VmSize"],
        "private_bytes": rows["VmData"],
        "touched_bytes": rows.get("RssAnon", 0),
    }
