"""Run every loss of Gluon with its defaults."""

from __future__ import annotations

from typing import Any

from mxnet import gluon

from .blocks import classes_in, train_and_predict
from .results import F, seed, uniform

BATCH, CLASSES = 4, 5


def _inputs_of(name: str) -> tuple[list[Any], list[Any]]:
    """Return the predictions that the loss takes, and its labels."""
    scores, others = uniform(BATCH, CLASSES), uniform(BATCH, CLASSES)
    signs = F.sign(others)
    special = {
        "CTCLoss": ([uniform(BATCH, 10, CLASSES)], [F.array([[0, 1, 2], [2, 1, -1]] * (BATCH // 2))]),
        "CosineEmbeddingLoss": ([scores, others], [signs[:, 0]]),
        "HingeLoss": ([scores], [signs]),
        "LogisticLoss": ([scores], [signs]),
        "SDMLLoss": ([scores, others], []),
        "SoftmaxCrossEntropyLoss": ([scores], [F.arange(BATCH)]),
        "SquaredHingeLoss": ([scores], [signs]),
        "TripletLoss": ([scores, others, uniform(BATCH, CLASSES)], []),
    }
    return special.get(name, ([scores], [F.abs(others)]))


def _run(kind: Any) -> None:
    loss = kind()
    predictions, labels = _inputs_of(kind.__name__)
    train_and_predict(kind.__name__, loss, predictions, lambda *scores: [loss(*scores, *labels)])


seed()
for each in classes_in([gluon.loss]):
    _run(each)
