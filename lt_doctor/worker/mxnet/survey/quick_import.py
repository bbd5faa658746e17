"""A worker's import of MXNet, in about a third of the usual time.

Most of `import mxnet` goes into compiling a Python function for each of a thousand operators, and into
scipy and requests. A worker calls few of those functions, and neither package. The library that computes is
loaded as always.
"""

import functools
import gc
import importlib
import sys
import types
from typing import Any, Callable

from ..watch.import_hook import ImportHook

Function = Callable[..., Any]


def load() -> Any:
    """Import MXNet from the patient's own path, and return it."""
    hook = ImportHook(lambda: None, _compile_on_first_use, "mxnet.base")
    hook.wait()
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
    sys.modules.setdefault("requests", types.ModuleType("requests"))  # which MXNet cannot do without
    gc.disable()
    try:
        return importlib.import_module("mxnet")
    finally:
        getattr(gc, "freeze", gc.collect)()  # so that later collections pass over the modules
        gc.enable()
        hook.leave()


def _compile_on_first_use() -> None:
    base = sys.modules["mxnet.base"]
    for name in ("_init_op_module", "_init_np_op_module"):
        if hasattr(base, name):
            setattr(base, name, functools.partial(_fill_module, getattr(base, name)))


def _fill_module(fill: Function, *arguments: Any, **named: Any) -> None:
    """Call one of MXNet's functions that fill a module. Their last argument makes an operator's function."""
    make = named.pop("make_op_func", None) or arguments[-1]
    places = [each for each in arguments if each is not make]
    fill(*places, make_op_func=functools.partial(_stand_in, make), **named)


def _stand_in(make: Function, handle: Any, operator: str, name: str) -> Function:
    compiled = functools.lru_cache(maxsize=None)(lambda: make(handle, operator, name))

    def function(*arguments: Any, **named: Any) -> Any:
        return compiled()(*arguments, **named)

    function.__name__, function.__doc__ = name, ""
    return function
