"""How large a probe is at a size, and how much memory that takes."""

from __future__ import annotations

from typing import NamedTuple

from ..units import INT32_MAX_ELEMENTS, MIB
from ..worker.spec.probe import Probe, Rehearsed, Scenario
from ..worker.spec.tensor import element_count

# A worker with MXNet loaded, its tiles and its private pages.
_WORKER_BYTES = 160 * MIB
# A rehearsal's data, its windows, and a piece of its reference.
_JUDGE_BYTES = 140 * MIB
_PAGE_TABLE_SHARE = 8 / 4096
GIANT_ELEMENTS = 2**28
_FEW_ELEMENTS = 16


class Cost(NamedTuple):
    shape: tuple[int, ...]  # of the largest array
    array_bytes: int
    workspace_bytes: int
    has_giant_input: bool  # one that a 32-bit build cannot hold
    worker_bytes: int

    @property
    def elements(self) -> int:
        return element_count(self.shape)

    @property
    def is_giant(self) -> bool:
        return self.elements >= GIANT_ELEMENTS

    @property
    def folded_bytes(self) -> int:
        return self.worker_bytes + self.workspace_bytes + int(self.array_bytes * _PAGE_TABLE_SHARE)

    @property
    def real_bytes(self) -> int:
        return self.folded_bytes + self.array_bytes


def of(probe: Probe, size: int | None = None) -> Cost:
    size, is_rehearsed = size or probe.size, isinstance(probe.check, Rehearsed)
    tensors = probe.arrays.at(size)
    # A gradient is as large as its array.
    gradients = [*probe.trained, "y"] if probe.trained else []
    arrays = [] if isinstance(probe.check, Scenario) else [*tensors, *gradients]
    largest = max((tensor.shape for tensor in tensors.values()), key=element_count)
    if element_count(largest) <= _FEW_ELEMENTS:  # then its indices point into a large shape
        largest = probe.arrays.layout(size)
    guarded = tensors if is_rehearsed else probe.arrays.inputs  # a rehearsal's output meets the guard too
    return Cost(
        largest,
        sum(tensors[name].dense_bytes for name in arrays),
        int(probe.arrays.workspace_bytes * element_count(largest)),
        any(tensors[name].elements > INT32_MAX_ELEMENTS for name in guarded),
        _WORKER_BYTES + _JUDGE_BYTES * is_rehearsed,
    )
