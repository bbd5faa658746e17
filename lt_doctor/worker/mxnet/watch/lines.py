"""Which line of the user's own code a call comes from."""

import os
import sys
import traceback
from types import FrameType, ModuleType
from typing import Any, Dict, Optional, Set, Tuple

Line = Tuple[str, int]

_OURS = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))) + os.sep
_STANDARD = os.path.dirname(os.__file__) + os.sep
_USER, _LIBRARY, _PLUMBING = range(3)


class _Owners(Dict[Optional[str], int]):
    """Whose each module is, by its file. The code's file would not do: MXNet's operators are `<string>`."""

    def __missing__(self, file: Optional[str]) -> int:
        path, owner = str(file), _USER
        if path.startswith((_OURS, os.path.dirname(sys.modules["mxnet"].__file__ or "") + os.sep)):
            owner = _PLUMBING
        elif "site-packages" in path or "dist-packages" in path:
            owner = _LIBRARY
        elif path.startswith(_STANDARD):
            owner = _PLUMBING
        self[file] = owner
        if owner == _PLUMBING:
            _plumbing.add(file)
        return owner


_owners = _Owners()
_plumbing: Set[Optional[str]] = set()  # most frames of each call are these, and a set is the quickest to ask


def users_line(frame: Any) -> Line:
    """Return the innermost line of the user's, or else of an installed package other than MXNet."""
    fallback = None
    while frame is not None:
        file = frame.f_globals.get("__file__")
        if file not in _plumbing:
            owner = _owners[file]
            if owner == _USER:
                return frame.f_code.co_filename, frame.f_lineno
            if owner == _LIBRARY and fallback is None:
                fallback = frame
        frame = frame.f_back
    return (fallback.f_code.co_filename, fallback.f_lineno) if fallback else ("a thread of MXNet's", 0)


def library_line(frame: Any) -> str:
    """Return the innermost line of an installed package other than MXNet, below the user's line, or ""."""
    while frame is not None:
        owner = _owners[frame.f_globals.get("__file__")]
        if owner == _LIBRARY:
            return f"{frame.f_code.co_filename.rpartition('-packages' + os.sep)[2]}:{frame.f_lineno}"
        frame = None if owner == _USER else frame.f_back
    return ""


def is_users(frame: FrameType) -> bool:
    return _owners[frame.f_globals.get("__file__")] == _USER


def is_called_from(module: str) -> bool:
    return any(
        frame.f_globals.get("__name__") == module for frame, _ in traceback.walk_stack(sys._getframe())
    )


def is_the_guards(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__file__")).startswith(_OURS)


def serves_the_guard(module: Optional[ModuleType]) -> bool:
    """Return whether the guard's own code may call into it: it is ours, MXNet's, numpy's or Python's."""
    if module is None:
        return False
    is_built_in = module.__name__ in sys.builtin_module_names
    file = getattr(module, "__file__", None)
    return is_built_in or module.__name__.partition(".")[0] == "numpy" or _owners[file] == _PLUMBING


def as_text(line: Line, folder: str) -> str:
    """Return file:line. A file under `folder` is named as from there."""
    file, number = line
    inside = os.path.join(folder, "")
    name = file[len(inside) :] if file.startswith(inside) else file
    return f"{os.path.normpath(name)}:{number}" if number else name
