"""The diagonals and triangles of matrices."""

from ...spec.probe import Pattern
from ..entry import Operator
from ..formula import Formula, numpy_function
from ..formulas import indexing as formulas
from ..probes import COLUMN, PER_ROW, SIGNALS, SQUARES, closed_form, in_np, nd, np, rehearsed, script, square

_FILL_DIAGONAL = "np.fill_diagonal(x, 9)\ny = x"


OPERATORS = (
    Operator(
        "diag",
        Formula(formulas.diag),
        probes=lambda: closed_form(
            "diag",
            nd("diag", k=lambda r, c: c - 1, axis1=1, axis2=2),
            lambda x, c, i: x[i, 0, c - 1],
            "elements",
            x=Pattern(SIGNALS),
            out=COLUMN,
            also_4g=True,
        ),
    ),
    Operator(
        "_npi_diag _np_diag",
        numpy_function("diag", k=0),
        probes=lambda: in_np(
            np("diag", out=False),
            lambda x, i: x[i, i],
            layout=square,
            out=PER_ROW,
            other_operators=("_np_diag",),
            also_4g=True,
        ),
    ),
    Operator(
        "_npi_diagflat _np_diagflat",
        numpy_function("diagflat", k=0),
        probes=lambda: in_np(
            np("diagflat", out=False),
            lambda x, i, j: x[i] * (i == j),
            x=PER_ROW,
            layout=square,
            other_operators=("_np_diagflat",),
            also_4g=True,
        ),
    ),
    Operator(
        "_npi_diag_indices_from",
        probes=lambda: in_np(
            np("diag_indices_from", out=False, part="[1]"),
            lambda i: i,
            layout=square,
            out=PER_ROW,
            out_dtype="int64",
            tolerance=0,
            also_4g=True,
        ),
    ),
    Operator(
        "_npi_fill_diagonal",
        probes=lambda: in_np(
            script("_npi_fill_diagonal", _FILL_DIAGONAL, "x", function="np.fill_diagonal"),
            lambda x, i, j: 9 if i == j else x[i, j],
            layout=square,
            also_4g=True,
        ),
    ),
    Operator(
        "_npi_diagonal _np_diagonal",
        numpy_function("diagonal", offset=0, axis1=0, axis2=1),
        probes=lambda: rehearsed(
            "_npi_diagonal|_np_diagonal", axis1=1, axis2=2, out=lambda r, c: (r, 32), also_4g=True, **SQUARES
        ),
    ),
    Operator(
        "_npi_tril",
        numpy_function("tril", k=0),
        probes=lambda: rehearsed("_npi_tril", seconds=50, also_4g=True, **SQUARES),
    ),
    Operator(
        "_npi_triu",
        numpy_function("triu", k=0),
        probes=lambda: rehearsed("_npi_triu", seconds=50, also_4g=True, **SQUARES),
    ),
)
