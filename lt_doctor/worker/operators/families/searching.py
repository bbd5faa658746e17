"""Searching, sorting and counting."""

from functools import partial
from typing import Any, List, Optional

from ...spec.call import Call, Spelling
from ...spec.cure import Cast, Cure, OtherAttributes, OtherCall
from ...spec.oracle import last_odd, representable
from ...spec.probe import Pattern
from ..attributes import Attributes, count, is_on, number
from ..common import flat_without_axis, index_below, lengths_up_to, mask, sums_nothing
from ..entry import Cures, ExtraMemory, Operator, Positions, Trait
from ..formula import Formula, numpy_function
from ..formulas import searching as formulas
from ..probes import (
    COLUMN,
    EXACT_INDEX,
    ONE_MATRIX,
    PER_ROW,
    VECTOR,
    Keywords,
    closed_form,
    fixed,
    in_np,
    large_workspace,
    nd,
    np,
    rehearsed,
    script,
)


def _is_topk_positions(attributes: Attributes, output: int) -> bool:
    return (attributes.get("ret_typ", "indices"), output) in (("indices", 0), ("both", 1))


def _use_topk(call: Call, cast: Cast, default_axis: Optional[int], ascends: bool) -> List[Cure]:
    if call.spelling.numpy_mode:
        return [cast]
    axis = number(call.attributes, "axis", default_axis)
    attributes = {"axis": str(axis), "k": "1", "dtype": "int32", "is_ascend": str(ascends)}
    keeps_the_axis = axis is None or is_on(call.attributes, "keepdims") or len(call.inputs[0].shape) == 1
    spelling = Spelling("nd.topk", part="" if keeps_the_axis else f".squeeze({axis})")
    return [
        OtherCall("Ask topk for integer indices.", Call("topk", attributes, call.inputs, spelling=spelling)),
        cast,
    ]


def _search(names: str, default_axis: Optional[int] = None, ascends: bool = False, **more: Any) -> Operator:
    """Return the entry of an operator that finds the largest value, or with `ascends` the least."""
    cures = Cures(for_positions=partial(_use_topk, default_axis=default_axis, ascends=ascends))
    return Operator(names, positions=Positions(default_axis), cures=cures, **more)


_ASK_FOR_INTEGERS = Cures(
    for_positions=lambda *_: [OtherAttributes("Ask for integer indices.", {"dtype": "int32"})]
)
# A sort keeps the values, their positions, and the number of each one's row.
_sorting = partial(Operator, extent=sums_nothing, memory=ExtraMemory(input_copies=3))

# For the probes.
_INTEGER_INDICES = OtherAttributes('Ask for integer indices: dtype="int32" or "int64".', {"dtype": "int32"})
_INTEGER_TOPK = nd("topk", axis=1, k=1, dtype="int32", out=False, part=".reshape((-1,))")
_LAST_ODD = lambda x, c, i: x[i, :].locate(9, last_odd(c))
# Not the very last, which float32 would round: that is `.precision`'s to find.
_PEAK, _PIT = (
    lambda x, c, i: x[i, :].locate(9, representable(c - 1 - i % 7)),
    lambda x, c, i: x[i, :].locate(-9, representable(c - 1 - i % 7)),
)
_INDEX: Keywords = {"out": PER_ROW, "tolerance": 0}
_SEARCH: Keywords = {**_INDEX, "seconds": (18,), "twin": {"seconds": 30}}
# Ones at the edges, which are what is counted or found.
_ONES = Pattern(VECTOR, mark=lambda: 1, edges_only=True)
_COUNTS: Keywords = {
    "expect": lambda x, c, i: (c - x[:].sum(), x[:].sum())[i],
    "out": fixed(2),
    "tolerance": 0,
}

