"""Functions of one array, element by element."""

from functools import partial

from ..common import moves
from ..entry import Operator, Trait

_map = partial(Operator, extent=moves)

OPERATORS = (
    _map("abs _npi_absolute"),
    _map("arccos _npi_arccos"),
    _map("arccosh _npi_arccosh"),
    _map("arcsin _npi_arcsin"),
    _map("arcsinh _npi_arcsinh"),
    _map("arctan _npi_arctan"),
    _map("arctanh _npi_arctanh"),
    _map("cbrt _npi_cbrt"),
    _map("ceil _npi_ceil"),
    _map("cos _npi_cos"),
    _map("cosh _npi_cosh"),
    _map("degrees _npi_degrees"),
    _map("exp _npi_exp"),
    _map("expm1 _npi_expm1"),
    _map("fix _npi_fix"),
    _map("floor _npi_floor"),
    _map("log _npi_log"),
    _map("log10 _npi_log10"),
    _map("log1p _npi_log1p"),
    _map("log2 _npi_log2"),
    _map("logical_not _npi_logical_not"),
    _map("negative _npi_negative"),
    _map("radians _npi_radians"),
    _map("reciprocal _npi_reciprocal"),
    _map("rint _npi_rint"),
    _map("sign _npi_sign"),
    _map("sin _npi_sin"),
    _map("sinh _npi_sinh"),
    _map("sqrt _npi_sqrt"),
    _map("square _npi_square"),
    _map("tan _npi_tan"),
    _map("tanh _npi_tanh"),
    _map("trunc _npi_trunc"),
    _map("erf"),
    _map("erfinv"),
    _map("round"),
    _map("rsqrt"),
    _map("smooth_l1"),
    _map("clip", traits=Trait.KEEPS_VALUES),
    # These pass a gradient straight through.
    Operator("_contrib_round_ste", traits=Trait.NO_SLOPE),
    Operator("_contrib_sign_ste", traits=Trait.NO_SLOPE),
)
