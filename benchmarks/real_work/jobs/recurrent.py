"""Run every layer and cell of gluon.rnn, and of gluon.contrib.rnn where there is one, with its defaults."""

from __future__ import annotations

import re
from typing import Any

from mxnet import gluon

from .blocks import classes_in, train_and_predict, with_defaults
from .results import IS_MXNET_2, seed, uniform

MODULES = [gluon.rnn] if IS_MXNET_2 else [gluon.rnn, gluon.contrib.rnn]
BATCH, STEPS, WIDTH = 2, 3, 4


def _run(kind: Any) -> None:
    dimensions = re.search(r"(\d)D", kind.__name__)
    sample = (WIDTH, *[5] * (int(dimensions[1]) if dimensions else 0))
    arguments = {
        **{"hidden_size": WIDTH, "projection_size": 3, "rate": 0.5},
        **{"input_shape": sample, "hidden_channels": WIDTH, "i2h_kernel": 3, "h2h_kernel": 3},
        **{name: gluon.rnn.LSTMCell(WIDTH) for name in ("base_cell", "l_cell", "r_cell")},
    }
    block = with_defaults(kind, arguments)
    if hasattr(block, "add"):
        block.add(gluon.rnn.LSTMCell(WIDTH))
        block.add(gluon.rnn.GRUCell(WIDTH))
    is_cell = isinstance(block, gluon.rnn.RecurrentCell)
    if is_cell and IS_MXNET_2:
        block.infer_shape(0, uniform(BATCH, *sample), False)  # 2.0 leaves this to the cell's caller

    def forward(sequence: Any) -> list[Any]:
        if is_cell:
            outputs, states = block.unroll(STEPS, sequence, merge_outputs=True)
            return [outputs, *states]
        return [block(sequence)]

    train_and_predict(kind.__name__, block, [uniform(BATCH, STEPS, *sample)], forward)


seed()
for each in classes_in(MODULES):
    _run(each)