OPERATORS = (
    _search(
        "argmax _npi_argmax",
        formula=formulas.best_position("argmax"),
        extent=sums_nothing,
        probes=lambda: [
            *closed_form(
                "argmax",
                nd("argmax", axis=1, out=False),
                _PEAK,
                np=np("argmax", axis=1, out=False),
                **_SEARCH,
            ),
            *closed_form(
                "argmax",
                nd("argmax", axis=1, out=False),
                _LAST_ODD,
                "precision",
                out=PER_ROW,
                np=np("argmax", axis=1, out=False),
                cures=(OtherCall('Ask for integer indices: nd.topk(x, k=1, dtype="int32").', _INTEGER_TOPK),),
                level="standard",
                **EXACT_INDEX,
            ),
        ],
    ),
    _search(
        "argmin _npi_argmin",
        formula=formulas.best_position("argmin"),
        ascends=True,
        extent=sums_nothing,
        probes=lambda: closed_form(
            "argmin", nd("argmin", axis=1, out=False), _PIT, np=np("argmin", axis=1, out=False), **_SEARCH
        ),
    ),
    _search(
        "argmax_channel",
        formula=Formula(lambda _, x: x.argmax(1)),
        default_axis=1,
        probes=lambda: closed_form("argmax_channel", nd("argmax_channel", out=False), _PEAK, **_SEARCH),
    ),
    _sorting(
        "topk",
        Formula(formulas.topk),
        traits=Trait.RETURNS_FLOAT32,
        positions=Positions(-1, _is_topk_positions),
        cures=_ASK_FOR_INTEGERS,
        probes=lambda: [
            # These keep a copy of the input and a 64-bit index for each element.
            *closed_form(
                "topk",
                nd("topk", axis=1, k=1, dtype="int64", out=False, part=".reshape((-1,))"),
                _PEAK,
                workspace_bytes=12,  # it touches 8, but the kernel must grant all 12 at once
                seconds=(20,),
                **_INDEX,
            ),
            *closed_form(
                "topk",
                nd("topk", axis=1, k=1, out=False, part=".reshape((-1,))"),
                _LAST_ODD,
                "precision",
                out=PER_ROW,
                cures=(_INTEGER_INDICES,),
                **EXACT_INDEX,
            ),
            *large_workspace(
                "topk", "topk", ONE_MATRIX, 2**27 * 3 // 2, 12, out=COLUMN, level="standard-int32", seconds=2
            ),
        ],
    ),
    _sorting(
        "sort",
        Formula(lambda call, x: formulas.ranked(call, x, "value", True)),
        inference=flat_without_axis(-1),
        probes=lambda: [
            *closed_form(
                "sort",
                nd("sort", axis=1, is_ascend=False),
                lambda x, i, j: x[i, :].ranked(j),
                workspace_bytes=16,
                seconds=(100,),
            ),
            *large_workspace("sort", "sort", ONE_MATRIX, 2**27 * 3 // 2, 12),
        ],
    ),
    _sorting(
        "argsort",
        Formula(lambda call, x: formulas.ranked(call, x, "indices", True)),
        traits=Trait.RETURNS_FLOAT32,
        positions=Positions(-1),
        inference=flat_without_axis(-1),
        cures=_ASK_FOR_INTEGERS,
        probes=lambda: [
            *closed_form(
                "argsort",
                nd("argsort", axis=1, is_ascend=False, dtype="int64", out=False, part="[:, 0]"),
                _PEAK,
                workspace_bytes=24,
                seconds=(100,),
                **_INDEX,
            ),
            *closed_form(
                "argsort",
                nd("argsort", axis=1, is_ascend=False, out=False, part="[:, 0]"),
                _LAST_ODD,
                "precision",
                out=PER_ROW,
                cures=(_INTEGER_INDICES,),
                **EXACT_INDEX,
            ),
            *large_workspace("argsort", "argsort", ONE_MATRIX, 2**27 * 3 // 2, 12),
        ],
    ),
    Operator(
        "_npi_bincount",
        Formula(formulas.bincount),
        traits=Trait.SHAPED_BY_VALUES,
        domains={0: lambda call: index_below(number(call.attributes, "minlength") or 100)},
        probes=lambda: in_np(
            np("bincount", out=False), case="axis", x=_ONES, dtype="int32", seconds=(10,), **_COUNTS
        ),
    ),
    Operator(
        "_npx_nonzero",
        numpy_function("argwhere"),
        traits=Trait.SHAPED_BY_VALUES,
        domains={0: mask},
        probes=lambda: in_np(
            script("_npx_nonzero", "y = npx.nonzero(x)[-1]", "x", function="npx.nonzero"),
            lambda c: c - 1,
            "axis",
            x=_ONES,
            out=fixed(1),
            tolerance=0,
            workspace_bytes=8,
            seconds=(20,),
        ),
    ),
    Operator(
        "_npx_constraint_check",
        domains={0: lambda _: lengths_up_to(1)},
        probes=lambda: in_np(
            script(
                "_npx_constraint_check", "y = npx.constraint_check(x)", "x", function="npx.constraint_check"
            ),
            lambda: 1,
            x=Pattern(fill=1, mark=None),
            dtype="bool",
            out=fixed(1),
            seconds=(30,),
        ),
    ),
    Operator(
        "_contrib_count_sketch", domains={1: lambda call: index_below(count(call.attributes, "out_dim"))}
    ),
    Operator(
        "_npi_percentile",
        probes=lambda: rehearsed(
            "_npi_percentile", axis=1, q_scalar=30, out=PER_ROW, workspace_bytes=28, seconds=300
        ),
    ),
    Operator(
        "_histogram",
        probes=lambda: closed_form(
            "histogram",
            nd("histogram", bins=2, range=(0, 2), out=False, part="[0]", op="_histogram"),
            cases="axis",
            x=_ONES,
            workspace_bytes=4,
            seconds=(30,),
            **_COUNTS,
        ),
    ),
    Operator(
        "_npi_unique",
        traits=Trait.SHAPED_BY_VALUES,
        probes=lambda: in_np(
            np("unique", out=False),
            lambda c, i: i * (1 + c % 11),
            "axis",
            x=_ONES._replace(mark=lambda c: 1 + c % 11),
            out=fixed(2),
            workspace_bytes=4,
            seconds=(40,),
        ),
    ),
)
