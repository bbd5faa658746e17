"""A step with each of its graphs spelt out as the calls that it makes."""

import functools
import json
from typing import Dict, List, Tuple

import mxnet as mx

from ...operators.attributes import numbers
from ...spec.call import Call
from ...spec.step import ENTERING, Block, Head, Node, Source, Step
from ..compat import load_symbol
from ..rehearsal import c_api
from ..shapes.graph import read_nodes


class NotReplayableError(Exception):
    """The message says which part of the step cannot be made call by call."""


def flattened(step: Step) -> Step:
    """Return the same step with no graph in it. A call of a graph is placed as "file:line, layer"."""
    nodes: List[Node] = []
    outputs: Dict[int, List[Source]] = {}  # of each graph
    positions: Dict[int, int] = {ENTERING: ENTERING}

    def moved(source: Source) -> Source:
        position, output = source
        return outputs[position][output] if position in outputs else (positions[position], output)

    for position, node in enumerate(step.nodes):
        node = node._replace(inputs=tuple(map(moved, node.inputs)))
        if node.block:
            outputs[position] = _spell_out(node, node.block, nodes)
        else:
            positions[position] = len(nodes)
            nodes.append(node)
    heads = [Head(moved(each.source), each.gradient and moved(each.gradient)) for each in step.heads]
    return step._replace(
        nodes=tuple(nodes), heads=tuple(heads or map(Head, outputs.get(len(step.nodes) - 1, ())))
    )


def _spell_out(graph: Node, block: Block, nodes: List[Node]) -> List[Source]:
    """Add the graph's calls to `nodes`, and return the sources of its outputs."""
    if len(block.names) != len(graph.inputs):
        raise NotReplayableError("it has a Custom operator")
    symbol, given = json.loads(block.symbol), dict(zip(block.names, graph.inputs))
    made: Dict[int, Source] = {}
    shapes = functools.lru_cache(maxsize=None)(lambda: _inferred_shapes(graph, block))

    def source_of(position: int, output: int) -> Source:
        at, first = made[position]
        return at, first + output

    for position, each in enumerate(read_nodes(symbol)):
        if each.is_variable:
            made[position] = given[each.name]
            continue
        if each.subgraphs:
            raise NotReplayableError(f"{each.operator} holds a graph of its own")
        attributes = {key: text for key, text in each.attributes.items() if key[:2] != "__" and key != "ctx"}
        if not each.inputs and 0 in numbers(attributes, "shape"):  # as an RNN's first state has
            attributes["shape"] = str(shapes()[f"{each.name}_output"])
        where = ", ".join(filter(None, (graph.call.where, each.name)))
        call = Call(each.operator, attributes, (), graph.call.train, where, graph.call.spelling)
        made[position] = len(nodes), 0
        nodes.append(Node(call, tuple(source_of(*entry) for entry in each.inputs), graph.is_recorded))
    return [source_of(*entry[:2]) for entry in symbol["heads"]]


def _inferred_shapes(graph: Node, block: Block) -> Dict[str, Tuple[int, ...]]:
    c_api.use_numpy_shapes(graph.call.spelling.numpy_mode)
    internals = load_symbol(mx, block.symbol).get_internals()
    known = {key: tensor.shape for key, tensor in zip(block.names, graph.call.inputs)}
    shapes = internals.infer_shape(**{key: known[key] for key in internals.list_arguments()})[1]
    return dict(zip(internals.list_outputs(), map(tuple, shapes)))
