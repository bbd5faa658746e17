"""Slicing, indexing, gather and scatter. Indices are int64, and point to both sides of each wrap."""

from typing import List

from ...spec.probe import Pattern, Probe
from .entry import SQUARE, Sized, each_of, in_np, indices, nd, operator, rehearsed, script
from .kinds import moving

_ROWS = indices("4,", "spot(p, r, c)")
_COLUMNS = indices("4,", "spot(p, c)")
_ONE_A_ROW = indices("r,", "c - 1 - k % 5")
# Four places of x, as their rows and then their columns.
_PLACES = indices("2, 4", "divmod(spot(p % 4, r * c), c)[p // 4]")
_AT_PLACES = "[divmod(spot(n, r * c), c) for n in range(4)]"
_FILL_DIAGONAL = "np.fill_diagonal(x, 9)\ny = x"


def _at_a_row(function: str, there: str) -> List[Probe]:
    spelling = {"function": f"npx.{function}", "numpy_mode": True}
    call = script(f"_npx_{function}", f"y = npx.{function}(x, at, w)", "x at w", **spelling)
    at = indices("1, 1", "r - 1", "int32")
    return in_np(function, "", f"{there} if i == r - 1 else x[i, j]", call=call, at=at, w="1, c")


PROBES = moving(
    *operator("slice", nd("slice", begin=(0, 1), end=Sized("(r, c)")), "x[i, j + 1]", out="r, c - 1"),
    *operator("slice_axis", nd("slice_axis", axis=1, begin=1, end=Sized("c")), "x[i, j + 1]", out="r, c - 1"),
    *operator("slice_like", nd("slice_like", "x w"), "x[i, j]", w="r, c - 1", out="r, c - 1"),
    *operator(
        "getitem",
        script("slice", "y = x[r - 1 :, c - 4 :]", "x"),
        "x[r - 1, c - 4 + j]",
        out="1, 4",
    ),
    *operator(
        "setitem",
        script("_slice_assign", "x[r - 1 :, c - 4 :] = w\ny = x", "x w"),
        "w[0, j - c + 4] if i == r - 1 and j >= c - 4 else x[i, j]",
        w="1, 4",
    ),
    *operator("take", nd("take", "x at"), "x[at[i], j]", "elements", at=_ROWS, out="4, c"),
    *operator("take", nd("take", "x at"), "x[at[i]]", "axis", x="c,", at=_COLUMNS, out="4,"),
    # Any axis but the first has a kernel of its own.
    *operator("take", nd("take", "x at", axis=1), "x[0, at[j]]", "axis_inner", at=_COLUMNS, out="1, 4"),
    *operator(
        "batch_take",
        nd("batch_take", "x at"),
        "x[i, at[i]]",
        "elements",  # its indices are int32 by definition, so it has no long axis
        at=_ONE_A_ROW._replace(dtype="int32"),
        out="r,",
    ),
    *operator("pick", nd("pick", "x at", axis=1), "x[i, at[i]]", at=_ONE_A_ROW, out="r,"),
    *operator("gather_nd", nd("gather_nd", "x at"), "x[at[0, i], at[1, i]]", at=_PLACES, out="4,"),
    *operator(
        "scatter_nd",
        nd("scatter_nd", "values at", shape=Sized("(r, c)")),
        "sum(values[n] for n in range(4) if (at[0, n], at[1, n]) == (i, j))",
        values="4,",
        at=_PLACES,
        also_at=_AT_PLACES,
    ),
    *operator(
        "one_hot",
        nd("one_hot", "at", depth=Sized("c")),
        "int(at[i] == j)",
        at=indices("r,", "c - 1"),
        also_at="[(0, c - 1)]",
    ),
    *operator(
        "index_copy",
        nd("contrib.index_copy", "x at w", op="_contrib_index_copy"),
        "w[0, j] if i == r - 1 else x[i, j]",
        "elements",
        at=indices("1,", "r - 1"),
        w="1, c",
    ),
    *operator(
        "diag",
        nd("diag", k=Sized("c - 1"), axis1=1, axis2=2),
        "x[i, 0, c - 1]",
        "elements",
        x=Pattern("r, 1, c"),
        out="r, 1",
    ),
    *operator(
        "unravel_index",
        nd("unravel_index", "at", shape=Sized("(r, c)"), out=False, op="_unravel_index"),
        "divmod(at[j], c)[i]",
        at=indices("4,", "spot(p, r * c)"),
        out="2, 4",
        cause="size.overflow",
        dtype="int64",
        tolerance=0,
    ),
    *operator(
        "ravel_multi_index",
        nd("ravel_multi_index", "at", shape=Sized("(r, c)"), out=False, op="_ravel_multi_index"),
        "at[0, i] * c + at[1, i]",
        at=_PLACES,
        out="4,",
        cause="size.overflow",
        dtype="int64",
        tolerance=0,
    ),
    *_at_a_row("index_add", "x[i, j] + w[0, j]"),
    *_at_a_row("index_update", "w[0, j]"),
    *in_np(
        "diag",
        "x",
        "x[i, i]",
        arguments={"out": False},
        layout=SQUARE,
        out="r,",
        other_operators=("_np_diag",),
    ),
    *in_np(
        "diagflat",
        "x",
        "x[i] * (i == j)",
        arguments={"out": False},
        x="r,",
        layout=SQUARE,
        other_operators=("_np_diagflat",),
    ),
    *in_np(
        "diag_indices_from",
        "x",
        "i",
        arguments={"out": False, "part": "[1]"},
        layout=SQUARE,
        out="r,",
        out_dtype="int64",
        tolerance=0,
    ),
    *in_np(
        "fill_diagonal",
        "x",
        "9 if i == j else x[i, j]",
        call=script("_npi_fill_diagonal", _FILL_DIAGONAL, "x", function="np.fill_diagonal", numpy_mode=True),
        layout=SQUARE,
    ),
    rehearsed("_npi_diagonal|_np_diagonal", "r, 32, 32", width=1024, axis1=1, axis2=2, out="r, 32"),
    *each_of("_npi_tril _npi_triu", "r, 32, 32", width=1024, seconds=50),
)
