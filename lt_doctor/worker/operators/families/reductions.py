"""Reductions and scans."""

from functools import partial
from typing import Any, List

from ...spec.call import Call
from ...spec.probe import Expression, Pattern, Probe
from ...spec.tensor import DTYPES, element_count
from .. import non_finite
from ..attributes import is_on, numbers
from ..common import flat_without_axis, sums_nothing
from ..entry import Extent, Operator, Trait
from ..formula import Formula, attribute, numpy_function
from ..formulas import reductions as formulas
from ..probes import (
    MATRIX,
    PER_ROW,
    SQUARES,
    VECTOR,
    Keywords,
    closed_form,
    constant,
    fixed,
    in_float16,
    in_np,
    long_sum,
    nd,
    np,
    rehearsed,
)


def _extent(call: Call) -> Extent:
    axes = numbers(call.attributes, "axis") or numbers(call.attributes, "axes")
    if not axes or is_on(call.attributes, "exclude"):
        return Extent(terms=call.inputs[0].elements)
    return Extent(terms=element_count(call.inputs[0].shape[axis] for axis in axes))


_summing = partial(Operator, extent=_extent)

# For the probes, which reduce along the rows of x.
_NEAR_ONE = Pattern(fill=1, mark=lambda k: 1 + k / 256)
_BY_ROW: Keywords = {"out": PER_ROW, "seconds": (30,)}


def _along_rows(name: str, expect: Expression, **more: Any) -> List[Probe]:
    """Return the probes of a reduction of mx.nd."""
    return closed_form(name, nd(name, axis=1), expect, **_BY_ROW, **more)


