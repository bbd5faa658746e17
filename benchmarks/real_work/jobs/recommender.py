"""Train a matrix factorization whose table of users has 20 million rows and sparse gradients, then rank."""

import numpy
from mxnet import autograd, gluon, nd

from .results import seed, show, weights

USERS, ITEMS, WIDTH, BATCH = 20_000_000, 10_000, 4, 256

seed()
users, items = (gluon.nn.Embedding(rows, WIDTH, sparse_grad=True) for rows in (USERS, ITEMS))
tables = gluon.nn.Sequential()
tables.add(users, items)
tables.initialize()
tables.hybridize()
trainer = gluon.Trainer(tables.collect_params(), "sgd", {"learning_rate": 0.1, "momentum": 0.9})
loss = gluon.loss.L2Loss()

for step in range(3):
    # The ids are integers, since float32 cannot hold every one above 2^24.
    user, item = (nd.array(numpy.random.randint(0, rows, BATCH), dtype="int32") for rows in (USERS, ITEMS))
    with autograd.record():
        error = loss((users(user) * items(item)).sum(axis=1), nd.random.uniform(1, 5, BATCH))
    error.backward()
    trainer.step(BATCH)
    touched = users.weight.grad()
    show(f"step {step}", [error, touched.indices, touched.data])
show("training", weights(tables))
show("inference", [nd.dot(users(user), items.weight.data(), transpose_b=True).topk(k=10, dtype="int32")])
