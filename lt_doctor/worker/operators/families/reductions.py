"""Reductions and scans."""

from functools import partial

from ...spec.call import Call
from ...spec.tensor import DTYPES, element_count
from ..attributes import is_on, numbers
from ..common import flat_without_axis, sums_nothing
from ..entry import Cures, Extent, Operator


def _extent(call: Call) -> Extent:
    axes = numbers(call.attributes, "axis") or numbers(call.attributes, "axes")
    if not axes or is_on(call.attributes, "exclude"):
        return Extent(terms=call.inputs[0].elements)
    return Extent(terms=element_count(call.inputs[0].shape[axis] for axis in axes))


_summing = partial(Operator, extent=_extent)

OPERATORS = (
    _summing("sum _npi_sum _np_sum"),
    _summing("mean _npi_mean"),
    _summing("norm", cures=Cures(safe_accumulation=tuple(DTYPES))),
    _summing("_npi_norm"),
    _summing("moments"),
    _summing("_npi_var"),
    _summing("_npi_std"),
    Operator("max _npi_max _np_max", extent=sums_nothing),
    Operator("min _npi_min _np_min", extent=sums_nothing),
    Operator("_npi_cumsum _np_cumsum", inference=flat_without_axis(None)),
)
