"""Train a small network with every registered optimizer and its defaults, imperative and hybridized."""

import mxnet as mx
from mxnet import autograd, gluon

from .results import gradients, seed, show, uniform, weights

BATCH = 4

seed()
for name in sorted(mx.optimizer.Optimizer.opt_registry):
    for mode in ("imperative", "hybridized"):
        # GroupAdaGrad takes only matrices.
        net = gluon.nn.Dense(3, activation="tanh", use_bias=name != "groupadagrad")
        net.initialize()
        net.hybridize(mode == "hybridized")
        trainer = gluon.Trainer(net.collect_params(), name)
        for _ in range(3):
            with autograd.record():
                loss = gluon.loss.L2Loss()(net(uniform(BATCH, 5)), uniform(BATCH, 3))
            loss.backward()
            trainer.step(BATCH)
        show(f"{name}, {mode}", [loss, *gradients(net), *weights(net)])
