"""Train FastSCNN or BERT, as named, in the dtype that is named next, and print the loss of each step."""

from __future__ import annotations

import sys
from typing import Any, Callable, Tuple

import mxnet as mx
import numpy
from mxnet import autograd, gluon

from .results import seed

# A model, and a function that returns its loss on a batch in the dtype that it is given.
Task = Tuple[Any, Callable[[str], Any]]
_cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss(axis=1)


def _fast_scnn() -> Task:
    import gluoncv  # here, since it takes seconds that BERT has no use for

    net = gluoncv.model_zoo.FastSCNN(nclass=19, height=128, width=128)
    images = mx.nd.array(numpy.random.rand(2, 3, 128, 128))
    labels = mx.nd.array(numpy.random.randint(0, 19, (2, 128, 128)))
    return net, lambda dtype: _cross_entropy(net(images.astype(dtype))[0].astype("float32"), labels)


def _bert() -> Task:
    import gluonnlp  # here, for the same reason

    encoder = gluonnlp.model.BERTEncoder(num_layers=2, units=128, hidden_size=512, max_length=32, num_heads=2)
    unused = {"use_decoder": False, "use_classifier": False}
    net = gluonnlp.model.BERTModel(encoder, 1000, 2, units=128, embed_size=128, **unused)
    words, labels = mx.nd.array(numpy.random.randint(0, 1000, (4, 32))), mx.nd.arange(4)
    lengths = mx.nd.array([32, 20, 9, 32])

    def loss(dtype: str) -> Any:
        pooled = net(words, mx.nd.zeros_like(words), lengths.astype(dtype))[1]
        return _cross_entropy(pooled.astype("float32"), labels)

    return net, loss


seed()
name, precision = sys.argv[1:]
model, loss_in = {"FastSCNN": _fast_scnn, "BERT": _bert}[name]()
model.initialize(mx.init.Xavier(), force_reinit=True)
loss_in("float32")  # so that both dtypes begin with the same weights
model.cast(precision)
model.hybridize()
trainer = gluon.Trainer(model.collect_params(), "sgd", {"learning_rate": 0.05, "multi_precision": True})
for _ in range(5):
    with autograd.record():
        losses = loss_in(precision)
    losses.backward()
    trainer.step(len(losses), ignore_stale_grad=True)
    print(losses.mean().asscalar())
