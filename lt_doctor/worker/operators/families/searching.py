"""Searching, sorting and counting."""

from functools import partial
from ..attributes import number, count, Attributes
from ..entry import Trait, Positions, Memory, Operator
from ..common import index_below, lengths_up_to, mask, sums_nothing, flat_without_axis

def _is_topk_positions(attributes: Attributes, output: int) -> bool:
    return (attributes.get("ret_typ", "indices"), output) in (("indices", 0), ("both", 1))


# A sort keeps the values, their positions, and the number of each one's row.
_sorting = partial(Operator, extent=sums_nothing, memory=Memory(input_copies=3))

OPERATORS = (
    Operator("argmax _npi_argmax", positions=Positions(None), extent=sums_nothing),
    Operator("argmin _npi_argmin", positions=Positions(None), extent=sums_nothing),
    Operator("argmax_channel", positions=Positions(1)),
    _sorting("topk", traits=Trait.RETURNS_FLOAT32, positions=Positions(-1, _is_topk_positions)),
    _sorting("sort", inference=flat_without_axis(-1)),
    _sorting("argsort", traits=Trait.RETURNS_FLOAT32, positions=Positions(-1), inference=flat_without_axis(-1)),
    Operator("_npi_bincount", domains={0: lambda call: index_below(number(call.attributes, "minlength") or 100)}),
    Operator("_npx_nonzero", domains={0: mask}),
    Operator("_npx_constraint_check", domains={0: lambda _: lengths_up_to(1)}),
    Operator("_contrib_count_sketch", domains={1: lambda call: index_below(count(call.attributes, "out_dim"))}),
)
