"""Results that are whole numbers, such as positions and counts, and so have to be exact."""

from typing import Any

import numpy

from ...judge import compare
from ...operators import domains, table
from ...operators.common import length_along
from ...spec.call import Call
from ...spec.compat import Literal
from ...spec.tensor import DTYPES
from .inputs import DataSet
from .running import Stage, Values

_MOST_TIES = 2**22


def are_whole_numbers(stage: Stage, output: int, dtype: str, right: Any) -> bool:
    """Return whether an output holds positions, or counts that are past its float's exact range."""
    call = stage.call
    if domains.returns_positions(call, output):
        return True
    entry, data = (
        table.lookup(call.operator),
        [slot for slot in range(len(call.inputs)) if not domains.domain(call, slot)],
    )
    # Whole numbers that come out of made-up fractions were counted, and not computed from those.
    is_computed = stage.data_set.values or "scalar" in call.attributes or len(data) > 1 or _sums(call)
    if is_computed or entry.is_random(call) or not DTYPES[dtype].is_float or not right.size:
        return False
    if not all(DTYPES[call.inputs[slot].dtype].is_float for slot in data):
        return False
    is_past = DTYPES[dtype].exact_up_to < numpy.abs(right).max() < 2**53
    return bool(
        is_past and (right == numpy.round(right)).all() and (call.inputs or right.min() < right.max())
    )


def has_wrapped(call: Call, dtype: str, got: Any, right: Any) -> bool:
    """Return whether a sum of integers has left the range of its dtype."""
    if DTYPES[dtype].is_float or dtype == "bool" or not _sums(call):
        return False
    is_past = (numpy.abs(right) < 2**53) & ~compare.in_range(right, dtype)
    return bool((is_past & (got != right)).any())


def wrap_in_words(part: Values, right: Any, data_set: DataSet) -> str:
    worst = int(numpy.argmax(numpy.abs(part.values - right)))
    got, expected = (compare.in_words(float(each[worst])) for each in (part.values, right))
    return f"a sum of {expected} wraps to {got} in {part.tensor.dtype}, on {data_set.words}"


def symptom(call: Call, output: int, dtype: str, got: float, right: float) -> Literal["index", "value"]:
    """Return "index" if a dtype that is too narrow explains a wrong whole number."""
    if not domains.returns_positions(call, output):
        return "index" if abs(got - right) <= 1 + abs(right) / 500 else "value"
    # Some builds find a position in the input's dtype, whatever they return it in.
    exact_up_to = min(DTYPES[each].exact_up_to for each in (dtype, call.inputs[0].dtype))
    return "index" if length_along(call, domains.searched_axis(call)) > exact_up_to else "value"


def ties_aside(stage: Stage, part: Values, right: Any) -> Any:
    """Return the right positions, but the call's own where those point to an equal value."""
    differing = numpy.flatnonzero(part.values != right)[:_MOST_TIES]
    call, right = stage.call, right.astype("float64")
    if not len(differing):
        return right
    axis, shape = domains.searched_axis(call), call.inputs[0].shape
    length = length_along(call, axis)
    inner = 1 if axis is None else int(numpy.prod(shape[axis % len(shape) + 1 :], dtype="int64"))
    per_line = part.tensor.elements // (call.inputs[0].elements // length)
    outer, within = divmod(part.positions[differing], per_line * inner)
    given = numpy.nan_to_num(part.values[differing].astype("float64"))
    with Stage(call, stage.data_set, stage.site._replace(gpu=None)) as source:
        flat = source.input(0, call.inputs[0].dtype).reshape(-1)
        ours, theirs = (
            flat[(outer * length + numpy.clip(each, 0, length - 1).astype("int64")) * inner + within % inner]
            for each in (given, right[differing])
        )
    tied = differing[(ours == theirs) & (given >= 0) & (given < length)]
    right[tied] = part.values[tied]
    return right


def _sums(call: Call) -> bool:
    extent = table.lookup(call.operator).extent(call)
    return extent is not None and extent.terms > 1
