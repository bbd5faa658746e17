"""Matrix products, and linear algebra. The long axis is the one that is summed over."""

from ...spec.probe import Pattern
from .entry import (
    COLUMN,
    MATRIX,
    PER_ROW,
    ROW,
    SIGNALS,
    VECTOR,
    Keywords,
    each_of,
    fixed,
    nd,
    np,
    operator,
    rehearsed,
    script,
)

_ROWS_TIMES_ROW: Keywords = {"w": ROW, "out": COLUMN}
_ROW_DOT = lambda x, w, i: x[i, :].dot(w[0, :])
_MATRICES: Keywords = {"inputs": lambda r, c: [(r, 32, 32)], "width": 1024}
# These two work in place, where a folded output would drift off. A matrix of one 1 stays as it is.
_TINY_MATRICES: Keywords = {"x": Pattern(lambda r, c: (c, 1, 1), fill=1), "seconds": (400,)}
_EIGENVALUES = "y = nd.linalg.syevd(x, out=[vectors, out])[1]"

PROBES = [
    *operator(
        "dot",
        nd("dot", "x w"),
        lambda x, w, i: x[i, :].dot(w[:, 0]),
        "elements",
        w=lambda r, c: (c, 1),
        out=COLUMN,
        gradients={"x": lambda dy, w, i, j: dy[i, 0] * w[j, 0]},
    ),
    *operator(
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
    *operator("dot", nd("dot", "a b"), lambda a, b, i, j: a[i, 0] * b[0, j], "output", a=COLUMN, b=ROW),
    *operator(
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
    *operator(
        "linalg_gemm",
        nd("linalg.gemm", "x w b", transpose_b=True, op="_linalg_gemm"),
        lambda x, w, b, i: x[i, :].dot(w[0, :]) + b[i, 0],
        b=COLUMN,
        **_ROWS_TIMES_ROW,
    ),
    *operator(
        "linalg_gemm2",
        nd("linalg.gemm2", "x w", transpose_b=True, op="_linalg_gemm2"),
        _ROW_DOT,
        **_ROWS_TIMES_ROW,
    ),
    *operator(
        "linalg_syrk",
        nd("linalg.syrk", op="_linalg_syrk"),
        lambda x, i: x[i, 0, :].norm() ** 2,
        x=SIGNALS,
        out=lambda r, c: (r, 1, 1),
        seconds=(6,),
    ),
    *operator(
        "einsum",
        script(
            "_npi_einsum", 'y = np.einsum("ij,kj->ik", x, w)', "x w", function="np.einsum", numpy_mode=True
        ),
        _ROW_DOT,
        seconds=(15,),
        **_ROWS_TIMES_ROW,
    ),
    *operator(
        "tensordot",
        np("tensordot", "x w", axes=((1,), (1,)), out=False),
        _ROW_DOT,
        seconds=(10,),
        **_ROWS_TIMES_ROW,
    ),
    rehearsed("_npi_kron", lambda r, c: [(r, c // 2), (1, 2)], width=1024, out=MATRIX, seconds=90),
    rehearsed("_npi_cross", lambda r, c: [(r, 3), (r, 3)], width=3, workspace_bytes=16, seconds=90),
    *each_of(
        "_linalg_trmm _linalg_trsm", lambda r, c: [(c, c), (r, c)], width=16, rightside=True, seconds=15
    ),
    rehearsed("_linalg_potrf", seconds=30, **_MATRICES),
    rehearsed("_linalg_inverse", seconds=60, **_MATRICES),
    rehearsed("_linalg_det", out=PER_ROW, workspace_bytes=4.2, seconds=40, **_MATRICES),
    rehearsed("_linalg_gelqf", lambda r, c: [(r, 2, c // 2)], width=1024, seconds=15),
    *operator(
        "linalg_potri",
        nd("linalg.potri", op="_linalg_potri"),
        lambda x, i: x[i, 0, 0] ** -2,
        "axis",
        out=lambda r, c: (c, 1, 1),
        **_TINY_MATRICES,
    ),
    *operator(
        "linalg_syevd",
        script("_linalg_syevd", _EIGENVALUES, "x", function="nd.linalg.syevd", takes_out=True),
        lambda x, vectors, i: (
            x[i, 0, 0] + 0 * vectors[i, 0, 0]
        ),  # it works in `vectors`, so that place must be private too
        "axis",
        vectors=lambda r, c: (c, 1, 1),
        out=lambda r, c: (c, 1),
        **_TINY_MATRICES,
    ),
]
