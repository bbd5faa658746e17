"""The calls whose GPU kernels may be launched on too many blocks. Read in MXNet 1.9.1's source; unverified.

Most kernels loop over a grid of a fixed size. Those named here size theirs by the data. This only chooses
the calls that are rehearsed at their own size: whether one fails is for that run to say.
"""

from typing import Callable, Dict

from ..spec.call import Call
from ..spec.tensor import element_count
from . import domains

MOST_BLOCKS = 65535  # along one side of a grid
_WARP, _BLOCK_THREADS, _TRANSPOSE_ROWS = 32, 256, 8


def may_pass_the_limit(call: Call, only_moves: bool) -> bool:
    """Whether a kernel of the call, forward or backward, may need more blocks than a launch takes."""
    if call.operator in _BLOCKS and _BLOCKS[call.operator](call) > MOST_BLOCKS:
        return True
    # The gradient of a bias, a scale or a table is summed by one block for every 32 columns, at worst.
    longest = max((length for tensor in call.inputs for length in tensor.shape), default=1)
    if call.operator in ("Embedding", "take"):
        table = call.inputs[call.operator == "Embedding"]
        longest = table.elements // table.shape[0]
    return call.train and not only_moves and longest / _WARP > MOST_BLOCKS


def _rows(call: Call) -> float:
    shape = call.inputs[0].shape
    keeps_rows = domains.is_on(call, "preserve_shape") and not domains.is_on(call, "multi_output")
    return element_count(shape[:-1]) if keeps_rows else shape[0]


def _padded(call: Call) -> float:
    widths = domains.numbers(call, "pad_width")
    shape = [n + widths[2 * axis] + widths[2 * axis + 1] for axis, n in enumerate(call.inputs[0].shape)]
    return max(*shape[:2], element_count(shape[2:]) / _BLOCK_THREADS)


def _transposed(call: Call) -> float:
    """The axes that stay in front make a stack of matrices, and each matrix is cut into strips of rows."""
    shape = call.inputs[0].shape
    axes = [axis % len(shape) for axis in domains.numbers(call, "axes")] or list(range(len(shape)))[::-1]
    first = next((at for at, axis in enumerate(axes) if axis != at), None)
    if first is None:
        return 1
    rows, columns = element_count(shape[first : axes[first]]), element_count(shape[axes[first] :])
    return max(element_count(shape[:first]), max(rows, columns if call.train else 1) / _TRANSPOSE_ROWS)


_BLOCKS: Dict[str, Callable[[Call], float]] = {
    "SoftmaxOutput": _rows,
    "softmax_cross_entropy": _rows,
    "Pad": _padded,
    "transpose": _transposed,
    "_np_transpose": _transposed,
    "_npi_transpose": _transposed,
}
