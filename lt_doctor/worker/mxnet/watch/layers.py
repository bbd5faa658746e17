"""The line that built each node of a graph."""

import functools
import json
import sys
from typing import Any, Callable, Dict

from ...spec.place import Place
from .watcher import Watcher

_MOST_NODES = 50_000
_NAME_AT = 5  # among the arguments of MXNet's `_symbol_creator`


def watching(create: Callable[..., Any], watcher: Watcher) -> Callable[..., Any]:
    """Return a stand-in for the function that makes each operator's symbol."""

    @functools.wraps(create)
    def watched(*arguments: Any) -> Any:
        try:
            if watcher.active:
                _note(watcher, arguments[_NAME_AT], watcher.place(sys._getframe(1)))
        except Exception as error:
            watcher.handle(error)
        return create(*arguments)

    return watched


def traced(watcher: Watcher, result: Any) -> Any:
    """Return the result of a call. MXNet 2 builds a graph by making its calls on arrays that hold nothing."""
    results = watcher.thread.traced
    if results is not None:
        first = result[0] if isinstance(result, (list, tuple)) and result else result
        if isinstance(first, sys.modules["mxnet"].nd.NDArray):
            results.append((first, watcher.place(sys._getframe(1))))
    return result


def follow_tracing(watcher: Watcher, is_tracing: bool) -> None:
    """Note that tracing begins or ends. Only a traced array's symbol tells the name of its node."""
    mxnet, results = sys.modules["mxnet"], watcher.thread.traced
    watcher.thread.traced = (results or []) if is_tracing else None
    if is_tracing or not results:
        return
    try:
        graph = json.loads(mxnet._deferred_compute.get_symbol([array for array, _ in results]).tojson())
    except mxnet.base.MXNetError:  # one of them was not traced after all
        return
    for head, (_, place) in zip(graph["heads"], results):
        _note(watcher, graph["nodes"][head[0]]["name"], place)


def lines_of(watcher: Watcher, symbol: str) -> Dict[str, Place]:
    """Return those of a graph's nodes now, since a later graph may use their names again."""
    names = (node["name"] for node in json.loads(symbol)["nodes"] if node["op"] != "null")
    return {name: watcher.built_at[name] for name in names if name in watcher.built_at}


def _note(watcher: Watcher, name: str, place: Place) -> None:
    if len(watcher.built_at) >= _MOST_NODES:
        watcher.built_at.clear()
    watcher.built_at[name] = place
