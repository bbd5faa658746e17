"""A backward pass that is wrong in every dtype agrees with its twin in float64. Only the slope shows it."""

from typing import Any, List, NamedTuple, Optional

import mxnet as mx
import numpy

from ...judge.slopes import jittered, random_heads, slope_error
from ...operators import domains, table
from ...operators.attributes import is_on
from ...operators.entry import Trait
from ...protocol import note
from ...spec.call import Call
from . import c_api, inputs, references, resizing
from .inputs import DataSet
from .running import Placement, Stage

_MOST_ELEMENTS = 2**16


class SlopeMismatch(NamedTuple):
    twin: Call  # small, and in float64
    data_set: DataSet
    slot: int
    error: float


def slope_mismatch(call: Call) -> Optional[SlopeMismatch]:
    """Return the first input whose gradient is not the slope of the call's forward pass."""
    kinds = [getattr(domains.domain(call, slot), "kind", "") for slot in range(len(call.inputs))]
    # The slope along a direction that leaves a matrix unsymmetric means nothing.
    entry = table.lookup(call.operator)
    has_slope = not (Trait.NO_SLOPE in entry.traits or "matrices" in kinds or entry.is_random(call))
    is_dense = all(tensor.storage == "default" for tensor in call.inputs)
    if not (inputs.trained_slots(call) and has_slope and is_dense):
        return None
    small = resizing.shrunk(call, _MOST_ELEMENTS)
    twin = references.wide_twin(small, small) if resizing.largest(small).elements <= _MOST_ELEMENTS else None
    if twin is None or any(twin.inputs[slot].dtype != "float64" for slot in inputs.trained_slots(twin)):
        return None
    note(where="slope")
    try:
        found = _on_the_first_data_with_numbers(twin, twin)
        # float32 may have a kernel of its own, and then only the float64 one may be at fault.
        is_float32 = all(small.inputs[slot].dtype == "float32" for slot in inputs.trained_slots(small))
        return None if found and is_float32 and not _on_the_first_data_with_numbers(twin, small) else found
    except Exception:
        references.forget_errors()
        return None


def counted_outputs(call: Call) -> int:
    """Return how many outputs get a head gradient. The statistics of a normalisation get none."""
    return 1 if is_on(call.attributes, "output_mean_var") else len(resizing.outputs_of(call) or [0])


def _on_the_first_data_with_numbers(twin: Call, differentiated: Call) -> Optional[SlopeMismatch]:
    """Set the gradients of `differentiated`, which is `twin` in any dtype, against the slope of `twin`."""
    trained = inputs.trained_slots(twin)

    def forward(values: List[Any]) -> List[Any]:
        arrays = [mx.nd.array(each, dtype=each.dtype) for each in values]
        with mx.autograd.train_mode():
            return [each.asnumpy().astype("float64") for each in c_api.invoke(twin, arrays, None)]

    for data_set in (inputs.CENTRED, inputs.POSITIVE, inputs.SMALL):
        with Stage(twin, data_set, Placement()) as stage:
            values = [stage.input(slot, tensor.dtype) for slot, tensor in enumerate(twin.inputs)]
            values = [jittered(each, slot) if slot in trained else each for slot, each in enumerate(values)]
            outputs = forward(values)
            if not all(numpy.isfinite(each).all() for each in outputs):
                continue
            heads = random_heads(outputs, counted_outputs(twin))
            parts = stage.run(differentiated, values, lambda at, _, heads=heads: heads[at], whole=True).parts  # type: ignore[misc]
        for slot, part in zip(trained, parts[len(outputs) :]):
            # A gradient of zeros is how an operator says that it has none.
            if part.values.any() and numpy.isfinite(part.values).all():
                error = slope_error(forward, values, heads, slot, part.values.reshape(values[slot].shape))
                if error:
                    return SlopeMismatch(twin, data_set, slot, error)
        break
    return None
