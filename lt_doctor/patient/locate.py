"""Finding the patient: the Python interpreter whose MXNet is examined."""

from __future__ import annotations

import importlib.util
import os
import shutil
import sys
from typing import NamedTuple

from ..errors import InputError

_INSIDE_AN_ENVIRONMENT = (
    "bin/python",
    "bin/python3",
    "Scripts/python.exe",
    "python.exe",
    "python",
    "python3",
)


class Patient(NamedTuple):
    # Absolute, with symlinks kept: resolving a virtualenv's link would leave the virtualenv.
    python: str
    # Searched before the interpreter's own path. "" is the working folder, as for `python -c`.
    search_path: tuple[str, ...] = ("",)


def this_process() -> Patient:
    """Return the API's patient, which has the MXNet that the caller would import."""
    return Patient(sys.executable, tuple(entry for entry in sys.path if isinstance(entry, str)))


def locate(python: str | None = None) -> Patient:
    """Return the interpreter that is named, else the active one, ours if it has MXNet, or PATH's."""
    if python is not None:
        path = os.path.expanduser(python)
        if os.path.isdir(path):
            found = _interpreter_in(path)
            if found is None:
                raise InputError(f"--python {python}: this folder holds no Python interpreter.")
        else:
            found = shutil.which(path)
            if found is None:
                problem = "this file is not executable" if os.path.isfile(path) else "no such file"
                raise InputError(f"--python {python}: {problem}.")
        return Patient(os.path.abspath(found))
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        found = _interpreter_in(os.environ[variable]) if os.environ.get(variable) else None
        if found:
            return Patient(os.path.abspath(found))
    if importlib.util.find_spec("mxnet") is not None:
        return Patient(sys.executable)
    return Patient(os.path.abspath(shutil.which("python") or shutil.which("python3") or sys.executable))


def _interpreter_in(folder: str) -> str | None:
    candidates = (os.path.join(folder, name) for name in _INSIDE_AN_ENVIRONMENT)
    return next((path for path in candidates if os.path.isfile(path) and os.access(path, os.X_OK)), None)
