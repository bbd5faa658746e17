"""Reductions, arg-reductions, scans and sorting, each along the rows of x."""

from ...spec.oracle import representable
from ...spec.probe import Pattern
from .entry import MATRIX, PER_ROW, VECTOR, Keywords, constant, each_of, in_np, nd, np, operator, rehearsed

_ONES = Pattern(fill=1, mark=lambda k: 1 + k / 256)
# Not the very last, which float32 would round: that is `.precision`'s to find.
_PEAK, _PIT = (
    lambda x, c, i: x[i, :].locate(9, representable(c - 1 - i % 7)),
    lambda x, c, i: x[i, :].locate(-9, representable(c - 1 - i % 7)),
)
_INDEX: Keywords = {"out": PER_ROW, "tolerance": 0}
_SEARCH: Keywords = {**_INDEX, "seconds": (18,), "twin": {"seconds": 30}}
_BY_ROW: Keywords = {"arguments": {"axis": 1}, "out": PER_ROW, "seconds": (30,)}

PROBES = [
    *operator("sum", nd("sum", axis=1), lambda x, i: x[i, :].sum(), out=PER_ROW, seconds=(30,)),
    *operator("mean", nd("mean", axis=1), lambda x, i: x[i, :].mean(), out=PER_ROW, seconds=(30,)),
    *operator(
        "prod", nd("prod", axis=1), lambda x, i: x[i, :].product(), x=_ONES, out=PER_ROW, seconds=(30,)
    ),
    *operator("nansum", nd("nansum", axis=1), lambda x, i: x[i, :].sum(), out=PER_ROW, seconds=(30,)),
    *operator(
        "nanprod", nd("nanprod", axis=1), lambda x, i: x[i, :].product(), x=_ONES, out=PER_ROW, seconds=(30,)
    ),
    *operator("max", nd("max", axis=1), lambda x, i: x[i, :].plant(9 + i % 7), out=PER_ROW, seconds=(30,)),
    *operator("min", nd("min", axis=1), lambda x, i: x[i, :].plant(-9 - i % 7), out=PER_ROW, seconds=(30,)),
    *operator("norm", nd("norm", axis=1), lambda x, i: x[i, :].norm(), out=PER_ROW, seconds=(30,)),
    *operator(
        "argmax", nd("argmax", axis=1, out=False), _PEAK, np=np("argmax", axis=1, out=False), **_SEARCH
    ),
    *operator("argmin", nd("argmin", axis=1, out=False), _PIT, np=np("argmin", axis=1, out=False), **_SEARCH),
    *operator("argmax_channel", nd("argmax_channel", out=False), _PEAK, **_SEARCH),
    *operator("cumsum", nd("cumsum", axis=1), lambda x, i, j: x[i, :].running_sum(j), seconds=(5,)),
    *operator(
        "moments",
        nd("moments", axes=(1,), out=False, part="[1]"),
        lambda x, i: x[i, :].variance(),
        out=PER_ROW,
        workspace_bytes=4,
        seconds=(200,),
    ),
    *each_of("_npi_sum|_np_sum _npi_max|_np_max _npi_min|_np_min _npi_mean", axis=1, out=PER_ROW, seconds=30),
    *each_of("_npi_std _npi_var", axis=1, out=PER_ROW, workspace_bytes=4, seconds=90),
    rehearsed("_npi_average", axis=1, weighted=False, out=PER_ROW, seconds=30),
    rehearsed("_npi_trace|_np_trace", lambda r, c: [(r, 32, 32)], width=1024, axis1=1, axis2=2, out=PER_ROW),
    rehearsed("_npi_diff", axis=1, seconds=60),
    # On ordinary data these would overflow, or give the same answer wherever they read.
    *in_np("prod", "x", lambda x, i: x[i, :].product(), x=_ONES, other_operators=("_np_prod",), **_BY_ROW),
    *in_np(
        "all",
        "x",
        lambda x, i: x[i, :].plant(0),
        x=constant(MATRIX, 1),
        other_operators=("_np_all",),
        out_dtype="bool",
        **_BY_ROW,
    ),
    *in_np(
        "any",
        "x",
        lambda x, i: x[i, :].plant(1),
        x=constant(MATRIX, 0),
        other_operators=("_np_any",),
        out_dtype="bool",
        **_BY_ROW,
    ),
    *in_np(
        "ediff1d",
        "x",
        lambda x, i: x[i + 1] - x[i],
        "axis",
        arguments={"out": False},
        x=VECTOR,
        out=lambda r, c: (c - 1,),
    ),
    # These keep a copy of the input and a 64-bit index for each element.
    *operator(
        "topk",
        nd("topk", axis=1, k=1, dtype="int64", out=False, part=".reshape((-1,))"),
        _PEAK,
        workspace_bytes=12,  # it touches 8, but the kernel must grant all 12 at once
        seconds=(20,),
        **_INDEX,
    ),
    *operator(
        "sort",
        nd("sort", axis=1, is_ascend=False),
        lambda x, i, j: x[i, :].ranked(j),
        workspace_bytes=16,
        seconds=(100,),
    ),
    *operator(
        "argsort",
        nd("argsort", axis=1, is_ascend=False, dtype="int64", out=False, part="[:, 0]"),
        _PEAK,
        workspace_bytes=24,
        seconds=(100,),
        **_INDEX,
    ),
    rehearsed("_npi_percentile", axis=1, q_scalar=30, out=PER_ROW, workspace_bytes=28, seconds=300),
]
