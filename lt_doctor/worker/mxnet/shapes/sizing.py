"""The request that sizes a model."""

import functools
from typing import Dict, List, NamedTuple, Optional, Tuple

from ...spec.sizing import Graph, Mismatch, Rejection, SizedCall, Sizing, busiest_share
from ...spec.tensor import Shape
from . import graph
from .batches import Batches, FixedBatchError
from .graph import NodeEntry
from .layout import Layout
from .model import Model
from .tensors import describe, layer_name


class _BatchRange(NamedTuple):
    """How far the batch of one context can move."""

    batches: Batches
    most: int
    limiting: NodeEntry
    growth: Dict[NodeEntry, float]


def size(traced: Graph, max_elements: int, batch: Optional[int] = None) -> Sizing:
    """Return the graph's sizes at the declared batch, unless another whole batch is given."""
    return _remembered(traced, max_elements).at(batch)


class Sizer:
    """A graph to be sized, with what is the same at every batch."""

    def __init__(self, traced: Graph, max_elements: int) -> None:
        import mxnet  # here, since the doctor imports this module and may have no MXNet

        self._traced, self._model = traced, Model(mxnet, traced)
        self._declared = layout = self._model.full_layout()
        self._range: Optional[_BatchRange] = None
        self._why_no_range, self._is_fixed = "the graph could not be sized to its end", False
        if self._model.batch is None:
            self._why_no_range, self._is_fixed = "no input has a batch axis", True
        elif not (layout.rejection or layout.unsized()):
            try:
                if traced.fixed_batch:
                    raise FixedBatchError(traced.fixed_batch)
                batches = Batches(self._model, layout, self._model.batch)
                self._range = _BatchRange(batches, *batches.largest(max_elements), batches.growth())
            except FixedBatchError as error:
                self._why_no_range, self._is_fixed = f"the batch is fixed: {error}", True

    def at(self, batch: Optional[int]) -> Sizing:
        model, batch_range, shares = self._model, self._range, self._traced.shares
        whole = self._traced.batch and (batch or self._traced.batch)
        own = whole and busiest_share(whole, shares)
        layout, fault = self._declared, None
        if own and own != model.batch:
            layout = model.full_layout(own)
            if batch_range:
                fault = batch_range.batches.fault_at(own)
            elif self._is_fixed:
                fault = self._why_no_range
        sizing, place = _sizing(model, layout, own)
        sizing = sizing._replace(batch=whole, obstacle=fault or sizing.obstacle or self._traced.obstacle)
        sizing = sizing._replace(rejection=sizing.rejection or self._traced.rejection)
        if batch_range is None:
            step = self._traced.batch or 1 if self._is_fixed else len(shares)
            return sizing._replace(
                no_max_batch=self._why_no_range, fixed_batch=self._is_fixed, batch_step=step, least_batch=step
            )
        step = batch_range.batches.step * len(shares)
        most = (
            batch_range.most
            if len(shares) == 1
            else int(batch_range.most * sum(shares) / max(shares)) // step * step
        )
        return sizing._replace(
            tensors=tuple(
                tensor._replace(growth=batch_range.growth.get(entry, 0.0))
                for entry, tensor in zip(place, sizing.tensors)
            ),
            max_batch_by_index=most,
            limiting_tensor=place.get(batch_range.limiting),
            batch_step=step,
            least_batch=batch_range.batches.least() * len(shares),
        )


# A worker is asked for one graph at several batches.
_remembered = functools.lru_cache(maxsize=1)(Sizer)


def _sizing(model: Model, layout: Layout, batch: Optional[int]) -> Tuple[Sizing, Dict[NodeEntry, int]]:
    """Return the sizes of a layout, and each tensor's position among them."""
    tensors, densified = describe(model, layout, batch)
    place = {entry: position for position, entry in enumerate(tensors)}
    layers = [layer_name(model, node) for node in model.nodes]
    steps = tuple(
        SizedCall(
            layers[position],
            node.operator,
            {key: value for key, value in node.attributes.items() if not key.startswith("__")},
            tuple(place.get(entry) for entry in node.inputs),
            tuple(place.get((position, index)) for index in range(layout.output_counts[position])),
            tuple(place[entry] for entry in densified[position] if entry in place),
        )
        for position, node in enumerate(model.nodes_at(batch))
        if not node.is_variable
    )
    mismatches = tuple(
        Mismatch(
            layers[found.node],
            model.nodes[found.node].operator,
            model.nodes[found.entry[0]].name,
            _with_zeros(found.declared),
            _with_zeros(found.needed),
            _with_zeros(found.data_shape),
            found.is_refused,
        )
        for found in layout.mismatches
    )
    sizing = Sizing(
        batch,
        tuple(tensors.values()),
        steps,
        tuple(place[head] for head in model.heads if head in place),
        mismatches,
        obstacle=_obstacle(model, layout),
        missing_inputs=tuple(_missing_inputs(model, layout)),
    )
    if layout.rejection:
        at, shapes, message = layout.rejection
        sizing = sizing._replace(
            rejection=Rejection(layers[at], model.nodes[at].operator, tuple(shapes), message)
        )
    return sizing, place


def _with_zeros(shape: Optional[Shape]) -> Shape:
    return tuple(max(n, 0) for n in shape or ())


def _missing_inputs(model: Model, layout: Layout) -> List[str]:
    """Return the undeclared inputs, unless something else may be why their shape could not be inferred."""
    if layout.rejection or layout.unknown_operators:
        return []
    variables = [node.name for node in layout.unsized() if node.is_variable]
    return [name for name in variables if name not in model.parameter_names and not graph.is_label(name)]


def _obstacle(model: Model, layout: Layout) -> Optional[str]:
    for node in model.nodes:
        if node.name in layout.unknown_operators and node.operator == "Custom":
            return f"{node.name} is an unregistered Custom operator, {node.attributes.get('op_type')}"
        if node.name in layout.unknown_operators:
            complaint = layout.unknown_operators[node.name]
            return f"this MXNet cannot load {node.name} ({node.operator}): {complaint}"
    unsized = [] if layout.rejection else layout.unsized()
    for node in sorted(unsized, key=lambda node: node.is_variable):
        unknown = [model.nodes[source].name for source, _ in node.inputs if model.nodes[source] in unsized]
        if node.is_variable or unknown:
            return f"the shape of {(unknown or [node.name])[0]} is not declared, and cannot be inferred"
        return f"the output shape of {node.name} ({node.operator}) is not known until it runs"
    for node in model.nodes:
        if node.subgraphs:
            return f"the tensors inside {node.name} ({node.operator}) are not sized"
    return None
