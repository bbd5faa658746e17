"""The size at which a failing call turns."""

from __future__ import annotations

from typing import Callable, Mapping

from ...report import Limit, Measured
from ...worker.spec.tensor import DTYPES
from .. import limits
from ..options import Progress
from .calls import Calls


def search(calls: Calls, fault: Measured, progress: Callable[[Progress], None]) -> Limit:
    """Along the batch or, where one sample fails too, along the longest axis. In elements."""
    call, elements = fault.probe.call, fault.result.elements or 0
    shape = max(call.inputs, key=lambda tensor: tensor.elements).shape if call.inputs else ()
    if not shape:
        return Limit(None, elements, "it has no input to shorten")

    def passes_at(axis: int, length: int, settings: Mapping[str, str]) -> bool | None:
        progress(Progress(f"{call.operator}: trying {length:,} along axis {axis}"))
        other = calls.bench.ask("requests.resized", {"call": call, "axis": axis, "length": length}).value
        return None if other is None else calls.passes(other, settings)

    axis = 0 if passes_at(0, 1, {}) else shape.index(max(shape))
    each = max(1, elements // shape[axis])

    def passes(size: int, settings: Mapping[str, str]) -> bool | None:
        return passes_at(axis, size // each, settings)

    found = limits.search(each * shape[axis], passes, lambda size: max(1, size // each) * each)
    good, note = found.last_good, found.note
    is_open = good is not None and (found.first_bad or 0) - good > each
    if is_open and fault.probe.cause == "size.workspace" and fault.result.workspace_bytes:
        # The passing side does not fit. The count is of bytes, or else of elements.
        good = 2**31 * elements // fault.result.workspace_bytes // each * each
        if passes(good + good // 8, {}):
            good *= DTYPES[fault.result.dtype or "float32"].item_bytes
        note = "predicted from its workspace, since the passing side does not fit in memory"
        found = Limit(good, good + each)
    length = good and f"that is {good // each:,} along axis {axis}"
    return Limit(good, found.first_bad, "; ".join(filter(None, (length or "", note))) or None)