OPERATORS = (
    _summing(
        "sum _npi_sum _np_sum",
        formulas.reduction("sum"),
        probes=lambda: [
            *_along_rows("sum", lambda x, i: x[i, :].sum()),
            *rehearsed("_npi_sum|_np_sum", axis=1, out=PER_ROW, seconds=30),
            *long_sum("sum", "sum", out=fixed(1)),
            *in_float16("sum", "sum", size=2**14, out=fixed(1)),
        ],
    ),
    _summing(
        "mean _npi_mean",
        formulas.reduction("mean"),
        probes=lambda: [
            *_along_rows("mean", lambda x, i: x[i, :].mean()),
            *rehearsed("_npi_mean", axis=1, out=PER_ROW, seconds=30),
            *long_sum("mean", "mean", out=fixed(1)),
            *in_float16("mean", "mean", size=2**14, out=fixed(1)),
        ],
    ),
    _summing(
        "norm",
        Formula(formulas.norm),
        cures=non_finite.ROOT._replace(safe_accumulation=tuple(DTYPES)),
        probes=lambda: [
            *_along_rows("norm", lambda x, i: x[i, :].norm()),
            *long_sum("norm", "norm", out=fixed(1)),
            *in_float16("norm", "norm", size=2**12, out=fixed(1)),
        ],
    ),
    _summing("_npi_norm", Formula(formulas.np_norm), cures=non_finite.ROOT),
    _summing(
        "moments",
        Formula(lambda call, x: tuple(formulas.reduced(call, name, x, "axes") for name in ("mean", "var"))),
        probes=lambda: closed_form(
            "moments",
            nd("moments", axes=(1,), out=False, part="[1]"),
            lambda x, i: x[i, :].variance(),
            out=PER_ROW,
            workspace_bytes=4,
            seconds=(200,),
        ),
    ),
    _summing(
        "_npi_var",
        formulas.reduction("var", ddof=0),
        probes=lambda: rehearsed("_npi_var", axis=1, out=PER_ROW, workspace_bytes=4, seconds=90),
    ),
    _summing(
        "_npi_std",
        formulas.reduction("std", ddof=0),
        cures=non_finite.ROOT,
        probes=lambda: [
            *rehearsed("_npi_std", axis=1, out=PER_ROW, workspace_bytes=4, seconds=90),
            *long_sum("std", "_npi_std", out=fixed(1)),
        ],
    ),
    Operator(
        "max _npi_max _np_max",
        formulas.reduction("max"),
        extent=sums_nothing,
        probes=lambda: [
            *_along_rows("max", lambda x, i: x[i, :].plant(9 + i % 7)),
            *rehearsed("_npi_max|_np_max", axis=1, out=PER_ROW, seconds=30),
        ],
    ),
    Operator(
        "min _npi_min _np_min",
        formulas.reduction("min"),
        extent=sums_nothing,
        probes=lambda: [
            *_along_rows("min", lambda x, i: x[i, :].plant(-9 - i % 7)),
            *rehearsed("_npi_min|_np_min", axis=1, out=PER_ROW, seconds=30),
        ],
    ),
    Operator(
        "_npi_cumsum _np_cumsum cumsum",
        Formula(lambda call, x: formulas.summed_as(call, x).cumsum(attribute(call, "axis", None))),
        inference=flat_without_axis(None),
        probes=lambda: [
            *closed_form(
                "cumsum", nd("cumsum", axis=1), lambda x, i, j: x[i, :].running_sum(j), seconds=(5,)
            ),
            *long_sum("cumsum", "_npi_cumsum|_np_cumsum", axis=1),
            *in_float16("cumsum", "_npi_cumsum|_np_cumsum", size=2**14, axis=1),
        ],
    ),
    Operator(
        "prod",
        formulas.reduction("prod"),
        cures=non_finite.PRODUCT,
        probes=lambda: _along_rows("prod", lambda x, i: x[i, :].product(), x=_NEAR_ONE),
    ),
    Operator(
        "nansum",
        formulas.reduction("nansum"),
        probes=lambda: _along_rows("nansum", lambda x, i: x[i, :].sum()),
    ),
    Operator(
        "nanprod",
        formulas.reduction("nanprod"),
        cures=non_finite.PRODUCT,
        probes=lambda: _along_rows("nanprod", lambda x, i: x[i, :].product(), x=_NEAR_ONE),
    ),
    Operator(
        "_npi_average",
        Formula(formulas.average),
        probes=lambda: rehearsed("_npi_average", axis=1, weighted=False, out=PER_ROW, seconds=30),
    ),
    Operator(
        "_npi_trace _np_trace",
        numpy_function("trace", offset=0, axis1=0, axis2=1),
        probes=lambda: rehearsed("_npi_trace|_np_trace", axis1=1, axis2=2, out=PER_ROW, **SQUARES),
    ),
    Operator(
        "_npi_diff",
        numpy_function("diff", n=1, axis=-1),
        probes=lambda: rehearsed("_npi_diff", axis=1, seconds=60),
    ),
    Operator("all_finite", Formula(formulas.are_finite)),
    Operator(
        "multi_all_finite", Formula(formulas.are_finite), traits=Trait.TENSOR_LIST | Trait.POSITIVE_INPUTS
    ),
    Operator(
        "_npi_prod _np_prod",
        formulas.reduction("prod"),
        cures=non_finite.PRODUCT,
        probes=lambda: in_np(
            np("prod", axis=1),
            lambda x, i: x[i, :].product(),
            x=_NEAR_ONE,
            other_operators=("_np_prod",),
            **_BY_ROW,
        ),
    ),
    Operator(
        "_npi_all _np_all",
        formulas.reduction("all"),
        probes=lambda: in_np(
            np("all", axis=1),
            lambda x, i: x[i, :].plant(0),
            x=constant(MATRIX, 1),
            other_operators=("_np_all",),
            out_dtype="bool",
            **_BY_ROW,
        ),
    ),
    Operator(
        "_npi_any _np_any",
        formulas.reduction("any"),
        probes=lambda: in_np(
            np("any", axis=1),
            lambda x, i: x[i, :].plant(1),
            x=constant(MATRIX, 0),
            other_operators=("_np_any",),
            out_dtype="bool",
            **_BY_ROW,
        ),
    ),
    Operator("_square_sum", Formula(lambda call, x: formulas.reduced(call, "sum", x**2))),
    Operator(
        "_npi_ediff1d",
        probes=lambda: in_np(
            np("ediff1d", out=False),
            lambda x, i: x[i + 1] - x[i],
            "axis",
            x=VECTOR,
            out=lambda r, c: (c - 1,),
        ),
    ),
)
