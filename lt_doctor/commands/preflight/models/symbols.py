"""The graph of a symbol, from a file or live."""

from __future__ import annotations

import json
import os
from typing import Any, Sequence

from ....worker.mxnet.shapes import graph
from ....worker.spec.sizing import Graph
from ....worker.spec.tensor import Shape, Tensor
from .inputs import missing_shapes, named
from .isolation import in_own_thread
from .symbol_file import read_symbol


def trace_file(path: str | os.PathLike[str], inputs: Sequence[Tensor]) -> Graph:
    return _with_inputs(read_symbol(path), inputs, (), None)


def trace_symbol(
    mxnet: Any,
    symbol: Any,
    inputs: Sequence[Tensor],
    parameters: Sequence[Tensor] = (),
    input_names: Sequence[str] | None = None,
) -> Graph:
    parsed = json.loads(in_own_thread(mxnet, symbol.tojson))
    return _with_inputs(parsed, inputs, parameters, input_names)._replace(needs_caller=needs_caller(parsed))


def needs_caller(symbol: dict[str, Any]) -> bool:
    """Whether the symbol has a Custom operator, which only the caller's own code registers."""
    return any(
        node["op"] == "Custom" or any(map(needs_caller, node.get("subgraphs", [])))
        for node in symbol["nodes"]
    )


def _with_inputs(
    symbol: dict[str, Any],
    inputs: Sequence[Tensor],
    parameters: Sequence[Tensor],
    expected: Sequence[str] | None,
) -> Graph:
    nodes = graph.read_nodes(symbol)
    variables = {node.name: node for node in nodes if node.is_variable}
    if expected is None:
        weights = graph.parameter_names(nodes)
        # A variable that declares its shape passes for a parameter, unless that leaves no input.
        expected = [name for name in variables if name not in weights] or list(variables)[:1]
        expected = sorted(expected, key=_call_order)
    placed = [
        each._replace(dtype=graph.declared_dtype(variables[each.name]) or each.dtype)
        if each.dtype_assumed and each.name in variables
        else each
        for each in named(inputs, expected, variables)
    ]
    placed = [
        each._replace(storage=graph.declared_storage(variables[each.name]))
        if each.storage == "default" and each.name in variables
        else each
        for each in placed
    ]
    if not placed:
        shapes = {name: graph.declared_shape(variables[name]) for name in expected if name in variables}
        placed = [
            _as_declared(variables[name], shape) for name, shape in shapes.items() if shape and min(shape) > 0
        ]
    if expected and not placed:
        raise missing_shapes(expected)
    return Graph(json.dumps(symbol), tuple(placed), tuple(parameters))


def _call_order(name: str) -> tuple[bool, int]:
    """Return a sort key that puts data before labels, and Gluon's data0, data1, ... by their numbers."""
    number = name[len("data") :] if name.startswith("data") else ""
    return graph.is_label(name), int(number) if number.isdecimal() and len(number) < 9 else 0


def _as_declared(variable: graph.SymbolNode, shape: Shape) -> Tensor:
    dtype = graph.declared_dtype(variable) or "float32"
    return Tensor(variable.name, shape, dtype, graph.declared_storage(variable))
