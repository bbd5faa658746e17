"""Elementwise, broadcast and comparison operators."""

from math import (
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atanh,
    copysign,
    cos,
    cosh,
    erf,
    exp,
    expm1,
    lgamma,
    log1p,
    sinh,
    sqrt,
    tan,
    tanh,
)
from typing import Callable, Iterator

from ...spec.probe import Formula, Pattern, Probe
from .entry import COLUMN, MATRIX, each_of, fixed, in_np, nd, np, operator, rehearsed, script, whole
from .kinds import moving

_SIGNED = Pattern(mark=lambda k: (k - 63.5) / 16)
_PLAIN, _BELOW_ONE = Pattern(), Pattern(mark=lambda k: (k + 1) / 130)
_COLUMN = Pattern(COLUMN, fill=1)
_INTERP = "y = np.interp(x, at, w)"
_PAIR = lambda r, c: [(r, c), (r, c)]
_ALONG_ROWS = nd("broadcast_axis", "b", axis=1, size=lambda r, c: c)


def _on_a_fill(
    in_both: bool = True, x: Pattern = _PLAIN, **functions: Callable[[float], float]
) -> Iterator[Probe]:
    """Yield probes of functions that take up to eight times as long on ordinary data, and index no differently.

    `in_both` adds the function of mx.np.
    """

    def formula(function: Callable[[float], float]) -> Formula:
        return lambda x, i, j: function(x[i, j])

    for name, function in functions.items():
        yield from operator(name, nd(name), formula(function), "elements", x=x, seconds=(8,))
        if in_both:
            yield from in_np(name, "x", formula(function), x=x, seconds=(8,))


