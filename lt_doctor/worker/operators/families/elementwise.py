"""Functions of one array, element by element."""

import math
from functools import partial
from typing import Callable, List

from ...spec.probe import Pattern, Probe
from ..common import moves
from ..entry import Operator, Trait
from ..formula import Formula, numpy_function, straight_through
from ..formulas import elementwise as formulas
from ..formulas import special
from ..lazy import numpy
from ..probes import closed_form, each_of, fixed, in_np, nd, np, rehearsed, script

_map = partial(Operator, extent=moves)

# For the probes.
_SIGNED = Pattern(mark=lambda k: (k - 63.5) / 16)
_PLAIN, _BELOW_ONE = Pattern(), Pattern(mark=lambda k: (k + 1) / 130)
_INTERP = "y = np.interp(x, at, w)"


def _on_a_fill(
    name: str, function: Callable[[float], float], in_both: bool = True, x: Pattern = _PLAIN
) -> List[Probe]:
    """Return probes of a function that is up to eight times slower on ordinary data, and indexes the same.

    `in_both` adds the function of mx.np.
    """
    expect = lambda x, i, j: function(x[i, j])
    probes = closed_form(name, nd(name), expect, "elements", x=x, seconds=(8,))
    return probes + in_np(np(name), expect, x=x, seconds=(8,)) if in_both else probes


