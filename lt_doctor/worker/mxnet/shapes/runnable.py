"""A graph as MXNet can run it, at any batch."""

import json
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from ...spec.sizing import Graph, busiest_share
from ...spec.tensor import DTYPES, Tensor
from .graph import NodeEntry, SymbolNode, variable
from .model import Model
from .tensors import Tensors, describe


class Runnable(NamedTuple):
    symbol: str  # JSON for `inference.load_symbol`. Its variables declare nothing.
    variables: Dict[str, Tensor]  # by name; only those whose shape is known
    numpy_shapes: bool  # it needs NumPy's shape semantics, which this thread now has


def runnable(mxnet: Any, traced: Graph, batch: Optional[int] = None) -> Runnable:
    """Return the graph that one context runs, of that whole batch or of the declared one."""
    model, nodes, tensors = _laid_out(mxnet, traced, batch)
    return Runnable(
        model.operators.json_of(nodes, model.heads),
        {tensor.name: tensor for tensor in tensors.values() if tensor.role != "activation"},
        model.operators.numpy_shapes,
    )


def without_custom(mxnet: Any, traced: Graph, batch: Optional[int]) -> Optional[Graph]:
    """Return a sized graph without its Custom operators, as one context runs it, or None if nothing is left.

    What a Custom operator reads becomes a result, and what it makes becomes a parameter.
    """
    model, nodes, tensors = _laid_out(mxnet, traced, batch)
    kept: List[SymbolNode] = []
    variables: List[Tensor] = []
    heads: List[NodeEntry] = []
    moved: Dict[NodeEntry, NodeEntry] = {}
    outputs: Dict[int, List[NodeEntry]] = {}
    for entry in tensors:
        outputs.setdefault(entry[0], []).append(entry)
    for position, made in outputs.items():
        node = nodes[position]
        if node.operator == "Custom":
            heads += [moved[entry] for entry in node.inputs]
            for entry in made:
                tensor, moved[entry] = tensors[entry], (len(kept), 0)
                is_trained = DTYPES[tensor.dtype].is_float
                variables.append(
                    tensor._replace(role="parameter", gradient="default" if is_trained else None)
                )
                kept.append(variable(tensor.name))
        else:
            moved.update({entry: (len(kept), entry[1]) for entry in made})
            variables += [tensors[position, 0]] if node.is_variable else []
            kept.append(node._replace(inputs=[moved[entry] for entry in node.inputs]))
    heads += [moved[head] for head in model.heads]
    heads = [head for head in dict.fromkeys(heads) if not kept[head[0]].is_variable]
    if not heads:
        return None
    symbol = json.loads(model.operators.json_of(kept, heads))
    if model.operators.numpy_shapes:
        symbol["attrs"]["is_np_shape"] = ["int", 1]
    return Graph(
        json.dumps(symbol),
        tuple(tensor for tensor in variables if tensor.role == "input"),
        tuple(tensor for tensor in variables if tensor.role == "parameter"),
        train=traced.train,
        fixed_gradients=True,
    )


def _laid_out(mxnet: Any, traced: Graph, batch: Optional[int]) -> Tuple[Model, List[SymbolNode], Tensors]:
    model = Model(mxnet, traced)
    own = batch and busiest_share(batch, traced.shares)
    layout = model.full_layout(own)
    return model, model.nodes_at(own), describe(model, layout, own)[0]
