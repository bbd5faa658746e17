"""From a model, in whatever form the user has it, to a `Graph`: plain data that a worker can size."""

from __future__ import annotations

import os
import sys
from functools import partial
from typing import Any, Sequence

from ....errors import InputError
from ....worker.spec.sizing import Graph
from ....worker.spec.tensor import Origin, Tensor
from ..declared import Feed, kind_of
from . import blocks, losses, modules, symbols
from .inputs import GraphAndLabels, TraceOptions, trace_without_labels


def trace(model: object, feed: Feed, *, train: bool, loss: object, shares: tuple[float, ...]) -> Graph:
    """Return the graph of a symbol file, a Symbol, a Module or a Gluon Block, which is left as it was.

    A bound Module supplies the inputs that are not given. Raises InputError for a bad file, an
    object that is no model, and a wrong or missing input name.
    """
    # Whoever holds one of MXNet's objects has imported it.
    mxnet = sys.modules.get("mxnet") if hasattr(sys.modules.get("mxnet"), "gluon") else None
    if loss is not None and not (mxnet and isinstance(loss, mxnet.gluon.Block)):
        raise InputError(f"A loss is a Gluon loss or a Block, not {kind_of(loss)}.")
    options = TraceOptions(train, shares, loss is not None, 0 if loss is None else losses.label_count(loss))
    graph, labels = _model(mxnet, model, feed, options)
    graph = graph._replace(inputs=(*graph.inputs, *labels.tensors), shares=shares, train=train)
    if graph.batch is not None and graph.batch < len(shares):
        raise InputError(f"A batch of {graph.batch:,} cannot be split over {len(shares):,} contexts.")
    if loss is not None and graph.symbol is not None:
        graph = losses.with_loss(mxnet, graph, loss, labels)
    return graph._replace(inputs=_as_cached(graph.inputs))


def _model(mxnet: Any, model: Any, feed: Feed, options: TraceOptions) -> GraphAndLabels:
    if isinstance(model, (str, os.PathLike)):
        return trace_without_labels(feed, options, partial(symbols.trace_file, model))
    if mxnet is not None:
        if isinstance(model, mxnet.sym.Symbol):
            return trace_without_labels(feed, options, partial(symbols.trace_symbol, mxnet, model))
        if isinstance(model, mxnet.gluon.Block):
            return blocks.trace_block(mxnet, model, feed, options)
        if hasattr(mxnet, "mod") and isinstance(model, mxnet.mod.BaseModule):
            return trace_without_labels(feed, options, partial(modules.trace_module, mxnet, model))
    raise InputError(
        f"A model is a symbol file's path, a Symbol, a Module or a Gluon Block, not {kind_of(model)}."
    )


def _as_cached(inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """Return the inputs without their origins, which must not change the graph's key in the cache."""
    return tuple(tensor._replace(origin=Origin()) for tensor in inputs)
