"""Making arrays: fills and ranges."""

import math
from functools import partial
from math import ceil, cos, pi, sqrt
from typing import Callable, List

from ...spec.probe import Probe
from ...spec.tensor import Shape
from ..attributes import Attributes
from ..common import creates, flat_without_axis, moves, output_shape
from ..entry import Operator, Shapes, Trait
from ..formula import Formula, attribute, numpy_function, sequence
from ..formulas import creation as formulas
from ..lazy import numpy
from ..probes import MATRIX, VECTOR, Keywords, closed_form, in_np, nd, np, rehearsed, square


def _arange_shape(attributes: Attributes, _: Shapes) -> Shape:
    start, stop = float(attributes.get("start", 0)), attributes.get("stop", "None")
    span = start if stop == "None" else float(stop) - start
    return (math.ceil(span / float(attributes.get("step", 1))) * int(attributes.get("repeat", 1)),)


_fill = partial(Operator, traits=Trait.FILLS_OUT, extent=creates)

# For the probes.
_EXACT: Keywords = {"dtype": "int64", "tolerance": 0}
_DIAGONAL: Keywords = {"also_at": lambda r, c: [(min(r, c) - 1,) * 2]}
_RANGE: Keywords = {"start": 0, "stop": lambda r, c: c, "dtype": "int64", "out": False}
_STEPS: Keywords = {"start": 1, "stop": 2, "num": lambda r, c: c, "out": False}


def _window(name: str, of_cosine: Callable[[float], float]) -> Operator:
    """Return the entry of a window of mx.np, each of whose values is that function of a cosine."""
    function = name.replace("_npi_", "")

    def probes() -> List[Probe]:
        call = np(function, "", M=lambda r, c: c, out=False)
        expect = lambda c, i: of_cosine(cos(2 * pi * i / (c - 1)))
        return in_np(call, expect, "axis", out=VECTOR, tolerance=1e-3, seconds=(30,))

    return Operator(name, numpy_function(function, M=None), probes=probes)


