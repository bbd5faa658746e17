"""Making arrays: fills and ranges."""

import math
from functools import partial

from ...spec.tensor import Shape
from ..attributes import Attributes
from ..common import creates, flat_without_axis, moves, output_shape
from ..entry import Operator, Shapes, Trait


def _arange_shape(attributes: Attributes, _: Shapes) -> Shape:
    start, stop = float(attributes.get("start", 0)), attributes.get("stop", "None")
    span = start if stop == "None" else float(stop) - start
    return (math.ceil(span / float(attributes.get("step", 1))) * int(attributes.get("repeat", 1)),)


_fill = partial(Operator, traits=Trait.FILLS_OUT, extent=creates)

OPERATORS = (
    _fill("_zeros"),
    _fill("_ones"),
    _fill("_full"),
    Operator("_npi_zeros", extent=creates),
    Operator("_npi_ones", extent=creates),
    Operator("_npi_full", extent=creates),
    Operator("zeros_like", extent=moves),
    Operator("ones_like", extent=moves),
    Operator("_arange _npi_arange", inference=output_shape(_arange_shape)),
    Operator("_linspace _npi_linspace", traits=Trait.MAKES_FRACTIONS),
    Operator("_contrib_arange_like", inference=flat_without_axis(None)),
    Operator("reset_arrays", traits=Trait.NO_OUTPUT),
)
