"""Listing Gluon's classes, making each with its defaults, and running it imperatively and hybridized."""

from __future__ import annotations

import inspect
from types import ModuleType
from typing import Any, Callable, Iterable, Mapping

from mxnet import autograd, gluon

from .results import IS_MXNET_2, gradients, show, weights

# They are there to be subclassed, and compute nothing.
_ABSTRACT = {"Block", "HybridBlock", "Loss", "RecurrentCell", "HybridRecurrentCell", "ModifierCell"}
# 1.9.1 has it only for a GPU, and on 2.0.0b1 it calls a function that does not exist.
_NEVER_RUNS = {"ModulatedDeformableConvolution"}
# Before 2.0 it asks a Symbol for its shape, and so fails when it is hybridized.
_NEVER_HYBRIDIZED = set() if IS_MXNET_2 else {"SDMLLoss"}


def classes_in(modules: Iterable[ModuleType]) -> list[Any]:
    """Return every kind of Block that the modules export, each once."""
    found = {each for module in modules for _, each in inspect.getmembers(module, inspect.isclass)}
    left_out = _ABSTRACT | _NEVER_RUNS
    blocks = [each for each in found if issubclass(each, gluon.Block) and each.__name__ not in left_out]
    return sorted(blocks, key=lambda each: each.__name__)


def with_defaults(kind: Any, values: Mapping[str, Any]) -> Any:
    """Return an instance that is given only the arguments that have no default, from `values`."""
    parameters = inspect.signature(kind).parameters.values()
    required = [each for each in parameters if each.default is each.empty and each.kind != each.VAR_KEYWORD]
    return kind(**{each.name: values[each.name] for each in required})


def train_and_predict(name: str, block: Any, inputs: list[Any], forward: Callable[..., list[Any]]) -> None:
    """Show the block's results in training and in inference, first imperative and then hybridized."""
    block.initialize()
    parameters = block.collect_params()
    trainer = gluon.Trainer(parameters, "sgd") if parameters.keys() else None
    for each in inputs:
        each.attach_grad()
    for mode in ("imperative",) if name in _NEVER_HYBRIDIZED else ("imperative", "hybridized"):
        block.hybridize(mode == "hybridized")
        with autograd.record():
            outputs = forward(*inputs)
            squares = [each * each for each in outputs]
        autograd.backward(squares)
        if trainer:
            trainer.step(len(outputs[0]))
        learned = [*(each.grad for each in inputs), *gradients(block), *weights(block)]
        show(f"{name}, {mode}", [*outputs, *learned, *forward(*inputs)])