OPERATORS = (
    _fill(
        "_zeros",
        formulas.ZEROS,
        probes=lambda: closed_form(
            "zeros",
            nd("zeros", "", shape=MATRIX, op="_zeros"),
            lambda: 0,
            # np.zeros takes no `out=`, and without poison a zero proves nothing.
            np=nd("numpy._internal.zeros", "", shape=MATRIX, dtype="float32", op="_npi_zeros").spelled(
                numpy_mode=True
            ),
        ),
    ),
    _fill(
        "_ones",
        formulas.ONES,
        probes=lambda: closed_form("ones", nd("ones", "", shape=MATRIX, op="_ones"), lambda: 1, also_4g=True),
    ),
    _fill(
        "_full",
        formulas.FULL,
        probes=lambda: closed_form("full", nd("full", "", shape=MATRIX, val=2.5, op="_full"), lambda: 2.5),
    ),
    Operator("_npi_zeros", formulas.ZEROS, extent=creates),
    Operator(
        "_npi_ones",
        formulas.ONES,
        extent=creates,
        probes=lambda: in_np(np("ones", "", shape=MATRIX, out=False), lambda: 1),
    ),
    Operator(
        "_npi_full",
        formulas.FULL,
        extent=creates,
        probes=lambda: in_np(np("full", "", shape=MATRIX, fill_value=2.5, dtype="float32"), lambda: 2.5),
    ),
    Operator("_zeros_without_dtype", formulas.ZEROS),
    Operator(
        "zeros_like",
        numpy_function("zeros_like"),
        extent=moves,
        probes=lambda: closed_form("zeros_like", nd("zeros_like"), lambda: 0),
    ),
    Operator(
        "ones_like",
        numpy_function("ones_like"),
        extent=moves,
        probes=lambda: closed_form("ones_like", nd("ones_like"), lambda: 1),
    ),
    Operator(
        "_arange _npi_arange",
        Formula(formulas.arange),
        inference=output_shape(_arange_shape),
        probes=lambda: [
            *closed_form(
                "arange",
                nd("arange", "", op="_arange", **_RANGE),
                lambda i: i,
                "axis",
                out=VECTOR,
                dtype="int64",
                tolerance=0,
                seconds=(20,),
            ),
            *in_np(np("arange", "", **_RANGE), lambda i: i, "axis", out=VECTOR, seconds=(20,), **_EXACT),
        ],
    ),
    Operator(
        "_linspace _npi_linspace",
        Formula(formulas.linspace),
        traits=Trait.MAKES_FRACTIONS,
        probes=lambda: [
            *closed_form(
                "linspace",
                nd("linspace", "", op="_linspace", **_STEPS),
                lambda c, i: 1 + i / (c - 1),
                "axis",
                out=VECTOR,
            ),
            *in_np(
                np("linspace", "", **_STEPS), lambda c, i: 1 + i / (c - 1), "axis", out=VECTOR, seconds=(4,)
            ),
        ],
    ),
    Operator(
        "_contrib_arange_like",
        Formula(formulas.arange_like),
        inference=flat_without_axis(None),
        probes=lambda: closed_form(
            "arange_like",
            nd("contrib.arange_like"),
            lambda c, i, j: i * c + j,
            "elements",
            dtype="float64",
            tolerance=0,
            seconds=(20,),
        ),
    ),
    Operator(
        "reset_arrays",
        Formula(lambda *_: (), updates=lambda _, *arrays: dict(enumerate(map(numpy.zeros_like, arrays)))),
        traits=Trait.NO_OUTPUT,
    ),
    Operator(
        "_npi_full_like",
        Formula(lambda call, x: numpy.full_like(x, attribute(call, "fill_value"))),
        probes=lambda: rehearsed("_npi_full_like", fill_value=2.5, seconds=2),
    ),
    Operator(
        "_eye",
        Formula(formulas.eye),
        probes=lambda: closed_form(
            "eye",
            nd("eye", "", N=lambda r, c: r, M=lambda r, c: c, op="_eye"),
            lambda i, j: int(i == j),
            **_DIAGONAL,
        ),
    ),
    Operator(
        "_npi_eye",
        Formula(formulas.eye),
        probes=lambda: in_np(
            np("eye", "", N=lambda r, c: r, M=lambda r, c: c, out=False),
            lambda i, j: int(i == j),
            **_DIAGONAL,
        ),
    ),
    Operator(
        "_npi_identity",
        Formula(lambda call: numpy.eye(*sequence(call, "shape"))),
        probes=lambda: in_np(
            np("identity", "", n=lambda r, c: r, out=False),
            lambda i, j: int(i == j),
            layout=square,
            seconds=(10,),
        ),
    ),
    Operator(
        "_npi_tri",
        numpy_function("tri", N=None, M=None, k=0),
        probes=lambda: in_np(
            np("tri", "", N=lambda r, c: r, M=lambda r, c: c, out=False),
            lambda i, j: int(j <= i),
            seconds=(20,),
        ),
    ),
    Operator(
        "_npi_indices",
        probes=lambda: in_np(
            np("indices", "", dimensions=lambda r, c: (r, c // 2), out=False),
            lambda i, j, k: (j, k)[i],
            out=lambda r, c: (2, r, c // 2),
            multiple=2,
            seconds=(40,),
            **_EXACT,
        ),
    ),
    Operator(
        "_npi_tril_indices",
        # The rows of a square's lower triangle, which has about `c` elements.
        probes=lambda: in_np(
            np("tril_indices", "", n=lambda r, c: r, out=False, part="[0]"),
            lambda i: ceil((sqrt(8 * i + 9) - 3) / 2),
            layout=lambda n: (int((2 * n) ** 0.5) - 1, n),
            out=lambda r, c: (r * (r + 1) // 2,),
            workspace_bytes=32,
            seconds=(60,),
            **_EXACT,
        ),
    ),
    Operator(
        "_npi_logspace",
        numpy_function("logspace", start=None, stop=None, num=None, endpoint=True, base=10),
        probes=lambda: in_np(
            np("logspace", "", **_STEPS),
            lambda c, i: 10 ** (1 + i / (c - 1)),
            "axis",
            out=VECTOR,
            seconds=(60,),
        ),
    ),
    _window("_npi_hanning", lambda v: 0.5 - 0.5 * v),
    _window("_npi_hamming", lambda v: 0.54 - 0.46 * v),
    _window("_npi_blackman", lambda v: 0.42 - 0.5 * v + 0.08 * (2 * v**2 - 1)),
)
