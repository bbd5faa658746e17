"""Matrix products, and the layer that is one."""

from typing import Optional, Tuple

from ...spec.call import Call
from ...spec.tensor import Shape, element_count
from ..attributes import Attributes, is_on
from ..common import aligned, output_shape
from ..entry import Extent, ExtraMemory, Inference, Operator, Shapes, Trait, Weights
from ..formula import Formula, numpy_function
from ..formulas import products as formulas
from ..lazy import numpy
from ..probes import (
    COLUMN,
    CORNERS,
    MATRIX,
    ROW,
    SIGNALS,
    VECTOR,
    Keywords,
    closed_form,
    fixed,
    long_sum,
    nd,
    np,
    rehearsed,
    script,
)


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


_OUT_OF_PLACE = ExtraMemory(keeps_input=True, own_output=True)

# For the probes, whose long axis is the one that is summed over.
_ROWS_TIMES_ROW: Keywords = {"w": ROW, "out": COLUMN}
_ROW_DOT = lambda x, w, i: x[i, :].dot(w[0, :])

OPERATORS = (
    Operator(
        "FullyConnected",
        Formula(formulas.fully_connected),
        traits=Trait.WEIGHTED,
        extent=_fully_connected_extent,
        inference=Inference(_fully_connected_shapes, from_data=True),
        weights=Weights(needs_every_row=lambda _, slot: slot > 0),
        memory=_OUT_OF_PLACE,
        probes=lambda: closed_form(
            "fully_connected",
            nd("FullyConnected", "x w", num_hidden=1, no_bias=True),
            _ROW_DOT,
            gradients={"x": lambda dy, w, i, j: dy[i, 0] * w[0, j]},
            onednn=True,
            **_ROWS_TIMES_ROW,
        ),
    ),
    Operator(
        "dot",
        Formula(formulas.dot),
        extent=lambda call: _matrices_extent(call) if len(call.inputs[0].shape) == 2 else None,
        weights=Weights(has_sparse_gradient=_multiplies_csr),
        memory=_OUT_OF_PLACE,
        probes=lambda: [
            *closed_form(
                "dot",
                nd("dot", "x w"),
                lambda x, w, i: x[i, :].dot(w[:, 0]),
                "elements",
                w=lambda r, c: (c, 1),
                out=COLUMN,
                gradients={"x": lambda dy, w, i, j: dy[i, 0] * w[j, 0]},
            ),
            *closed_form(
                "dot",
                nd("dot", "x w", out=False),
                lambda x, w: x[:].dot(w[:]),
                "axis",
                x=VECTOR,
                w=VECTOR,
                out=fixed(1),
                np=np("dot", "x w", out=False),
                twin={"other_operators": ("_np_dot",)},  # its name before 2.0
                standard="axis",
            ),
            *closed_form(
                "dot", nd("dot", "a b"), lambda a, b, i, j: a[i, 0] * b[0, j], "output", a=COLUMN, b=ROW
            ),
            *closed_form(
                "sparse_dot",
                script("dot", CORNERS + "y = nd.sparse.dot(s, w)"),
                lambda values, w, r, c, i: (
                    values[0] * w[0, 0] * (i == 0) + values[1] * w[c - 1, 0] * (i == r - 1)
                ),
                "axis",
                values=fixed(2),
                w=lambda r, c: (c, 1),
                out=COLUMN,
            ),
            *long_sum("dot", "dot", lambda r, c: [(r, c), (c, r)], out=fixed(1)),
        ],
    ),
    Operator(
        "batch_dot",
        Formula(formulas.batch_dot),
        extent=_matrices_extent,
        memory=_OUT_OF_PLACE,
        probes=lambda: closed_form(
            "batch_dot",
            nd("batch_dot", "x w"),
            lambda x, w, i: x[i, 0, :].dot(w[i, :, 0]),
            x=SIGNALS,
            w=lambda r, c: (r, c, 1),
            out=lambda r, c: (r, 1, 1),
            np=np("matmul", "x w"),
            twin={"seconds": 12},
            onednn=True,
        ),
    ),
    Operator("_npi_dot _np_dot", numpy_function("dot"), memory=ExtraMemory(keeps_input=True)),
    Operator(
        "_npi_matmul",
        numpy_function("matmul"),
        traits=Trait.MULTIPLIES,
        extent=_matrices_extent,
        memory=ExtraMemory(keeps_input=True),
    ),
    Operator(
        "_linalg_gemm2",
        Formula(formulas.gemm),
        extent=_matrices_extent,
        probes=lambda: closed_form(
            "linalg_gemm2",
            nd("linalg.gemm2", "x w", transpose_b=True),
            _ROW_DOT,
            **_ROWS_TIMES_ROW,
        ),
    ),
    Operator(
        "_npi_kron",
        numpy_function("kron"),
        inference=output_shape(lambda _, inputs: [a * b for a, b in zip(*aligned(inputs))]),
        probes=lambda: rehearsed(
            "_npi_kron", lambda r, c: [(r, c // 2), (1, 2)], width=1024, out=MATRIX, seconds=90
        ),
    ),
    Operator("khatri_rao", Formula(formulas.khatri_rao), inference=output_shape(_khatri_rao_shape)),
    Operator(
        "_linalg_gemm",
        Formula(formulas.gemm),
        probes=lambda: closed_form(
            "linalg_gemm",
            nd("linalg.gemm", "x w b", transpose_b=True),
            lambda x, w, b, i: x[i, :].dot(w[0, :]) + b[i, 0],
            b=COLUMN,
            **_ROWS_TIMES_ROW,
        ),
    ),
    Operator(
        "_linalg_syrk",
        Formula(formulas.gram_matrix),
        probes=lambda: closed_form(
            "linalg_syrk",
            nd("linalg.syrk"),
            lambda x, i: x[i, 0, :].norm() ** 2,
            x=SIGNALS,
            out=lambda r, c: (r, 1, 1),
            seconds=(6,),
        ),
    ),
    Operator(
        "_npi_einsum",
        Formula(
            lambda call, *inputs: numpy.einsum(call.attributes.get("subscripts"), *inputs, optimize=True)
        ),
        probes=lambda: closed_form(
            "einsum",
            script("_npi_einsum", 'y = np.einsum("ij,kj->ik", x, w)', "x w", function="np.einsum"),
            _ROW_DOT,
            seconds=(15,),
            **_ROWS_TIMES_ROW,
        ),
    ),
    Operator(
        "_npi_tensordot",
        Formula(formulas.tensordot),
        probes=lambda: closed_form(
            "tensordot",
            np("tensordot", "x w", axes=((1,), (1,)), out=False),
            _ROW_DOT,
            seconds=(10,),
            **_ROWS_TIMES_ROW,
        ),
    ),
    Operator("_npi_tensordot_int_axes", numpy_function("tensordot", axes=2)),
    Operator(
        "_npi_cross",
        numpy_function("cross", axisa=-1, axisb=-1, axisc=-1),
        probes=lambda: rehearsed(
            "_npi_cross", lambda r, c: [(r, 3), (r, 3)], width=3, workspace_bytes=16, seconds=90
        ),
    ),
    Operator("_contrib_fft _contrib_ifft"),
)
