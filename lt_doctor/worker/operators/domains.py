"""What the inputs and outputs of a call hold: indices, lengths, positions, or ordinary numbers."""

from typing import Optional

from ..spec.call import Call
from ..spec.tensor import DTYPES, Storage
from .attributes import number
from .entry import Domain
from .table import lookup

# MXNet's names for inputs.
STATISTICS = {"moving_mean", "moving_var"}  # an operator changes these in place, and does not train them
PARAMETERS = {"weight", "bias", "gamma", "beta", "parameters", "state", "state_cell", *STATISTICS}
_PLAIN = {"x", "rhs", "b", "B", "C", "label", "data2", "grad", "mom", "like", "shape_like", *PARAMETERS}


def domain(call: Call, slot: int) -> Optional[Domain]:
    """Return the values that an input may hold, or None for ordinary numbers."""
    domains = lookup(call.operator).domains
    find = domains.get(slot) or domains.get(slot - len(call.inputs))
    try:
        return find(call) if find else None
    except (LookupError, ValueError, ArithmeticError):  # shapes that the operator rejects anyway
        return None


def counts(call: Call, slot: int) -> bool:
    """Whether the input holds indices or lengths: whole numbers, whatever its dtype."""
    found = domain(call, slot)
    return found is not None and found.kind in ("index", "distinct_index", "length")


def takes_any_numbers(call: Call) -> bool:
    """Whether made-up data suits every input of a named call. If not, MXNet may rightly refuse that data."""
    return all(
        tensor.name in _PLAIN or tensor.name[1:].isdecimal() or domain(call, slot)
        for slot, tensor in enumerate(call.inputs)
    )


def data_dtype(call: Call) -> str:
    """Return the dtype of the call's data, as opposed to that of its indices."""
    data = (tensor.dtype for slot, tensor in enumerate(call.inputs) if not counts(call, slot))
    dtype = next(data, call.attributes.get("dtype", ""))
    return dtype if dtype in DTYPES else "float32"


def gradient_storage(call: Call, slot: int) -> Storage:
    """Return how an input's gradient is stored: as the input says, or else as MXNet would choose."""
    tensor = call.inputs[slot]
    is_sparse = slot == 1 and lookup(call.operator).weights.has_sparse_gradient(call)
    return tensor.gradient or ("row_sparse" if is_sparse else tensor.storage)


def returns_positions(call: Call, output: int) -> bool:
    """Whether that output holds positions in the first input."""
    positions = lookup(call.operator).positions
    return positions is not None and positions.is_output(call.attributes, output)


def searched_axis(call: Call) -> Optional[int]:
    """Return the axis that the call's positions lie along, or None if they are in the flattened input."""
    positions = lookup(call.operator).positions
    return number(call.attributes, "axis", positions.default_axis if positions else None)
