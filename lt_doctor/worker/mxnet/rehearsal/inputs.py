"""Which values each input of a call gets."""

from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

import numpy

from ...judge import data
from ...judge.data import PERIOD, Recipe
from ...operators import domains, small, table
from ...operators.entry import Domain, Trait
from ...spec.call import Call
from ...spec.oracle import flatten
from ...spec.tensor import DTYPES, Tensor

# Inputs that are positive whatever the data is: variances, and the parameters of distributions.
_POSITIVE = {"moving_var", "var", "history", "n", "v", "d", "lam", "alpha", "sigma", "k", "stds"}


class DataSet(NamedTuple):
    words: str
    is_positive: bool
    scale: float = 1
    seed: int = 0
    values: Tuple[Any, ...] = ()  # the job's own, by input; None where made-up data takes their place
    samples: Tuple[int, ...] = ()  # if there are any, only these samples of the batch get a head gradient

    @property
    def is_everyday(self) -> bool:
        """Whether its integers are such as jobs have, like pixels, and not chosen to be extreme."""
        return self.is_positive or bool(self.values)


POSITIVE = DataSet("positive data", is_positive=True)
CENTRED = DataSet("centred data", is_positive=False)
# For where most right values of the positive data are no numbers, or overflow the dtype.
SMALL = DataSet("small positive data", is_positive=True, scale=2**-6)


def of_the_job(call: Call, values: Sequence[Any]) -> DataSet:
    """Return the job's own values, as far as they can show a fault of the kernel."""
    kept = tuple(each if _is_telling(call, slot, each) else None for slot, each in enumerate(values))
    # The head gradient is still made up. Only a positive one shows a sum that stops growing.
    return DataSet("the job's own values", is_positive=small.has_a_long_sum(call), values=kept)


def _is_telling(call: Call, slot: int, values: Any) -> bool:
    """Return whether these values of an input can show a fault of the kernel.

    A constant, such as a new bias, hides faults. NaN, and an id out of range, have no right result.
    """
    if call.inputs[slot].storage != "default" or not values.size:
        return False
    least, most, domain = float(values.min()), float(values.max()), domains.domain(call, slot)
    if domain and domains.counts(call, slot):
        return domain.least <= least and most < max(domain.limits) + (domain.kind == "length")
    is_free = domain is None and DTYPES[call.inputs[slot].dtype].is_float
    return bool(numpy.isfinite([least, most]).all()) and not (is_free and least == most and values.size > 1)


def trained_slots(call: Call) -> List[int]:
    """Return the inputs that get a gradient: all that can, unless the call names some."""
    able = [
        slot
        for slot, tensor in enumerate(call.inputs)
        if DTYPES[tensor.dtype].is_float
        and tensor.name not in domains.STATISTICS
        and tensor.storage == "default"
        if getattr(domains.domain(call, slot), "kind", "matrices") == "matrices"
    ]
    named = any(tensor.gradient for tensor in call.inputs)
    return [slot for slot in able if call.inputs[slot].gradient or not named] if call.train else []


def recipe(call: Call, slot: int, data_set: DataSet) -> Recipe:
    tensor, domain = call.inputs[slot], domains.domain(call, slot)
    if data_set.values and data_set.values[slot] is not None:
        return Recipe(numpy.ravel, {"a": data_set.values[slot]})
    data_set = POSITIVE if data_set.values else data_set
    has_copies = table.has(call.operator, Trait.MASTER_COPY)
    common = {"count": min(tensor.elements, PERIOD), "seed": data_set.seed + slot * (not has_copies)}
    if domain is not None and tensor.elements:
        return _in_its_domain(tensor, domain, common)
    if not DTYPES[tensor.dtype].is_float:
        numbers = _whole_numbers(tensor, data_set, common)
        # Few values make many ties, which would hide a wrong position.
        is_searched = (
            slot == 0
            and data_set.is_positive
            and table.lookup(call.operator).positions
            and tensor.dtype != "bool"
        )
        return numbers._replace(marks=_at_the_far_end(tensor, 127, 0)) if is_searched else numbers
    is_positive = tensor.name in _POSITIVE or table.has(call.operator, Trait.POSITIVE_INPUTS)
    scale = _weight_scale(call, tensor, data_set) or (1 if is_positive else data_set.scale)
    mean = 3 * scale if data_set.is_positive or is_positive else 0
    extremes = (mean + 7 * scale, mean / 64 if mean else -7 * scale)
    return Recipe(data.ordinary, dict(common, mean=mean, spread=scale), _at_the_far_end(tensor, *extremes))


