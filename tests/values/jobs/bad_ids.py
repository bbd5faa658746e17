"""Ids that are outside their axis, or rounded, and NaN that is read. A comment marks each guilty line."""

import mxnet as mx
import numpy
from mxnet import autograd, gluon, nd


class Towers(gluon.HybridBlock):
    """Its input has a column of users and a column of prices."""

    def __init__(self):
        super().__init__()
        self.users = gluon.nn.Embedding(10, 2)

    def hybrid_forward(self, F, x):
        users, prices = F.split(x, num_outputs=2)
        return self.users(users - 1).sum(axis=1) * F.tile(prices, (1, 2))  # value.index:embedding


net = Towers()
net.initialize()
net.hybridize()
for step in range(8):
    with autograd.record():
        loss = net(nd.array([[1, 500], [10 + (step == 7), 900]]))
    loss.backward()

frozen, weight = nd.arange(8).reshape((4, 2)), nd.ones(2)
weight.attach_grad()
for step in range(3):
    rows = nd.take(frozen, nd.array([0, 3 + (step == 2)]))  # value.index:take
    with autograd.record():
        loss = rows * weight
    loss.backward()

with autograd.record():
    loss = nd.pick(frozen * weight, nd.array([1, 2, 2, 1]))  # value.index:pick
loss.backward()

picked = mx.sym.batch_take(mx.sym.var("data"), mx.sym.var("ids").astype("int32"))  # value.index:batch_take
module = mx.mod.Module(picked, data_names=["data", "ids"], label_names=[])
batches = mx.io.NDArrayIter(
    {"data": numpy.arange(16).reshape((4, 4)), "ids": numpy.array([0, -1, 2, 3])}, batch_size=2
)
module.bind(sorted(batches.provide_data), for_training=False)
module.init_params()
module.predict(batches).asnumpy()

nd.arcsin(frozen).asnumpy()  # value.non-finite:arcsin
zero = nd.zeros(2)
zero.attach_grad()
with autograd.record():
    root = nd.sqrt(zero)  # value.non-finite:sqrt
root.backward()
zero.grad.asnumpy()

with autograd.record():
    loss = (weight * nd.array([1, numpy.nan])).sum()  # value.non-finite:batch
loss.asscalar()

halves = nd.array(numpy.array([4097, 7], "float16"), dtype="float16")
nd.one_hot(halves.astype("int32").reshape((2, 1)), 5000)  # precision.index:array
