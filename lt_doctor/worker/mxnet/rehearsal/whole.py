"""A model's whole graph, run once. Some faults lie between operators that are each right alone."""

import contextlib
from typing import Optional

import mxnet as mx

from ...protocol import note
from ...spec.rehearsal import IN_THE_CALL
from ...spec.sizing import Graph
from ...spec.tensor import DTYPES
from ..shapes.inference import load_symbol
from ..shapes.runnable import runnable
from . import c_api

_WEIGHT = 2**-7


def run(traced: Graph, batch: Optional[int], train: bool, gpu: Optional[int], fill: int) -> None:
    """Run the graph, to see whether it raises or crashes. Each input is all `fill`, a valid id or length."""
    note(where="sizing")
    c_api.use_numpy_shapes(False)
    model = runnable(mx, traced, batch)
    symbol = load_symbol(mx, model.symbol)
    with mx.cpu() if gpu is None else mx.gpu(gpu):
        arrays = []
        for tensor in (model.variables[name] for name in symbol.list_inputs()):
            is_weight = tensor.role == "parameter" and DTYPES[tensor.dtype].is_float
            array = mx.nd.full(tensor.shape, _WEIGHT if is_weight else fill, dtype=tensor.dtype)
            arrays.append(array if tensor.storage == "default" else array.tostype(tensor.storage))
            if train and tensor.gradient:
                arrays[-1].attach_grad(stype=tensor.gradient)
        is_trained = train and any(tensor.gradient for tensor in model.variables.values())
        mx.nd.waitall()
        note(where=IN_THE_CALL)
        with mx.autograd.record() if train else contextlib.ExitStack():
            results = mx.nd.CachedOp(symbol)(*arrays)
        results = results if isinstance(results, (list, tuple)) else [results]
        if is_trained:
            mx.autograd.backward(results)
        for result in results:
            result.wait_to_read()
        mx.nd.waitall()
