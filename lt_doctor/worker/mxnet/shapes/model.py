"""A graph together with what its user declared, which can be laid out at any batch."""

import json
from typing import Any, List, Optional

from ...spec.sizing import Graph, batch_of, in_one_context, resized
from ...spec.tensor import Shape, Tensor
from ..compat import load_symbol
from . import dtypes, graph
from .graph import SymbolNode
from .inference import NodeInference
from .layout import Layout


class Model:
    """The graph that one context runs. Every batch here is that context's."""

    def __init__(self, mxnet: Any, traced: Graph) -> None:
        inputs, parameters = in_one_context(traced.inputs, traced.shares), traced.parameters
        parsed = _upgraded(mxnet, traced.symbol or "")
        self.nodes = graph.read_nodes(parsed)
        self.heads = [(head[0], head[1]) for head in parsed["heads"]]
        self.inputs = {declared.name: declared for declared in inputs}
        self.parameters = {declared.name: declared for declared in parameters}
        # A label that only the loss reads, or a parameter that forward skips, takes room all the same.
        present = {node.name for node in self.nodes if node.is_variable}
        sized = [each.name for each in (*inputs, *parameters) if min(each.shape or [0]) > 0]
        self.nodes += [graph.variable(name) for name in sized if name not in present]
        self.parameter_names = (graph.parameter_names(self.nodes) | set(self.parameters)) - set(self.inputs)
        self.mxnet, self.train, self.fixed_gradients = mxnet, traced.train, traced.fixed_gradients
        self.batch = batch_of(inputs)
        wants_numpy = "is_np_shape" in parsed.get("attrs", {}) or any(
            node.operator.startswith("_np") for node in self.nodes
        )
        self.operators = NodeInference(mxnet, _use_numpy_shapes(mxnet, wants_numpy))
        weights = [self.variable(node) for node in self.nodes if node.name in self.parameter_names]
        self.inputs = {each.name: each for each in dtypes.settled(inputs, weights, self._clashes)}

    def variable(self, node: SymbolNode, batch: Optional[int] = None) -> Tensor:
        """Return the tensor of a variable. Its dtype is "" where nothing declares one."""
        is_parameter = node.name in self.parameter_names
        is_trained = is_parameter and not graph.is_statistic(node.name)
        unknown = Tensor(dtype="", gradient="default" if is_trained else None)
        is_input = node.name in self.inputs
        declared = self.input_at(node.name, batch) if is_input else self.parameters.get(node.name, unknown)
        return declared._replace(
            name=node.name,
            layer="" if is_parameter else node.name,
            role="parameter" if is_parameter else "input",
            dtype=declared.dtype or graph.declared_dtype(node) or "",
            storage=graph.declared_storage(node) if declared.storage == "default" else declared.storage,
        )

    def layout(self, batch: Optional[int] = None) -> Layout:
        variables = {node.name: self._shape(node, batch) for node in self.nodes if node.is_variable}
        declared = {name: shape for name, shape in variables.items() if shape is not None}
        return Layout(self.nodes_at(batch), declared, self.operators)

    def full_layout(self, batch: Optional[int] = None) -> Layout:
        """Return the layout, with the shapes that only a later node determines."""
        layout = self.layout(batch)
        layout.work_backwards()
        return layout

    def nodes_at(self, batch: Optional[int]) -> List[SymbolNode]:
        return [self._at_batch(node, batch) for node in self.nodes]

    def input_at(self, name: str, batch: Optional[int]) -> Tensor:
        return resized(self.inputs[name], batch, self.batch) if batch and self.batch else self.inputs[name]

    def _clashes(self, inputs: dtypes.Inputs) -> int:
        variables = {node.name: self.variable(node) for node in self.nodes if node.is_variable}
        variables.update({each.name: each for each in inputs})
        return dtypes.count_clashes(self.operators, self.nodes, variables)

    def _shape(self, variable: SymbolNode, batch: Optional[int]) -> Optional[Shape]:
        if variable.name in self.inputs:
            return self.input_at(variable.name, batch).shape
        live = graph.with_unknowns(self.parameters.get(variable.name, Tensor()).shape)
        return live or graph.declared_shape(variable)

    def _at_batch(self, node: SymbolNode, batch: Optional[int]) -> SymbolNode:
        if not (node.doubled and batch and self.batch):
            return node
        moved = {
            key: graph.extrapolate(node.attributes[key], doubled, batch, self.batch)
            for key, doubled in node.doubled.items()
        }
        return node._replace(attributes={**node.attributes, **moved})


def _upgraded(mxnet: Any, symbol: str) -> Any:
    """Return the parsed symbol, with the inputs that the oldest files leave out and MXNet adds on loading."""
    parsed = json.loads(symbol)
    if "mxnet_version" not in parsed.get("attrs", {}):
        try:
            return json.loads(load_symbol(mxnet, symbol).tojson())
        except mxnet.base.MXNetError:
            pass  # the node at fault is named when its turn comes
    return parsed


def _use_numpy_shapes(mxnet: Any, wanted: bool) -> bool:
    """Whether NumPy's shape semantics hold from now on. Turning them on affects this thread only."""
    if not hasattr(mxnet, "is_np_shape"):
        return False
    if wanted:
        mxnet.set_np_shape(True)
    return bool(mxnet.is_np_shape())
