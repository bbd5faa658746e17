"""What the MXNet of this process says of its operators, and which of them Gluon's source names."""

import ctypes
import re
from pathlib import Path

import mxnet as mx

from lt_doctor.worker.mxnet.rehearsal import c_api

_SOURCES = "gluon/nn gluon/rnn gluon/contrib/?nn gluon/contrib/nn gluon/model_zoo gluon/loss optimizer"
_PREFIXES = {"np": ["_npi_", "_np_"], "npx": ["_npx_"], "contrib": ["_contrib_"], "_internal": [""]}
_CALL = re.compile(r"\b(F|nd|ndarray|symbol|np|npx|contrib|_internal)\.(\w+)")


def handle(operator):
    """Return the operator's handle, or None if this MXNet lacks it."""
    found = ctypes.c_void_p()
    is_absent = mx.base._LIB.NNGetOpHandle(operator.encode(), ctypes.byref(found))
    return None if is_absent else found.value


def attributes(operator):
    return set(c_api.describe(operator).attributes)


def called_by_gluon():
    """Return the registered names of the operators that layers, losses, models and optimizers name."""
    root = Path(mx.__file__).parent
    files = [
        path
        for part in _SOURCES.split()
        for pattern in (".py", "/**/*.py")
        for path in root.glob(part + pattern)
    ]
    names = set()
    for path in files:
        text = path.read_text(encoding="utf-8")
        names.update(
            prefix + name for home, name in _CALL.findall(text) for prefix in _PREFIXES.get(home, [""])
        )
        # Layers choose some operators by a string, and optimizers import theirs.
        names.update(re.findall(r"op_name\s*=\s*['\"](\w+)", text))
        names.update(
            prefix + name
            for name in re.findall(r"\w+_update\w*|\bmulti_\w+", text)
            for prefix in ("", "_", "_contrib_")
        )
    return sorted({c_api.describe(name).name for name in names if handle(name)})
