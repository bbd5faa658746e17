"""Slicing, indexing, gather and scatter."""

from functools import partial
from typing import Tuple

from ...spec.call import Call
from ...spec.tensor import Shape, Tensor, element_count
from ..attributes import Attributes, count, numbers
from ..common import axis_length, index_along, index_below, mask, moves, sums_nothing
from ..entry import Domain, Extent, Inference, Launch, Memory, Operator, Shapes, Trait, Weights, always


def _places(call: Call, slot: int = 1) -> Shape:
    """Return the axes of the first input that the rows of another input index."""
    return call.inputs[0].shape[: call.inputs[slot].shape[0]]


def _any_places(call: Call) -> Domain:
    return index_below(*_places(call))


def _scattered_places(call: Call) -> Domain:
    return Domain("distinct_index", numbers(call.attributes, "shape")[: call.inputs[1].shape[0]])


def _table_rows(call: Call) -> Domain:
    return index_below(call.inputs[1].shape[0])


def _row_width(table: Tensor) -> int:
    return table.elements // table.shape[0]


def _lookup_extent(call: Call, ids: Tensor, width: int) -> Extent:
    # At worst all ids are the same, and their gradients are one sum.
    return Extent(ids.elements * width, ids.elements if call.train else 1)


def _take_extent(call: Call) -> Extent:
    table, ids = call.inputs
    return _lookup_extent(call, ids, table.elements // axis_length(call, 0))


def _embedding_extent(call: Call) -> Extent:
    ids, table = call.inputs
    return _lookup_extent(call, ids, _row_width(table))


def _embedding_shapes(attributes: Attributes, inputs: Shapes) -> Tuple[Shapes, Shapes]:
    rows, width = int(attributes["input_dim"]), int(attributes["output_dim"])
    return [inputs[0], (rows, width)], [(*inputs[0], width)]


_slice = partial(Operator, traits=Trait.KEEPS_VALUES, extent=moves)

OPERATORS = (
    _slice("slice"),
    _slice("slice_axis"),
    Operator("slice_like", extent=moves),
    Operator("_slice_assign_scalar", extent=moves),
    Operator(
        "Embedding",
        traits=Trait.WEIGHTED | Trait.RETURNS_FLOAT32,
        domains={0: _table_rows},
        extent=_embedding_extent,
        launch=Launch(columns=lambda call: _row_width(call.inputs[1])),
        inference=Inference(_embedding_shapes, from_data=True),
        weights=Weights(fan_in=lambda *_: None),
        memory=Memory(keeps_input=True, own_output=True),
    ),
    Operator(
        "_contrib_SparseEmbedding",
        domains={0: _table_rows},
        weights=Weights(fan_in=lambda *_: None, has_sparse_gradient=always),
    ),
    Operator(
        "take",
        domains={1: index_along(0)},
        extent=_take_extent,
        launch=Launch(columns=lambda call: _row_width(call.inputs[0])),
    ),
    Operator("batch_take", domains={1: index_along(1)}),
    Operator("pick", domains={1: index_along(-1)}, extent=sums_nothing),
    Operator("fill_element_0index", domains={2: index_along(1)}),
    Operator("_sparse_retain", domains={1: index_along(0)}),
    Operator("_npi_advanced_indexing", domains={1: index_along(0)}),
    Operator("_npi_delete", domains={1: index_along(0)}),
    Operator("gather_nd _npi_advanced_indexing_multiple", domains={1: _any_places}),
    Operator("scatter_nd", domains={1: _scattered_places}),
    Operator(
        "one_hot",
        traits=Trait.RETURNS_FLOAT32,
        domains={0: lambda call: index_below(count(call.attributes, "depth"))},
    ),
    Operator(
        "_contrib_index_copy", domains={1: lambda call: Domain("distinct_index", call.inputs[0].shape[:1])}
    ),
    Operator("_npx_index_add", domains={1: _any_places}),
    Operator("_npx_index_update", domains={1: lambda call: Domain("distinct_index", _places(call))}),
    Operator("_ravel_multi_index", domains={0: lambda call: index_below(*numbers(call.attributes, "shape"))}),
    Operator(
        "_unravel_index",
        domains={0: lambda call: index_below(element_count(numbers(call.attributes, "shape")))},
    ),
    Operator("_contrib_boolean_mask", domains={1: mask}),
    # What `x[...] = value` comes down to.
    Operator("_npi_boolean_mask_assign_scalar", traits=Trait.IN_PLACE, domains={1: mask}),
    Operator("_npi_boolean_mask_assign_tensor", traits=Trait.IN_PLACE),
    Operator(
        "_scatter_set_nd",
        traits=Trait.IN_PLACE,
        domains={2: lambda call: Domain("distinct_index", _places(call, 2))},
    ),
)
