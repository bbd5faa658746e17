"""What can befall data on its way to a model. No call shows it, so the catalogue's probes do."""

from __future__ import annotations

from dataclasses import replace

from ...engine.calls import measure
from ...engine.options import Progress
from ...engine.plan import find
from ...engine.session import Session
from ...engine.trial import Trial
from ...report import Measured, ProbeResult
from ...rules.outcomes import from_probes
from ...units import format_bytes, format_shape
from ...worker.spec.call import Call
from ...worker.spec.probe import PAST_2G, PAST_4G
from ...worker.spec.tensor import Tensor


def width(session: Session, large: list[Tensor]) -> ProbeResult:
    """Return the probe that shows whether a build without a feature list can compute such tensors."""
    is_past_4g = any(tensor.elements >= 2**32 for tensor in large)
    return _measure(session, "broadcast_add.output", None if is_past_4g else PAST_2G).result


def holds_sparse(session: Session, large: list[Tensor]) -> bool:
    """Whether the build holds the sparse tensors, whatever their whole shape. Builds before 1.6 do."""
    shapes = {tensor.shape: tensor for tensor in large if tensor.storage != "default"}
    calls = (Call("_copy", {}, (tensor._replace(stored_values=1024),)) for tensor in shapes.values())
    results = (measure(session, call, cures=False, quick=True).result for call in calls)
    return bool(shapes) and all(result.outcome == "passed" for result in results)


def split(session: Session, tensors: list[Tensor]) -> None:
    """Check whether `split_and_load` would make CSR data dense."""

    evidence = [
        f"{tensor.name}: CSR {format_shape(tensor.shape)} would be {format_bytes(tensor.dense_bytes)} "
        f"({tensor.dense_bytes:,} bytes) as a dense array"
        for tensor in tensors
        if tensor.storage == "csr" and tensor.role == "input"
    ]
    _settle(session, "split_and_load.sparse", None, evidence)


def copy(session: Session, large: list[Tensor]) -> None:
    """Check whether data past 2^31 elements can be copied into MXNet."""
    data = [tensor for tensor in large if tensor.role == "input" and tensor.storage == "default"]
    # A size that is cut to 32 bits is positive again past 2^32, so one side does not speak for the other.
    for is_past_4g in (False, True):
        evidence = [
            f"{tensor.name}: {format_shape(tensor.shape)} is copied into an NDArray"
            for tensor in data
            if (tensor.elements >= 2**32) == is_past_4g
        ]
        _settle(session, "numpy_copy.elements", PAST_4G if is_past_4g else None, evidence)


def _settle(session: Session, probe_id: str, size: int | None, evidence: list[str]) -> None:
    if evidence:
        for finding in from_probes([_measure(session, probe_id, size)], session.facts, "error"):
            session.findings.append(replace(finding, evidence=(*evidence, *finding.evidence)))


def _measure(session: Session, probe_id: str, size: int | None) -> Measured:
    session.progress(Progress(probe_id))
    probe = find(probe_id)
    measured = session.measure(Trial(probe, size or probe.size))
    session.measured.append(measured)
    if not (result := measured.result).is_conclusive:
        outcome = result.outcome.replace("_", " ")
        session.mark_incomplete(f"{result.id} gave no verdict ({outcome}): {result.detail.rstrip('.')}.")
    return measured
