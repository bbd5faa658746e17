"""Seeing whole graphs: hybridized blocks, and the executors of Modules."""

import ast
import functools
import sys
from itertools import zip_longest
from typing import Any, Callable, Hashable, List, Optional, Sequence, Tuple

from ...guard_messages import Message
from . import custom_operators, labels, layers, lookups, undoing
from .gradients import grad_req_of
from .labels import label_of
from .lines import Line, users_line
from .operators import uses_numpy_shapes
from .sites import Site
from .watcher import Watcher

# A graph, the names of its inputs in the order of the call, and which of them get a gradient.
_Graph = Tuple[Any, List[str], List[bool]]


def remembering(create: Callable[..., None]) -> Callable[..., None]:
    """Return a stand-in for CachedOp's `__init__`, which keeps no symbol."""

    @functools.wraps(create)
    def __init__(cached: Any, sym: Any, flags: Any = (), *rest: Any, **more: Any) -> None:
        create(cached, sym, flags, *rest, **more)
        cached.handle.lt_source = sym, flags

    return __init__


def watching_blocks(call: Callable[..., Any], watcher: Watcher) -> Callable[..., Any]:
    """Return a stand-in for CachedOp's `__call__`."""

    @functools.wraps(call)
    def __call__(cached: Any, *inputs: Any, **more: Any) -> Any:
        if watcher.thread.unwatched or not watcher.active:
            return call(cached, *inputs, **more)
        site = None
        try:
            caller = sys._getframe(1)
            arrays = [array for array in inputs if array is not None]
            mode = watcher.thread.mode
            site = _see(watcher, cached, lambda: _of_block(cached, caller), arrays, mode, users_line(caller))
        except Exception as error:
            watcher.handle(error)
        if site is not None and site.fix:
            return site.fix(call, cached, *inputs, **more)
        result = call(cached, *inputs, **more)
        if site is not None and more.get("out") is None:
            try:
                watcher.mark(site, result)
                if site.is_taped:
                    _tape(watcher, site, arrays, result)
            except Exception as error:
                watcher.handle(error)
        return result

    return __call__


def watching_executors(forward: Callable[..., Any], watcher: Watcher) -> Callable[..., Any]:
    """Return a stand-in for Executor's `forward`, before MXNet 2."""

    @functools.wraps(forward)
    def watched(executor: Any, is_train: bool = False, **inputs: Any) -> Any:
        site = None
        if watcher.active:
            try:
                arrays, line = [*executor.arg_arrays, *executor.aux_arrays], users_line(sys._getframe(1))
                mode = bool(is_train), bool(is_train)
                site = _see(watcher, executor, lambda: _of_executor(executor), arrays, mode, line)
            except Exception as error:
                watcher.handle(error)
        if site is not None and site.fix:
            return site.fix(forward, executor, is_train, **inputs)
        outputs = forward(executor, is_train, **inputs)
        try:
            if site is not None and site.is_taped:
                _tape(watcher, site, arrays, list(outputs))
        except Exception as error:
            watcher.handle(error)
        return outputs

    return watched


def _tape(watcher: Watcher, site: Site, arrays: Sequence[Any], result: Any) -> None:
    watcher.thread.tape.add(site, None, arrays, result)
    if site.ids:
        lookups.after_a_call(watcher, site, arrays)


def _see(
    watcher: Watcher,
    owner: Any,
    graph: Callable[[], Optional[_Graph]],
    arrays: Sequence[Any],
    mode: Tuple[bool, bool],
    line: Line,
) -> Site:
    watcher.end_if_steps_are_done()
    # Not the handle's address, which the next graph may be given.
    identity = vars(owner.handle).setdefault("lt_identity", object())
    key: Hashable = (identity, line, mode, *map(label_of, arrays))
    site = watcher.sites.get(key)
    if site is None:
        call: Message = {"about": "unseen", "operator": "graph", "where": watcher.where(line)}
        call["train"], call["train_mode"] = mode
        question, found = call.copy(), graph()
        text = found[0].tojson() if found else ""
        if found and not custom_operators.has_callbacks(text):
            symbol, question["names"], question["trained"] = found
            question["about"], question["symbol"] = "graph", text
            question["is_block"] = not hasattr(owner, "arg_arrays")
            gradients = [array.grad for array in arrays] if question["is_block"] else owner.grad_arrays or []
            question["inputs"] = [labels.described(*pair) for pair in zip_longest(arrays, gradients)]
            question["numpy"] = uses_numpy_shapes()
            if question["is_block"]:
                flags = getattr(owner.handle, "lt_source", (None, ()))[1]
                question["flags"] = [(name, str(value)) for name, value in flags]
            else:
                for name, array in zip(question["names"], question["inputs"]):
                    array["grad_req"] = grad_req_of(owner, name)
                for array, gradient in zip(arrays, gradients):
                    array.handle.lt_gradient = gradient  # an executor keeps them apart
            custom_operators.cut_out(symbol, question)
        site = watcher.learn(key, call, arrays, question)
        site.has_fixed_results = False
        site.built_at = layers.lines_of(watcher, question["symbol"]) if "symbol" in question else None
    if site.ids:
        lookups.before_a_call(watcher, site, arrays)
    if site.statistics:
        undoing.keep_statistics(watcher, site.statistics, arrays)
    watcher.enter(site)
    return site


def _of_block(cached: Any, caller: Any) -> Optional[_Graph]:
    source = getattr(cached.handle, "lt_source", None)
    if source is None:  # it was built before the guard began, and its block is calling
        graph = getattr(caller.f_locals.get("self"), "_cached_graph", None)
        if not graph:
            return None
        data = {each.name for each in graph[0]}
        trained = [name not in data for name in graph[1].list_inputs()]
        places = [[at for at, each in enumerate(trained) if each is wanted] for wanted in (False, True)]
        flags = [
            *zip(("data_indices", "param_indices"), places),
            *dict(caller.f_locals["self"]._flags).items(),
        ]
        source = cached.handle.lt_source = graph[1], flags
    symbol, flags = source
    names = symbol.list_inputs()
    parameters = set(ast.literal_eval(str(dict(flags).get("param_indices", []))))
    return symbol, names, [at in parameters for at in range(len(names))]


def _of_executor(executor: Any) -> _Graph:
    symbol = executor._symbol
    arguments, statistics = symbol.list_arguments(), symbol.list_auxiliary_states()
    trained = [gradient is not None for gradient in executor.grad_arrays or [None] * len(arguments)]
    return symbol, arguments + statistics, trained + [False] * len(statistics)
