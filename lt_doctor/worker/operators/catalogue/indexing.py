"""Slicing, indexing, gather and scatter. Indices are int64, and point to both sides of each wrap."""

from typing import List

from ...spec.oracle import spot
from ...spec.probe import Formula, Pattern, Probe
from .entry import (
    COLUMN,
    MATRIX,
    PER_ROW,
    ROW,
    SIGNALS,
    VECTOR,
    each_of,
    fixed,
    in_np,
    indices,
    nd,
    operator,
    rehearsed,
    script,
    square,
)
from .kinds import moving

_ROWS = indices(fixed(4), lambda r, c, p: spot(p, r, c))
_COLUMNS = indices(fixed(4), lambda c, p: spot(p, c))
_ONE_A_ROW = indices(PER_ROW, lambda c, k: c - 1 - k % 5)
# Four places of x, as their rows and then their columns.
_PLACES = indices(fixed(2, 4), lambda r, c, p: divmod(spot(p % 4, r * c), c)[p // 4])
_FILL_DIAGONAL = "np.fill_diagonal(x, 9)\ny = x"


def _at_a_row(function: str, expect: Formula) -> List[Probe]:
    spelling = {"function": f"npx.{function}", "numpy_mode": True}
    call = script(f"_npx_{function}", f"y = npx.{function}(x, at, w)", "x at w", **spelling)
    at = indices(fixed(1, 1), lambda r: r - 1, "int32")
    return in_np(function, "", expect, call=call, at=at, w=ROW)


PROBES = moving(
    *operator(
        "slice",
        nd("slice", begin=(0, 1), end=MATRIX),
        lambda x, i, j: x[i, j + 1],
        out=lambda r, c: (r, c - 1),
    ),
    *operator(
        "slice_axis",
        nd("slice_axis", axis=1, begin=1, end=lambda r, c: c),
        lambda x, i, j: x[i, j + 1],
        out=lambda r, c: (r, c - 1),
    ),
    *operator(
        "slice_like",
        nd("slice_like", "x w"),
        lambda x, i, j: x[i, j],
        w=lambda r, c: (r, c - 1),
        out=lambda r, c: (r, c - 1),
    ),
    *operator(
        "getitem",
        script("slice", "y = x[r - 1 :, c - 4 :]", "x"),
        lambda x, r, c, j: x[r - 1, c - 4 + j],
        out=fixed(1, 4),
    ),
    *operator(
        "setitem",
        script("_slice_assign", "x[r - 1 :, c - 4 :] = w\ny = x", "x w"),
        lambda w, x, r, c, i, j: w[0, j - c + 4] if i == r - 1 and j >= c - 4 else x[i, j],
        w=fixed(1, 4),
    ),
    *operator(
        "take",
        nd("take", "x at"),
        lambda x, at, i, j: x[at[i], j],
        "elements",
        at=_ROWS,
        out=lambda r, c: (4, c),
    ),
    *operator(
        "take", nd("take", "x at"), lambda x, at, i: x[at[i]], "axis", x=VECTOR, at=_COLUMNS, out=fixed(4)
    ),
    # Any axis but the first has a kernel of its own.
    *operator(
        "take",
        nd("take", "x at", axis=1),
        lambda x, at, j: x[0, at[j]],
        "axis_inner",
        at=_COLUMNS,
        out=fixed(1, 4),
    ),
    *operator(
        "batch_take",
        nd("batch_take", "x at"),
        lambda x, at, i: x[i, at[i]],
        "elements",  # its indices are int32 by definition, so it has no long axis
        at=_ONE_A_ROW._replace(dtype="int32"),
        out=PER_ROW,
    ),
    *operator("pick", nd("pick", "x at", axis=1), lambda x, at, i: x[i, at[i]], at=_ONE_A_ROW, out=PER_ROW),
    *operator(
        "gather_nd", nd("gather_nd", "x at"), lambda x, at, i: x[at[0, i], at[1, i]], at=_PLACES, out=fixed(4)
    ),
    *operator(
        "scatter_nd",
        nd("scatter_nd", "values at", shape=MATRIX),
        lambda values, at, i, j: sum(values[n] for n in range(4) if (at[0, n], at[1, n]) == (i, j)),
        values=fixed(4),
        at=_PLACES,
        also_at=lambda r, c: [divmod(spot(n, r * c), c) for n in range(4)],
    ),
    *operator(
        "one_hot",
        nd("one_hot", "at", depth=lambda r, c: c),
        lambda at, i, j: int(at[i] == j),
        at=indices(PER_ROW, lambda c: c - 1),
        also_at=lambda c: [(0, c - 1)],
    ),
    *operator(
        "index_copy",
        nd("contrib.index_copy", "x at w", op="_contrib_index_copy"),
        lambda w, x, r, i, j: w[0, j] if i == r - 1 else x[i, j],
        "elements",
        at=indices(fixed(1), lambda r: r - 1),
        w=ROW,
    ),
    *operator(
        "diag",
        nd("diag", k=lambda r, c: c - 1, axis1=1, axis2=2),
        lambda x, c, i: x[i, 0, c - 1],
        "elements",
        x=Pattern(SIGNALS),
        out=COLUMN,
    ),
    *operator(
        "unravel_index",
        nd("unravel_index", "at", shape=MATRIX, out=False, op="_unravel_index"),
        lambda at, c, i, j: divmod(at[j], c)[i],
        at=indices(fixed(4), lambda r, c, p: spot(p, r * c)),
        out=fixed(2, 4),
        cause="size.overflow",
        dtype="int64",
        tolerance=0,
    ),
    *operator(
        "ravel_multi_index",
        nd("ravel_multi_index", "at", shape=MATRIX, out=False, op="_ravel_multi_index"),
        lambda at, c, i: at[0, i] * c + at[1, i],
        at=_PLACES,
        out=fixed(4),
        cause="size.overflow",
        dtype="int64",
        tolerance=0,
    ),
    *_at_a_row("index_add", lambda x, w, r, i, j: x[i, j] + w[0, j] if i == r - 1 else x[i, j]),
    *_at_a_row("index_update", lambda x, w, r, i, j: w[0, j] if i == r - 1 else x[i, j]),
    *in_np(
        "diag",
        "x",
        lambda x, i: x[i, i],
        arguments={"out": False},
        layout=square,
        out=PER_ROW,
        other_operators=("_np_diag",),
    ),
    *in_np(
        "diagflat",
        "x",
        lambda x, i, j: x[i] * (i == j),
        arguments={"out": False},
        x=PER_ROW,
        layout=square,
        other_operators=("_np_diagflat",),
    ),
    *in_np(
        "diag_indices_from",
        "x",
        lambda i: i,
        arguments={"out": False, "part": "[1]"},
        layout=square,
        out=PER_ROW,
        out_dtype="int64",
        tolerance=0,
    ),
    *in_np(
        "fill_diagonal",
        "x",
        lambda x, i, j: 9 if i == j else x[i, j],
        call=script("_npi_fill_diagonal", _FILL_DIAGONAL, "x", function="np.fill_diagonal", numpy_mode=True),
        layout=square,
    ),
    rehearsed(
        "_npi_diagonal|_np_diagonal",
        lambda r, c: [(r, 32, 32)],
        width=1024,
        axis1=1,
        axis2=2,
        out=lambda r, c: (r, 32),
    ),
    *each_of("_npi_tril _npi_triu", lambda r, c: [(r, 32, 32)], width=1024, seconds=50),
)
