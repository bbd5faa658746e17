"""Seeing the calls of `mx.np` and `mx.npx` on MXNet 2, which go to packed functions.

Those take their arguments by position, and only C++ knows which operator they become. A worker finds that
out: to do it here could crash the job, and would change the names of the nodes that it exports.
"""

import functools
import numbers
import sys
from typing import Any, Callable, Hashable, List, Sequence

from . import layers, lookups, undoing, updates
from .labels import label_of
from .lines import Line, users_line
from .operators import describe
from .sites import Site
from .watcher import Watcher

# A plain number among their arguments may change at every step. A call is not new for it.
_ARITHMETIC = frozenset(
    (
        *("add", "subtract", "multiply", "true_divide", "floor_divide", "mod", "fmod", "power", "clip"),
        *("maximum", "minimum", "equal", "not_equal", "greater", "greater_equal", "less", "less_equal"),
    )
)
_REAL = (float, int, numbers.Real)  # the abstract class is slow to ask
# These are no operators, or are seen as graphs.
_OTHERS = frozenset(("create", "free", "invoke", "get_optimized_symbol", "register_op_hook", "share_memory"))


class _NotPlainError(Exception):
    """An argument has no form in JSON, as with the graph that `foreach` takes."""


def watching(call: Callable[..., Any], watcher: Watcher) -> Callable[..., Any]:
    """Return a stand-in for a packed function's `__call__`."""
    thread, sites, enter, mark = watcher.thread, watcher.sites, watcher.enter, watcher.mark
    array_type = sys.modules["mxnet"].nd.NDArray

    def __call__(function: Any, *arguments: Any) -> Any:
        name = getattr(function, "__name__", "_")
        if name[0] == "_" or name in _OTHERS or thread.unwatched or not watcher.active:
            return layers.traced(watcher, call(function, *arguments))
        site, arrays, free_numbers = None, [], []
        try:
            line = users_line(sys._getframe(2))
            parts: List[object] = [name, line, thread.mode]
            for argument in arguments:
                if argument is None:
                    parts.append(None)
                elif isinstance(argument, array_type):
                    parts.append(getattr(argument.handle, "lt_label", None) or label_of(argument))
                    arrays.append(argument)
                elif name in _ARITHMETIC:
                    if isinstance(argument, _REAL):
                        free_numbers.append((len(parts) - 3, argument))
                    parts.append(type(argument))
                else:
                    parts.append(str(argument))
            key = tuple(parts)
            site = sites.get(key)
            if site is None:
                site = _learn(watcher, key, function, arguments, arrays, line)
            if site.ids:
                lookups.before_a_call(watcher, site, arrays)
            if site.statistics:
                undoing.keep_statistics(watcher, site.statistics, arrays)
            if site.writes:
                _before_a_write(watcher, functools.partial(call, function), arguments, arrays)
            enter(site)
        except Exception as error:
            watcher.handle(error)
        if site is not None and site.fix:
            return site.fix(call, function, *arguments)
        result = call(function, *arguments)
        if site is not None and isinstance(result, array_type):
            try:
                is_out = hasattr(result.handle, "lt_label")
                if site.is_taped:
                    thread.tape.add(site, free_numbers, arrays, result)
                    if site.ids:
                        lookups.after_a_call(watcher, site, arrays)
                if is_out:
                    thread.tape.overwrite(result, keeps_its_mark=site.is_taped)
                elif site.is_marked:
                    mark(site, result)
            except Exception as error:
                watcher.handle(error)
        return result

    return __call__


def _before_a_write(watcher: Watcher, call: Callable[..., Any], arguments: Any, arrays: List[Any]) -> None:
    """Take arithmetic whose last argument is its `out`, as in `weight -= step`."""

    def write(given: List[Any], into: List[Any]) -> None:
        copies = dict(zip(map(id, arrays), [*given, *into]))
        call(*(copies.get(id(each), each) for each in arguments))

    updates.before_a_write(watcher, arrays[:-1], arrays[-1:], write)


def _learn(
    watcher: Watcher, key: Hashable, function: Any, arguments: Sequence[Any], arrays: List[Any], line: Line
) -> Site:
    name = function.__name__
    # AMP puts wrappers into these modules, so a function need not be the one that stands under its name.
    plain, extensions = (
        vars(sys.modules[f"mxnet.ndarray.{each}._api_internal"]) for each in ("numpy", "numpy_extension")
    )
    is_extension = plain.get(name) is not function and (name in extensions or name not in plain)
    message = describe(watcher, f"{'npx' if is_extension else 'np'}.{name}", {}, arrays, line)
    try:
        message["about"], message["arguments"] = "function", [_plain(each) for each in arguments]
    except _NotPlainError:
        message["about"] = "unseen"
    site = watcher.learn(key, message, arrays)
    site.writes = name in _ARITHMETIC and len(arguments) > 2 and bool(arrays) and arguments[-1] is arrays[-1]
    site.is_marked = message["about"] == "function"
    return site


def _plain(argument: Any, is_nested: bool = False) -> Any:
    """Return the argument as JSON has it. An empty object stands for the next of the call's arrays."""
    if argument is None or isinstance(argument, (bool, str)):
        return argument
    if isinstance(argument, sys.modules["mxnet"].nd.NDArray) and not is_nested:
        return {}
    if isinstance(argument, numbers.Real):
        return int(argument) if isinstance(argument, numbers.Integral) else float(argument)
    if isinstance(argument, (list, tuple)):
        return [_plain(each, is_nested=True) for each in argument]
    if isinstance(argument, type):
        return sys.modules["numpy"].dtype(argument).name
    raise _NotPlainError
