"""Infinities, NaN and ids outside their axis that are all meant. It prints a digest of every result."""

import hashlib

import mxnet as mx
import numpy
from mxnet import autograd, gluon, nd

mx.random.seed(1)
digest = hashlib.sha256()
NAN, INF = numpy.nan, numpy.inf


def keep(*arrays):
    for array in arrays:
        digest.update(array.asnumpy().tobytes())


def train(loss_of, between=lambda net: True, optimizer="sgd", net=None, **options):
    net = net or gluon.nn.Dense(3)
    net.initialize()
    trainer = gluon.Trainer(net.collect_params(), optimizer, options)
    for _ in range(3):
        with autograd.record():
            loss = loss_of(net)
        loss.backward()
        keep(loss)
        if between(net):
            trainer.step(1)
    weights = [each.data() for each in net.collect_params().values()]
    assert all(numpy.isfinite(each.asnumpy()).all() for each in weights)
    keep(*weights)


def x():
    return nd.random.normal(shape=(4, 5))


def clean_up(net):
    for gradient in (each.grad() for each in net.collect_params().values()):
        gradient[:] = nd.where(gradient == gradient, gradient, nd.zeros_like(gradient))
    return True


def is_finite(net):
    return all(numpy.isfinite(each.grad().asnumpy()).all() for each in net.collect_params().values())


mask = nd.array([[0, 0, -INF]])
train(lambda net: nd.softmax(nd.Dropout(net(x())) + mask)[:, 0])
keep(nd.log_softmax(x()[:, :3] + mask), x() * -INF)

targets = nd.array([[1, NAN, 2]] * 4)
is_given = targets == targets
train(lambda net: (net(x()) - nd.where(is_given, targets, is_given)).square() * is_given)
train(lambda net: (net(x()) - targets).square(), clean_up, "adam")
train(lambda net: net(x()).astype("float16").astype("float32") * 2**20, is_finite)
train(lambda net: net(nd.ones((4, 5))) * 2e38, clip_gradient=1)

labels = nd.array([0, 255, -1, 2])
is_labelled = ((labels >= 0) * (labels < 3)).reshape((-1, 1))
train(lambda net: gluon.loss.SoftmaxCrossEntropyLoss()(net(x()), labels, is_labelled))
train(lambda net: nd.SoftmaxOutput(net(x()), nd.array([0, 9, 1, 2]), use_ignore=True, ignore_label=9))

words = nd.array([[1, 2, -1], [3, 50, 50]])
is_a_word = ((words >= 0) * (words < 50)).expand_dims(2)
table = gluon.nn.Embedding(50, 2)
table.hybridize()
train(lambda net: net(words) * is_a_word, net=table)

rows = x()
keep(nd.take(rows, labels, mode="clip"), nd.take(rows, labels, mode="wrap"), nd.one_hot(labels, 3))
keep(nd.gather_nd(rows, nd.array([[-1], [-2]])), rows[[-1, 0]])
keep(gluon.loss.CTCLoss()(nd.ones((1, 6, 4)), nd.array([[1, 2, -1, -1]])))
keep(
    nd.array(numpy.array([-1e20, 0, 1])),
    nd.array(numpy.array([-99999999.0, 3])),
    nd.array([1e9 + 0.5, 1e9 + 1]),
)

scores = nd.zeros((2, 2))
scores.attach_grad()
for _ in range(2):
    with autograd.record():
        loss = nd.softmax(scores)[:, 0]
    loss.backward()
    scores -= scores.grad
    scores += nd.array([[0, -INF]])
keep(scores, x())
print(digest.hexdigest())
