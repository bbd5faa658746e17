"""Arithmetic and comparisons: of two arrays that may be broadcast, or of an array and a scalar."""

from functools import partial
from typing import Any

from ...spec.probe import Pattern, rows
from .. import non_finite
from ..common import broadcasts, mask, moves
from ..entry import Cures, Operator, Trait
from ..formula import Formula, attribute, numpy_function
from ..formulas import arithmetic as formulas
from ..lazy import numpy
from ..probes import COLUMN, MATRIX, ROW, TWO_MATRICES, closed_form, nd, np, rehearsed, whole

_binary = partial(Operator, extent=broadcasts)
_with_scalar = partial(Operator, extent=moves)
_NO_CURES = Cures()

# For the probes.
_COLUMN = Pattern(COLUMN, fill=1)


def _of_two(
    names: str, function: str, traits: Trait = Trait.NONE, cures: Cures = _NO_CURES, **probe: Any
) -> Operator:
    """Return the entry of NumPy's function of two arrays, with a rehearsed probe of its first name."""
    probes = partial(rehearsed, names.split()[0], TWO_MATRICES, **probe)
    return Operator(names, formulas.of_arrays(function), traits=traits, cures=cures, probes=probes)


def _broadcasting(
    names: str, function: str, traits: Trait = Trait.NONE, cures: Cures = _NO_CURES, **probe: Any
) -> Operator:
    """Return the entry of a function whose calls may be small, with a rehearsed probe of its last name."""
    probes = partial(rehearsed, names.split()[-1], TWO_MATRICES, **probe)
    return _binary(names, formulas.of_arrays(function), traits=traits, cures=cures, probes=probes)


