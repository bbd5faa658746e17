"""Runs in MXNet's Python, and executes each script that it is sent: many tests then share one import."""

import json
import sys
import traceback
import warnings
from unittest import mock

import mxnet as mx
import numpy
import scipy.sparse
from mxnet import autograd, gluon, nd, sym
from mxnet.gluon import nn

import lt_doctor
from lt_doctor.commands.preflight import demand, request, sizing
from lt_doctor.engine.session import Session

IS_2 = mx.__version__ > "2"
# Sizing in this process spares a worker's import. `lt_doctor.preflight` itself still starts one.
_sized_here = mock.patch.object(Session, "size", lambda _, graph, at: sizing._in_the_caller(graph, [at])[0])


def preflight(*arguments, **options):
    with _sized_here:
        return lt_doctor.preflight(
            *arguments, **{"on_error": "warn", "max_memory": "16G", **options}
        ).to_dict()


def sized(model, inputs=None, *, device=None, batch=None, batch_axis=None, workspace_bytes=0, **options):
    """Stops short of the rehearsals. Text, if the model is refused or cannot be traced."""
    try:
        given = request.GivenModel(model, request.read_feed(inputs, None))
        hardware = request.Hardware(request.read_devices(device, model))
        asked = request.make_request([], given, request.Training(**options), hardware, batch_axis)
    except ValueError as error:
        return str(error)
    if asked.graph.symbol is None:
        return asked.graph.obstacle or asked.graph.rejection.message
    with _sized_here:
        found = sizing.size_model(object.__new__(Session), asked.graph, batch)
    need = demand.on_device(asked, found, None, is_host=True, workspace_bytes=workspace_bytes)
    own = [tensor for at, tensor in enumerate(found.tensors) if at not in found.unsplit]
    given = [tensor for tensor in own if tensor.role == "input"]
    return {
        "inputs": {tensor.name: tensor.shape for tensor in given},
        "dtypes": [tensor.dtype for tensor in given],
        "storage": [tensor.storage for tensor in given],
        "shapes": [tensor.shape for tensor in own],
        "outputs": [found.tensors[at].shape for at in found.outputs],
        "output_storage": [found.tensors[at].storage for at in found.outputs],
        "operators": [step.operator for step in found.steps],
        "densified": any(step.densified for step in found.steps),
        "largest": max(tensor.elements for tensor in found.tensors),
        "batches": [found.batch, found.batch_step, found.least_batch, found.max_batch_by_index],
        "no_max_batch": found.no_max_batch,
        "trouble": found.obstacle or found.rejection or found.mismatches or None,
        "bytes": {**need.parts, "total": need.total_bytes},
        "notes": asked.notes,
    }


def block(forward):
    """A HybridBlock of either Gluon, with a Dense(10) and a Dense(7000)."""

    class Net(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.body, self.head = nn.Dense(10), nn.Dense(7000)

    if IS_2:
        Net.forward = forward
    else:
        Net.hybrid_forward = lambda self, _, x: forward(self, x)
    return Net()


def main():
    warnings.simplefilter("ignore")
    given = {**globals(), "arrays": mx.np if IS_2 else nd}
    given.update(numpy=numpy, scipy=scipy, autograd=autograd, sym=sym)
    for line in sys.stdin:
        names = dict(given)
        try:
            exec(json.loads(line), names)
            answer = json.dumps({"result": names["result"]})
        except Exception:
            answer = json.dumps({"error": traceback.format_exc()})
        print(answer, flush=True)


if __name__ == "__main__":
    main()
