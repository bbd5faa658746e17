"""Copies of an array: as it is, in another dtype, or in another storage."""

from functools import partial

from ...spec.probe import Pattern
from ..common import moves
from ..entry import Inference, Operator, Trait
from ..formula import Formula, identity, no_gradient
from ..formulas import copies as formulas
from ..probes import CORNERS, closed_form, fixed, nd, rehearsed, script

_copy = partial(Operator, traits=Trait.KEEPS_VALUES, extent=moves)

# For the probes.
#
# Each dense array ends with a mark, which must be the last value stored.
_TO_CSR = """\
s = nd.cast_storage(x, "csr")
y = numpy.array([s.data.asnumpy()[-1], s.indices.asnumpy()[-1], s.data.asnumpy()[0]], "float64")"""

_TO_ROW_SPARSE = """\
s = nd.cast_storage(x, "row_sparse")
y = numpy.array([s.data.asnumpy()[-1, -1], s.indices.asnumpy()[-1], s.data.asnumpy()[0, 0]], "float64")"""


OPERATORS = (
    _copy(
        "_copy _npi_copy _np_copy",
        Formula(identity),
        probes=lambda: rehearsed("_npi_copy|_np_copy", seconds=2, also_4g=True),
    ),
    Operator(
        "_copyto",
        Formula(identity),
        extent=moves,
        probes=lambda: closed_form(
            "copyto",
            script("_copyto", "y = x.copyto(out)", "x", takes_out=True),
            lambda x, i, j: x[i, j],
            other_operators=("_copy",),
            also_4g=True,
        ),
    ),
    Operator("_identity_with_attr_like_rhs", Formula(identity)),
    _copy(
        "BlockGrad",
        Formula(identity, no_gradient),
        traits=Trait.KEEPS_VALUES | Trait.STOPS_GRADIENT,
        probes=lambda: rehearsed("BlockGrad", subject="block_grad", seconds=2, also_4g=True),
    ),
    _copy(
        "Cast amp_cast",
        Formula(formulas.cast, formulas.cast_objective),
        probes=lambda: closed_form(
            "cast",
            nd("cast", dtype="float64", op="Cast"),
            lambda x, i, j: x[i, j],
            out_dtype="float64",
            also_4g=True,
        ),
    ),
    Operator("amp_multicast", Formula(lambda _, *inputs: inputs)),
    Operator(
        "cast_storage",
        Formula(identity),
        inference=Inference(storage=lambda attributes: attributes.get("stype", "default")),
        probes=lambda: [
            *closed_form(
                "to_csr",
                script("cast_storage", _TO_CSR, "x"),
                lambda x, r, c, i: (x[r - 1, c - 1], c - 1, x[0, 0])[i],
                out=fixed(3),
                tolerance=0,
                seconds=(5,),
            ),
            *closed_form(
                "to_row_sparse",
                script("cast_storage", _TO_ROW_SPARSE, "x"),
                lambda x, r, c, i: (x[r - 1, c - 1], r - 1, x[0, 0])[i],
                "elements",
                out=fixed(3),
                tolerance=0,
            ),
            *closed_form(
                "csr_to_dense",
                script(
                    "cast_storage", CORNERS + 'y = nd.cast_storage(s, "default", out=out)', takes_out=True
                ),
                lambda values, r, c, i, j: values[0] * (i + j == 0) + values[1] * (i + j == r + c - 2),
                values=Pattern(fixed(2)),
            ),
        ],
    ),
)
