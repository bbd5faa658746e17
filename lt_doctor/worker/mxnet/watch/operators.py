"""Seeing imperative calls: those of `mx.nd`, and those of `mx.np` that take the same road.

These wrappers run for every call of the job, so the known case comes first and calls little.
"""

import ctypes
import sys
from typing import Any, Callable, Dict, Hashable, List, Sequence

from ...guard_messages import FILE_NAME, FREE_ATTRIBUTES, POSITIONS, Message
from . import labels, layers, lookups, rounding, undoing, updates
from .labels import label_of
from .lines import Line, users_line
from .sites import Site
from .watcher import Watcher


def watching(invoke: Callable[..., Any], watcher: Watcher) -> Callable[..., Any]:
    """Return a stand-in for MXNet's `_imperative_invoke`."""
    thread, sites, enter, mark = watcher.thread, watcher.sites, watcher.enter, watcher.mark

    def _imperative_invoke(operator: int, inputs: Any, names: Any, values: Any, out: Any, *rest: Any) -> Any:
        if thread.unwatched or not watcher.active:
            return layers.traced(watcher, invoke(operator, inputs, names, values, out, *rest))
        site = None
        try:
            line = users_line(sys._getframe(2))
            parts = [operator, line, thread.mode]
            for array in inputs:
                parts.append(getattr(array.handle, "lt_label", None) or label_of(array))
            if names:
                for name, value in zip(names, values):
                    if name not in FREE_ATTRIBUTES:
                        parts += (name, str(value))
            if out is not None and hasattr(out, "handle"):
                parts.append(label_of(out))
            key = tuple(parts)
            site = sites.get(key)
            if site is None:
                site = _learn(watcher, key, operator, inputs, dict(zip(names, map(str, values))), out, line)
            if site.narrows_integers:
                rounding.check_copy(watcher, watcher.read(inputs[0].asnumpy), out, line)
            if site.ids:
                lookups.before_a_call(watcher, site, inputs)
            if site.statistics:
                undoing.keep_statistics(watcher, site.statistics, inputs)
            if out is not None and (thread.tape.lookups or not thread.is_updating):
                _before_a_write(watcher, invoke, operator, inputs, names, values, out, rest)
            enter(site)
        except Exception as error:
            watcher.handle(error)
        if site is not None and site.fix:  # whose own calls are seen in its place
            return site.fix(invoke, operator, inputs, names, values, out, *rest)
        result = invoke(operator, inputs, names, values, out, *rest)
        if site is not None:
            try:
                tape, is_taped = thread.tape, site.is_taped and (out is None or not thread.is_updating)
                if is_taped:
                    tape.add(
                        site, (names, values), inputs, result if type(result) is not tuple else list(result)
                    )
                    if site.ids:
                        lookups.after_a_call(watcher, site, inputs)
                if out is not None:
                    for array in out if isinstance(out, (list, tuple)) else (out,):
                        tape.overwrite(array, keeps_its_mark=is_taped)
                elif site.is_marked:
                    mark(site, result)
                if site.makes_integers:
                    rounding.follow_a_cast(inputs[0], result)
            except Exception as error:
                watcher.handle(error)
        return result

    return _imperative_invoke


def describe(
    watcher: Watcher, operator: str, attributes: Dict[str, str], inputs: Sequence[Any], line: Line
) -> Message:
    return {
        "about": "call",
        "operator": operator,
        "attributes": attributes,
        "inputs": [labels.described(array, array.grad) for array in inputs],
        "train": watcher.thread.mode[0],
        "train_mode": watcher.thread.mode[1],
        "numpy": uses_numpy_shapes(),
        "where": watcher.where(line),
    }


def uses_numpy_shapes() -> bool:
    return bool(getattr(sys.modules["mxnet"], "is_np_shape", bool)())


def _before_a_write(
    watcher: Watcher, invoke: Any, operator: int, inputs: Any, names: Any, values: Any, out: Any, rest: Any
) -> None:
    targets = out if isinstance(out, (list, tuple)) else [out]

    def write(given: List[Any], into: List[Any]) -> None:
        invoke(operator, given, names, values, into, *rest)

    updates.before_a_write(watcher, inputs, targets, write)


def _learn(
    watcher: Watcher,
    key: Hashable,
    operator: int,
    inputs: List[Any],
    attributes: Dict[str, str],
    out: Any,
    line: Line,
) -> Site:
    attributes = {name: value for name, value in attributes.items() if not name.startswith("__")}
    attributes.pop(FILE_NAME, None)
    name = _registered_name(operator)
    if name == "Custom":  # its other attributes are the job's own, and may be private
        attributes = {"op_type": attributes.get("op_type", "")}
    call = describe(watcher, name, attributes, inputs, line)
    target = call["out"] = labels.read(label_of(out)) if hasattr(out, "handle") else None
    site = watcher.learn(key, call, inputs)
    site.is_marked = name != "Custom"
    site.has_fixed_results &= POSITIONS.isdisjoint(attributes)
    is_a_copy = name == "_copyto" and target is not None
    if len(inputs) == 1 and (is_a_copy or (name == "Cast" and not target)):
        given, made = call["inputs"][0]["dtype"], target["dtype"] if target else attributes.get("dtype", "")
        site.makes_integers = "int" in made
        # This is how a Module gets its batch. To look at floats too would hold up each cast of a model.
        site.narrows_integers = is_a_copy and "int" in given and rounding.may_round(given, made)
    return site


def _registered_name(operator: int) -> str:
    name = ctypes.c_char_p()
    library = sys.modules["mxnet"].base._LIB
    library.MXSymbolGetAtomicSymbolName(ctypes.c_void_p(operator), ctypes.byref(name))
    return (name.value or b"").decode()
