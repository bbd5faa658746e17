"""Results that are whole numbers, such as positions and counts, and so have to be exact."""

from typing import Any, Optional

import mxnet as mx
import numpy

from ...judge import compare
from ...operators import domains, table
from ...operators.common import length_along
from ...spec.call import Call
from ...spec.compat import Literal
from ...spec.tensor import DTYPES
from . import resizing
from .inputs import POSITIVE, DataSet
from .running import Placement, Stage, Values

_MOST_TIES = 2**22
_DRAWS = 16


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


def has_wrapped(stage: Stage, dtype: str, got: Any, right: Any) -> bool:
    """Return whether a sum of integers has left the range of its dtype."""
    if DTYPES[dtype].is_float or dtype == "bool":
        return False
    is_past = (numpy.abs(right) < 2**53) & ~compare.in_range(right, dtype)
    # Whether two numbers fit together says more of made-up data than of the call.
    least_terms = 2 if stage.data_set.values else 3
    return bool((is_past & (got != right)).any()) and (_sums(stage.call) or _terms(stage.call) >= least_terms)


def rounded_draw(call: Call, placement: Placement) -> Optional[str]:
    """Return how a sampler rounds the class that it draws, as the same draw in int32 shows, or None."""
    dtype, domain = call.attributes.get("dtype", ""), domains.domain(call, 0) if call.inputs else None
    if dtype not in DTYPES or not domain or domain.kind != "probabilities":
        return None
    if call.inputs[0].shape[-1] - 1 <= DTYPES[dtype].exact_up_to:
        return None
    wide = call._replace(attributes={**call.attributes, "dtype": "int32"})

    def drawn(each: Call, seed: int) -> Any:
        mx.random.seed(seed)
        with Stage(each._replace(train=False), POSITIVE, placement) as stage:
            return stage.run_as(stage.call).parts[0].values.astype("float64")

    for seed in range(_DRAWS):
        for got, right in zip(drawn(call, seed), drawn(wide, seed)):
            if got != right:
                return f"a draw of {compare.in_words(right)} becomes {compare.in_words(got)} in {dtype}"
    return None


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
    with Stage(call, stage.data_set, stage.placement._replace(gpu=None)) as source:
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


def _terms(call: Call) -> float:
    """Return how many values the call adds up when it is small, which its formula gives for ones."""
    formula, control = table.lookup(call.operator).formula, resizing.shrunk(call)
    if formula is None or "scalar" in call.attributes or resizing.largest(control).elements > _MOST_TIES:
        return 0
    try:
        once, twice = (
            numpy.max(formula.outputs(control, *(numpy.full(each.shape, fill) for each in control.inputs)))
            for fill in (1.0, 2.0)
        )
    except Exception:  # a formula that fails gives no verdict
        return 0
    return float(once) if twice in (2 * once, 4 * once) else 0  # of the values, or of their products
