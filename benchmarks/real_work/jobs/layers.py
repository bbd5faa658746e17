"""Run every layer of gluon.nn, and of gluon.contrib where there is one, with its defaults."""

from __future__ import annotations

import re
from typing import Any

import mxnet as mx
import numpy
from mxnet import gluon

from .blocks import classes_in, train_and_predict, with_defaults
from .results import IS_MXNET_2, F, seed, uniform

MODULES = [gluon.nn] if IS_MXNET_2 else [gluon.nn, gluon.contrib.nn, gluon.contrib.cnn]
VARIABLE = mx.sym.var("data").as_np_ndarray() if IS_MXNET_2 else mx.sym.var("data")
ARGUMENTS = {
    **{"units": 5, "channels": 4, "kernel_size": 3, "factor": 2, "input_dim": 10, "output_dim": 4},
    **{"rate": 0.5, "alpha": 0.1, "activation": "relu", "function": "tanh"},
    **{"inputs": VARIABLE, "outputs": VARIABLE * 2},
}


def _run(kind: Any) -> None:
    name, layer = kind.__name__, with_defaults(kind, ARGUMENTS)
    if hasattr(layer, "add"):
        layer.add(gluon.nn.Dense(5), gluon.nn.Dense(5))
    if "Embedding" in name:
        ids = F.array(numpy.random.randint(0, 10, (2, 6)), dtype="float32")
        train_and_predict(name, layer, [], lambda: [layer(ids)])
    elif name == "Identity":
        # When it is hybridized by itself, MXNet leaves its result out of the recorded graph.
        train_and_predict(name, layer, [uniform(2, 8)], lambda x: [layer(x) + x])
    else:
        dimensions = re.search(r"(\d)D", name)
        batch = uniform(2, 8, *[6] * (int(dimensions[1]) if dimensions else 2))
        train_and_predict(name, layer, [batch], lambda x: [layer(x)])


seed()
for each in classes_in(MODULES):
    if each is not gluon.nn.SELU:  # MXNet's gradient for it is wrong, so no job that trains it is healthy
        _run(each)
