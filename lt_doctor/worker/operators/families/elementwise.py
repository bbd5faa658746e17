"""Functions of one array, element by element."""

import math
from functools import partial
from typing import Any, Callable, List

from ...spec.probe import Expression, Pattern, Probe
from .. import non_finite
from ..common import moves
from ..entry import Cures, Operator, Trait
from ..formula import Formula, numpy_function, straight_through
from ..formulas import elementwise as formulas
from ..formulas import special
from ..lazy import numpy
from ..probes import Keywords, closed_form, fixed, in_np, nd, np, rehearsed, script

_map = partial(Operator, extent=moves)
_NO_CURES = Cures()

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


def _slow(names: str, function: Callable[[float], float], cures: Cures = _NO_CURES, **more: Any) -> Operator:
    """Return the entry of a function of NumPy that is probed on a fill. The keywords go to `_on_a_fill`."""
    name = names.split()[0]
    return _map(names, numpy_function(name), cures=cures, probes=lambda: _on_a_fill(name, function, **more))


def _rehearsed(names: str, seconds: float, cures: Cures = _NO_CURES) -> Operator:
    """Return the entry of a function of NumPy, with a rehearsed probe of each of its names."""
    probes = lambda: [probe for name in names.split() for probe in rehearsed(name, seconds=seconds)]
    return _map(names, numpy_function(names.split()[0]), cures=cures, probes=probes)


def _with_twin(
    names: str, expect: Expression, twin: Keywords, cures: Cures = _NO_CURES, **more: Any
) -> Operator:
    """Return the entry of a function of NumPy, with closed-form probes in mx.nd and a rehearsal in mx.np.

    `twin` goes to `rehearsed`, and the other keywords to `closed_form`.
    """
    name, np_name = names.split()
    probes = lambda: [*closed_form(name, nd(name), expect, **more), *rehearsed(np_name, **twin)]
    return _map(names, numpy_function(np_name.replace("_npi_", "")), cures=cures, probes=probes)


OPERATORS = (
    _with_twin("abs _npi_absolute", lambda x, i, j: abs(x[i, j]), x=_SIGNED, twin={"seconds": 2}),
    _slow("arccos _npi_arccos", math.acos, cures=non_finite.WITHIN_ONE, x=_BELOW_ONE),
    _slow(
        "arccosh _npi_arccosh",
        math.acosh,
        cures=non_finite.ABOVE_ONE,
        x=Pattern(fill=1, mark=lambda k: 2 + k / 32),
    ),
    _slow("arcsin _npi_arcsin", math.asin, cures=non_finite.WITHIN_ONE, x=_BELOW_ONE),
    _slow("arcsinh _npi_arcsinh", math.asinh, in_both=False),
    _slow("arctan _npi_arctan", math.atan, x=_BELOW_ONE),
    _slow("arctanh _npi_arctanh", math.atanh, cures=non_finite.WITHIN_ONE, x=_BELOW_ONE),
    _slow("cbrt _npi_cbrt", lambda v: v ** (1 / 3), cures=non_finite.ROOT),
    _rehearsed("ceil _npi_ceil", seconds=6),
    _slow("cos _npi_cos", math.cos),
    _slow("cosh _npi_cosh", math.cosh, cures=non_finite.EXPONENTIAL),
    _map("degrees _npi_degrees", numpy_function("degrees"), probes=lambda: rehearsed("degrees", seconds=2)),
    _with_twin(
        "exp _npi_exp",
        lambda x, i, j: math.exp(x[i, j]),
        cures=non_finite.EXPONENTIAL,
        seconds=(12,),
        twin={"seconds": 12},
    ),
    _slow("expm1 _npi_expm1", math.expm1, cures=non_finite.EXPONENTIAL),
    _rehearsed("fix _npi_fix", seconds=6),
    _rehearsed("floor _npi_floor", seconds=6),
    _rehearsed("log _npi_log", cures=non_finite.LOGARITHM, seconds=12),
    _rehearsed("log10 _npi_log10", cures=non_finite.LOGARITHM, seconds=12),
    _slow("log1p _npi_log1p", math.log1p, cures=non_finite.LOGARITHM),
    _rehearsed("log2 _npi_log2", cures=non_finite.LOGARITHM, seconds=12),
    _with_twin(
        "logical_not _npi_logical_not", lambda x, i, j: int(not x[i, j]), twin={"dtype": "bool"}
    )._replace(traits=Trait.COMPARES),
    _with_twin("negative _npi_negative", lambda x, i, j: -x[i, j], twin={"seconds": 2}),
    _map("radians _npi_radians", numpy_function("radians"), probes=lambda: rehearsed("radians", seconds=2)),
    _rehearsed("reciprocal _npi_reciprocal", cures=non_finite.DIVISION, seconds=2),
    _map(
        "rint _npi_rint",
        Formula(formulas.rint),
        probes=lambda: _on_a_fill("rint", round, x=Pattern(mark=lambda k: k % 100 + 1.25)),
    ),
    _with_twin("sign _npi_sign", lambda x, i, j: math.copysign(1, x[i, j]), x=_SIGNED, twin={"seconds": 12}),
    _rehearsed("sin _npi_sin", seconds=16),
    _slow("sinh _npi_sinh", math.sinh, cures=non_finite.EXPONENTIAL),
    _with_twin(
        "sqrt _npi_sqrt",
        lambda x, i, j: math.sqrt(x[i, j]),
        cures=non_finite.ROOT,
        seconds=(6,),
        twin={"seconds": 6},
    ),
    _with_twin("square _npi_square", lambda x, i, j: x[i, j] ** 2, twin={"seconds": 2}),
    _slow("tan _npi_tan", math.tan),
    _slow("tanh _npi_tanh", math.tanh),
    _rehearsed("trunc _npi_trunc", seconds=6),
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
        cures=non_finite.ROOT,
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
        cures=non_finite.ROOT,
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
    Operator("_npi_around"),
)
