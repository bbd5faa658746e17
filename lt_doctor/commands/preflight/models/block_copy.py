"""A copy of a Gluon block that can be traced in its place: the same layers, and none of the data."""

from __future__ import annotations

import contextlib
import copy
import functools
import types
import weakref
from typing import Any

_PLAIN = {type(None), bool, int, float, str, bytes}
_PARAMETER_STATE = {"_var": None, "_data": None, "_grad": None, "_trainer": None, "_deferred_init": ()}
_BLOCK_STATE = {"_cached_op": None, "_cached_op_args": (), "_active": False}


class BlockCopy:
    """A copy of a block. `copy.deepcopy` would copy arrays, fail on a lock, and keep weak references."""

    def __init__(self, mxnet: Any, block: Any) -> None:
        self._gluon = mxnet.gluon
        self._copies: dict[int, Any] = {}
        self.blocks: list[Any] = []
        self.parameters: list[Any] = []
        self.block = self._copy(block)

    def _copy(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if id(value) not in self._copies:
            self._copies[id(value)] = value  # what a cycle finds, until the copy exists
            self._copies[id(value)] = self._make(value)
        return self._copies[id(value)]

    def _make(self, value: Any) -> Any:
        if isinstance(value, self._gluon.Parameter):
            duplicate = object.__new__(type(value))
            vars(duplicate).update(vars(value), **_PARAMETER_STATE)
            self.parameters.append(duplicate)
            return duplicate
        if isinstance(value, self._gluon.Block):
            return self._block(value)
        if isinstance(value, weakref.ref):
            return weakref.ref(self._copy(value())) if isinstance(value(), self._gluon.Block) else value
        if isinstance(value, types.MethodType):
            return types.MethodType(value.__func__, self._copy(value.__self__))
        if isinstance(value, types.FunctionType):
            return self._closure(value)
        if isinstance(value, functools.partial):
            keywords = self._copy(value.keywords)
            return functools.partial(self._copy(value.func), *map(self._copy, value.args), **keywords)
        if isinstance(value, tuple):
            items = [self._copy(item) for item in value]
            return value if all(a is b for a, b in zip(items, value)) else tuple.__new__(type(value), items)
        return self._mutable(value)

    def _block(self, block: Any) -> Any:
        duplicate = self._copies[id(block)] = object.__new__(type(block))
        # Hooks are there for their side effects. A SymbolBlock is nothing but its cached graph.
        fresh: dict[str, Any] = {"_forward_hooks": {}, "_forward_pre_hooks": {}}
        fresh.update({name: value for name, value in _BLOCK_STATE.items() if name in vars(block)})
        if not isinstance(block, self._gluon.SymbolBlock):
            fresh["_cached_graph"] = ()
        kept = {name: self._copy(value) for name, value in vars(block).items() if name not in fresh}
        vars(duplicate).update(kept, **fresh)
        self.blocks.append(duplicate)
        return duplicate

    def _closure(self, function: types.FunctionType) -> Any:
        """Copy a function's closure, so that `lambda x: self.body(x)` reaches the copy of `self`."""
        if not function.__closure__:
            return function
        cells = tuple(types.CellType() for _ in function.__closure__)
        duplicate = types.FunctionType(
            function.__code__, function.__globals__, None, function.__defaults__, cells
        )
        duplicate.__kwdefaults__ = function.__kwdefaults__
        self._copies[id(function)] = functools.update_wrapper(duplicate, function)
        for cell, original in zip(cells, function.__closure__):
            with contextlib.suppress(ValueError):  # an empty cell
                cell.cell_contents = self._copy(original.cell_contents)
        return duplicate

    def _mutable(self, value: Any) -> Any:
        """Copy a container or a plain object, which forward may write to. Arrays and resources are shared."""
        is_container = isinstance(value, (list, dict, set))
        is_plain = hasattr(value, "__dict__") and id(type(value).__reduce_ex__) == id(object.__reduce_ex__)
        is_shared = isinstance(value, (type, types.ModuleType)) or hasattr(type(value), "__del__")
        if is_shared or hasattr(type(value), "__array__") or not (is_container or is_plain):
            return value
        try:
            duplicate = self._copies[id(value)] = copy.copy(value)
        except Exception:  # the user's class, refusing in its own way
            return value
        if duplicate is value:
            return value
        if isinstance(value, list):
            list.__setitem__(duplicate, slice(None), map(self._copy, value))
        elif isinstance(value, dict):
            for key, item in list(value.items()):
                dict.__setitem__(duplicate, key, self._copy(item))
        if is_plain:
            vars(duplicate).update({name: self._copy(item) for name, item in list(vars(value).items())})
        return duplicate


def named_parameters(block: Any) -> dict[str, Any]:
    """Return each parameter once, under its name in the graph. Gluon 2 lists a shared one at every place."""
    first: dict[int, tuple[str, Any]] = {}
    for name, parameter in block.collect_params().items():
        first.setdefault(id(parameter), (name, parameter))
    return dict(first.values())
