"""How much memory a workload may take."""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple

from ...report import Facts
from ...report.facts import gpu_at
from .declared import declare_all
from .optimizers import state_arrays
from .request import Request


class Budget(NamedTuple):
    usable_bytes: int
    bound_by: str
    gpu: int | None = None


def for_device(facts: Facts, request: Request, gpu: int | None, cap_bytes: int | None) -> Budget | None:
    """Return the free memory plus what the caller's model and NDArrays hold there, or None if unknown.

    Where the model runs on several GPUs, that is the one with the least.
    """
    devices, assumed_bytes = request.hardware
    budgets = [] if cap_bytes is None else [Budget(cap_bytes, "the given maximum", gpu)]
    is_where_it_computes = gpu is not None or all(device is None for device in devices)
    if assumed_bytes is not None and is_where_it_computes:
        return min([*budgets, Budget(assumed_bytes, "the assumed memory", gpu)])
    gpus = [None] if gpu is None else sorted({gpu, *(each for each in devices if each is not None)})
    budgets += filter(None, (_free(facts, request, each) for each in gpus))
    return min(budgets, default=None)


def _free(facts: Facts, request: Request, gpu: int | None) -> Budget | None:
    if gpu is None:
        free, name = facts["memory"].get("usable_bytes"), facts["memory"].get("bound_by") or "free RAM"
    else:
        free, name = gpu_at(facts, gpu).get("free_bytes"), f"free on gpu:{gpu}"
    if free is None:
        return None
    device = "cpu" if gpu is None else f"gpu({gpu})"
    model = request.model
    arrays = [*_model_arrays(model.source), *state_arrays(model.trainer or model.source)] if model else []
    tensors = [*declare_all(arrays), *request.tensors, *request.inputs]
    held = {each.origin.held: each.dense_bytes for each in tensors}  # each array once
    held_bytes = sum(size for place, size in held.items() if place and place[0].startswith(device))
    return Budget(free + held_bytes, name, gpu)


def _model_arrays(model: Any) -> Iterator[Any]:
    """Yield the model's arrays from its private fields, because the public accessors raise or copy."""
    if hasattr(model, "collect_params"):
        for parameter in model.collect_params().values():
            yield from getattr(parameter, "_data", None) or ()
            yield from getattr(parameter, "_grad", None) or ()
    for executor in getattr(getattr(model, "_exec_group", None), "execs", ()):
        yield from (*executor.arg_arrays, *executor.grad_arrays, *executor.aux_arrays)
