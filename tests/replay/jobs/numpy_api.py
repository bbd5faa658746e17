"""A step through mx.np, on MXNet 2."""

from mxnet import autograd, gluon, np, npx

net = gluon.nn.HybridSequential()
net.add(gluon.nn.Dense(4, activation="tanh"), gluon.nn.Dense(3))
net.initialize()
net.hybridize()
x = np.random.uniform(size=(2, 5))
with autograd.record():
    loss = np.mean(npx.log_softmax(net(x))[:, 1] * 2)
loss.backward()
