"""The true shape of every tensor of a graph, and the largest batch that 32-bit sizes allow."""

from __future__ import annotations

import sys
from typing import Iterable

from ...engine.session import Session
from ...units import INT32_MAX_ELEMENTS
from ...worker.mxnet.shapes.graph import layer_of
from ...worker.mxnet.shapes.runnable import without_custom
from ...worker.mxnet.shapes.sizing import Sizer
from ...worker.spec.error_text import short_error
from ...worker.spec.sizing import Graph, Sizing, batch_of, in_one_context, resized
from .models.inputs import missing_shapes
from .models.isolation import in_own_thread


def size_model(session: Session, graph: Graph, batch: int | None = None) -> Sizing:
    """Return the sizes, as the patient's MXNet infers them.

    At the declared batch, unless another whole batch is given.
    Raises InputError if an input's shape is missing.
    """
    return size_models(session, graph, [batch])[0]


def size_models(session: Session, graph: Graph, batches: Iterable[int | None]) -> list[Sizing]:
    """Return the sizes at each of those batches. One at which the graph does not run has an `obstacle`."""
    wanted = [None if batch == graph.batch else batch for batch in batches]
    if graph.symbol is None:
        sizings = [_as_declared(graph, batch, graph.obstacle) for batch in wanted]
    elif graph.needs_caller:
        sizings = _in_the_caller(graph, wanted)
    else:
        sized = ((session.size(graph, batch), batch) for batch in wanted)
        sizings = [_failed(graph, batch, each) if isinstance(each, str) else each for each, batch in sized]
    for sizing in sizings:
        if sizing.missing_inputs:
            raise missing_shapes(sizing.missing_inputs)
    return [_with_oversized_parameter(_with_unsplit_inputs(sizing, graph)) for sizing in sizings]


def for_a_worker(graph: Graph, batch: int | None) -> tuple[Graph, int | None] | None:
    """Return what a worker can run of the graph and the batch to ask it for, or None if nothing."""
    if not graph.needs_caller:
        return graph, batch
    mxnet = sys.modules["mxnet"]
    rest = in_own_thread(mxnet, lambda: without_custom(mxnet, graph, batch))
    return rest and (rest, None)


def _in_the_caller(graph: Graph, batches: list[int | None]) -> list[Sizing]:
    try:
        return in_own_thread(
            sys.modules["mxnet"], lambda: list(map(Sizer(graph, INT32_MAX_ELEMENTS).at, batches))
        )
    except Exception as error:  # a Custom operator is the user's code
        return [_failed(graph, batch, error) for batch in batches]


def _failed(graph: Graph, batch: int | None, error: object) -> Sizing:
    return _as_declared(graph, batch, f"MXNet could not size the graph: {short_error(error)}")


def _as_declared(graph: Graph, batch: int | None, obstacle: str | None) -> Sizing:
    """Return what is known without a graph: the inputs, and the parameters that are not deferred."""
    whole = [resized(each, batch, graph.batch) if batch and graph.batch else each for each in graph.inputs]
    inputs = [each._replace(layer=each.name) for each in in_one_context(whole, graph.shares)]
    parameters = [
        each._replace(layer=layer_of(each.name))
        for each in graph.parameters
        if min(each.shape, default=0) > 0
    ]
    return Sizing(
        batch_of(whole),
        (*inputs, *parameters),
        rejection=graph.rejection,
        obstacle=obstacle,
        no_max_batch="the graph could not be sized to its end",
        batch_step=len(graph.shares),
        least_batch=len(graph.shares),
    )


def _with_unsplit_inputs(sizing: Sizing, graph: Graph) -> Sizing:
    """Add the whole batch, which is one array until it is split, and has to be within the limit too."""
    if len(graph.shares) == 1 or not (sizing.batch and graph.batch):
        return sizing
    most, limiting, step = sizing.max_batch_by_index, sizing.limiting_tensor, sizing.batch_step
    tensors = list(sizing.tensors)
    for each in (each for each in graph.inputs if each.batch_axis is not None):
        own_most = INT32_MAX_ELEMENTS * graph.batch // each.elements // step * step
        if most is not None and own_most < most:
            most, limiting = own_most, len(tensors)
        whole = resized(each, sizing.batch, graph.batch)
        tensors.append(
            whole._replace(name=f"{each.name} (whole batch)", layer=each.name, growth=float(most is not None))
        )
    return sizing._replace(
        tensors=tuple(tensors),
        unsplit=tuple(range(len(sizing.tensors), len(tensors))),
        max_batch_by_index=most,
        limiting_tensor=limiting,
    )


def _with_oversized_parameter(sizing: Sizing) -> Sizing:
    """Set the largest batch to 0 if a parameter is past the limit."""
    for position, tensor in enumerate(sizing.tensors):
        if tensor.role == "parameter" and tensor.elements > INT32_MAX_ELEMENTS:
            return sizing._replace(max_batch_by_index=0, limiting_tensor=position, no_max_batch=None)
    return sizing
