"""The import itself, and what else would stop it once its first error is cured."""

import faulthandler
import importlib
import importlib.machinery
import os
import re
import sys
import traceback
import warnings
from typing import Any, List, Optional

from ...protocol import note
from ...spec.answers import Lacks, Mxnet, Numpy
from . import library, quick_import
from .interpreter import has_module, list_folder, read_text

# Python loads these before the working folder is on the path, so no local file hides them.
_LOADED_AT_START_UP = ("abc", "codecs", "encodings", "io", "os", "site", "sitecustomize", "stat")


def import_mxnet(dump_after_seconds: Optional[float], quickly: bool = False) -> Mxnet:
    """Import MXNet. Should the process crash or hang here, its output says at which line."""
    faulthandler.enable()
    if dump_after_seconds:
        faulthandler.dump_traceback_later(dump_after_seconds)
    _forget_hidden_modules()
    try:
        mxnet = quick_import.load() if quickly else importlib.import_module("mxnet")
    except BaseException as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__)[1:] if "importlib" not in f.filename]
        note(
            where=f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else None,
            local_module=_local_module([frame.filename for frame in frames]),
        )
        raise
    finally:
        faulthandler.cancel_dump_traceback_later()
    loaded = getattr(getattr(mxnet, "base", None), "_LIB", None)
    if loaded is None:
        raise ImportError("`import mxnet` gives a module with nothing of MXNet in it")
    return {
        "version": str(mxnet.__version__),
        "path": os.path.dirname(os.path.abspath(mxnet.base.__file__)),
        "library": os.path.abspath(loaded._name),
    }


def load() -> None:
    """Import MXNet ahead of a probe, from the patient's own path and outside the probe's time limit."""
    quick_import.load()


def describe_imported() -> Mxnet:
    return library.describe(sys.modules["mxnet"].base._LIB)


def numpy_version() -> Numpy:
    return {"version": str(importlib.import_module("numpy").__version__)}


def lacking(package: str) -> Lacks:
    """Return what MXNet's source takes from numpy and the standard library on import, and will not get."""
    # Indented imports run later or never: 1.5 imports distutils only on Python 2.
    needs_distutils = re.search(r"(?m)^(from|import) distutils", _source(package))
    copied = re.findall(r"(?m)^\w+ = onp\.(\w+)$", _source(os.path.join(package, "numpy")))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        numpy = _try_import("numpy")
        return {
            "distutils": bool(needs_distutils) and _try_import("distutils.version") is None,
            "numpy_names": sorted({name for name in copied if numpy and not hasattr(numpy, name)}),
            "modules": [name for name in ("numpy", "requests") if _is_needed(name, package)],
        }


def _source(folder: str) -> str:
    return "\n".join(read_text(folder, name) for name in list_folder(folder) if name.endswith(".py"))


def _is_needed(name: str, package: str) -> bool:
    source = read_text(package, "base.py") + read_text(package, "gluon", "utils.py")
    return not has_module(name) and re.search(f"(?m)^import {name}", source) is not None


def _try_import(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except Exception:
        return None


def _forget_hidden_modules() -> None:
    """Unload each module, such as `json`, for which the user's program would get a local file instead."""
    if "" not in sys.path:
        return
    for file in list_folder(os.curdir):
        name, extension = os.path.splitext(file)
        origin = getattr(getattr(sys.modules.get(name), "__spec__", None), "origin", None) or ""
        if extension == ".py" and origin.endswith(".py") and name not in _LOADED_AT_START_UP:
            for loaded in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[loaded]


def _local_module(failing_files: List[str]) -> Optional[str]:
    """Return a file of the working folder that was imported in place of a real module, such as numpy.py."""
    if not list_folder(os.curdir):  # it may have been deleted
        return None
    here = os.getcwd()
    elsewhere = [entry for entry in sys.path if os.path.abspath(entry) != here]
    loaded = [
        vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is type(sys)
    ]
    for path in map(os.path.abspath, filter(None, failing_files + loaded)):
        name, extension = os.path.splitext(os.path.basename(path))
        is_local = os.path.dirname(path) == here and extension == ".py"
        if is_local and importlib.machinery.PathFinder.find_spec(name, elsewhere):
            return path
    return None
