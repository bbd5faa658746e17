"""One step that has a graph, plain calls, views, random calls, Custom calls and a sparse gradient."""

import mxnet as mx
import numpy
from mxnet import autograd, gluon, nd


class Double(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        out_data[0][:] = 2 * in_data[0]

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], 2 * out_grad[0])


@mx.operator.register("double")
class DoubleProp(mx.operator.CustomOpProp):
    def create_operator(self, ctx, shapes, dtypes):
        return Double()


class Net(gluon.HybridBlock):
    def __init__(self):
        super().__init__(prefix="")
        self.convolution = gluon.nn.Conv2D(4, 3, prefix="conv_")
        self.norm = gluon.nn.BatchNorm(prefix="norm_")
        self.dense = gluon.nn.Dense(5, prefix="dense_")

    def hybrid_forward(self, F, x):
        x = F.Dropout(F.relu(self.norm(self.convolution(x))), p=0.5)
        return self.dense(F.Custom(x, op_type="double"))


mx.random.seed(1)
numpy.random.seed(1)
net, table = Net(), gluon.nn.Embedding(20, 5, sparse_grad=True)
net.initialize(mx.init.Normal(0.5))
table.initialize(mx.init.Normal(0.5))
net.hybridize(static_alloc=True)
images, ids = nd.array(numpy.random.randn(2, 3, 5, 5)), nd.array([3, 17])
with autograd.record():
    scores = net(images) + nd.Custom(nd.tanh(table(ids)), op_type="double")
    loss = nd.softmax(scores.reshape((5, 2)))[1:4].square().sum()
loss.backward()
print("gradient", net.dense.weight.grad().abs().sum().asscalar())
