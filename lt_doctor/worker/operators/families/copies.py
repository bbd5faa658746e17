"""Copies of an array: as it is, in another dtype, or in another storage."""

from functools import partial

from ..common import moves
from ..entry import Inference, Operator, Trait

_copy = partial(Operator, traits=Trait.KEEPS_VALUES, extent=moves)

OPERATORS = (
    _copy("_copy _npi_copy _np_copy"),
    Operator("_copyto", extent=moves),
    _copy("BlockGrad", traits=Trait.KEEPS_VALUES | Trait.STOPS_GRADIENT),
    _copy("Cast amp_cast"),
    Operator(
        "cast_storage", inference=Inference(storage=lambda attributes: attributes.get("stype", "default"))
    ),
)
