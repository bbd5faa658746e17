"""Searching, sorting and counting."""

from functools import partial
from typing import Any, List, Optional

from ...spec.call import Call, Spelling
from ...spec.cure import Cast, Cure, OtherAttributes, OtherCall
from ..attributes import Attributes, count, is_on, number
from ..common import flat_without_axis, index_below, lengths_up_to, mask, sums_nothing
from ..entry import Cures, Memory, Operator, Positions, Trait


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
_sorting = partial(Operator, extent=sums_nothing, memory=Memory(input_copies=3))

OPERATORS = (
    _search("argmax _npi_argmax", extent=sums_nothing),
    _search("argmin _npi_argmin", ascends=True, extent=sums_nothing),
    _search("argmax_channel", default_axis=1),
    _sorting(
        "topk",
        traits=Trait.RETURNS_FLOAT32,
        positions=Positions(-1, _is_topk_positions),
        cures=_ASK_FOR_INTEGERS,
    ),
    _sorting("sort", inference=flat_without_axis(-1)),
    _sorting(
        "argsort",
        traits=Trait.RETURNS_FLOAT32,
        positions=Positions(-1),
        inference=flat_without_axis(-1),
        cures=_ASK_FOR_INTEGERS,
    ),
    Operator(
        "_npi_bincount", domains={0: lambda call: index_below(number(call.attributes, "minlength") or 100)}
    ),
    Operator("_npx_nonzero", domains={0: mask}),
    Operator("_npx_constraint_check", domains={0: lambda _: lengths_up_to(1)}),
    Operator(
        "_contrib_count_sketch", domains={1: lambda call: index_below(count(call.attributes, "out_dim"))}
    ),
)
