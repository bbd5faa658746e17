"""How much memory a sized model takes, as a range. docs/preflight.md sets it against measured peaks.

The low end is what no way of running the model can do without. The high end is an imperative run
whose memory pool reuses a buffer only at the same size.
"""

from __future__ import annotations

from collections import Counter
from typing import Iterator, NamedTuple

from ...units import MIB
from ...worker.operators import small, table
from ...worker.operators.entry import ExtraMemory
from ...worker.spec.sizing import SizedCall, Sizing
from ...worker.spec.tensor import Tensor
from .optimizers import Optimizer

_INDEX_BYTES = 8
# Threads, oneDNN's primitives, and what the allocator does not give back.
_RUNTIME_BYTES = 192 * MIB
# A workspace of more than this many times the largest tensor with a batch axis is not for the batch.
_MOST_COPIES = 64


class Range(NamedTuple):
    low: int
    high: int


def footprint(
    sizing: Sizing, *, optimizer: Optimizer | None, batch: int | None, workspace_bytes: int
) -> dict[str, Range]:
    """Return one context's bytes by part, on top of `import mxnet`, at the declared batch or at `batch`.

    Without an optimizer, that is inference.
    """
    scale = batch / sizing.batch if batch and sizing.batch else 1
    sizes = [int(_stored_bytes(tensor) * scale**tensor.growth) for tensor in sizing.tensors]
    for at in sizing.unsplit:
        sizes[at] = 0
    by_role = {
        role: [size for size, tensor in zip(sizes, sizing.tensors) if tensor.role == role]
        for role in ("input", "parameter", "activation")
    }
    copies = (sizing.tensors[at] for node in sizing.steps for at in node.densified)
    dense_bytes = max((int(tensor.dense_bytes * scale**tensor.growth) for tensor in copies), default=0)
    least_live, most_live = _least_live(sizing, sizes), _pooled(sizing, sizes)
    weights = [tensor for tensor in sizing.tensors if tensor.role == "parameter"]
    dense_weights = sum(tensor.dense_bytes for tensor in weights if tensor.storage == "default")
    # A row-sparse weight may hold few rows or all.
    sparse_weights = sum(
        _stored_bytes(tensor) + tensor.dense_bytes * (tensor.storage == "row_sparse")
        for tensor in weights
        if tensor.storage != "default"
    )
    parts = {
        # oneDNN keeps a reordered copy of each weight.
        "parameters": Range(sum(by_role["parameter"]), 2 * dense_weights + sparse_weights),
        "inputs": Range(sum(by_role["input"]), sum(by_role["input"])),
        "activations": Range(least_live, most_live),
        "dense copies": Range(dense_bytes, dense_bytes),
        "workspace": _workspace(sizing, sizes, workspace_bytes, scale),
    }
    if optimizer:
        kept = {at for node in sizing.steps if _memory(node).keeps_input for at in _made(sizing, node)}
        saved = Range(max(least_live, sum(sizes[at] for at in kept)), sum(by_role["activation"]) + most_live)
        parts.update({"activations": saved, **_training(sizing, optimizer)})
    return parts


def of_contexts(parts: dict[str, Range], count: int, load: float) -> dict[str, Range]:
    """Return the bytes of several contexts on one device, whose batches are `load` times the busiest's."""
    if count == 1:
        return parts
    # A key-value store may keep the only state, and holds one more copy of the weights and the gradients.
    factors = {
        "parameters": (count, count + 1),
        "gradients": (count, count + 1),
        "optimizer state": (1, count),
        "dense copies": (1, load),
        "workspace": (1, count),
    }
    scaled = {}
    for name, part in parts.items():
        least, most = factors.get(name, (load, load))
        shared = _RUNTIME_BYTES if name == "workspace" else 0
        scaled[name] = Range(int(part.low * least), int((part.high - shared) * most) + shared)
    return scaled


def _training(sizing: Sizing, optimizer: Optimizer) -> dict[str, Range]:
    trained = [tensor for tensor in sizing.tensors if tensor.gradient]
    # A row-sparse gradient, and the state that goes with it, may hold few rows or all.
    low = sum(tensor.dense_bytes for tensor in trained if tensor.gradient == "default")
    high = sum(tensor.dense_bytes for tensor in trained)
    fewest, most = optimizer.fewest_states * optimizer.updated_share, optimizer.most_states
    # In mixed precision there is a float32 master copy, and the state is float32 too.
    halves = sum(tensor.dense_bytes for tensor in trained if tensor.dtype.endswith("16"))
    return {
        "gradients": Range(low, high),
        "optimizer state": Range(int(fewest * low), int(most * (high + halves)) + 2 * halves),
    }


