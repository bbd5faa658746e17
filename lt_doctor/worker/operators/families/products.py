"""Matrix products, and the layer that is one."""

from typing import Optional, Tuple

from ...spec.call import Call
from ...spec.tensor import Shape, element_count
from ..attributes import Attributes, is_on
from ..common import aligned, output_shape
from ..entry import Extent, Inference, Memory, Operator, Shapes, Trait, Weights


def _fully_connected_extent(call: Call) -> Extent:
    data, (units, width) = call.inputs[0], call.inputs[1].shape
    rows = data.elements // width
    return Extent(rows * units, max(width, rows, units) if call.train else width)


def _fully_connected_shapes(attributes: Attributes, inputs: Shapes) -> Tuple[Shapes, Shapes]:
    data, units = inputs[0], int(attributes["num_hidden"])
    rows = (data[0], element_count(data[1:])) if is_on(attributes, "flatten", True) else data
    return [data, (units, rows[-1]), (units,)], [(*rows[:-1], units)]


def _matrices_extent(call: Call) -> Optional[Extent]:
    first, second = (tensor.shape for tensor in call.inputs[:2])
    if min(len(first), len(second)) < 2 or first[:-2] != second[:-2]:
        return None
    rows = first[-1] if is_on(call.attributes, "transpose_a") else first[-2]
    columns = second[-2] if is_on(call.attributes, "transpose_b") else second[-1]
    return Extent(element_count(first[:-2]) * rows * columns, max(*first[-2:], *second[-2:]))


def _multiplies_csr(call: Call) -> bool:
    is_transposed = is_on(call.attributes, "transpose_a") or is_on(call.attributes, "transpose_b")
    return call.inputs[0].storage == "csr" and not is_transposed


def _khatri_rao_shape(_: Attributes, inputs: Shapes) -> Shape:
    return (element_count(shape[0] for shape in inputs), inputs[0][1])


_OUT_OF_PLACE = Memory(keeps_input=True, own_output=True)

OPERATORS = (
    Operator(
        "FullyConnected",
        traits=Trait.WEIGHTED,
        extent=_fully_connected_extent,
        inference=Inference(_fully_connected_shapes, from_data=True),
        weights=Weights(needs_every_row=lambda _, slot: slot > 0),
        memory=_OUT_OF_PLACE,
    ),
    Operator(
        "dot",
        extent=lambda call: _matrices_extent(call) if len(call.inputs[0].shape) == 2 else None,
        weights=Weights(has_sparse_gradient=_multiplies_csr),
        memory=_OUT_OF_PLACE,
    ),
    Operator("batch_dot", extent=_matrices_extent, memory=_OUT_OF_PLACE),
    Operator("_npi_dot _np_dot", memory=Memory(keeps_input=True)),
    Operator("_npi_matmul", extent=_matrices_extent, memory=Memory(keeps_input=True)),
    Operator("_linalg_gemm2", extent=_matrices_extent),
    Operator(
        "_npi_kron", inference=output_shape(lambda _, inputs: [a * b for a, b in zip(*aligned(inputs))])
    ),
    Operator("khatri_rao", inference=output_shape(_khatri_rao_shape)),
)
