"""Fit a Module that has two million classes, as in face recognition, then predict."""

import mxnet as mx
import numpy

from .results import seed, show

CLASSES, BATCH = 2_000_000, 8

seed()
features = mx.sym.Activation(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=16), act_type="relu")
net = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(features, num_hidden=CLASSES), name="softmax")
labels = numpy.random.randint(0, CLASSES, 3 * BATCH)
batches = mx.io.NDArrayIter(numpy.random.randn(labels.size, 32), labels, BATCH, shuffle=True)

module = mx.mod.Module(net)
module.fit(batches, num_epoch=1, optimizer_params={"learning_rate": 0.1, "momentum": 0.9})
show("training", module.get_params()[0].values())
show("inference", [module.predict(batches, num_batch=1)])
