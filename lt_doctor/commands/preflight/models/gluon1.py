"""Tracing a Gluon 1.x block, by calling a copy of it on symbols."""

from __future__ import annotations

import json
from types import FrameType
from typing import Any, Iterator

from ....worker.mxnet.compat import classic
from ....worker.spec.sizing import Graph
from ....worker.spec.tensor import Tensor
from ..declared import Feed
from .block_copy import BlockCopy
from .inputs import filled
from .isolation import ForbiddenError, forbidding, numpy_mode, set_numpy_mode
from .symbols import needs_caller


def trace(mxnet: Any, block: Any, feed: Feed, parameters: tuple[Tensor, ...], train: bool) -> Graph:
    try:
        symbol = _call(mxnet, block, feed, train)
    except Exception as error:
        # A block written for mx.np may switch that mode on by itself, with @use_np.
        if not hasattr(mxnet, "npx") or numpy_mode(mxnet)[1]:
            raise
        set_numpy_mode(mxnet, True, True)
        try:
            symbol = _call(mxnet, block, feed, train)
        except (Exception, ForbiddenError):
            raise error from None
    return Graph(json.dumps(symbol), tuple(feed.tensors), parameters, needs_caller=needs_caller(symbol))


def _call(mxnet: Any, block: Any, feed: Feed, train: bool) -> Any:
    duplicate = BlockCopy(mxnet, block)
    own = set(map(id, duplicate.parameters))

    def objection(module: str, function: str, frame: FrameType) -> str | None:
        if module == "mxnet.ndarray.register" and not function.startswith("_verify"):
            return f"calls mx.nd.{function.lstrip('_')}, which needs real arrays"
        if function == "__setitem__" and module.endswith((".ndarray", ".multiarray")):
            return "writes to an array"
        if module == "mxnet.gluon.parameter" and function == "data":
            return "reads a parameter's data, which needs real arrays"
        if module == "mxnet.gluon.parameter" and function == "var" and id(frame.f_locals["self"]) not in own:
            return "calls a layer that is not part of it"
        return "seeds MXNet's generator" if function == "seed" else None

    variables = [mxnet.sym.var(each.name) for each in feed.tensors]
    if numpy_mode(mxnet)[1]:
        variables = [variable.as_np_ndarray() for variable in variables]
    with mxnet.autograd.record() if train else mxnet.autograd.pause(), forbidding(objection):
        returned = duplicate.block(*(filled(each.nest, variables) for each in feed.arguments))
    outputs = list(tensors_in(returned, mxnet.sym.Symbol))
    if not outputs:
        raise ForbiddenError("returns no tensor")
    return json.loads(mxnet.sym.Group(list(map(classic, outputs))).tojson())


def tensors_in(value: Any, kind: type) -> Iterator[Any]:
    """Yield the tensors in whatever a forward pass returned."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item, kind)
