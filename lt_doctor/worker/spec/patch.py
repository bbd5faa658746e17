"""A cure as a few calls that take the place of one, in a job or in its graph."""

import json
from typing import Any, Dict, List, Mapping, NamedTuple, Tuple

from .call import Call
from .cure import Cast, SliceBatch
from .step import ENTERING, Node, Source
from .tensor import Tensor


class Patch(NamedTuple):
    """The call's inputs enter its nodes. An attribute "{name}" stands for the call's own of that name."""

    nodes: Tuple[Node, ...] = ()
    outputs: Tuple[Source, ...] = ()
    # Running statistics change in place, perhaps only in the backward pass. So each has a wide twin that
    # lives as long as it does. These are their places among the inputs, and the twins' dtype.
    twins: Tuple[Tuple[int, str], ...] = ()
    written_back: Tuple[Tuple[int, Source], ...] = ()  # an optimizer's states, from their wide copies
    variables: Dict[str, str] = {}  # noqa: RUF012  (settings that the process gets first)


def of_a_call(call: Call, output_count: int) -> Patch:
    """Return the patch that makes this call, on the same inputs."""
    sources = tuple((ENTERING, slot) for slot in range(len(call.inputs)))
    return Patch(
        (_node(call.operator, call.attributes, *sources),), tuple((0, at) for at in range(output_count))
    )


def of_a_cast(
    cast: Cast, call: Call, outputs: List[Tensor], statistics: Tuple[int, ...], states: Tuple[int, ...]
) -> Patch:
    """Return the call between its casts. `statistics` and `states` are the inputs that it changes."""
    nodes: List[Node] = []

    def cast_to(dtype: str, source: Source) -> Source:
        nodes.append(_node("Cast", {"dtype": dtype}, source))
        return len(nodes) - 1, 0

    narrow = [slot for slot in cast.slots if call.inputs[slot].dtype != cast.dtype]
    sources = [
        cast_to(cast.dtype, (ENTERING, slot))
        if slot in narrow and slot not in statistics
        else (ENTERING, slot)
        for slot in range(len(call.inputs))
    ]
    position = len(nodes)
    nodes.append(_node(call.operator, cast.widened(call).attributes, *sources))
    results = tuple(cast_to(tensor.dtype, (position, at)) for at, tensor in enumerate(outputs))
    twins = tuple((slot, cast.dtype) for slot in narrow if slot in statistics)
    return Patch(
        tuple(nodes), results, twins, tuple((slot, sources[slot]) for slot in narrow if slot in states)
    )


def of_slices(cure: SliceBatch, call: Call, output_count: int) -> Patch:
    nodes: List[Node] = []
    batch, positions = call.inputs[cure.slots[0]].shape[0], []
    for start in range(0, batch, cure.step(call)):
        bounds = {"axis": "0", "begin": str(start), "end": str(min(batch, start + cure.step(call)))}
        sources = [(ENTERING, slot) for slot in range(len(call.inputs))]
        for slot in cure.slots:
            nodes.append(_node("slice_axis", bounds, sources[slot]))
            sources[slot] = len(nodes) - 1, 0
        positions.append(len(nodes))
        nodes.append(_node(call.operator, call.attributes, *sources))
    joined = {"dim": "0", "num_args": str(len(positions))}
    joins = [_node("Concat", joined, *((each, at) for each in positions)) for at in range(output_count)]
    return Patch((*nodes, *joins), tuple((len(nodes) + at, 0) for at in range(output_count)))


class Spliced(NamedTuple):
    symbol: str  # its variables are named by their places among the old one's: "0", "1", …
    twins: Dict[int, str]  # the dtype of each variable that needs a wide twin


def spliced(symbol: str, patches: Mapping[int, Patch]) -> Spliced:
    """Return a symbol with patches in it. Each goes by the place of its call, not counting Custom ones."""
    graph, twins = json.loads(symbol), {}
    nodes: List[Dict[str, Any]] = []
    made: Dict[int, Any] = {}  # for each old node: its new position, or the entry of each of its outputs
    variables = calls = 0

    def moved(entry: List[int]) -> List[int]:
        new = made[entry[0]]
        return [new, entry[1], 0] if isinstance(new, int) else list(new[entry[1]])

    for position, node in enumerate(graph["nodes"]):
        inputs = list(map(moved, node["inputs"]))
        is_a_call = node["op"] not in ("null", "Custom")
        if is_a_call and calls in patches:
            made[position] = _add(patches[calls], node["name"], inputs, nodes)
            for slot, dtype in patches[calls].twins:
                variable = nodes[inputs[slot][0]]
                twins[int(variable["name"])] = dtype
                variable.get("attrs", {}).pop("__dtype__", None)
        else:
            made[position] = len(nodes)
            nodes.append(
                {**node, "inputs": inputs, "name": str(variables) if node["op"] == "null" else node["name"]}
            )
        variables, calls = variables + (node["op"] == "null"), calls + is_a_call
    arguments = [at for at, node in enumerate(nodes) if node["op"] == "null"]
    new = {"nodes": nodes, "arg_nodes": arguments, "heads": list(map(moved, graph["heads"]))}
    return Spliced(json.dumps({**new, "attrs": graph.get("attrs", {})}), twins)


def _add(patch: Patch, name: str, inputs: List[List[int]], nodes: List[Dict[str, Any]]) -> List[List[int]]:
    first = len(nodes)

    def entry(source: Source) -> List[int]:
        return inputs[source[1]] if source[0] == ENTERING else [first + source[0], source[1], 0]

    for at, node in enumerate(patch.nodes):
        call = {"op": node.call.operator, "name": f"{name}_fixed{at}", "attrs": node.call.attributes}
        nodes.append({**call, "inputs": list(map(entry, node.inputs))})
    return list(map(entry, patch.outputs))


def _node(operator: str, attributes: Dict[str, str], *inputs: Source) -> Node:
    return Node(Call(operator, attributes), inputs)
