"""The MXNet of this process: its operators, and a call of one by its registered name."""

from __future__ import annotations

import contextlib
import ctypes
import inspect
from typing import Any, ContextManager, Sequence

import mxnet as mx
from mxnet.base import _LIB, check_call

from .values import Case

MAJOR = int(mx.__version__.split(".")[0])
# MXNet 1.7 gave its two builders of calls one more argument.
_LAST = [False] * ("output_is_list" in inspect.getsource(mx.ndarray.register))


def operators() -> set[str]:
    count, names = ctypes.c_uint(), ctypes.POINTER(ctypes.c_char_p)()
    check_call(_LIB.MXListAllOpNames(ctypes.byref(count), ctypes.byref(names)))
    return {names[at].decode() for at in range(count.value)}


def is_numpy(case: Case) -> bool:
    return case.operator.startswith("_np")


def mode(case: Case) -> ContextManager[object]:
    """mx.np's operators need its meaning of shapes."""
    return mx.util.np_shape(True) if is_numpy(case) else contextlib.nullcontext()


def invoke(case: Case, arrays: Sequence[Any]) -> list[Any]:
    """What each function of mx.nd comes down to."""
    keys, values = list(case.attributes), list(map(str, case.attributes.values()))
    outputs = mx.ndarray.register._imperative_invoke(_handle(case), arrays, keys, values, None, False, *_LAST)
    return list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]


def symbol(case: Case) -> Any:
    """A model of this one call. Its parameters declare their shapes."""
    variables = [
        mx.sym.var(it.name) if it.role == "input" else mx.sym.var(it.name, shape=it.shape, dtype=it.dtype)
        for it in case.operands
    ]
    keys, values = list(case.attributes), list(map(str, case.attributes.values()))
    create = mx.symbol.register._symbol_creator
    made = create(_handle(case), variables, None, keys, values, "call", is_numpy(case), *_LAST)
    return mx.sym.Group(made) if isinstance(made, list) else made


def _handle(case: Case) -> int | None:
    handle = ctypes.c_void_p()
    check_call(_LIB.NNGetOpHandle(case.operator.encode(), ctypes.byref(handle)))
    return handle.value
