"""A loss, traced by itself on tensors like the model's outputs, and joined to the model's graph."""

from __future__ import annotations

import json
from typing import Any

from ....errors import InputError
from ....worker.mxnet.shapes.model import Model
from ....worker.mxnet.shapes.tensors import head_tensors
from ....worker.spec.sizing import Graph, busiest_share, in_one_context, resized
from ....worker.spec.tensor import Tensor
from ..declared import Feed
from . import blocks
from .inputs import TraceOptions, filled, listed
from .isolation import in_own_thread

_PREFIX = "loss."


def label_count(loss: Any) -> int:
    """Return how many labels the loss needs, if it takes one of the model's outputs."""
    own = blocks.signature(loss)
    return max(own.required - 1, own.takes_more)


def with_loss(mxnet: Any, graph: Graph, loss: Any, labels: Feed) -> Graph:
    """Return the graph joined to its loss, or with an obstacle if the loss cannot be traced."""
    try:
        outputs = in_own_thread(mxnet, lambda: head_tensors(Model(mxnet, graph)))
    except Exception:  # sizing will meet the same fault, and name it
        outputs = []
    own = blocks.signature(loss)
    wanted = len(outputs) if own.takes_more else max(own.required - len(labels.arguments), 1)
    predictions = [each for each in outputs[:wanted] if each]
    if not predictions or len(predictions) < len(outputs[:wanted]):
        return graph._replace(obstacle="the loss was left out, since the model's output could not be sized")
    if not labels.arguments and (label := _usual_label(loss, predictions[0])):
        predictions, batch = predictions[:1], graph.batch or 1
        labels = Feed.of([resized(label, batch, busiest_share(batch, graph.shares))])
        graph = graph._replace(inputs=(*graph.inputs, *labels.tensors))
    _check_count(own, len(predictions) + len(labels.arguments))

    shares = in_one_context(graph.inputs, graph.shares)[len(graph.inputs) - len(labels.tensors) :]
    feed = Feed.of([each._replace(name=f"{_PREFIX}output{at}") for at, each in enumerate(predictions)])
    moved = range(len(predictions), len(predictions) + len(shares))
    feed.arguments.extend(each._replace(nest=filled(each.nest, moved)) for each in labels.arguments)
    feed.tensors.extend(shares)
    traced = blocks.call(mxnet, loss, feed, TraceOptions(graph.train))
    if traced.rejection:
        return graph._replace(rejection=traced.rejection)
    if traced.symbol is None:
        return graph._replace(obstacle=f"the loss was left out, since {traced.obstacle}")
    return _joined(graph, traced, len(predictions), is_numpy=hasattr(mxnet, "_deferred_compute"))


def _usual_label(loss: Any, prediction: Tensor) -> Tensor | None:
    """Return the label of one of Gluon's own losses: a class for each row, or a value for each value."""
    is_gluons = type(loss).__module__ == "mxnet.gluon.loss" and type(loss).__name__ != "CTCLoss"
    if not (is_gluons and blocks.signature(loss).names[1:2] in (["label"], ["target"])):
        return None
    shape, axis = list(prediction.shape), prediction.batch_axis
    if getattr(loss, "_sparse_label", False) and len(shape) > 1:
        classes = loss._axis % len(shape)
        del shape[classes]
        axis = None if axis in (None, classes) else axis and axis - (axis > classes)
        return Tensor("label", tuple(shape), batch_axis=axis)
    return Tensor("label", prediction.shape, prediction.dtype, batch_axis=axis)


def _check_count(own: blocks.Signature, count: int) -> None:
    if count < own.required:
        missing = own.names[count : own.required]
        raise InputError(f"The loss needs a shape for {listed(missing)}. Give it after the model's inputs.")
    if count > len(own.names) and not own.takes_more:
        raise InputError(f"{count} inputs are too many for the loss. Its inputs: {listed(own.names)}.")


def _joined(graph: Graph, loss: Graph, output_count: int, *, is_numpy: bool) -> Graph:
    symbol, tail = json.loads(graph.symbol or ""), json.loads(loss.symbol or "")
    nodes = symbol["nodes"]
    entries = {node["name"]: [at, 0, 0] for at, node in enumerate(nodes) if node["op"] == "null"}
    entries.update({each.name: head for each, head in zip(loss.inputs[:output_count], symbol["heads"])})
    inputs = {each.name for each in loss.inputs}
    # Gluon 1 names a parameter once for the whole process, so a shared one is found by its name.
    prefix = _PREFIX if is_numpy else ""
    places: list[list[int]] = []

    def moved(entry: list[int]) -> list[int]:
        position, output = places[entry[0]][:2]
        return [position, output + entry[1], 0]

    for node in tail["nodes"]:
        is_variable = node["op"] == "null"
        name = node["name"] if node["name"] in inputs else (prefix if is_variable else _PREFIX) + node["name"]
        if is_variable and name in entries:
            places.append(entries[name])
        else:
            places.append([len(nodes), 0, 0])
            nodes.append({**node, "name": name, "inputs": [moved(entry) for entry in node["inputs"]]})
    symbol.pop("node_row_ptr", None)
    symbol["heads"] = [moved(head) for head in tail["heads"]]
    symbol["arg_nodes"] = [at for at, node in enumerate(nodes) if node["op"] == "null"]
    parameters = {each.name: each for each in graph.parameters}
    for each in loss.parameters:
        parameters.setdefault(prefix + each.name, each._replace(name=prefix + each.name))
    return graph._replace(
        symbol=json.dumps(symbol),
        parameters=tuple(parameters.values()),
        fixed_batch=graph.fixed_batch or loss.fixed_batch,
        needs_caller=graph.needs_caller or loss.needs_caller,
    )
