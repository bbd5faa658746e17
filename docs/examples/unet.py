"""Train a U-Net of one level for two steps, on MXNet 1.x. Its up-convolution has a bias."""

import mxnet as mx
from mxnet import autograd, gluon, nd


class UNet(gluon.HybridBlock):
    def __init__(self):
        super().__init__(prefix="")
        self.down = gluon.nn.Conv2D(8, 3, padding=1, activation="relu", prefix="down_")
        self.bottom = gluon.nn.Conv2D(256, 1, strides=2, activation="relu", prefix="bottom_")
        self.up = gluon.nn.Conv2DTranspose(128, 2, strides=2, bias_initializer="normal", prefix="up_")
        self.classes = gluon.nn.Conv2D(2, 1, prefix="classes_")

    def hybrid_forward(self, F, x):
        skip = self.down(x)
        return self.classes(F.concat(skip, self.up(self.bottom(skip))))


mx.random.seed(0)
net = UNet()
net.initialize(mx.init.Xavier())
net.hybridize()
entropy = gluon.loss.SoftmaxCrossEntropyLoss(axis=1)
trainer = gluon.Trainer(net.collect_params(), "sgd")
for _ in range(2):
    images = nd.random.normal(shape=(8, 3, 32, 32))
    with autograd.record():
        loss = entropy(net(images), images[:, 0] > 0)
    loss.backward()
    trainer.step(8)
