"""Reshapes and transposes."""

from functools import partial
from typing import Dict, List

from ...spec.call import Call
from ...spec.tensor import Shape, element_count
from ..attributes import Attributes, is_on, number, numbers
from ..common import moves, output_shape
from ..entry import Launch, Operator, Shapes, Trait
from ..formula import Formula, attribute, axes_or_none, numpy_function, sequence
from ..formulas import layout as formulas
from ..lazy import numpy
from ..probes import SIGNALS, STACKED, closed_form, fixed, nd, rehearsed

_TRANSPOSE_ROWS = 8  # for each block of its GPU kernel


def _fill_in(dimensions: List[int], source: Shape) -> List[int]:
    """Return the dimensions, with -1 replaced by the size that keeps the element count."""
    rest = element_count(n for n in dimensions if n != -1)
    filled = [element_count(source) // max(rest, 1) if n == -1 else n for n in dimensions]
    if dimensions.count(-1) > 1 or element_count(filled) != element_count(source):
        raise ValueError(f"cannot reshape {source} into {tuple(dimensions)}")
    return filled


def _coded_reshape(source: Shape, codes: Shape, reverse: bool, meanings: Dict[int, str]) -> List[int]:
    step = -1 if reverse else 1
    left, wanted = list(source[::step]), list(codes[::step])
    result: List[int] = []
    while wanted:
        code = wanted.pop(0)
        meaning = meanings.get(code)
        if meaning == "keep":
            result.append(left.pop(0))
        elif meaning == "keep the rest":
            result, left = result + left, []
        elif meaning == "merge":
            result.append(left.pop(0) * left.pop(0))
        elif meaning == "split":
            result += _fill_in([wanted.pop(0), wanted.pop(0)], (left.pop(0),))
        elif meaning == "drop":
            left.pop(0)
        else:
            result.append(code)
            del left[:1]
    return _fill_in(result, source)[::step]


def _reshaped(attributes: Attributes, inputs: Shapes) -> List[int]:
    meanings = {0: "keep", -2: "keep the rest", -3: "merge", -4: "split"}
    codes = numbers(attributes, "shape")
    if not codes:
        codes = tuple(n or -1 for n in numbers(attributes, "target_shape"))
        codes = (0, *codes[1:]) if is_on(attributes, "keep_highest") else codes
    return _coded_reshape(inputs[0], codes, is_on(attributes, "reverse"), meanings)


def _npx_reshaped(attributes: Attributes, inputs: Shapes) -> List[int]:
    meanings = {-2: "keep", -3: "drop", -4: "keep the rest", -5: "merge", -6: "split"}
    codes = numbers(attributes, "newshape")
    return _coded_reshape(inputs[0], codes, is_on(attributes, "reverse"), meanings)


def _np_reshaped(attributes: Attributes, inputs: Shapes) -> List[int]:
    return _fill_in(list(numbers(attributes, "newshape")), inputs[0])


def _reshaped_like(attributes: Attributes, inputs: Shapes) -> List[int]:
    lhs, rhs = list(inputs[0]), inputs[1]
    taken = rhs[number(attributes, "rhs_begin") : number(attributes, "rhs_end")]
    lhs[number(attributes, "lhs_begin") : number(attributes, "lhs_end")] = taken
    return _fill_in(lhs, inputs[0])


def _flattened(_: Attributes, inputs: Shapes) -> Shape:
    return (inputs[0][0], element_count(inputs[0][1:]))


def _transpose_blocks(call: Call) -> float:
    # The axes that stay in front make a stack of matrices, and each matrix is cut into strips of rows.
    shape = call.inputs[0].shape
    axes = [axis % len(shape) for axis in numbers(call.attributes, "axes")] or list(range(len(shape)))[::-1]
    first = next((at for at, axis in enumerate(axes) if axis != at), None)
    if first is None:
        return 1
    rows, columns = element_count(shape[first : axes[first]]), element_count(shape[axes[first] :])
    return max(element_count(shape[:first]), max(rows, columns if call.train else 1) / _TRANSPOSE_ROWS)


_rearranging = partial(Operator, traits=Trait.KEEPS_VALUES, extent=moves)
_reshaping = partial(Operator, traits=Trait.KEEPS_VALUES | Trait.RESHAPES, extent=moves)


def _at_least(names: str, function: str) -> Operator:
    """Return the entry of a function that adds axes of length 1. Its names are those of two releases."""
    probes = partial(rehearsed, "|".join(names.split()), seconds=2, also_4g=True)
    return Operator(names, numpy_function(function), probes=probes)


OPERATORS = (
    _reshaping(
        "Reshape reshape",
        formulas.reshape(_reshaped),
        inference=output_shape(_reshaped),
        probes=lambda: closed_form(
            "reshape",
            nd("reshape", shape=(-1, 2), op="Reshape"),
            lambda x, c, i, j: x[divmod(2 * i + j, c)],
            out=lambda r, c: (r * c // 2, 2),
            multiple=2,
            gradients={"x": lambda dy, c, i, j: dy[divmod(i * c + j, 2)]},
            onednn=True,
            also_4g=True,
        ),
    ),
    _reshaping(
        "_npx_reshape",
        formulas.reshape(_npx_reshaped),
        inference=output_shape(_npx_reshaped),
        probes=lambda: rehearsed(
            "_npx_reshape",
            lambda r, c: [(r, 2, c // 2)],
            width=1024,
            newshape=(-2, -1),
            seconds=2,
            also_4g=True,
        ),
    ),
    _reshaping(
        "_np_reshape _npi_reshape", formulas.reshape(_np_reshaped), inference=output_shape(_np_reshaped)
    ),
    Operator(
        "reshape_like",
        formulas.reshape(_reshaped_like),
        traits=Trait.RESHAPES,
        extent=moves,
        inference=output_shape(_reshaped_like),
        probes=lambda: rehearsed(
            "reshape_like", lambda r, c: [(r, c), (r, 2, c // 2)], width=1024, seconds=2, also_4g=True
        ),
    ),
    Operator("_contrib_dynamic_reshape", traits=Trait.RESHAPES | Trait.SHAPED_BY_VALUES),
    Operator("_contrib_quantized_reshape _npx_quantized_reshape", traits=Trait.RESHAPES),
    _rearranging(
        "Flatten flatten",
        formulas.reshape(_flattened),
        inference=output_shape(_flattened),
        probes=lambda: closed_form(
            "flatten",
            nd("flatten", op="Flatten"),
            lambda x, i, j: x[i, 0, j],
            x=SIGNALS,
            gradients={"x": lambda dy, i, k: dy[i, k]},
            onednn=True,
            also_4g=True,
        ),
    ),
    _rearranging(
        "expand_dims",
        numpy_function("expand_dims", axis=None),
        probes=lambda: closed_form(
            "expand_dims",
            nd("expand_dims", axis=1),
            lambda x, i, k: x[i, k],
            out=SIGNALS,
            onednn=True,
            also_4g=True,
        ),
    ),
    _rearranging(
        "squeeze _npi_squeeze _np_squeeze",
        Formula(lambda call, x: x.squeeze(axes_or_none(call))),
        probes=lambda: [
            *closed_form(
                "squeeze", nd("squeeze", axis=1), lambda x, i, j: x[i, 0, j], x=SIGNALS, also_4g=True
            ),
            *rehearsed("_npi_squeeze|_np_squeeze", lambda r, c: [(r, 1, c)], axis=1, seconds=2, also_4g=True),
        ],
    ),
    _rearranging(
        "transpose _npi_transpose _np_transpose",
        Formula(lambda call, x: x.transpose(sequence(call, "axes") or None)),
        launch=Launch(_transpose_blocks),
        probes=lambda: [
            *closed_form(
                "transpose",
                nd("transpose", axes=(0, 2, 1)),
                lambda x, i, j, k: x[i, k, j],
                "elements",
                x=lambda r, c: (r, 2, c // 2),
                out=lambda r, c: (r, c // 2, 2),
                multiple=2,
                onednn=True,
                also_4g=True,
            ),
            *closed_form(
                "transpose",
                nd("transpose"),
                lambda x, i, j: x[j, i],
                "axis",
                out=lambda r, c: (c, r),
                onednn=True,
            ),
            *rehearsed("_npi_transpose|_np_transpose", axes=(0, 2, 1), seconds=8, **STACKED, also_4g=True),
        ],
    ),
    _rearranging(
        "SwapAxis",
        Formula(lambda call, x: x.swapaxes(attribute(call, "dim1", 0), attribute(call, "dim2", 0))),
        subject="swapaxes",
        probes=lambda: closed_form(
            "swapaxes",
            nd("swapaxes", dim1=0, dim2=1, op="SwapAxis"),
            lambda x, i, j, k: x[j, i, k],
            x=lambda r, c: (1, r, c),
            out=SIGNALS,
            also_4g=True,
        ),
    ),
    Operator(
        "reverse _npi_flip",
        Formula(formulas.flip),
        subject="flip",
        extent=moves,
        probes=lambda: [
            *closed_form(
                "flip",
                nd("flip", axis=1, op="reverse"),
                lambda x, c, i, j: x[i, c - 1 - j],
                seconds=(40,),
                also_4g=True,
            ),
            *rehearsed("_npi_flip", axis=1, seconds=20, also_4g=True),
        ],
    ),
    Operator(
        "shape_array",
        Formula(lambda _, x: numpy.array(x.shape)),
        extent=moves,
        probes=lambda: closed_form(
            "shape_array",
            nd("shape_array", out=False),
            lambda r, c, i: (r, c)[i],
            out=fixed(2),
            tolerance=0,
            also_4g=True,
        ),
    ),
    Operator(
        "size_array",
        Formula(lambda _, x: numpy.array([x.size])),
        extent=moves,
        probes=lambda: closed_form(
            "size_array",
            nd("size_array", out=False),
            lambda r, c: r * c,
            out=fixed(1),
            tolerance=0,
            also_4g=True,
        ),
    ),
    _at_least("_npi_atleast_1d _np_atleast_1d", "atleast_1d"),
    _at_least("_npi_atleast_2d _np_atleast_2d", "atleast_2d"),
    _at_least("_npi_atleast_3d _np_atleast_3d", "atleast_3d"),
    Operator(
        "_npi_moveaxis _np_moveaxis",
        numpy_function("moveaxis", source=None, destination=None),
        probes=lambda: rehearsed(
            "_npi_moveaxis|_np_moveaxis", source=(1,), destination=(2,), seconds=8, **STACKED, also_4g=True
        ),
    ),
    Operator(
        "_npi_rollaxis",
        numpy_function("rollaxis", axis=None, start=0),
        probes=lambda: rehearsed("_npi_rollaxis", axis=2, start=1, seconds=8, **STACKED, also_4g=True),
    ),
    Operator(
        "_npi_rot90",
        numpy_function("rot90", k=1, axes=(0, 1)),
        probes=lambda: rehearsed("_npi_rot90", axes=(1, 2), seconds=60, **STACKED, also_4g=True),
    ),
    Operator(
        "_npi_roll _np_roll",
        numpy_function("roll", shift=None, axis=None),
        probes=lambda: rehearsed(
            "_npi_roll|_np_roll", shift=(1,), axis=(1,), workspace_bytes=16, seconds=30, also_4g=True
        ),
    ),
)
