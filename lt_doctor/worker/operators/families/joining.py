"""Joining, splitting, repeating and padding."""

from typing import Any, List, Optional

from ...spec.call import Call
from ...spec.probe import Probe
from ...spec.tensor import element_count
from ..attributes import Attributes, number, numbers
from ..common import aligned, broadcasts, moves, multiplies_by, output_shape
from ..entry import Extent, Inference, Launch, Operator, Shapes, Trait
from ..formula import Formula, attribute, numpy_function, sequence
from ..formulas import joining as formulas
from ..lazy import numpy
from ..probes import (
    COLUMN,
    IMAGES,
    MATRIX,
    ROW,
    STACKED,
    Keywords,
    closed_form,
    in_np,
    nd,
    np,
    rehearsed,
    script,
)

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


# For the probes.
_ALONG_ROWS = nd("broadcast_axis", "b", axis=1, size=lambda r, c: c)
_HALF = lambda r, c: (r, c // 2)
_HALVES: Keywords = {"x": _HALF, "w": _HALF, "multiple": 2}


def _of_two_halves(operator: str, **more: Any) -> List[Probe]:
    """Return the probes of an operator that joins the left and the right half of a matrix."""
    return rehearsed(operator, lambda r, c: [(r, c // 2)] * 2, width=1024, also_4g=True, **more)


OPERATORS = (
    Operator(
        "Concat concat",
        Formula(formulas.concatenate),
        extent=_joins,
        inference=_joined_along(1),
        probes=lambda: closed_form(
            "concat",
            nd("concat", "x w", dim=1, op="Concat"),
            lambda x, w, c, i, j: x[i, j] if j < c // 2 else w[i, j - c // 2],
            np=script(
                "_npi_concatenate",
                "y = np.concatenate([x, w], axis=1, out=out)",
                "x w",
                function="np.concatenate",
                takes_out=True,
            ),
            gradients={"x": lambda dy, i, j: dy[i, j], "w": lambda dy, c, i, j: dy[i, j + c // 2]},
            onednn=True,
            **_HALVES,
            also_4g=True,
        ),
    ),
    Operator("_rnn_param_concat", Formula(formulas.concatenate), extent=_joins, inference=_joined_along(1)),
    Operator("_npi_concatenate", Formula(formulas.np_concatenate), extent=_joins, inference=_joined_along(0)),
    Operator(
        "stack _npi_stack",
        Formula(lambda call, *parts: numpy.stack(parts, attribute(call, "axis", 0))),
        extent=_joins,
        probes=lambda: closed_form(
            "stack",
            nd("stack", "x w", axis=1),
            lambda x, w, i, j, k: (x, w)[j][i, k],
            "elements",
            out=lambda r, c: (r, 2, c // 2),
            **_HALVES,
            also_4g=True,
        ),
    ),
    Operator(
        "_npi_hstack",
        formulas.stacking("hstack"),
        inference=output_shape(_hstacked),
        probes=lambda: _of_two_halves("_npi_hstack", out=MATRIX, seconds=10),
    ),
    Operator(
        "_npi_vstack",
        formulas.stacking("vstack"),
        inference=output_shape(_vstacked),
        probes=lambda: in_np(
            script("_npi_vstack", "y = np.vstack([x, w])", "x w", function="np.vstack"),
            lambda x, w, r, i, j: x[i, j] if i < r - 1 else w[0, j],
            x=lambda r, c: (r - 1, c),
            w=ROW,
            seconds=(10,),
            also_4g=True,
        ),
    ),
    Operator(
        "SliceChannel",
        Formula(lambda call, x: formulas.split(call, x, attribute(call, "num_outputs"))),
        subject="split",
        traits=Trait.KEEPS_VALUES,
        extent=moves,
        probes=lambda: closed_form(
            "split",
            script(
                "SliceChannel",
                "y = nd.split(x, num_outputs=2, axis=1, out=[w, out])[1]",
                "x",
                function="nd.split",
                takes_out=True,
            ),
            lambda x, c, i, j: x[i, j + c // 2],
            w=_HALF,
            np=np("split", indices_or_sections=2, axis=1, op="_split_v2", out=False, part="[1]"),
            twin={"workspace_bytes": 4},  # it makes its outputs itself, and several cannot be folded
            out=_HALF,
            multiple=2,
            seconds=(40,),
            also_4g=True,
        ),
    ),
    Operator(
        "_split_v2", Formula(formulas.split_v2), subject="split", traits=Trait.KEEPS_VALUES, extent=moves
    ),
    Operator(
        "tile",
        numpy_function("tile", reps=None),
        traits=Trait.KEEPS_VALUES,
        extent=multiplies_by("reps"),
        inference=output_shape(_tiled),
        probes=lambda: closed_form(
            "tile",
            nd("tile", reps=(1, 2)),
            lambda x, c, i, j: x[i, j % (c // 2)],
            x=_HALF,
            multiple=2,
            seconds=(50, 16),
            also_4g=True,
        ),
    ),
    Operator(
        "repeat",
        Formula(formulas.repeat),
        traits=Trait.KEEPS_VALUES,
        extent=multiplies_by("repeats"),
        inference=output_shape(_repeated),
        probes=lambda: closed_form(
            "repeat",
            nd("repeat", repeats=2, axis=1),
            lambda x, i, j: x[i, j // 2],
            x=_HALF,
            multiple=2,
            seconds=(20,),
            also_4g=True,
        ),
    ),
    Operator("_npi_repeats", Formula(formulas.repeat), inference=output_shape(_repeated)),
    Operator(
        "broadcast_to _npi_broadcast_to",
        Formula(formulas.broadcast_to),
        extent=lambda call: broadcasts(call, numbers(call.attributes, "shape")),
        probes=lambda: [
            *closed_form(
                "broadcast_to",
                nd("broadcast_to", "b", shape=MATRIX),
                lambda b, i: b[i, 0],
                b=COLUMN,
                also_4g=True,
            ),
            *in_np(
                np("broadcast_to", "b", shape=MATRIX, out=False), lambda b, i: b[i, 0], b=COLUMN, also_4g=True
            ),
        ],
    ),
    Operator(
        "broadcast_like",
        Formula(formulas.broadcast_like),
        extent=broadcasts,
        probes=lambda: closed_form(
            "broadcast_like", nd("broadcast_like", "b x"), lambda b, i: b[i, 0], b=COLUMN, also_4g=True
        ),
    ),
    Operator(
        "broadcast_axis",
        Formula(lambda call, x: formulas.broadcast(x, zip(sequence(call, "axis"), sequence(call, "size")))),
        extent=multiplies_by("size"),
        probes=lambda: closed_form(
            "broadcast_axis", _ALONG_ROWS, lambda b, i: b[i, 0], "elements", b=COLUMN, also_4g=True
        ),
    ),
    Operator(
        "Pad",
        Formula(formulas.pad),
        extent=_pad_extent,
        launch=Launch(_pad_blocks),
        inference=output_shape(_padded),
        probes=lambda: closed_form(
            "pad",
            nd("pad", mode="constant", pad_width=(0, 0, 0, 0, 0, 0, 1, 1), op="Pad"),
            lambda x, i, m: x[i, 0, 0, m - 1],
            x=lambda r, c: (r, 1, 1, c - 2),
            out=IMAGES,
            also_at=lambda r, c: [(r - 1, 0, 0, c - 2)],
            np=np("pad", pad_width=((0, 0), (0, 0), (0, 0), (1, 1)), mode="constant", out=False),
            gradients={"x": lambda dy, i, m: dy[i, 0, 0, m + 1]},
            twin={"seconds": 60},
            same_in_training=True,
            seconds=(8,),
            also_4g=True,
        ),
    ),
    Operator("_npi_pad", Formula(formulas.pad), inference=output_shape(_padded)),
    Operator(
        "_npi_column_stack",
        formulas.stacking("column_stack"),
        probes=lambda: _of_two_halves("_npi_column_stack", out=MATRIX, seconds=10),
    ),
    Operator(
        "_npi_dstack",
        formulas.stacking("dstack"),
        probes=lambda: _of_two_halves("_npi_dstack", out=lambda r, c: (r, c // 2, 2), seconds=20),
    ),
    Operator(
        "_npi_hsplit",
        probes=lambda: rehearsed("_npi_hsplit", indices=(), sections=2, seconds=40, **STACKED, also_4g=True),
    ),
    Operator(
        "_npi_dsplit",
        probes=lambda: rehearsed(
            "_npi_dsplit", indices=(), sections=2, axis=2, seconds=40, **STACKED, also_4g=True
        ),
    ),
    Operator("_np_repeat _npi_repeat _npi_array_split"),
    Operator("_npi_insert_scalar _npi_insert_slice _npi_insert_tensor"),
)
