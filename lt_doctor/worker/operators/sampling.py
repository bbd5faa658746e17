"""How much of a call is set against its formula in NumPy, which is slower than MXNet and works in float64."""

from typing import Tuple

from ..spec.call import Call
from .attributes import number
from .entry import Extent, Trait
from .table import has, lookup

MOST_ELEMENTS = 2**23  # of a tensor that a formula is given or gives
_MOST_SAMPLED_ELEMENTS = 2**26
_MOST_MOVED_ELEMENTS = 2**18
_SAMPLED_FROM_PRODUCTS = 2**26
_MOST_PRODUCTS = 2**33
_ENOUGH_ELEMENTS = 2**20


def samples(call: Call) -> Tuple[int, ...]:
    """Return the samples of the batch that are judged, or none if they all are."""
    batch = call.inputs[0].shape[0] if call.inputs and len(call.inputs[0].shape) > 1 else 0
    is_dense = all(each.storage == "default" for each in call.inputs)
    # Such a layer treats each sample by itself, and takes a product for each weight and place.
    is_a_layer = has(call.operator, Trait.WEIGHTED) and len(call.inputs) > 1 and len(call.inputs[1].shape) > 1
    is_a_layer = is_a_layer and 0 not in lookup(call.operator).domains
    return (
        (0, batch - 1)
        if is_a_layer and is_dense and batch > 2 and _products(call) > _SAMPLED_FROM_PRODUCTS
        else ()
    )


def with_few_samples(call: Call) -> Call:
    """Return the call that made-up data is judged on: a large layer's has only a few samples."""
    batch = len(samples(call)) or _samples_for_statistics(call)
    if not batch:
        return call
    data, *parameters = call.inputs
    return call._replace(inputs=(data._replace(shape=(batch, *data.shape[1:])), *parameters))


def fits_numpy(call: Call, elements: int = 0) -> bool:
    """Return whether it can be judged at its own shape. `elements` are its largest tensor's, if known."""
    if lookup(call.operator).formula is None:
        return False
    elements = max([elements, *(each.elements for each in call.inputs)])
    chosen = samples(call)
    share = len(chosen) / call.inputs[0].shape[0] if chosen else 1
    is_held = elements <= _MOST_SAMPLED_ELEMENTS and max(
        elements, _extent(call).elements
    ) * share <= MOST_ELEMENTS * 4 ** bool(chosen)
    return is_held and _products(call) * share <= _MOST_PRODUCTS


def depends_on_its_shape(call: Call, has_real_values: bool) -> bool:
    """Return whether a run at its own shape could show more than a tiny one does."""
    if not call.inputs or lookup(call.operator).is_random(call):
        return False
    if not _extent(call).only_moves:
        return True
    is_few = max(each.elements for each in call.inputs) <= _MOST_MOVED_ELEMENTS
    return has_real_values and is_few and not has(call.operator, Trait.KEEPS_VALUES)


def _samples_for_statistics(call: Call) -> int:
    """Return how many samples are enough for a large call that normalises over its batch, or 0."""
    if not has(call.operator, Trait.RUNNING_STATISTICS) or call.inputs[0].elements <= _ENOUGH_ELEMENTS:
        return 0
    data, axis = call.inputs[0], number(call.attributes, "axis", 1)
    if axis is None or axis % len(data.shape) == 0:
        return 0
    return min(data.shape[0], max(2, data.shape[0] * _ENOUGH_ELEMENTS // data.elements))


def _products(call: Call) -> int:
    """Return about how many products a layer takes: one for each weight, at each place of its data."""
    if not (has(call.operator, Trait.WEIGHTED) and len(call.inputs) > 1 and len(call.inputs[1].shape) > 1):
        return 0
    data, weight = call.inputs[:2]
    width = data.shape[1] if len(weight.shape) > 2 else weight.shape[1]
    return 0 if 0 in lookup(call.operator).domains else data.elements // max(1, width) * weight.elements


def _extent(call: Call) -> Extent:
    try:
        return lookup(call.operator).extent(call) or Extent()
    except (LookupError, ArithmeticError, TypeError, ValueError):  # shapes that the operator does not take
        return Extent()
