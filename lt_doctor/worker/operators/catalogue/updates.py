"""Optimizer updates, and conversions to and from sparse storage."""

from math import sqrt

from ...spec.probe import Pattern
from .entry import COLUMN, MATRIX, fixed, nd, operator, script

# Each dense array ends with a mark, which must be the last value stored.
_TO_CSR = """\
s = nd.cast_storage(x, "csr")
y = numpy.array([s.data.asnumpy()[-1], s.indices.asnumpy()[-1], s.data.asnumpy()[0]], "float64")"""

_TO_ROW_SPARSE = """\
s = nd.cast_storage(x, "row_sparse")
y = numpy.array([s.data.asnumpy()[-1, -1], s.indices.asnumpy()[-1], s.data.asnumpy()[0, 0]], "float64")"""

_CORNERS = """\
starts = numpy.array([0] + [1] * (r - 1) + [2])
s = nd.sparse.csr_matrix((values, numpy.array([0, c - 1]), starts), shape=(r, c))
"""

PROBES = [
    *operator(
        "sgd_update", nd("sgd_update", "x g", lr=0.25), lambda x, g, i, j: x[i, j] - g[i, j] / 4, g=MATRIX
    ),
    *operator(
        "sgd_mom_update",
        nd("sgd_mom_update", "x g m", lr=0.25, momentum=0.5),
        lambda x, m, g, i, j: x[i, j] + m[i, j] / 2 - g[i, j] / 4,
        g=MATRIX,
        m=MATRIX,
        seconds=(6,),
    ),
    *operator(
        "adam_update",
        nd("adam_update", "x g m v", lr=0.25, beta1=0.5, beta2=0.5),
        lambda x, m, g, v, i, j: x[i, j] - (m[i, j] + g[i, j]) / 8 / sqrt((v[i, j] + g[i, j] ** 2) / 2),
        g=MATRIX,
        m=MATRIX,
        v=MATRIX,
        seconds=(12,),
    ),
    *operator(
        "signsgd_update",
        nd("signsgd_update", "x g", lr=0.25),
        lambda x, g, i, j: x[i, j] - (g[i, j] > 0) / 4,
        g=MATRIX,
        seconds=(6,),
    ),
    *operator(
        "to_csr",
        script("cast_storage", _TO_CSR, "x"),
        lambda x, r, c, i: (x[r - 1, c - 1], c - 1, x[0, 0])[i],
        out=fixed(3),
        tolerance=0,
        seconds=(5,),
    ),
    *operator(
        "to_row_sparse",
        script("cast_storage", _TO_ROW_SPARSE, "x"),
        lambda x, r, c, i: (x[r - 1, c - 1], r - 1, x[0, 0])[i],
        "elements",
        out=fixed(3),
        tolerance=0,
    ),
    *operator(
        "csr_to_dense",
        script("cast_storage", _CORNERS + 'y = nd.cast_storage(s, "default", out=out)', takes_out=True),
        lambda values, r, c, i, j: values[0] * (i + j == 0) + values[1] * (i + j == r + c - 2),
        values=Pattern(fixed(2)),
    ),
    *operator(
        "sparse_dot",
        script("dot", _CORNERS + "y = nd.sparse.dot(s, w)"),
        lambda values, w, r, c, i: values[0] * w[0, 0] * (i == 0) + values[1] * w[c - 1, 0] * (i == r - 1),
        "axis",
        values=fixed(2),
        w=lambda r, c: (c, 1),
        out=COLUMN,
    ),
]
