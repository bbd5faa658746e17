"""Matching what the user declared to the inputs that a model has."""

from __future__ import annotations

from typing import Any, Callable, Collection, Iterator, NamedTuple, Sequence

from ....errors import InputError
from ....units import some_of
from ....worker.mxnet.shapes.graph import is_label
from ....worker.spec.sizing import Graph
from ....worker.spec.tensor import Tensor
from ..declared import Argument, Feed, Nest, positions_in

_NAMES_SHOWN = 12


class TraceOptions(NamedTuple):
    """How the model is run."""

    train: bool = False
    shares: tuple[float, ...] = (1,)  # of the batch, one a context
    has_loss: bool = False
    label_count: int = 0  # how many labels the loss is likely to take


class GraphAndLabels(NamedTuple):
    graph: Graph
    labels: Feed  # what the model itself does not take


def splits(feed: Feed, options: TraceOptions) -> Iterator[tuple[Feed, Feed]]:
    """Yield the ways to part the model's arguments from the labels after them, the likeliest first."""
    arguments = feed.arguments
    certain = sum(each.part == "label" for each in arguments)
    # A spare shape is more likely a slip than a label, unless it is called one or a loss is there to read it.
    spare = [
        options.has_loss
        or is_label(each.name)
        or all(feed.tensors[at].origin.kind != "shape" for at in positions_in(each.nest))
        for each in arguments[1:]
    ]
    most = next((count for count, may_be in enumerate(reversed(spare)) if not may_be), len(spare))
    hinted = sum(each.part != "input" or is_label(each.name) for each in arguments[1:])
    likeliest = certain or max(options.label_count, hinted)
    for count in sorted(range(most + 1), key=lambda count: abs(count - likeliest)):
        cut = len(arguments) - count
        yield picked(feed, arguments[:cut]), with_default_names(picked(feed, arguments[cut:]), "label")


def trace_without_labels(
    feed: Feed, options: TraceOptions, trace: Callable[[Sequence[Tensor]], Graph]
) -> GraphAndLabels:
    """Trace a model that is a symbol. Its own loss may read labels, so it gets all that it has room for."""
    ways = list(splits(feed, options))
    if not options.has_loss:
        ways.sort(key=lambda way: len(way[1].arguments))
    errors = []
    for inputs, labels in ways:
        try:
            return GraphAndLabels(trace(inputs.tensors), labels)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def picked(feed: Feed, arguments: Sequence[Argument]) -> Feed:
    """Return a feed of those arguments alone, in that order."""
    kept = [at for argument in arguments for at in positions_in(argument.nest)]
    moved = {old: new for new, old in enumerate(kept)}
    return Feed(
        [feed.tensors[at] for at in kept],
        [each._replace(nest=filled(each.nest, moved)) for each in arguments],
    )


def filled(nest: Nest, values: Any) -> Any:
    """Return the nest, with `values[position]` for each position."""
    if isinstance(nest, list):
        return [filled(each, values) for each in nest]
    return None if nest is None else values[nest]


def with_default_names(feed: Feed, stem: str) -> Feed:
    """Name the unnamed tensors as Gluon does: data, or data0, data1, ..."""
    names = [stem] if len(feed.tensors) == 1 else [f"{stem}{at}" for at in range(len(feed.tensors))]
    return feed._replace(tensors=[t._replace(name=t.name or name) for t, name in zip(feed.tensors, names)])


def named(inputs: Sequence[Tensor], expected: Sequence[str], others: Collection[str] = ()) -> list[Tensor]:
    """Return the inputs with names, the unnamed ones taking the expected names in turn.

    `others` may be named too: a symbol's inputs can only be guessed from among its variables.
    """
    check_distinct(inputs)
    given = [each.name for each in inputs if each.name]
    for name in given:
        if name not in expected and name not in others:
            raise InputError(f"The model has no input {name!r}. Its inputs: {listed(expected)}.")
    free = [name for name in expected if name not in given]
    if len(inputs) - len(given) > len(free):
        raise InputError(f"{len(inputs)} inputs are too many for the model. Its inputs: {listed(expected)}.")
    return [each if each.name else each._replace(name=free.pop(0)) for each in inputs]


def check_distinct(inputs: Sequence[Tensor]) -> None:
    names = [each.name for each in inputs if each.name]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Input {name!r} is given twice.")


def missing_shapes(names: Sequence[str]) -> InputError:
    return InputError(f"The model needs a shape for its input{'s' * (len(names) > 1)} {listed(names)}.")


def listed(names: Sequence[str]) -> str:
    shown = [name if name.isprintable() and len(name) <= 80 else repr(name[:80]) for name in names]
    return some_of(shown, _NAMES_SHOWN) or "none"
