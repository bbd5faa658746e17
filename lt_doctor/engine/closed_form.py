"""Running a probe whose right values are known in closed form, or a scenario that asserts what it needs."""

from __future__ import annotations

from dataclasses import replace

from ..patient.process import Reply
from ..report import ProbeResult
from ..worker.spec.answers import Observed
from ..worker.spec.oracle import solve, solve_control
from ..worker.spec.probe import Scenario
from ..worker.spec.rehearsal import Workspace
from . import controls, verdicts
from .pool import UNLIMITED, WorkerPool
from .trial import Observation, Trial

# Wrong values of these causes come of arithmetic. They neither damage a worker nor come from its damage.
_HARMLESS = ("precision.index", "precision.accumulation", "sparse.densified")
_WARM_UP_SIZE = 2**16
# Arrays of this size go back to the kernel when they are freed, and not into malloc's heap.
_WEIGHED_SIZE = 2**24


def observe(pool: WorkerPool, trial: Trial) -> Observation:
    result = _run(pool, trial)
    is_harmless = result.outcome == "refused" or (
        result.outcome == "wrong_result" and trial.probe.cause in _HARMLESS
    )
    return Observation(result, is_suspect=(result.is_fault or result.outcome == "broken") and not is_harmless)


def weigh_workspace(pool: WorkerPool, trial: Trial) -> Workspace | None:
    warm_up, smaller = (solve(trial.probe, size, trial.cure) for size in (_WARM_UP_SIZE, _WEIGHED_SIZE))
    request = {"warm_up": warm_up, "smaller": smaller, "times": trial.size / _WEIGHED_SIZE}
    weighed: Workspace | None = pool.ask("workspace.weigh", request).value
    return weighed


def _run(pool: WorkerPool, trial: Trial) -> ProbeResult:
    """Run the control in real memory and then folded, and the large case in the memory that they allow."""
    probe, on_gpu = trial.probe, pool.options.gpu is not None
    if on_gpu and probe.failure == "over_allocated":
        return trial.result("skipped", "it measures host memory", "not_applicable")
    if unusable := controls.without_a_worker(pool, trial):
        return unusable
    reply = _ask(pool, trial, None, folded=False)
    if unusable := _declined(trial, reply) or controls.unless_passed(
        trial, verdicts.verdict(reply, probe.failure)
    ):
        return unusable
    if isinstance(probe.check, Scenario) or on_gpu or pool.options.real_memory:
        return _large(pool, trial, folded=False)
    reply = _ask(pool, trial, None, folded=True)
    if obstacle := _unfoldable(reply):
        return _large(pool, trial, folded=False, because=obstacle)
    verdict = verdicts.verdict(reply, probe.failure)
    if verdict.is_open:
        return controls.without_a_verdict(trial, verdict)
    if verdict.outcome != "passed":
        pool.retire()
        return _large(
            pool, trial, folded=False, because="folding changes this operator's result", budgeted=True
        )
    return _large(pool, trial, folded=True)


def _large(
    pool: WorkerPool, trial: Trial, *, folded: bool, because: str = "", budgeted: bool = False
) -> ProbeResult:
    room_bytes = pool.room_bytes(folded=folded, budgeted=budgeted)
    too_large = controls.too_large(pool, trial, folded, room_bytes, because)
    if unusable := too_large or controls.without_a_worker(pool, trial):
        return unusable
    reply = _ask(pool, trial, trial.size, folded, room_bytes)
    if obstacle := _unfoldable(reply):
        pool.retire()
        return _large(pool, trial, folded=False, because=obstacle)
    if declined := _declined(trial, reply):
        return declined
    if reply.status == "over_cap" and (hidden_bytes := verdicts.hidden_bytes(reply)) > 0:
        needs_bytes = max(controls.host_bytes(pool, trial, folded) + hidden_bytes, reply.peak_bytes)
        return trial.lacks_memory(needs_bytes, room_bytes, "of memory", "its workspace is not folded")
    return replace(
        trial.result(*verdicts.verdict(reply, trial.probe.failure)),
        memory="folded" if folded else "real",
        seconds=round(reply.seconds, 2),
        peak_bytes=reply.peak_bytes or None,
    )


def _ask(pool: WorkerPool, trial: Trial, size: int | None, folded: bool, cap_bytes: int = UNLIMITED) -> Reply:
    """Run it at that size, or with none its control."""
    case = solve_control(trial.probe, trial.cure) if size is None else solve(trial.probe, size, trial.cure)
    request = {"case": case, "folded": folded, "gpu": pool.options.gpu, "is_control": size is None}
    return pool.ask("closed_form.run", request, cap_bytes=cap_bytes)


def _unfoldable(reply: Reply) -> str | None:
    obstacle = reply.value.get("unfoldable") if reply.status == "returned" else None
    return obstacle and f"folding is unavailable ({obstacle})"


def _declined(trial: Trial, reply: Reply) -> ProbeResult | None:
    said: Observed = reply.value if reply.status == "returned" else {}
    if "absent" in said:
        return trial.result("skipped", said["absent"], "not_applicable")
    if "unavailable" in said:
        return trial.result("skipped", said["unavailable"], "memory")
    return None
