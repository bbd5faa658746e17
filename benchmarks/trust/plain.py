"""A process that runs calls plainly, in real memory. It may die of one."""

from __future__ import annotations

import contextlib
import math
import zlib
from typing import Any

import mxnet as mx
import numpy as np

from . import data, wheel
from .serving import serve
from .values import Array, Case, Observation, Operand, Truth

ROW_BLOCK_ELEMENTS = 2**20


def observe(case: Case, style: data.Style) -> list[Observation] | Truth:
    """Return what the call gives, or the error that it raises. Of a giant, only some rows come back."""
    try:
        whole = run(case, style)
    except Exception as error:  # MXNet raises many types
        with contextlib.suppress(Exception):
            mx.nd.waitall()
        lines = str(error).split("Stack trace")[0].strip().splitlines()
        return Truth("raises", f"{type(error).__name__}: {lines[-1].strip()[:200] if lines else ''}")
    if not case.by_rows:
        return [whole]
    is_cut = [it.name in case.by_rows for it in case.operands]
    return [
        Observation(
            case,
            [x[rows] if cut else x for cut, x in zip(is_cut, whole.inputs)],
            whole.result[rows],
            whole.head[rows] if case.train else None,
            {slot: gradient[rows] for slot, gradient in whole.gradients.items() if is_cut[slot]},
        )
        for rows in _blocks(len(whole.result), max(whole.result.size, case.elements))
    ]


def run(case: Case, style: data.Style) -> Observation:
    random = np.random.default_rng(zlib.crc32(f"{case.command} {style}".encode()))
    with wheel.mode(case):
        # Made first, so that one too large for the build is refused before its data is drawn.
        arrays = [mx.nd.empty(it.shape, dtype=it.dtype) for it in case.operands]
        inputs = [data.fill(it, style, random) for it in case.operands]
        for slot, (operand, values) in enumerate(zip(case.operands, inputs)):
            arrays[slot]._sync_copyfrom(values)
            if operand.storage != "default":
                arrays[slot] = arrays[slot].tostype(operand.storage)
        if case.train:
            return _train(case, arrays, inputs, style, random)
        return Observation(case, inputs, _stacked(wheel.invoke(case, arrays)), None, {})


def _stacked(outputs: list[Any]) -> Array:
    return outputs[0].asnumpy() if len(outputs) == 1 else np.stack([it.asnumpy() for it in outputs])


def _train(
    case: Case, arrays: list[Any], inputs: list[Array], style: data.Style, random: Array
) -> Observation:
    trained = {slot: arrays[slot] for slot, it in enumerate(case.operands) if it.is_trainable}
    for array in trained.values():
        array.attach_grad(case.grad_req)
        if case.grad_req == "write":
            array.grad[:] = 1  # what an earlier step has left, which the kernel must write over
    head = None
    for _ in range(case.backward_passes):
        with mx.autograd.record():
            outputs = wheel.invoke(case, arrays)
        result = _stacked(outputs)
        if head is None:
            head = data.fill(Operand("head", result.shape, result.dtype.name), style, random)
        heads = [head] if len(outputs) == 1 else list(head)
        mx.autograd.backward(outputs, [mx.nd.array(it, dtype=result.dtype) for it in heads])
    return Observation(case, inputs, result, head, {slot: it.grad.asnumpy() for slot, it in trained.items()})


def _blocks(rows: int, elements: int) -> list[Any]:
    """The first rows, the last, some between, and those on both sides of element 2^31."""
    count = math.ceil(ROW_BLOCK_ELEMENTS * rows / elements) + 1
    starts = {0, rows // 3, rows // 2, rows - count, min(2**31 * rows // elements - count // 2, rows - count)}
    return [slice(max(start, 0), start + count) for start in sorted(starts)]


if __name__ == "__main__":
    np.seterr(all="ignore")
    serve(observe)
