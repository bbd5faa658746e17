"""Operators that count or search a whole array."""

from ...spec.probe import Pattern
from .entry import VECTOR, Keywords, fixed, in_np, nd, operator, script

# Ones at the edges, which are what is counted or found.
_ONES = Pattern(VECTOR, mark=lambda: 1, edges_only=True)
_COUNTS: Keywords = {
    "expect": lambda x, c, i: (c - x[:].sum(), x[:].sum())[i],
    "out": fixed(2),
    "tolerance": 0,
}
_NO_OUT = {"out": False}

PROBES = [
    *operator(
        "histogram",
        nd("histogram", bins=2, range=(0, 2), out=False, part="[0]", op="_histogram"),
        cases="axis",
        x=_ONES,
        workspace_bytes=4,
        seconds=(30,),
        **_COUNTS,
    ),
    *in_np("bincount", "x", case="axis", arguments=_NO_OUT, x=_ONES, dtype="int32", seconds=(10,), **_COUNTS),
    *in_np(
        "unique",
        "x",
        lambda c, i: i * (1 + c % 11),
        "axis",
        arguments=_NO_OUT,
        x=_ONES._replace(mark=lambda c: 1 + c % 11),
        out=fixed(2),
        workspace_bytes=4,
        seconds=(40,),
    ),
    *in_np(
        "nonzero",
        "",
        lambda c: c - 1,
        "axis",
        call=script("_npx_nonzero", "y = npx.nonzero(x)[-1]", "x", function="npx.nonzero", numpy_mode=True),
        x=_ONES,
        out=fixed(1),
        tolerance=0,
        workspace_bytes=8,
        seconds=(20,),
    ),
    *in_np(
        "constraint_check",
        "",
        lambda: 1,
        call=script(
            "_npx_constraint_check",
            "y = npx.constraint_check(x)",
            "x",
            function="npx.constraint_check",
            numpy_mode=True,
        ),
        x=Pattern(fill=1, mark=None),
        dtype="bool",
        out=fixed(1),
        seconds=(30,),
    ),
]
