"""The domains, extents and shape rules that several families of operators share."""

from typing import Callable, Optional, Sequence

from ..spec.call import Call
from ..spec.tensor import Shape, element_count
from .attributes import Attributes, number, numbers
from .entry import Domain, Extent, Inference, Shapes


def length_along(call: Call, axis: Optional[int]) -> int:
    """Return the length of that axis of the first input, or all its elements if there is no axis."""
    data = call.inputs[0]
    return data.elements if axis is None or not data.shape else data.shape[axis % len(data.shape)]


def axis_length(call: Call, default_axis: int) -> int:
    """Return the length of the first input along the call's `axis`."""
    return length_along(call, number(call.attributes, "axis", default_axis))


def index_below(*limits: int) -> Domain:
    return Domain("index", tuple(limit or 1 for limit in limits))


def index_along(default_axis: int) -> Callable[[Call], Domain]:
    """Return the domain of indices into the first input, along the call's `axis`."""
    return lambda call: index_below(axis_length(call, default_axis))


def lengths_up_to(most: int) -> Domain:
    return Domain("length", (most,), least=1)


def mask(_: Call) -> Domain:
    return Domain("mask")


def moves(_: Call) -> Extent:
    """Return the extent of a call that only maps or moves elements."""
    return Extent(only_moves=True)


def sums_nothing(_: Call) -> Extent:
    return Extent()


def creates(call: Call) -> Optional[Extent]:
    """Return the extent of a call that makes an array from its attributes alone."""
    shape = numbers(call.attributes, "shape") or numbers(call.attributes, "size")
    return Extent(element_count(shape), only_moves=True) if shape and all(shape) and not call.inputs else None


def spreads(call: Call, elements: int) -> Extent:
    """Return the extent of a call that copies its inputs into so many elements, and sums them backward."""
    copies = elements // min(tensor.elements for tensor in call.inputs)
    return Extent(elements, copies) if call.train and copies > 1 else Extent(elements, only_moves=True)


def multiplies_by(*names: str) -> Callable[[Call], Extent]:
    """Return the extent of a call whose output is its input times the numbers in those attributes."""

    def extent(call: Call) -> Extent:
        factor = element_count(max(n, 1) for name in names for n in numbers(call.attributes, name))
        return spreads(call, call.inputs[0].elements * factor)

    return extent


def broadcasts(call: Call, *others: Shape) -> Extent:
    """Return the extent of a call that broadcasts its inputs against each other, and against `others`."""
    shapes = aligned([*(tensor.shape for tensor in call.inputs), *others])
    return spreads(call, element_count(map(max, zip(*shapes))))


def aligned(shapes: Shapes) -> Shapes:
    """Return the shapes with as many axes each, by putting axes of length 1 in front."""
    ndim = max(map(len, shapes))
    return [(1,) * (ndim - len(shape)) + shape for shape in shapes]


def output_shape(rule: Callable[[Attributes, Shapes], Sequence[int]]) -> Inference:
    """Return the inference of an operator with one output, whose shape the rule gives."""
    return Inference(lambda attributes, inputs: (inputs, [tuple(rule(attributes, inputs))]))


def flat_without_axis(default_axis: Optional[int]) -> Inference:
    """Return the inference of an operator that keeps its input's shape, or flattens it if it has no axis."""
    return output_shape(
        lambda attributes, inputs: (
            (element_count(inputs[0]),) if number(attributes, "axis", default_axis) is None else inputs[0]
        )
    )