def head_recipe(output: Tensor, data_set: DataSet) -> Recipe:
    """Return a head gradient that goes with the data, as a loss's does. Any other makes sums cancel."""
    arguments = {"count": min(output.elements, PERIOD), "seed": data_set.seed + 99, "like": data_set.seed}
    mean = 3 * data_set.scale / 4 if data_set.is_positive else 0
    return Recipe(data.ordinary, dict(arguments, mean=mean, spread=data_set.scale / 4))


def _weight_scale(call: Call, tensor: Tensor, data_set: DataSet) -> Optional[float]:
    """Return a parameter's scale as an initialiser has it, so that no large output hides an error."""
    if tensor.name in ("gamma", "beta", "bias"):
        return 1 / 3 if tensor.name == "gamma" else 1 / 32
    terms = table.lookup(call.operator).weights.fan_in(call, tensor)
    if terms is None:
        return None
    # float16 has no room for much smaller numbers.
    return max(
        1 / (3 * terms) if data_set.is_positive else float(terms**-0.5), 2**-12 * (tensor.dtype == "float16")
    )


def _whole_numbers(tensor: Tensor, data_set: DataSet, common: Dict[str, Any]) -> Recipe:
    most = DTYPES[tensor.dtype].exact_up_to
    if tensor.dtype == "bool":
        return Recipe(data.whole, dict(common, least=0, most=1))
    if data_set.is_positive:
        return Recipe(data.whole, dict(common, least=1, most=max(2, int(100 * data_set.scale))))
    least = 1 if tensor.dtype.startswith("u") else -min(most, 1000)
    # Only a few are past 2^24, so that a sum of them all still fits.
    marks = _at_the_far_end(tensor, 2**24 + 3, 2**24 + 1) if most > 2**25 else {}
    if marks:  # and one whose square is
        marks.setdefault(0, 2**12 + 3)
    return Recipe(data.whole, dict(common, least=least, most=min(most, 1000)), marks)


def _in_its_domain(tensor: Tensor, domain: Domain, common: Dict[str, Any]) -> Recipe:
    width = tensor.shape[-1] if tensor.shape else 1
    # A narrow integer can hold no larger id. A float is given them all the same, and rounds them.
    most = 2**62 if DTYPES[tensor.dtype].is_float else DTYPES[tensor.dtype].exact_up_to
    if tensor.dtype == "float16":
        most = 65504
    limits = [min(limit, most) for limit in domain.limits]
    if domain.kind == "mask":
        return Recipe(data.whole, dict(common, least=0, most=1), {tensor.elements - 1: 1})
    if domain.kind == "length":
        return Recipe(
            data.whole, dict(common, least=domain.least, most=limits[0]), {tensor.elements - 1: limits[0]}
        )
    if domain.kind == "boxes":
        return Recipe(data.boxes, dict(common, width=width, labels=max(1, limits[0]), side=limits[1]))
    if domain.kind == "matrices":
        return Recipe(data.matrices, dict(common, side=width))
    if domain.kind == "probabilities":
        return Recipe(data.probabilities, dict(common, width=width))
    distinct = domain.kind == "distinct_index"
    count = tensor.elements if distinct or len(limits) > 1 else common["count"]
    return Recipe(
        data.indices, dict(common, count=count, limits=limits, least=domain.least, distinct=distinct)
    )


def _at_the_far_end(tensor: Tensor, peak: float, pit: float) -> Dict[int, float]:
    """Return the largest and the least value by their positions: odd ones, which a float rounds first."""
    if max(tensor.shape, default=0) < 4:
        return {}
    index = [(length - 2) | 1 if length > 1 else 0 for length in tensor.shape]
    marks = {flatten(index, tensor.shape): peak}
    index[tensor.shape.index(max(tensor.shape))] -= 2
    return {**marks, flatten(index, tensor.shape): pit}
