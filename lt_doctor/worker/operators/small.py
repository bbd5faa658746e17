"""The rule that spares a call a run at its own size.

A call is small if its operator's entry has an `extent`, and all of these hold:

- No tensor of it, and no im2col or RNN buffer, reaches 512 MiB or 2^27 elements. A workspace of 12 bytes an
  element then stays under 2^31 bytes. An operator that only maps or moves elements may go up to 2 GiB.
- Its longest sum, forward or backward, has at most 2^21 terms in float32 or float64, and 64 in float16.
  An integer may not be summed at all.
- Each index that it takes or returns is exact in the dtype that carries it.
- Its tensors are dense, and its parameters fit its data.
- On a GPU, none of its kernels is launched on more than 65,535 blocks along one side of the grid.

Each kind of call is still run once, tiny.
"""

from typing import Hashable

from ..spec.call import Call
from ..spec.tensor import DTYPES
from . import domains
from .attributes import numbers
from .common import length_along
from .table import lookup

MOST_TERMS = {"float64": 2**21, "float32": 2**21, "float16": 64}
MOST_ELEMENTS, MOST_BYTES = 2**27, 2**29
MOST_MOVED_BYTES = 2**31 - 2
MOST_BLOCKS = 65535  # along one side of a GPU's grid
_WARP = 32


def is_small(call: Call, on_gpu: bool = False) -> bool:
    try:
        found = lookup(call.operator).extent(call)
        if found is None or not _indices_are_exact(call):
            return False
        if on_gpu and _may_launch_too_many_blocks(call, found.only_moves):
            return False
    except (LookupError, ArithmeticError, TypeError, ValueError):  # shapes that the operator does not take
        return False
    if any(tensor.storage != "default" or not tensor.elements for tensor in call.inputs):
        return False
    dtypes = {tensor.dtype for slot, tensor in enumerate(call.inputs) if not domains.counts(call, slot)}
    if call.attributes.get("dtype") in DTYPES and not domains.returns_positions(call, 0):
        dtypes.add(call.attributes["dtype"])
    elements = max([found.elements, *(tensor.elements for tensor in call.inputs)])
    item_bytes = max([4, *(DTYPES[dtype].item_bytes for dtype in dtypes)])
    if found.only_moves:
        return elements * item_bytes <= MOST_MOVED_BYTES
    most_terms = min((MOST_TERMS.get(dtype, 1) for dtype in dtypes), default=1)
    return elements < MOST_ELEMENTS and elements * item_bytes < MOST_BYTES and found.terms <= most_terms


def has_a_long_sum(call: Call) -> bool:
    """Return whether one of its sums is too long for the call to be small."""
    found = lookup(call.operator).extent(call)
    return found is not None and found.terms > MOST_TERMS.get(domains.data_dtype(call), 1)


def kind(call: Call) -> Hashable:
    """Return a key that is equal for calls that differ only in their sizes, and in where they are made."""
    inputs = tuple(
        (tensor.dtype, tensor.storage, tuple(length == 1 for length in tensor.shape), tensor.gradient)
        for tensor in call.inputs
    )
    attributes = dict(call.attributes)
    for name in () if call.inputs else set(attributes) & {"shape", "size"}:
        attributes[name] = str([length == 1 for length in numbers(attributes, name)])
    return call.operator, tuple(sorted(attributes.items())), inputs, call.train, call.predicts


def _may_launch_too_many_blocks(call: Call, only_moves: bool) -> bool:
    """Whether a GPU kernel may need more blocks than a launch takes. Only a run says whether it fails."""
    launch = lookup(call.operator).launch
    sums_columns = call.train and not only_moves
    return launch.blocks(call) > MOST_BLOCKS or (sums_columns and launch.columns(call) / _WARP > MOST_BLOCKS)


def _indices_are_exact(call: Call) -> bool:
    for slot, tensor in enumerate(call.inputs):
        found = domains.domain(call, slot)
        if found and domains.counts(call, slot) and max(found.limits) > DTYPES[tensor.dtype].exact_up_to:
            return False
    if not (domains.returns_positions(call, 0) or domains.returns_positions(call, 1)):
        return True
    # Some builds find a position in the input's dtype, whatever they return it in.
    carriers = {call.inputs[0].dtype, call.attributes.get("dtype", "float32")}
    return all(
        length_along(call, domains.searched_axis(call)) <= DTYPES[each].exact_up_to for each in carriers
    )
