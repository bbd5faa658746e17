"""Train a Module, or with an argument only predict with it."""

import sys

import mxnet as mx
import numpy

hidden = mx.sym.Activation(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=8), act_type="tanh")
module = mx.mod.Module(mx.sym.SoftmaxOutput(mx.sym.FullyConnected(hidden, num_hidden=3), name="softmax"))
batches = mx.io.NDArrayIter(numpy.random.randn(8, 4), numpy.arange(8) % 3, batch_size=4)
if sys.argv[1:]:
    module.bind(batches.provide_data, batches.provide_label, for_training=False)
    module.init_params()
    print(module.predict(batches).asnumpy().shape)
else:
    module.fit(batches, num_epoch=1)
