"""The size at which a failing call turns."""

from __future__ import annotations

from typing import Mapping

from ..report import Limit, Measured
from ..worker.spec.tensor import DTYPES
from . import calls, limits
from .options import Progress
from .session import Session


def search(session: Session, fault: Measured) -> Limit:
    """Return the limit in elements: along the batch or, where one sample fails too, the longest axis."""
    call, elements = fault.probe.call, fault.result.elements or 0
    shape = max(call.inputs, key=lambda tensor: tensor.elements).shape if call.inputs else ()
    if not shape:
        return Limit(None, elements, "it has no input to shorten")

    def passes_at(axis: int, length: int, settings: Mapping[str, str]) -> bool | None:
        session.progress(Progress(f"{call.operator}: trying {length:,} along axis {axis}"))
        other = session.pool.ask(
            "rehearsal.requests.resized", {"call": call, "axis": axis, "length": length}
        ).value
        return None if other is None else calls.passes(session, other, settings)

    axis = 0 if passes_at(0, 1, {}) else shape.index(max(shape))
    each = max(1, elements // shape[axis])

    def passes(size: int, settings: Mapping[str, str]) -> bool | None:
        return passes_at(axis, size // each, settings)

    found = limits.search(each * shape[axis], passes, lambda size: max(1, size // each) * each)
    good, note = found.last_good, found.note
    is_open = good is not None and (found.first_bad or 0) - good > each
    if is_open and fault.result.cause == "size.workspace" and fault.result.workspace_bytes:
        # The passing side does not fit. The count is of bytes, or else of elements.
        good = 2**31 * elements // fault.result.workspace_bytes // each * each
        if passes(good + good // 8, {}):
            good *= DTYPES[fault.result.dtype or "float32"].item_bytes
        note = "predicted from its workspace, since the passing side does not fit in memory"
        found = Limit(good, good + each)
    length = good and f"that is {good // each:,} along axis {axis}"
    return Limit(good, found.first_bad, "; ".join(filter(None, (length or "", note))) or None)
