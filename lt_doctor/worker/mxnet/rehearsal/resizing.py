"""The same call at other sizes. MXNet's own inference says which of the attempts are calls at all."""

import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from ...operators import domains, table
from ...operators.attributes import numbers
from ...operators.entry import Trait
from ...spec.call import Call
from ...spec.tensor import Tensor
from ..shapes.inference import RejectedError
from . import c_api

# Attributes that repeat a length of the tensors, and have to follow it.
_LENGTHS = {"shape", "newshape", "size", "begin", "end", "N", "M", "num", "stop", "depth", "k", "output_size"}
_LENGTHS |= {"num_hidden", "num_filter", "num_group", "input_dim", "output_dim", "state_size"}
_LENGTHS |= {"height", "width"}
# No length of a control is 1 unless the call's is, since kernels are chosen by that.
_SHORT = (4, 6, 8, 12, 16, 24, 32, 64)
_NUMBER = re.compile(r"(?<![\w.-])\d+(?![\w.])")


class Split(NamedTuple):
    """A way to make a call in pieces: for each input, the axis that is cut, or None.

    An axis may be a multiple of the first one, as when a batch is merged with heads.
    """

    axes: Tuple[Optional[int], ...]

    def length(self, call: Call) -> int:
        return next(tensor.shape[axis] for tensor, axis in zip(call.inputs, self.axes) if axis is not None)

    def times(self, call: Call, slot: int) -> int:
        return call.inputs[slot].shape[self.axes[slot] or 0] // self.length(call)

    def piece(self, call: Call, length: int) -> Call:
        inputs = tuple(
            tensor if axis is None else _with_length(tensor, axis, length * self.times(call, slot))
            for slot, (tensor, axis) in enumerate(zip(call.inputs, self.axes))
        )
        return call._replace(inputs=inputs, attributes=_following(call, {self.length(call): length}, "shape"))


def outputs_of(call: Call) -> Optional[List[Tensor]]:
    """Return the call's outputs: empty if only a run tells their shapes, and None if MXNet rejects it."""
    try:
        inputs, outputs = c_api.infer(call)
    except RejectedError:
        return None
    return (outputs or []) if tuple(inputs) == call.inputs else None


def as_taken(call: Call) -> Optional[Tuple[Tensor, ...]]:
    """Return the inputs with the shapes that the kernel will read them in, or None if MXNet refuses them.

    Some operators do not check a parameter's shape, and assume the one that they need.
    """
    try:
        return tuple(c_api.infer(call)[0])
    except RejectedError:
        return None


def largest(call: Call) -> Tensor:
    return max(
        [*call.inputs, *(outputs_of(call) or ())], key=lambda tensor: tensor.elements, default=Tensor()
    )


def parameter_slots(call: Call) -> List[int]:
    return [slot for slot, tensor in enumerate(call.inputs) if slot and tensor.name in domains.PARAMETERS]


def shrunk(call: Call, most_elements: int = 0) -> Call:
    """Return the call with each length as short as it goes, or until no tensor is past `most_elements`."""
    stuck = {*range(_SHORT[0] + 1), *table.lookup(call.operator).shrinking.fixed_lengths(call)}
    while largest(call).elements > most_elements:
        lengths = {length for tensor in call.inputs for length in tensor.shape}
        lengths |= {int(n) for key in _LENGTHS for n in _NUMBER.findall(call.attributes.get(key, ""))}
        length = max(lengths - stuck, default=None)
        if length is None:
            break
        stuck.add(length)
        for short in _shorter(length, most_elements * length // max(1, largest(call).elements)):
            other = substituted(call, {length: short}) or _in_proportion(call, length, short)
            if other and largest(other).elements <= largest(call).elements:
                call = other
                stuck.add(short)
                break
    return call


def substituted(call: Call, lengths: Dict[int, int]) -> Optional[Call]:
    """Return the call with those lengths changed wherever they stand, and parameters to match."""
    inputs = tuple(each._replace(shape=tuple(lengths.get(n, n) for n in each.shape)) for each in call.inputs)
    other = call._replace(inputs=inputs, attributes=_following(call, lengths, *_LENGTHS))
    other = table.lookup(call.operator).shrinking.refit(call, other)
    try:
        needed, outputs = c_api.infer(other, () if outputs_of(other) else parameter_slots(other))
    except RejectedError:
        return None
    if any(not tensor.elements for tensor in (*needed, *(outputs or ()))):
        return None
    if table.has(call.operator, Trait.RESHAPES) and outputs and outputs[0].elements != needed[0].elements:
        return None
    other = other._replace(inputs=tuple(needed))
    return other if bool(outputs) == bool(outputs_of(call)) and outputs_of(other) is not None else None


def splits(call: Call) -> Iterator[Split]:
    """Yield ways to cut the call along its largest inputs, the batch first. Some may be unsound."""
    only_axes = table.lookup(call.operator).shrinking.split_axes
    if only_axes:
        yield Split(only_axes)
        return
    seen = set()
    for data in sorted(call.inputs, key=lambda tensor: -tensor.elements)[:2]:
        for axis, length in enumerate(data.shape):
            same = [_axis_of(tensor, axis, length) for tensor in call.inputs]
            no_parameters = [None if slot in parameter_slots(call) else at for slot, at in enumerate(same)]
            alone = [axis if tensor is data else None for tensor in call.inputs]
            for axes in (tuple(no_parameters), tuple(same), tuple(alone)):
                if length > 1 and axes not in seen and any(at is not None for at in axes):
                    seen.add(axes)
                    if outputs_of(Split(axes).piece(call, length - 1)):
                        yield Split(axes)


def _shorter(length: int, wanted: int) -> Iterator[int]:
    """Yield shorter lengths to try. A divisor suits an operator that groups or splits the axis."""
    divisors = [length // 2**power for power in range(40, 0, -1) if length % 2**power == 0]
    candidates = [*([wanted // 8 * 8] if wanted > _SHORT[-1] else []), *_SHORT, *divisors]
    return (short for short in dict.fromkeys(candidates) if max(wanted // 2, _SHORT[0]) <= short < length)


def _in_proportion(call: Call, length: int, short: int) -> Optional[Call]:
    """Return the call with a length shortened along with its multiples or neighbours, as a reshape needs."""
    others = {n for tensor in call.inputs for n in tensor.shape}
    others |= {n for key in _LENGTHS for n in numbers(call.attributes, key)}
    multiples = {n: n // length * short for n in others if n >= length and n % length == 0}
    neighbours = {n: n - length + short for n in others if abs(n - length) < short}
    return substituted(call, multiples) or substituted(call, neighbours)


def _following(call: Call, lengths: Dict[int, int], *keys: str) -> Dict[str, str]:
    def replaced(text: str) -> str:
        return _NUMBER.sub(lambda match: str(lengths.get(int(match.group()), match.group())), text)

    return {key: replaced(text) if key in keys else text for key, text in call.attributes.items()}


def _axis_of(tensor: Tensor, preferred: int, length: int) -> Optional[int]:
    axes: Sequence[int] = [axis for axis, own in enumerate(tensor.shape) if own == length]
    return preferred if preferred in axes else next(iter(axes), None)


def _with_length(tensor: Tensor, axis: int, length: int) -> Tensor:
    return tensor._replace(shape=(*tensor.shape[:axis], length, *tensor.shape[axis + 1 :]))
