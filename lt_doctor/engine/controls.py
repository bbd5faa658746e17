"""What ends a probe before its large case. Each function returns the result then, and otherwise None."""

from __future__ import annotations

from ..report import ProbeResult
from ..report.facts import gpu_at
from . import verdicts
from .pool import WorkerPool
from .trial import Trial
from .verdicts import Verdict


def without_a_worker(pool: WorkerPool, trial: Trial) -> ProbeResult | None:
    failed = pool.start()
    if failed is None:
        return None
    verdict = verdicts.verdict(failed)
    if failed.was_disturbed:
        return trial.result(*verdict)
    return trial.result("broken", f"MXNet did not import: {verdict.detail}")


def unless_passed(trial: Trial, control: Verdict) -> ProbeResult | None:
    if control.is_open:
        return without_a_verdict(trial, control)
    return (
        None
        if control.outcome == "passed"
        else trial.result("broken", f"the control failed: {control.detail}")
    )


def without_a_verdict(trial: Trial, control: Verdict) -> ProbeResult:
    return trial.result(*control._replace(detail=f"in the control: {control.detail}"))


def too_large(
    pool: WorkerPool, trial: Trial, folded: bool, room_bytes: int, because: str = ""
) -> ProbeResult | None:
    on_device_bytes = trial.needs.array_bytes + trial.needs.workspace_bytes
    free_bytes = gpu_at(pool.facts, pool.options.gpu).get("free_bytes")
    if free_bytes is not None and on_device_bytes > free_bytes:
        return trial.lacks_memory(on_device_bytes, free_bytes, "of GPU memory")
    if (needs_bytes := host_bytes(pool, trial, folded)) > room_bytes:
        return trial.lacks_memory(
            needs_bytes, room_bytes, "of memory" if folded else "of real memory", because
        )
    return None


def host_bytes(pool: WorkerPool, trial: Trial, folded: bool) -> int:
    """Return what the large case is known to take of the host's memory."""
    if pool.options.gpu is None:
        return trial.needs.folded_bytes if folded else trial.needs.real_bytes
    return trial.needs.real_bytes if any(each.on_host for each in trial.probe.arrays.inputs.values()) else 0