def _stored_bytes(tensor: Tensor) -> int:
    if tensor.storage == "default" or not tensor.elements:
        return tensor.dense_bytes
    values, row_starts = tensor.stored_values or 0, tensor.shape[0] * (tensor.storage == "csr")
    return values * (tensor.dense_bytes // tensor.elements + _INDEX_BYTES) + row_starts * _INDEX_BYTES


def _memory(node: SizedCall) -> ExtraMemory:
    return table.lookup(node.operator).memory


def _made(sizing: Sizing, node: SizedCall) -> set[int]:
    """Return the node's inputs that other nodes made."""
    return {at for at in node.inputs if at is not None and sizing.tensors[at].role == "activation"}


def _least_live(sizing: Sizing, sizes: list[int]) -> int:
    """Return the most that one node needs at once, where every node that could work in place does."""

    def needs(node: SizedCall) -> int:
        # Several inputs may be views of one buffer, and an output may be a view of the model's input.
        read = max((sizes[at] for at in _made(sizing, node)), default=0)
        written = 0 if node.outputs[:1] in ((), (None,)) else sizes[node.outputs[0] or 0]
        largest_input = max((sizes[at] for at in node.inputs if at is not None), default=0)
        return read + written if _memory(node).own_output else written * (written > largest_input)

    return max(map(needs, sizing.steps), default=0)


def _pooled(sizing: Sizing, sizes: list[int]) -> int:
    """Return the pool's bytes: of each size, as many buffers as are ever live, and one for running ahead."""
    live: Counter[int] = Counter()
    most: Counter[int] = Counter()
    for made, freed in _lifetimes(sizing):
        for at in made:
            live[sizes[at]] += 1
            most[sizes[at]] = max(most[sizes[at]], live[sizes[at]])
        live.subtract(sizes[at] for at in freed)
    return sum(size * (count + 1) for size, count in most.items())


def _lifetimes(sizing: Sizing) -> Iterator[tuple[list[int], set[int]]]:
    """Yield, for each node, the tensors that it makes and those that it is the last to read."""
    last_read = {at: position for position, node in enumerate(sizing.steps) for at in node.inputs}
    for position, node in enumerate(sizing.steps):
        freed = {at for at in _made(sizing, node) if last_read[at] == position and at not in sizing.outputs}
        yield [at for at in node.outputs if at is not None], freed


def _workspace(sizing: Sizing, sizes: list[int], measured_bytes: int, scale: float) -> Range:
    """Return the bytes of scratch memory. Some of it grows with the batch, and some is for one sample."""
    batch_bytes = max((tensor.dense_bytes for tensor in sizing.tensors if tensor.growth), default=0)
    growth = max(scale, 1) if measured_bytes <= _MOST_COPIES * batch_bytes else 1
    least, most = int(measured_bytes * min(scale, 1)), int(measured_bytes * growth)
    reserves = [
        _memory(node).reserved_outputs(node.attributes) * sizes[node.outputs[0]]
        for node in sizing.steps
        if node.outputs and node.outputs[0] is not None
    ]
    reserved = sum(min(guess, most or guess) for guess in reserves)
    unmeasured = max((_scratch_bytes(sizing, sizes, node) for node in sizing.steps), default=0)
    return Range(least, _RUNTIME_BYTES + max(2 * max(sizes, default=0), most, unmeasured) + reserved)


def _scratch_bytes(sizing: Sizing, sizes: list[int], node: SizedCall) -> int:
    """Return the most scratch memory that a small call may take, since no rehearsal measures that."""
    known = [at for at in (*node.inputs[:2], *node.outputs[:1]) if at is not None]
    memory = _memory(node)
    if memory.input_copies and known:
        return memory.input_copies * min(sizes[known[0]], small.MOST_BYTES)
    if len(known) == 3:
        return min(
            memory.sample_bytes(node.attributes, *(sizing.tensors[at] for at in known)), small.MOST_BYTES
        )
    return 0
