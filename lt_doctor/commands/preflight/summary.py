"""The `workload` object of a report."""

from __future__ import annotations

import enum
from typing import Any

from ...units import INT32_MAX_ELEMENTS
from ...worker.spec.sizing import Sizing
from ...worker.spec.tensor import Tensor
from .demand import Demand, shared_batch
from .request import Request

_NOT_REACHED = "the workload was not sized"


class IndexWidth(enum.Enum):
    """How many bits the build counts a tensor's elements in."""

    INT32 = enum.auto()
    INT64 = enum.auto()
    UNKNOWN = enum.auto()


def of_request(request: Request, gpu: int | None) -> dict[str, Any]:
    declared = [*request.tensors, *(request.graph.inputs if request.graph else ())]
    return {
        "model": request.model and request.model.name,
        "declared": [
            {
                "name": each.name,
                "shape": list(each.shape),
                "dtype": each.dtype,
                "storage": each.storage,
                "arrays": each.origin.arrays,
            }
            for each in declared
        ],
        "batch": None if request.graph else shared_batch(request.tensors),
        "train": request.train,
        "optimizer": request.model and request.model.optimizer.name,
        "device": "cpu" if gpu is None else f"gpu:{gpu}",
        **_batch("index", None, _NOT_REACHED),
        **_batch("memory", None, _NOT_REACHED),
    }


def of_sizes(tensors: list[Tensor], sizing: Sizing | None, over_limit: list[Tensor]) -> dict[str, Any]:
    largest = max(tensors, key=lambda tensor: tensor.elements, default=None)
    return {
        **({"batch": sizing.batch} if sizing else {}),
        "largest_tensor": largest and _tensor(largest),
        "over_limit": [_tensor(tensor) for tensor in over_limit],
    }


def index_limit(request: Request, sizing: Sizing | None, width: IndexWidth) -> dict[str, Any]:
    """Return the largest batch that the index allows. An unknown width is taken for 32 bits."""
    if width is IndexWidth.INT64:
        return _batch("index", None, "this build has 64-bit sizes")
    caveat = "" if width is IndexWidth.INT32 else ", if this build has 32-bit sizes"
    if sizing:
        if sizing.max_batch_by_index is None or sizing.limiting_tensor is None:
            return _batch("index", sizing.max_batch_by_index, sizing.no_max_batch)
        name = sizing.tensors[sizing.limiting_tensor].name
        return _batch("index", sizing.max_batch_by_index, f"set by {name}{caveat}")
    rows = [
        (INT32_MAX_ELEMENTS * tensor.shape[tensor.batch_axis] // tensor.elements, tensor.name)
        for tensor in request.tensors
        if tensor.batch_axis is not None and tensor.elements
    ]
    if not rows:
        return _batch("index", None, "no tensor has a batch axis")
    return _batch("index", min(rows)[0], f"set by {min(rows)[1]}{caveat}")


def of_memory(demand: Demand, sizing: Sizing | None) -> dict[str, Any]:
    if demand.batches:
        batch = _batch("memory", demand.batches.low, "by the high end of the estimate")
    elif demand.budget is None:
        batch = _batch("memory", None, "the usable memory is unknown")
    elif sizing:
        batch = _batch(
            "memory", None, sizing.no_max_batch or sizing.obstacle or "the model was not sized whole"
        )
    else:
        batch = _batch("memory", None, "the tensors have no batch axis of one length")
    return {
        **batch,
        "max_batch_by_memory_at_best": demand.batches.high if demand.batches else None,
        "memory": {
            "low_bytes": demand.total_bytes.low,
            "high_bytes": demand.total_bytes.high,
            "usable_bytes": demand.budget.usable_bytes if demand.budget else None,
            "bound_by": demand.budget.bound_by if demand.budget else None,
            "parts": {
                name: {"low_bytes": low, "high_bytes": high} for name, (low, high) in demand.parts.items()
            },
        },
    }


def _batch(kind: str, most: int | None, reason: str | None) -> dict[str, Any]:
    return {f"max_batch_by_{kind}": most, f"max_batch_by_{kind}_reason": reason}


def _tensor(tensor: Tensor) -> dict[str, Any]:
    return {
        "name": tensor.name,
        "layer": tensor.layer,
        "role": tensor.role,
        "shape": list(tensor.shape),
        "dtype": tensor.dtype,
        "elements": tensor.elements,
    }