OPERATORS = (
    _map(
        "abs _npi_absolute",
        numpy_function("absolute"),
        probes=lambda: [
            *closed_form("abs", nd("abs"), lambda x, i, j: abs(x[i, j]), x=_SIGNED),
            *rehearsed("_npi_absolute", seconds=2),
        ],
    ),
    _map(
        "arccos _npi_arccos",
        numpy_function("arccos"),
        probes=lambda: _on_a_fill("arccos", math.acos, x=_BELOW_ONE),
    ),
    _map(
        "arccosh _npi_arccosh",
        numpy_function("arccosh"),
        probes=lambda: _on_a_fill("arccosh", math.acosh, x=Pattern(fill=1, mark=lambda k: 2 + k / 32)),
    ),
    _map(
        "arcsin _npi_arcsin",
        numpy_function("arcsin"),
        probes=lambda: _on_a_fill("arcsin", math.asin, x=_BELOW_ONE),
    ),
    _map(
        "arcsinh _npi_arcsinh",
        numpy_function("arcsinh"),
        probes=lambda: _on_a_fill("arcsinh", math.asinh, in_both=False),
    ),
    _map(
        "arctan _npi_arctan",
        numpy_function("arctan"),
        probes=lambda: _on_a_fill("arctan", math.atan, x=_BELOW_ONE),
    ),
    _map(
        "arctanh _npi_arctanh",
        numpy_function("arctanh"),
        probes=lambda: _on_a_fill("arctanh", math.atanh, x=_BELOW_ONE),
    ),
    _map("cbrt _npi_cbrt", numpy_function("cbrt"), probes=lambda: _on_a_fill("cbrt", lambda v: v ** (1 / 3))),
    _map("ceil _npi_ceil", numpy_function("ceil"), probes=lambda: each_of("ceil _npi_ceil", seconds=6)),
    _map("cos _npi_cos", numpy_function("cos"), probes=lambda: _on_a_fill("cos", math.cos)),
    _map("cosh _npi_cosh", numpy_function("cosh"), probes=lambda: _on_a_fill("cosh", math.cosh)),
    _map("degrees _npi_degrees", numpy_function("degrees"), probes=lambda: rehearsed("degrees", seconds=2)),
    _map(
        "exp _npi_exp",
        numpy_function("exp"),
        probes=lambda: [
            *closed_form("exp", nd("exp"), lambda x, i, j: math.exp(x[i, j]), seconds=(12,)),
            *rehearsed("_npi_exp", seconds=12),
        ],
    ),
    _map("expm1 _npi_expm1", numpy_function("expm1"), probes=lambda: _on_a_fill("expm1", math.expm1)),
    _map("fix _npi_fix", numpy_function("fix"), probes=lambda: each_of("fix _npi_fix", seconds=6)),
    _map("floor _npi_floor", numpy_function("floor"), probes=lambda: each_of("floor _npi_floor", seconds=6)),
    _map("log _npi_log", numpy_function("log"), probes=lambda: each_of("log _npi_log", seconds=12)),
    _map("log10 _npi_log10", numpy_function("log10"), probes=lambda: each_of("log10 _npi_log10", seconds=12)),
    _map("log1p _npi_log1p", numpy_function("log1p"), probes=lambda: _on_a_fill("log1p", math.log1p)),
    _map("log2 _npi_log2", numpy_function("log2"), probes=lambda: each_of("log2 _npi_log2", seconds=12)),
    _map(
        "logical_not _npi_logical_not",
        numpy_function("logical_not"),
        probes=lambda: [
            *closed_form("logical_not", nd("logical_not"), lambda x, i, j: int(not x[i, j])),
            *rehearsed("_npi_logical_not", dtype="bool"),
        ],
    ),
    _map(
        "negative _npi_negative",
        numpy_function("negative"),
        probes=lambda: [
            *closed_form("negative", nd("negative"), lambda x, i, j: -x[i, j]),
            *rehearsed("_npi_negative", seconds=2),
        ],
    ),
    _map("radians _npi_radians", numpy_function("radians"), probes=lambda: rehearsed("radians", seconds=2)),
    _map(
        "reciprocal _npi_reciprocal",
        numpy_function("reciprocal"),
        probes=lambda: each_of("reciprocal _npi_reciprocal", seconds=2),
    ),
    _map(
        "rint _npi_rint",
        Formula(formulas.rint),
        probes=lambda: _on_a_fill("rint", round, x=Pattern(mark=lambda k: k % 100 + 1.25)),
    ),
    _map(
        "sign _npi_sign",
        numpy_function("sign"),
        probes=lambda: [
            *closed_form("sign", nd("sign"), lambda x, i, j: math.copysign(1, x[i, j]), x=_SIGNED),
            *rehearsed("_npi_sign", seconds=12),
        ],
    ),
    _map("sin _npi_sin", numpy_function("sin"), probes=lambda: each_of("sin _npi_sin", seconds=16)),
    _map("sinh _npi_sinh", numpy_function("sinh"), probes=lambda: _on_a_fill("sinh", math.sinh)),
    _map(
        "sqrt _npi_sqrt",
        numpy_function("sqrt"),
        probes=lambda: [
            *closed_form("sqrt", nd("sqrt"), lambda x, i, j: math.sqrt(x[i, j]), seconds=(6,)),
            *rehearsed("_npi_sqrt", seconds=6),
        ],
    ),
    _map(
        "square _npi_square",
        numpy_function("square"),
        probes=lambda: [
            *closed_form("square", nd("square"), lambda x, i, j: x[i, j] ** 2),
            *rehearsed("_npi_square", seconds=2),
        ],
    ),
    _map("tan _npi_tan", numpy_function("tan"), probes=lambda: _on_a_fill("tan", math.tan)),
    _map("tanh _npi_tanh", numpy_function("tanh"), probes=lambda: _on_a_fill("tanh", math.tanh)),
    _map("trunc _npi_trunc", numpy_function("trunc"), probes=lambda: each_of("trunc _npi_trunc", seconds=6)),
    _map(
        "erf",
        formulas.each_element(partial(special.each, math.erf)),
        probes=lambda: _on_a_fill("erf", math.erf, x=_BELOW_ONE, in_both=False),
    ),
    _map("erfinv", formulas.each_element(special.erfinv), probes=lambda: rehearsed("erfinv", seconds=35)),
    _map("round", Formula(formulas.round_away), probes=lambda: rehearsed("round", seconds=6)),
    _map(
        "rsqrt",
        formulas.each_element(lambda x: 1 / numpy.sqrt(x)),
        probes=lambda: rehearsed("rsqrt", seconds=12),
    ),
    _map("smooth_l1", Formula(formulas.smooth_l1), probes=lambda: rehearsed("smooth_l1", scalar=0.5)),
    _map(
        "clip",
        Formula(formulas.clip),
        traits=Trait.KEEPS_VALUES,
        probes=lambda: closed_form(
            "clip", nd("clip", a_min=0.5, a_max=4.5), lambda x, i, j: min(x[i, j], 4.5)
        ),
    ),
    Operator("_contrib_quadratic", Formula(formulas.quadratic)),
    # These pass a gradient straight through.
    Operator("_contrib_round_ste", Formula(formulas.round_away, straight_through), traits=Trait.NO_SLOPE),
    Operator(
        "_contrib_sign_ste", Formula(lambda _, x: numpy.sign(x), straight_through), traits=Trait.NO_SLOPE
    ),
    Operator(
        "rcbrt",
        formulas.each_element(lambda x: 1 / numpy.cbrt(x)),
        probes=lambda: _on_a_fill("rcbrt", lambda v: v ** (-1 / 3), in_both=False),
    ),
    Operator(
        "gammaln",
        formulas.each_element(partial(special.each, math.lgamma)),
        probes=lambda: _on_a_fill(
            "gammaln", math.lgamma, x=Pattern(fill=1, mark=lambda k: 3 + k / 32), in_both=False
        ),
    ),
    Operator(
        "digamma",
        formulas.each_element(special.digamma),
        probes=lambda: _on_a_fill(
            "digamma",
            lambda v: (math.lgamma(v + 1e-4) - math.lgamma(v)) * 1e4,
            x=Pattern(mark=lambda k: 2 + k / 32),
            in_both=False,
        ),
    ),
    Operator(
        "gamma",
        formulas.each_element(partial(special.each, math.gamma)),
        probes=lambda: rehearsed("gamma", seconds=70),
    ),
    Operator("_npi_isinf", numpy_function("isinf"), probes=lambda: rehearsed("_npi_isinf")),
    Operator("_npi_isnan", numpy_function("isnan"), probes=lambda: rehearsed("_npi_isnan")),
    Operator("_npi_isneginf", numpy_function("isneginf"), probes=lambda: rehearsed("_npi_isneginf")),
    Operator("_npi_isposinf", numpy_function("isposinf"), probes=lambda: rehearsed("_npi_isposinf")),
    Operator("_npi_nan_to_num", probes=lambda: rehearsed("_npi_nan_to_num")),
    Operator(
        "_npi_isfinite",
        numpy_function("isfinite"),
        probes=lambda: in_np(
            np("isfinite"),
            lambda x, i, j: int(x[i, j] < 1e38),
            x=Pattern(mark=lambda: 1e39),
            out_dtype="bool",
        ),
    ),
    Operator("_npi_bitwise_not", probes=lambda: rehearsed("_npi_bitwise_not", dtype="int32")),
    Operator(
        "_npi_polyval",
        numpy_function("polyval"),
        probes=lambda: in_np(
            np("polyval", "w x", out=False),
            lambda w, x, i, j: w[0] * x[i, j] + w[1],
            w=fixed(2),
            seconds=(6,),
        ),
    ),
    Operator(
        "_npi_interp",
        probes=lambda: in_np(
            # Where there is no such operator, np.interp is numpy's own.
            script("_npi_interp", _INTERP, "x at w", function="nd.numpy._internal.interp"),
            lambda w, x, i, j: w[0] + (w[1] - w[0]) * x[i, j] / 8,
            at=Pattern(fixed(2), mark=lambda p: 8 * p),
            w=fixed(2),
            dtype="float64",
            seconds=(20,),
            subject="interp",
        ),
    ),
)