PROBES = [
    *operator("abs", nd("abs"), lambda x, i, j: abs(x[i, j]), x=_SIGNED),
    *operator("negative", nd("negative"), lambda x, i, j: -x[i, j]),
    *operator("sign", nd("sign"), lambda x, i, j: copysign(1, x[i, j]), x=_SIGNED),
    *operator("square", nd("square"), lambda x, i, j: x[i, j] ** 2),
    *operator("sqrt", nd("sqrt"), lambda x, i, j: sqrt(x[i, j]), seconds=(6,)),
    *operator("exp", nd("exp"), lambda x, i, j: exp(x[i, j]), seconds=(12,)),
    *operator(
        "relu",
        nd("relu"),
        lambda x, i, j: x[i, j],
        gradients={"x": lambda dy, x, i, j: dy[i, j] * (x[i, j] > 0)},
    ),
    *operator("clip", nd("clip", a_min=0.5, a_max=4.5), lambda x, i, j: min(x[i, j], 4.5)),
    *operator("logical_not", nd("logical_not"), lambda x, i, j: int(not x[i, j])),
    *operator(
        "plus_scalar", nd("_internal._plus_scalar", scalar=2, op="_plus_scalar"), lambda x, i, j: x[i, j] + 2
    ),
    *operator(
        "mul_scalar", nd("_internal._mul_scalar", scalar=3, op="_mul_scalar"), lambda x, i, j: x[i, j] * 3
    ),
    *operator(
        "greater_scalar",
        nd("_internal._greater_scalar", scalar=0.5, op="_greater_scalar"),
        lambda x, i, j: int(x[i, j] > 0.5),
    ),
    *moving(
        *operator(
            "elemwise_add",
            nd("elemwise_add", "x w"),
            lambda x, w, i, j: x[i, j] + w[i, j],
            w=MATRIX,
            np=np("add", "x w"),
            gradients={"x": lambda dy, i, j: dy[i, j]},
            onednn=True,
        )
    ),
    *operator("elemwise_sub", nd("elemwise_sub", "x w"), lambda x, w, i, j: x[i, j] - w[i, j], w=MATRIX),
    *operator(
        "elemwise_mul",
        nd("elemwise_mul", "x w"),
        lambda x, w, i, j: x[i, j] * w[i, j],
        w=MATRIX,
        np=np("multiply", "x w"),
    ),
    *operator(
        "elemwise_div",
        nd("elemwise_div", "x w"),
        lambda x, w, i, j: x[i, j] / w[i, j],
        w=Pattern(fill=1),
        np=np("true_divide", "x w"),
        twin={"seconds": 6},
    ),
    *operator("add_n", nd("add_n", "x w x"), lambda x, w, i, j: 2 * x[i, j] + w[i, j], w=MATRIX, onednn=True),
    *operator(
        "where",
        nd("where", "mask x w"),
        lambda x, mask, w, i, j: x[i, j] if mask[i, j] else w[i, j],
        mask=Pattern(mark=lambda k: k % 2),
        w=MATRIX,
        np=np("where", "mask x w", out=False),
        twin={"workspace_bytes": 68, "seconds": 50},  # beside its output, it asks for 64 bytes an element
    ),
    *operator(
        "broadcast_add",
        nd("broadcast_add", "x b"),
        lambda x, b, i, j: x[i, j] + b[i, 0],
        b=_COLUMN,
        onednn=True,
        seconds=(1, 30),
    ),
    # Integers go to MXNet's own broadcast kernel, where float32 may go to oneDNN's.
    *operator(
        "broadcast_mul",
        nd("broadcast_mul", "x b"),
        lambda x, b, i, j: x[i, j] * b[i, 0],
        x=whole(MATRIX),
        b=whole(COLUMN),
        dtype="int32",
        tolerance=0,
        seconds=(4,),
    ),
    *operator(
        "broadcast_greater",
        nd("broadcast_greater", "x b"),
        lambda x, b, i, j: int(x[i, j] > b[i, 0]),
        b=Pattern(COLUMN, fill=9, mark=lambda k: k / 128),
        np=np("greater", "x b", out=False),
        twin={"seconds": 12},
        seconds=(4,),
    ),
    *operator(
        "broadcast_equal",
        nd("broadcast_equal", "x b"),
        lambda x, b, i, j: int(x[i, j] == b[i, 0]),
        x=Pattern(mark=lambda: 2),
        b=Pattern(COLUMN, fill=1, mark=lambda: 2),
        seconds=(3,),
    ),
    *moving(*operator("broadcast_to", nd("broadcast_to", "b", shape=MATRIX), lambda b, i: b[i, 0], b=COLUMN)),
    *moving(*operator("broadcast_like", nd("broadcast_like", "b x"), lambda b, i: b[i, 0], b=COLUMN)),
    *moving(
        *operator("broadcast_axis", _ALONG_ROWS, lambda b, i: b[i, 0], "elements", b=COLUMN),
        *in_np(
            "broadcast_to", "b", lambda b, i: b[i, 0], arguments={"shape": MATRIX, "out": False}, b=COLUMN
        ),
    ),
    *each_of(
        "degrees radians reciprocal _npi_absolute _npi_negative _npi_reciprocal _npi_square _npx_relu",
        seconds=2,
    ),
    *each_of("ceil fix floor round trunc _npi_ceil _npi_fix _npi_floor _npi_sqrt _npi_trunc", seconds=6),
    *each_of("rsqrt _npi_sign _npi_exp log log2 log10 _npi_log _npi_log2 _npi_log10", seconds=12),
    *each_of("sin _npi_sin _npx_sigmoid", seconds=16),
    *_on_a_fill(cos=cos, cosh=cosh, expm1=expm1, log1p=log1p, sinh=sinh, tan=tan, tanh=tanh),
    *_on_a_fill(arccos=acos, arcsin=asin, arctan=atan, arctanh=atanh, x=_BELOW_ONE),
    *_on_a_fill(arccosh=acosh, x=Pattern(fill=1, mark=lambda k: 2 + k / 32)),
    *_on_a_fill(arcsinh=asinh, in_both=False),
    *_on_a_fill(rint=round, x=Pattern(mark=lambda k: k % 100 + 1.25)),
    *_on_a_fill(cbrt=lambda v: v ** (1 / 3)),
    *_on_a_fill(rcbrt=lambda v: v ** (-1 / 3), in_both=False),
    *_on_a_fill(erf=erf, x=_BELOW_ONE, in_both=False),
    *_on_a_fill(gammaln=lgamma, x=Pattern(fill=1, mark=lambda k: 3 + k / 32), in_both=False),
    *_on_a_fill(
        digamma=lambda v: (lgamma(v + 1e-4) - lgamma(v)) * 1e4,
        x=Pattern(mark=lambda k: 2 + k / 32),
        in_both=False,
    ),
    *each_of("erfinv", seconds=35),
    *each_of("gamma", seconds=70),
    *each_of("_npi_isinf _npi_isnan _npi_isneginf _npi_isposinf _npi_nan_to_num"),
    # On ordinary data all its results would be true, and so is poison.
    *in_np(
        "isfinite", "x", lambda x, i, j: int(x[i, j] < 1e38), x=Pattern(mark=lambda: 1e39), out_dtype="bool"
    ),
    rehearsed("smooth_l1", scalar=0.5),
    *each_of("_logical_and _logical_or _logical_xor _maximum _minimum", _PAIR),
    *each_of("_npi_copysign _npi_fmax _npi_fmin _npi_subtract", _PAIR),
    *each_of("_npi_greater_equal _npi_less _npi_less_equal", _PAIR),
    *each_of("_npi_fmod _npi_hypot _npi_mod", _PAIR, seconds=12),
    *each_of("_npi_ldexp _npi_power", _PAIR, seconds=30),
    *each_of("broadcast_maximum broadcast_minimum", lambda r, c: [(r, c), (r, 1)], seconds=6),
    *each_of(
        "_npi_equal _npi_not_equal _npi_logical_and _npi_logical_or _npi_logical_xor", _PAIR, dtype="bool"
    ),
    rehearsed("_npi_logical_not", dtype="bool"),
    *each_of("_npi_bitwise_and _npi_bitwise_or _npi_bitwise_xor", _PAIR, dtype="int32"),
    rehearsed("_npi_bitwise_not", dtype="int32"),
    *each_of("_npi_gcd _npi_lcm", _PAIR, dtype="int32", seconds=40),
    *in_np(
        "polyval",
        "w x",
        lambda w, x, i, j: w[0] * x[i, j] + w[1],
        arguments={"out": False},
        w=fixed(2),
        seconds=(6,),
    ),
    *in_np(
        "interp",
        "x at w",
        lambda w, x, i, j: w[0] + (w[1] - w[0]) * x[i, j] / 8,
        # Where there is no such operator, np.interp is numpy's own.
        call=script("_npi_interp", _INTERP, "x at w", function="nd.numpy._internal.interp", numpy_mode=True),
        at=Pattern(fixed(2), mark=lambda p: 8 * p),
        w=fixed(2),
        dtype="float64",
        seconds=(20,),
    ),
]
