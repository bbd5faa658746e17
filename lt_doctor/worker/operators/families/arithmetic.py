"""Arithmetic and comparisons: of two arrays that may be broadcast, or of an array and a scalar."""

from functools import partial

from ..common import broadcasts, mask, moves
from ..entry import Operator

_binary = partial(Operator, extent=broadcasts)
_with_scalar = partial(Operator, extent=moves)

OPERATORS = (
    _binary("elemwise_add _grad_add broadcast_add _npi_add"),
    _binary("elemwise_sub broadcast_sub _npi_subtract"),
    _binary("elemwise_mul broadcast_mul _npi_multiply"),
    _binary("elemwise_div broadcast_div _npi_true_divide"),
    _binary("_power broadcast_power _npi_power"),
    _binary("_maximum broadcast_maximum"),
    _binary("_minimum broadcast_minimum"),
    _binary("_equal broadcast_equal _npi_equal"),
    _binary("_not_equal broadcast_not_equal _npi_not_equal"),
    _binary("_greater broadcast_greater _npi_greater"),
    _binary("_greater_equal broadcast_greater_equal _npi_greater_equal"),
    _binary("_lesser broadcast_lesser _npi_less"),
    _binary("_lesser_equal broadcast_lesser_equal _npi_less_equal"),
    _with_scalar("_plus_scalar _npi_add_scalar"),
    _with_scalar("_minus_scalar _npi_subtract_scalar"),
    _with_scalar("_rminus_scalar _npi_rsubtract_scalar"),
    _with_scalar("_mul_scalar _npi_multiply_scalar"),
    _with_scalar("_div_scalar _npi_true_divide_scalar"),
    _with_scalar("_rdiv_scalar _npi_rtrue_divide_scalar"),
    _with_scalar("_power_scalar _npi_power_scalar"),
    _with_scalar("_rpower_scalar"),
    _with_scalar("_maximum_scalar"),
    _with_scalar("_minimum_scalar"),
    _with_scalar("_equal_scalar _npi_equal_scalar"),
    _with_scalar("_not_equal_scalar _npi_not_equal_scalar"),
    _with_scalar("_greater_scalar _npi_greater_scalar"),
    _with_scalar("_greater_equal_scalar _npi_greater_equal_scalar"),
    _with_scalar("_lesser_scalar _npi_less_scalar"),
    _with_scalar("_lesser_equal_scalar _npi_less_equal_scalar"),
    Operator("add_n", extent=moves),
    Operator("where", domains={0: mask}, extent=moves),
    Operator("_npi_where", domains={0: mask}, extent=broadcasts),
    Operator("_npi_where_lscalar _npi_where_rscalar _npi_where_scalar2", domains={0: mask}),
)