OPERATORS = (
    _binary(
        "elemwise_add _grad_add broadcast_add _npi_add",
        formulas.of_arrays("add"),
        probes=lambda: [
            *closed_form(
                "elemwise_add",
                nd("elemwise_add", "x w"),
                lambda x, w, i, j: x[i, j] + w[i, j],
                w=MATRIX,
                np=np("add", "x w"),
                gradients={"x": lambda dy, i, j: dy[i, j]},
                onednn=True,
                also_4g=True,
            ),
            *closed_form(
                "broadcast_add",
                nd("broadcast_add", "x b"),
                lambda x, b, i, j: x[i, j] + b[i, 0],
                b=_COLUMN,
                onednn=True,
                seconds=(1, 30),
            ),
            *closed_form(
                "broadcast_add",
                nd("broadcast_add", "a b"),
                lambda a, b, i, j: a[i, 0] + b[0, j],
                "output",
                a=whole(COLUMN),
                b=whole(ROW),
                # In float32, 2.0 hands this to oneDNN's reference kernel, and takes twenty times as long.
                dtype="int32",
                tolerance=0,
                size=70_000**2,
                layout=lambda n: rows(n, 70000),
                level="standard",
                seconds=(4,),
            ),
        ],
    ),
    _binary(
        "elemwise_sub broadcast_sub _npi_subtract",
        formulas.of_arrays("subtract"),
        probes=lambda: [
            *closed_form(
                "elemwise_sub", nd("elemwise_sub", "x w"), lambda x, w, i, j: x[i, j] - w[i, j], w=MATRIX
            ),
            *rehearsed("_npi_subtract", TWO_MATRICES),
        ],
    ),
    _binary(
        "elemwise_mul broadcast_mul _npi_multiply",
        formulas.of_arrays("multiply"),
        traits=Trait.MULTIPLIES,
        probes=lambda: [
            *closed_form(
                "elemwise_mul",
                nd("elemwise_mul", "x w"),
                lambda x, w, i, j: x[i, j] * w[i, j],
                w=MATRIX,
                np=np("multiply", "x w"),
            ),
            # Integers go to MXNet's own broadcast kernel, where float32 may go to oneDNN's.
            *closed_form(
                "broadcast_mul",
                nd("broadcast_mul", "x b"),
                lambda x, b, i, j: x[i, j] * b[i, 0],
                x=whole(MATRIX),
                b=whole(COLUMN),
                dtype="int32",
                tolerance=0,
                seconds=(4,),
            ),
        ],
    ),
    _binary(
        "elemwise_div broadcast_div _npi_true_divide",
        formulas.of_arrays("true_divide"),
        cures=non_finite.DIVISION,
        probes=lambda: closed_form(
            "elemwise_div",
            nd("elemwise_div", "x w"),
            lambda x, w, i, j: x[i, j] / w[i, j],
            w=Pattern(fill=1),
            np=np("true_divide", "x w"),
            twin={"seconds": 6},
        ),
    ),
    _broadcasting("_power broadcast_power _npi_power", "power", cures=non_finite.POWER, seconds=30),
    _binary(
        "_maximum broadcast_maximum",
        formulas.of_arrays("maximum"),
        probes=lambda: [
            *rehearsed("_maximum", TWO_MATRICES),
            *rehearsed("broadcast_maximum", lambda r, c: [(r, c), (r, 1)], seconds=6),
        ],
    ),
    _binary(
        "_minimum broadcast_minimum",
        formulas.of_arrays("minimum"),
        probes=lambda: [
            *rehearsed("_minimum", TWO_MATRICES),
            *rehearsed("broadcast_minimum", lambda r, c: [(r, c), (r, 1)], seconds=6),
        ],
    ),
    _binary(
        "_equal broadcast_equal _npi_equal",
        formulas.of_arrays("equal"),
        traits=Trait.COMPARES,
        probes=lambda: [
            *closed_form(
                "broadcast_equal",
                nd("broadcast_equal", "x b"),
                lambda x, b, i, j: int(x[i, j] == b[i, 0]),
                x=Pattern(mark=lambda: 2),
                b=Pattern(COLUMN, fill=1, mark=lambda: 2),
                seconds=(3,),
            ),
            *rehearsed("_npi_equal", TWO_MATRICES, dtype="bool"),
        ],
    ),
    _broadcasting(
        "_not_equal broadcast_not_equal _npi_not_equal", "not_equal", traits=Trait.COMPARES, dtype="bool"
    ),
    _binary(
        "_greater broadcast_greater _npi_greater",
        formulas.of_arrays("greater"),
        traits=Trait.COMPARES,
        probes=lambda: closed_form(
            "broadcast_greater",
            nd("broadcast_greater", "x b"),
            lambda x, b, i, j: int(x[i, j] > b[i, 0]),
            b=Pattern(COLUMN, fill=9, mark=lambda k: k / 128),
            np=np("greater", "x b", out=False),
            twin={"seconds": 12},
            seconds=(4,),
        ),
    ),
    _broadcasting(
        "_greater_equal broadcast_greater_equal _npi_greater_equal", "greater_equal", traits=Trait.COMPARES
    ),
    _broadcasting("_lesser broadcast_lesser _npi_less", "less", traits=Trait.COMPARES),
    _broadcasting(
        "_lesser_equal broadcast_lesser_equal _npi_less_equal", "less_equal", traits=Trait.COMPARES
    ),
    _with_scalar(
        "_plus_scalar _npi_add_scalar",
        formulas.scalar_last("add"),
        probes=lambda: closed_form(
            "plus_scalar",
            nd("_internal._plus_scalar", scalar=2),
            lambda x, i, j: x[i, j] + 2,
        ),
    ),
    _with_scalar("_minus_scalar _npi_subtract_scalar", formulas.scalar_last("subtract")),
    _with_scalar("_rminus_scalar _npi_rsubtract_scalar", formulas.scalar_first("subtract")),
    _with_scalar(
        "_mul_scalar _npi_multiply_scalar",
        formulas.scalar_last("multiply"),
        traits=Trait.MULTIPLIES,
        probes=lambda: closed_form(
            "mul_scalar", nd("_internal._mul_scalar", scalar=3), lambda x, i, j: x[i, j] * 3
        ),
    ),
    _with_scalar(
        "_div_scalar _npi_true_divide_scalar", formulas.scalar_last("true_divide"), cures=non_finite.DIVISION
    ),
    _with_scalar(
        "_rdiv_scalar _npi_rtrue_divide_scalar",
        formulas.scalar_first("true_divide"),
        cures=non_finite.DIVISION,
    ),
    _with_scalar("_power_scalar _npi_power_scalar", formulas.scalar_last("power"), cures=non_finite.POWER),
    _with_scalar("_rpower_scalar", formulas.scalar_first("power"), cures=non_finite.POWER),
    _with_scalar("_maximum_scalar", formulas.scalar_last("maximum")),
    _with_scalar("_minimum_scalar", formulas.scalar_last("minimum")),
    _with_scalar("_equal_scalar _npi_equal_scalar", formulas.scalar_last("equal"), traits=Trait.COMPARES),
    _with_scalar(
        "_not_equal_scalar _npi_not_equal_scalar", formulas.scalar_last("not_equal"), traits=Trait.COMPARES
    ),
    _with_scalar(
        "_greater_scalar _npi_greater_scalar",
        formulas.scalar_last("greater"),
        traits=Trait.COMPARES,
        probes=lambda: closed_form(
            "greater_scalar",
            nd("_internal._greater_scalar", scalar=0.5),
            lambda x, i, j: int(x[i, j] > 0.5),
        ),
    ),
    _with_scalar(
        "_greater_equal_scalar _npi_greater_equal_scalar",
        formulas.scalar_last("greater_equal"),
        traits=Trait.COMPARES,
    ),
    _with_scalar("_lesser_scalar _npi_less_scalar", formulas.scalar_last("less"), traits=Trait.COMPARES),
    _with_scalar(
        "_lesser_equal_scalar _npi_less_equal_scalar",
        formulas.scalar_last("less_equal"),
        traits=Trait.COMPARES,
    ),
    Operator("_npi_rpower_scalar", formulas.scalar_first("power"), cures=non_finite.POWER),
    Operator("_mod_scalar _npi_mod_scalar", formulas.scalar_last("mod")),
    Operator("_rmod_scalar _npi_rmod_scalar", formulas.scalar_first("mod")),
    Operator("_hypot_scalar", formulas.scalar_last("hypot"), cures=non_finite.ROOT),
    Operator(
        "_logical_and_scalar _npi_logical_and_scalar",
        formulas.scalar_last("logical_and"),
        traits=Trait.COMPARES,
    ),
    Operator(
        "_logical_or_scalar _npi_logical_or_scalar", formulas.scalar_last("logical_or"), traits=Trait.COMPARES
    ),
    Operator(
        "_logical_xor_scalar _npi_logical_xor_scalar",
        formulas.scalar_last("logical_xor"),
        traits=Trait.COMPARES,
    ),
    Operator("_npi_arctan2_scalar", formulas.scalar_last("arctan2"), cures=non_finite.ANGLE),
    Operator("_npi_copysign_scalar", formulas.scalar_last("copysign")),
    Operator("_npi_floor_divide_scalar", formulas.scalar_last("floor_divide"), cures=non_finite.DIVISION),
    Operator("_npi_fmod_scalar", formulas.scalar_last("fmod")),
    Operator("_npi_fmax_scalar", formulas.scalar_last("fmax")),
    Operator("_npi_fmin_scalar", formulas.scalar_last("fmin")),
    Operator("_npi_logaddexp_scalar", formulas.scalar_last("logaddexp")),
    Operator("_npi_gcd_scalar", formulas.scalar_last("gcd")),
    Operator("_npi_lcm_scalar", formulas.scalar_last("lcm")),
    Operator("_npi_bitwise_and_scalar", formulas.scalar_last("bitwise_and")),
    Operator("_npi_bitwise_or_scalar", formulas.scalar_last("bitwise_or")),
    Operator("_npi_bitwise_xor_scalar", formulas.scalar_last("bitwise_xor")),
    Operator("_npi_rarctan2_scalar", formulas.scalar_first("arctan2"), cures=non_finite.ANGLE),
    Operator("_npi_rcopysign_scalar", formulas.scalar_first("copysign")),
    Operator("_npi_rfloor_divide_scalar", formulas.scalar_first("floor_divide"), cures=non_finite.DIVISION),
    Operator("_npi_rfmod_scalar", formulas.scalar_first("fmod")),
    Operator(
        "add_n",
        Formula(lambda _, *terms: sum(terms)),
        extent=moves,
        probes=lambda: closed_form(
            "add_n", nd("add_n", "x w x"), lambda x, w, i, j: 2 * x[i, j] + w[i, j], w=MATRIX, onednn=True
        ),
    ),
    Operator(
        "where",
        Formula(formulas.where),
        domains={0: mask},
        extent=moves,
        probes=lambda: closed_form(
            "where",
            nd("where", "mask x w"),
            lambda x, mask, w, i, j: x[i, j] if mask[i, j] else w[i, j],
            mask=Pattern(mark=lambda k: k % 2),
            w=MATRIX,
            np=np("where", "mask x w", out=False),
            twin={"workspace_bytes": 68, "seconds": 50},  # beside its output, it asks for 64 bytes an element
        ),
    ),
    Operator("_npi_where", numpy_function("where"), domains={0: mask}, extent=broadcasts),
    Operator(
        "_npi_where_lscalar",
        Formula(lambda call, chosen, y: numpy.where(chosen, attribute(call, "scalar", 0), y)),
        domains={0: mask},
    ),
    Operator(
        "_npi_where_rscalar",
        Formula(lambda call, chosen, x: numpy.where(chosen, x, attribute(call, "scalar", 0))),
        domains={0: mask},
    ),
    Operator(
        "_npi_where_scalar2",
        Formula(lambda call, chosen: numpy.where(chosen, attribute(call, "x", 0), attribute(call, "y", 0))),
        domains={0: mask},
    ),
    _of_two("_logical_and broadcast_logical_and", "logical_and", traits=Trait.COMPARES),
    _of_two("_logical_or broadcast_logical_or", "logical_or", traits=Trait.COMPARES),
    _of_two("_logical_xor broadcast_logical_xor", "logical_xor", traits=Trait.COMPARES),
    _of_two("_npi_copysign", "copysign"),
    Operator("_npi_floor_divide", formulas.of_arrays("floor_divide"), cures=non_finite.DIVISION),
    _of_two("_npi_fmax", "fmax"),
    _of_two("_npi_fmin", "fmin"),
    Operator("_npi_logaddexp", formulas.of_arrays("logaddexp")),
    _of_two("_npi_fmod", "fmod", seconds=12),
    _of_two("_npi_hypot _hypot broadcast_hypot", "hypot", cures=non_finite.ROOT, seconds=12),
    _of_two("_npi_mod _mod broadcast_mod", "mod", seconds=12),
    Operator(
        "_npi_ldexp",
        Formula(lambda _, x, exponent: x * 2**exponent),
        probes=lambda: rehearsed("_npi_ldexp", TWO_MATRICES, seconds=30),
    ),
    _of_two("_npi_logical_and", "logical_and", traits=Trait.COMPARES, dtype="bool"),
    _of_two("_npi_logical_or", "logical_or", traits=Trait.COMPARES, dtype="bool"),
    _of_two("_npi_logical_xor", "logical_xor", traits=Trait.COMPARES, dtype="bool"),
    Operator("_npi_arctan2", formulas.of_arrays("arctan2"), cures=non_finite.ANGLE),
    _of_two("_npi_bitwise_and", "bitwise_and", dtype="int32"),
    _of_two("_npi_bitwise_or", "bitwise_or", dtype="int32"),
    _of_two("_npi_bitwise_xor", "bitwise_xor", dtype="int32"),
    _of_two("_npi_gcd", "gcd", dtype="int32", seconds=40),
    _of_two("_npi_lcm", "lcm", dtype="int32", seconds=40),
    Operator("_scatter_elemwise_div", cures=non_finite.DIVISION),
    Operator("_scatter_plus_scalar _scatter_minus_scalar"),
    Operator("_contrib_allclose"),
)
