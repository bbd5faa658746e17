"""Joining, splitting, repeating and padding."""

from typing import List, Optional

from ...spec.call import Call
from ...spec.tensor import element_count
from ..attributes import Attributes, number, numbers
from ..common import aligned, broadcasts, moves, multiplies_by, output_shape
from ..entry import Extent, Inference, Launch, Operator, Shapes, Trait

_BLOCK_THREADS = 256  # of Pad's GPU kernel


def _joins(call: Call) -> Extent:
    return Extent(sum(tensor.elements for tensor in call.inputs), only_moves=True)


def _joined(inputs: Shapes, axis: Optional[int]) -> List[int]:
    if axis is None:
        return [sum(map(element_count, inputs))]
    output = list(inputs[0])
    output[axis] = sum(shape[axis] for shape in inputs)
    for shape in map(list, inputs):
        shape[axis] = output[axis]
        if shape != output:
            raise ValueError(f"cannot join {inputs} along axis {axis}")
    return output


def _joined_along(default_axis: int) -> Inference:
    return output_shape(
        lambda attributes, inputs: _joined(
            inputs, number(attributes, "dim", number(attributes, "axis", default_axis))
        )
    )


def _hstacked(_: Attributes, inputs: Shapes) -> List[int]:
    return _joined(inputs, 1 if len(inputs[0]) > 1 else None)


def _vstacked(_: Attributes, inputs: Shapes) -> List[int]:
    return _joined([(1,) * (2 - len(shape)) + shape for shape in inputs], 0)


def _tiled(attributes: Attributes, inputs: Shapes) -> List[int]:
    return [a * b for a, b in zip(*aligned([inputs[0], numbers(attributes, "reps")]))]


def _repeated(attributes: Attributes, inputs: Shapes) -> List[int]:
    axis, repeats = number(attributes, "axis"), numbers(attributes, "repeats")
    output = [element_count(inputs[0])] if axis is None else list(inputs[0])
    output[axis or 0] = output[axis or 0] * repeats[0] if len(repeats) == 1 else sum(repeats)
    return output


def _padded(attributes: Attributes, inputs: Shapes) -> List[int]:
    widths = numbers(attributes, "pad_width")
    return [n + widths[2 * axis] + widths[2 * axis + 1] for axis, n in enumerate(inputs[0])]


def _pad_extent(call: Call) -> Extent:
    elements = element_count(_padded(call.attributes, [call.inputs[0].shape]))
    return Extent(elements, (1 + max(numbers(call.attributes, "pad_width"))) ** 2 if call.train else 1)


def _pad_blocks(call: Call) -> float:
    shape = _padded(call.attributes, [call.inputs[0].shape])
    return max(*shape[:2], element_count(shape[2:]) / _BLOCK_THREADS)


OPERATORS = (
    Operator("Concat concat", extent=_joins, inference=_joined_along(1)),
    Operator("_rnn_param_concat", extent=_joins, inference=_joined_along(1)),
    Operator("_npi_concatenate", extent=_joins, inference=_joined_along(0)),
    Operator("stack _npi_stack", extent=_joins),
    Operator("_npi_hstack", inference=output_shape(_hstacked)),
    Operator("_npi_vstack", inference=output_shape(_vstacked)),
    Operator("SliceChannel", subject="split", traits=Trait.KEEPS_VALUES, extent=moves),
    Operator("_split_v2", subject="split", traits=Trait.KEEPS_VALUES, extent=moves),
    Operator("tile", traits=Trait.KEEPS_VALUES, extent=multiplies_by("reps"), inference=output_shape(_tiled)),
    Operator(
        "repeat",
        traits=Trait.KEEPS_VALUES,
        extent=multiplies_by("repeats"),
        inference=output_shape(_repeated),
    ),
    Operator("_npi_repeats", inference=output_shape(_repeated)),
    Operator(
        "broadcast_to _npi_broadcast_to",
        extent=lambda call: broadcasts(call, numbers(call.attributes, "shape")),
    ),
    Operator("broadcast_like", extent=broadcasts),
    Operator("broadcast_axis", extent=multiplies_by("size")),
    Operator("Pad", extent=_pad_extent, launch=Launch(_pad_blocks), inference=output_shape(_padded)),
    Operator("_npi_pad", inference=output_shape(_padded)),
)
