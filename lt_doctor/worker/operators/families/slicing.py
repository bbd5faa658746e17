"""Slices, and assignments to them."""

from functools import partial
from typing import Optional

from ...spec.call import Call, Spelling
from ...spec.cure import OtherCall
from ..attributes import number
from ..common import moves
from ..entry import Cures, Operator, Trait
from ..formula import Formula, attribute
from ..formulas import indexing as formulas
from ..probes import MATRIX, closed_form, fixed, nd, script

_slice = partial(Operator, traits=Trait.KEEPS_VALUES, extent=moves)


def _use_slice(call: Call) -> Optional[OtherCall]:
    if call.inputs[0].storage != "csr" or number(call.attributes, "axis", 0) not in (0, -2):
        return None
    bounds = {name: f"({call.attributes.get(name)},)" for name in ("begin", "end")}
    sliced = Call("slice", bounds, call.inputs, spelling=Spelling("nd.slice"))
    return OtherCall("Slice it with nd.slice, which keeps CSR.", sliced)


OPERATORS = (
    _slice(
        "slice",
        Formula(lambda call, x: x[formulas.slices(call)]),
        probes=lambda: [
            *closed_form(
                "slice",
                nd("slice", begin=(0, 1), end=MATRIX),
                lambda x, i, j: x[i, j + 1],
                out=lambda r, c: (r, c - 1),
                also_4g=True,
            ),
            *closed_form(
                "getitem",
                script("slice", "y = x[r - 1 :, c - 4 :]", "x"),
                lambda x, r, c, j: x[r - 1, c - 4 + j],
                out=fixed(1, 4),
                also_4g=True,
            ),
        ],
    ),
    _slice(
        "slice_axis",
        Formula(formulas.slice_axis),
        cures=Cures(keeps_sparse=_use_slice),
        probes=lambda: closed_form(
            "slice_axis",
            nd("slice_axis", axis=1, begin=1, end=lambda r, c: c),
            lambda x, i, j: x[i, j + 1],
            out=lambda r, c: (r, c - 1),
            also_4g=True,
        ),
    ),
    Operator(
        "slice_like",
        Formula(formulas.slice_like),
        extent=moves,
        probes=lambda: closed_form(
            "slice_like",
            nd("slice_like", "x w"),
            lambda x, i, j: x[i, j],
            w=lambda r, c: (r, c - 1),
            out=lambda r, c: (r, c - 1),
            also_4g=True,
        ),
    ),
    Operator(
        "_slice_assign_scalar",
        Formula(lambda call, x: formulas.assigned(x, formulas.slices(call), attribute(call, "scalar", 0))),
        extent=moves,
    ),
    Operator(
        "_slice_assign",
        Formula(lambda call, x, value: formulas.assigned(x, formulas.slices(call), value)),
        probes=lambda: closed_form(
            "setitem",
            script("_slice_assign", "x[r - 1 :, c - 4 :] = w\ny = x", "x w"),
            lambda w, x, r, c, i, j: w[0, j - c + 4] if i == r - 1 and j >= c - 4 else x[i, j],
            w=fixed(1, 4),
            also_4g=True,
        ),
    ),
)
