"""The graph of a Gluon block: which inputs it takes, and what is said where it cannot be traced."""

from __future__ import annotations

import inspect
import os
import traceback
from typing import Any, Iterator, NamedTuple

from ....errors import InputError
from ....worker.mxnet.shapes.graph import is_label
from ....worker.mxnet.shapes.inference import dtype_name
from ....worker.spec.error_text import short_error
from ....worker.spec.sizing import Graph, in_one_context
from ....worker.spec.step import STATIC_FLAGS
from ....worker.spec.tensor import Tensor
from ..declared import Argument, Feed
from . import gluon1, gluon2
from .block_copy import named_parameters
from .inputs import (
    GraphAndLabels,
    TraceOptions,
    check_distinct,
    listed,
    missing_shapes,
    picked,
    splits,
    trace_without_labels,
    with_default_names,
)
from .isolation import ForbiddenError, in_own_thread
from .symbols import trace_symbol


class Signature(NamedTuple):
    names: list[str]  # of the block's inputs
    required: int
    takes_more: bool  # any number of them


def trace_block(mxnet: Any, block: Any, feed: Feed, options: TraceOptions) -> GraphAndLabels:
    graph, labels = _traced(mxnet, block, feed, options)
    added = tuple(name for name, each in named_parameters(block).items() if each.grad_req == "add")
    return GraphAndLabels(graph._replace(flags=_static_flags(block), added=added), labels)


def _static_flags(block: Any) -> tuple[tuple[str, str], ...]:
    """Return how the block keeps its memory between passes, if it is hybridized."""
    given = dict(block._flags) if getattr(block, "_active", False) else {}
    return tuple((name, "True") for name in STATIC_FLAGS if given.get(name))


def _traced(mxnet: Any, block: Any, feed: Feed, options: TraceOptions) -> GraphAndLabels:
    if isinstance(block, mxnet.gluon.SymbolBlock) and type(block).forward is mxnet.gluon.SymbolBlock.forward:
        variables, symbol = block._cached_graph
        names = [variable.name for variable in variables]
        return trace_without_labels(
            feed, options, lambda inputs: trace_symbol(mxnet, symbol, inputs, _parameters(block), names)
        )
    check_distinct(feed.tensors)
    own = signature(block)
    # By name, labels may come in any place. One that forward names is the model's own.
    given = sorted(feed.arguments, key=lambda each: is_label(each.name) and each.name not in own.names)
    failures: list[GraphAndLabels] = []
    errors = []
    whole = picked(feed, given)
    for inputs, labels in (way for each in (whole, *_unpacked(whole)) for way in splits(each, options)):
        if any(each.name in own.names for each in labels.arguments):
            continue
        try:
            arguments = _in_order(own, inputs)
        except InputError as error:
            errors.append(error)
            continue
        traced = GraphAndLabels(call(mxnet, block, arguments, options), labels)
        if traced.graph.symbol is not None:
            return traced
        failures.append(traced)
    if not failures:
        raise errors[0]
    return failures[0]


def _unpacked(feed: Feed) -> Iterator[Feed]:
    """Yield the feed with its first argument spread out, for a loop that calls `net(*data)`."""
    first, *rest = feed.arguments or [Argument("", None)]
    if isinstance(first.nest, list):
        yield feed._replace(arguments=[*(Argument("", nest) for nest in first.nest), *rest])


def call(mxnet: Any, block: Any, feed: Feed, options: TraceOptions) -> Graph:
    """Trace the block on one context's part of the batch. The graph's inputs are the whole batch."""
    parameters, whole = _parameters(block), tuple(feed.tensors)
    share = feed._replace(tensors=list(in_one_context(whole, options.shares)))
    gluon = gluon2 if hasattr(mxnet, "_deferred_compute") else gluon1
    try:
        graph: Graph = in_own_thread(
            mxnet, lambda: gluon.trace(mxnet, block, share, parameters, options.train)
        )
    except (Exception, ForbiddenError, SystemExit) as error:  # forward is the user's code
        return Graph(None, whole, parameters, obstacle=_obstacle(mxnet, block, error))
    inputs = tuple(tensor._replace(dtype=fed.dtype) for tensor, fed in zip(whole, graph.inputs))
    return graph._replace(inputs=inputs, fixed_gradients=True)


def _parameters(block: Any) -> tuple[Tensor, ...]:
    return tuple(
        Tensor(
            name,
            tuple(max(int(n), 0) for n in parameter._shape or ()),
            dtype_name(parameter.dtype or "float32"),
            parameter._stype,
            role="parameter",
            gradient=None if parameter.grad_req == "null" else parameter._grad_stype,
        )
        for name, parameter in named_parameters(block).items()
    )


def _in_order(own: Signature, feed: Feed) -> Feed:
    """Return the feed with its arguments in the order in which forward takes them."""
    names, required, takes_more = own
    arguments = list(feed.arguments)
    given = [each.name for each in arguments]
    if len(arguments) > len(names) and not takes_more:
        raise InputError(f"{len(arguments)} inputs are too many for the model. Its inputs: {listed(names)}.")
    if len(arguments) < required:
        is_by_name = set(given) <= set(names)
        raise missing_shapes(
            [n for n in names[:required] if n not in given] if is_by_name else names[len(given) : required]
        )
    if set(given) == set(names[: len(given)]):
        arguments.sort(key=lambda each: names.index(each.name))
    elif any(name in names and names.index(name) != at for at, name in enumerate(given)):
        wrong = next((name for name in given if name and name not in names), None)
        problem = (
            f"The model has no input {wrong!r}" if wrong else "Give the inputs in order, with None in a gap"
        )
        raise InputError(f"{problem}. Its inputs: {listed(names)}.")
    return with_default_names(picked(feed, arguments), "data")


def signature(block: Any) -> Signature:
    candidates = (
        (type(block), "__call__", 1),
        (type(block), "forward", 1),
        (type(block), "hybrid_forward", 2),
    )
    for kind, method, leading in candidates:
        function = getattr(kind, method, None)
        # Gluon's own entry points only pass their arguments on.
        if function is None or getattr(function, "__module__", "") == "mxnet.gluon.block":
            continue
        try:
            declared = list(inspect.signature(function).parameters.values())[leading:]
        except (TypeError, ValueError):
            break
        positional = [
            each
            for each in declared
            if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
            and not (method == "hybrid_forward" and each.name in block._reg_params)
        ]
        if positional:
            required = sum(each.default is each.empty for each in positional)
            takes_more = any(each.kind is each.VAR_POSITIONAL for each in declared)
            return Signature([each.name for each in positional], max(required, 1), takes_more)
    return Signature(["data"], 1, True)


def _obstacle(mxnet: Any, block: Any, error: BaseException) -> str:
    """Return what went wrong, and the last line of the user's own code on the way there."""
    ours = (os.path.dirname(mxnet.__file__) + os.sep, os.path.dirname(__file__) + os.sep, "<string>")
    frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    theirs = [(code, line) for code, line in frames if not code.co_filename.startswith(ours)]
    place = type(block).__name__
    for code, line in theirs[-1:]:
        place += f" ({code.co_name}, {os.path.basename(code.co_filename)}:{line})"
    if isinstance(error, ForbiddenError):
        return f"{place} {error}"
    if isinstance(error, AttributeError) and "Symbol" in str(error) and "shape" in str(error):
        return f"{place} reads a tensor's .shape, which a symbol does not have"
    return f"{place} raised {type(error).__name__} while it was traced: {short_error(error)}"
