"""Seeding a job, and printing its results so that two runs can be compared bit for bit."""

from __future__ import annotations

import hashlib
import random
from typing import Any, Iterable

import mxnet as mx
import numpy

# MXNet 2.0's Gluon takes only mx.np arrays.
IS_MXNET_2 = mx.__version__ >= "2"
F = mx.np if IS_MXNET_2 else mx.nd


def seed() -> None:
    """Seed the random numbers of Python, NumPy and MXNet."""
    random.seed(0)
    numpy.random.seed(0)
    mx.random.seed(0)


def uniform(*shape: int) -> Any:
    """Return an array of random numbers between -1 and 1."""
    return F.random.uniform(-1, 1, shape)


def weights(block: Any) -> list[Any]:
    """Return the parameters of a Block, with its running statistics."""
    # A backward pass updates running statistics, and the engine does not always make a reader wait for that.
    mx.nd.waitall()
    # This is what `save_parameters` reads. Unlike `data()`, it also gives a parameter that is stored sparse.
    return [each._reduce() for each in block.collect_params().values()]


def gradients(block: Any) -> list[Any]:
    """Return the gradients of the parameters that a Block learns."""
    return [each.grad() for each in block.collect_params().values() if each.grad_req != "null"]


def show(name: str, arrays: Iterable[Any]) -> None:
    """Print a digest of the arrays, and of the next random number of Python, NumPy and MXNet."""
    digest = hashlib.sha256()
    for array in [*arrays, numpy.array([random.random(), numpy.random.rand()]), uniform(1)]:
        values = array if isinstance(array, numpy.ndarray) else array.asnumpy()
        # Two runs that both went to NaN would agree, and prove nothing.
        assert numpy.isfinite(values).all(), f"{name} is not finite"
        digest.update(f"{values.dtype}{values.shape}".encode())
        digest.update(numpy.ascontiguousarray(values))
    print(f"{name}: {digest.hexdigest()[:16]}", flush=True)
