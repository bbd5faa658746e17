"""Reshapes and transposes."""

from functools import partial
from typing import Dict, List

from ...spec.call import Call
from ...spec.tensor import Shape, element_count
from ..attributes import Attributes, is_on, number, numbers
from ..common import moves, output_shape
from ..entry import Launch, Operator, Shapes, Trait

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

OPERATORS = (
    _reshaping("Reshape reshape", inference=output_shape(_reshaped)),
    _reshaping("_npx_reshape", inference=output_shape(_npx_reshaped)),
    _reshaping("_np_reshape _npi_reshape", inference=output_shape(_np_reshaped)),
    Operator("reshape_like", traits=Trait.RESHAPES, extent=moves, inference=output_shape(_reshaped_like)),
    Operator(
        "_contrib_dynamic_reshape _contrib_quantized_reshape _npx_quantized_reshape", traits=Trait.RESHAPES
    ),
    _rearranging("Flatten flatten", inference=output_shape(_flattened)),
    _rearranging("expand_dims"),
    _rearranging("squeeze _npi_squeeze _np_squeeze"),
    _rearranging("transpose _npi_transpose _np_transpose", launch=Launch(_transpose_blocks)),
    _rearranging("SwapAxis", subject="swapaxes"),
    Operator("reverse _npi_flip", subject="flip", extent=moves),
    Operator("shape_array", extent=moves),
    Operator("size_array", extent=moves),
)
