"""A workload that needs more memory than there is."""

from __future__ import annotations

from typing import Iterator

from ....report import Finding, Remedy
from ....rules.memory import GPU, HOST
from ....units import byte_range, format_bytes
from ....worker.spec.tensor import Tensor
from ..demand import Demand


def shortage(demand: Demand) -> Finding | None:
    """Return the finding that memory may run out. It is an error if not even the low estimate fits."""
    budget = demand.budget
    if budget is None or not demand.may_not_fit:
        return None
    cause, place = (HOST, "host memory") if budget.gpu is None else (GPU, f"memory on gpu:{budget.gpu}")
    needed, usable = byte_range(*demand.total_bytes), format_bytes(budget.usable_bytes)
    verdict = "does not fit" if demand.cannot_fit else "may not fit"
    parts = sorted(demand.parts.items(), key=lambda part: -part[1].high)
    return cause.finding(
        severity="error" if demand.cannot_fit else "warning",
        basis="predicted",
        summary=f"This workload {verdict}: it needs {needed} of {place}, and {usable} is usable",
        evidence=[
            ", ".join(f"{name} {byte_range(*part)}" for name, part in parts),
            f"The limit that binds: {budget.bound_by}.",
        ],
        remedies=map(Remedy, [*_no_sure_batch(demand), *cause.cures]),
    )


def caveats(declared: list[Tensor]) -> Iterator[str]:
    for tensor in declared:
        if tensor.storage == "csr" and tensor.stored_values is None and tensor.origin.kind == "shape":
            yield (
                f"The values that {tensor.name or 'a CSR input'} stores are not counted as memory. "
                "Say how many there are, as in 100000x20000:csr=5e6."
            )


def _no_sure_batch(demand: Demand) -> Iterator[str]:
    if demand.batches and demand.batches.high == 0:
        yield "Not even a batch of 1 fits: make the model, or each sample, smaller."
    elif demand.batches and demand.batches.low == 0:
        yield f"No batch is sure to fit, and none above {demand.batches.high:,} can."
