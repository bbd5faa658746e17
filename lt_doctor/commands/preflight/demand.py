"""A workload's memory against its budget: the range that it needs, and the batches that would fit."""

from __future__ import annotations

from typing import Callable, NamedTuple

from ...worker.spec.sizing import Sizing
from ...worker.spec.tensor import Tensor
from . import copies
from .budget import Budget
from .footprint import Range, footprint, of_contexts
from .request import Request

_COPIES = "conversion copies"


class Demand(NamedTuple):
    budget: Budget | None
    total_bytes: Range
    parts: dict[str, Range]
    batches: Range | None = None  # `low` fits by the high estimate; past `high` not even the low one does

    @property
    def cannot_fit(self) -> bool:
        return self.budget is not None and self.total_bytes.low > self.budget.usable_bytes

    @property
    def may_not_fit(self) -> bool:
        return self.budget is not None and self.total_bytes.high > self.budget.usable_bytes


def on_device(
    request: Request, sizing: Sizing | None, budget: Budget | None, *, is_host: bool, workspace_bytes: int = 0
) -> Demand:
    """Return the memory that the tensors and the model need where they compute.

    `workspace_bytes` is the largest hidden buffer that a call was measured to take, at the declared batch.
    """

    def at(batch: int | None) -> Demand:
        # Beside a model, other tensors are the data set, which a smaller batch leaves as large.
        tensors = request.tensors if sizing else [_resized(tensor, batch) for tensor in request.tensors]
        parts = {"data": _sum([copies.resident_bytes(tensor) for tensor in tensors])}
        if is_host:
            parts[_COPIES] = _conversion(tensors + [_resized(tensor, batch) for tensor in request.inputs])
        if sizing:
            optimizer = request.model.optimizer if request.model and request.train else None
            one = footprint(sizing, optimizer=optimizer, batch=batch, workspace_bytes=workspace_bytes)
            parts.update(of_contexts(one, *_fullest_device(request)))
        total_bytes = _sum(list(parts.values()))
        return Demand(budget, total_bytes, {name: part for name, part in parts.items() if part.high})

    demand = at(None)
    has_batch = any(tensor.growth for tensor in sizing.tensors) if sizing else shared_batch(request.tensors)
    if budget is None or not has_batch:
        return demand
    room_bytes, step = budget.usable_bytes, sizing.batch_step if sizing else 1
    return demand._replace(
        batches=Range(
            step * _largest(lambda steps: at(step * steps).total_bytes.high <= room_bytes, room_bytes),
            step * _largest(lambda steps: at(step * steps).total_bytes.low <= room_bytes, room_bytes),
        )
    )


def _fullest_device(request: Request) -> tuple[int, float]:
    """Return the fullest device's count of contexts, and their batch over the busiest context's."""
    shares = request.graph.shares if request.graph else (1,)
    on_gpus = any(gpu is not None for gpu in request.hardware.devices)
    by_device: dict[int | None, list[float]] = {}
    for device, share in zip(request.hardware.devices, shares):
        if device is not None or not on_gpus:
            by_device.setdefault(device, []).append(share)
    fullest = max(by_device.values(), key=sum)
    return len(fullest), sum(fullest) / max(shares)


def on_the_way_to_a_gpu(request: Request, budget: Budget | None) -> Demand:
    needed = _conversion(request.tensors + request.inputs)
    return Demand(budget, needed, {_COPIES: needed})


def shared_batch(tensors: list[Tensor]) -> int | None:
    """Return the length of the batch axis, if the tensors that have one agree on it."""
    lengths = {tensor.shape[tensor.batch_axis] for tensor in tensors if tensor.batch_axis is not None}
    return lengths.pop() if len(lengths) == 1 else None


def _conversion(tensors: list[Tensor]) -> Range:
    """Return the memory of the largest conversion, since arrays are converted one after another."""
    each = [copies.conversion_bytes(tensor) for tensor in tensors]
    return Range(max((part.low for part in each), default=0), max((part.high for part in each), default=0))


def _resized(tensor: Tensor, batch: int | None) -> Tensor:
    axis = tensor.batch_axis
    if batch is None or axis is None:
        return tensor
    others = tensor.origin.other_elements
    return tensor._replace(
        shape=(*tensor.shape[:axis], batch, *tensor.shape[axis + 1 :]),
        stored_values=tensor.stored_values and tensor.stored_values * batch // tensor.shape[axis],
        origin=tensor.origin._replace(other_elements=others * batch // tensor.shape[axis] if others else 0),
    )


def _sum(ranges: list[Range]) -> Range:
    return Range(sum(each.low for each in ranges), sum(each.high for each in ranges))


def _largest(fits: Callable[[int], bool], bound: int) -> int:
    least, most = 0, 255
    while most < bound and fits(most + 1):
        least, most = most + 1, most * 16
    while least < most:
        middle = (least + most + 1) // 2
        least, most = (middle, most) if fits(middle) else (least, middle - 1)
    return least
