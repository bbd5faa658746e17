"""The tensors of a graph that is laid out: their dtypes, their storage, and their layers."""

import re
from typing import Dict, List, Optional, Set, Tuple

from ...operators import table
from ...operators.entry import Trait
from ...spec.tensor import Tensor
from . import graph
from .dtypes import of_node
from .graph import NodeEntry, SymbolNode
from .layout import Layout
from .model import Model
from .storage import gradient_storage, storage_of

Tensors = Dict[NodeEntry, Tensor]  # until all are found, "" is a dtype or a layer that is not known yet


def describe(
    model: Model, layout: Layout, batch: Optional[int], with_storage: bool = True
) -> Tuple[Tensors, Dict[int, List[NodeEntry]]]:
    """Return each tensor of known shape by its entry, and for each node the inputs that it makes dense."""
    shapes = layout.known()
    tensors: Tensors = {}
    densified: Dict[int, List[NodeEntry]] = {}
    learns: Set[int] = set()  # the nodes that a trained parameter leads to
    for position, node in enumerate(model.nodes_at(batch)):
        if node.is_variable:
            tensors[position, 0] = model.variable(node, batch)._replace(shape=shapes.get((position, 0), ()))
            if model.train and tensors[position, 0].gradient:
                learns.add(position)
            continue
        layer, count = layer_name(model, node), layout.output_counts[position]
        inputs = [tensors.get(entry, Tensor(dtype="", role="activation")) for entry in node.inputs]
        input_dtypes, dtypes = of_node(model.operators, node, inputs)
        for slot, (entry, tensor) in enumerate(zip(node.inputs, inputs)):
            tensor = tensor._replace(dtype=tensor.dtype or input_dtypes[slot])
            if tensor.role == "parameter" and not tensor.layer:
                tensor = tensor._replace(layer=layer)
                if tensor.gradient == "default" and not model.fixed_gradients:
                    tensor = tensor._replace(gradient=gradient_storage(node, inputs, slot))
            tensors[entry] = inputs[slot] = tensor
        if not table.has(node.operator, Trait.STOPS_GRADIENT) and any(
            source in learns for source, _ in node.inputs
        ):
            learns.add(position)
        called = [
            tensor._replace(gradient=tensor.gradient or gradient_storage(node, inputs, slot))
            if node.inputs[slot][0] in learns and position in learns
            else tensor._replace(gradient=None)
            for slot, tensor in enumerate(inputs)
        ]
        is_sized = with_storage and all(entry in shapes for entry in node.inputs)
        stored = storage_of(model.mxnet, model.operators, node, called if is_sized else [])
        sparse = [entry for entry, tensor in zip(node.inputs, inputs) if tensor.storage != "default"]
        densified[position] = sparse if stored.falls_back else []
        for index in range(max(count, 1)):
            output = Tensor(
                f"{layer}_output{index if count > 1 else ''}",
                shapes.get((position, index), ()),
                dtypes[min(index, len(dtypes) - 1)],
                stored.outputs[min(index, len(stored.outputs) - 1)],
                role="activation",
                layer=layer,
            )
            tensors[position, index] = output._replace(stored_values=_stored_values(output, inputs))
    return {
        entry: tensor._replace(
            dtype=tensor.dtype or "float32", layer=tensor.layer or graph.layer_of(tensor.name)
        )
        for entry, tensor in sorted(tensors.items())
        if entry in shapes
    }, densified


def _stored_values(output: Tensor, inputs: List[Tensor]) -> Optional[int]:
    """Return how many values a sparse output stores: as many as its like inputs, or a part of them."""
    alike = [each for each in inputs if each.storage == output.storage != "default" and each.stored_values]
    parts = [
        (each.stored_values or 0) * min(1, output.elements / each.elements) for each in alike if each.elements
    ]
    return min(int(sum(parts)), output.elements) if parts else None


def head_tensors(model: Model) -> List[Optional[Tensor]]:
    """Return the graph's outputs, each with the axis of its batch, or None where a shape is not known."""
    layout = model.full_layout()
    tensors, _ = describe(model, layout, None, with_storage=False)
    others = model.full_layout(model.batch and 2 * model.batch).known()

    def with_axis(entry: NodeEntry) -> Tensor:
        tensor = tensors[entry]
        grown = (axis for axis, (a, b) in enumerate(zip(tensor.shape, others.get(entry, ()))) if a != b)
        return Tensor("", tensor.shape, tensor.dtype, batch_axis=next(grown, None))

    return [with_axis(head) if head in tensors else None for head in model.heads]


def layer_name(model: Model, node: SymbolNode) -> str:
    """Return the name of a node's layer. MXNet 2 exports node_0, node_1, ...: a weight's name says more."""
    if re.fullmatch(r"node_\d+", node.name):
        for source, _ in node.inputs:
            owner = model.nodes[source].name.rpartition(".")[0]
            if owner and model.nodes[source].is_variable:
                return owner
    return node.name
