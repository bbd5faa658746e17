"""The one sequence of every trial: the call and its control, the verdict, its cause, and its cures.

A rehearsal or a closed form makes the call and judges the result. A probe's control comes first, while a
user's call needs one only if it fails.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, Iterator

from ..report import ProbeResult, Remedy
from ..report.facts import has_int64
from ..rules import sizes
from ..rules.classifier import Symptom, cause_of
from ..units import INT32_MAX_ELEMENTS
from ..worker.spec.cure import Setting
from ..worker.spec.probe import Scenario
from ..worker.spec.rehearsal import Workspace
from ..worker.spec.tensor import DTYPES
from . import closed_form, cures, rehearsal
from .pool import WorkerPool, has_address_space
from .trial import Depth, Observation, Trial

# A probe that is to take this long starts in a fresh worker, so that a failure need not be run twice.
_SLOW_SECONDS = 20
# A workspace is scaled up from a smaller call, so it is known only this well.
_WRAPS_FROM_BYTES = int(0.9 * 2**31)
_WEIGHED_FROM_ELEMENTS = 2**24


def examine(pool: WorkerPool, trial: Trial) -> ProbeResult:
    """Return the trial's result, with the cause of a fault."""
    probe, judge = trial.probe, rehearsal if trial.is_rehearsed else closed_form
    pool.use(trial.settings, trial.patience_seconds)
    if probe.failure == "over_allocated" or probe.schedule.seconds >= _SLOW_SECONDS:
        pool.retire()  # the first kind measures its process
    was_fresh = pool.is_fresh
    seen: Observation = judge.observe(pool, trial)
    if trial.depth is Depth.FULL and seen.is_suspect:
        if not (was_fresh or sizes.is_build_limit(seen.result, pool.facts)):
            pool.retire()  # a failure counts only in a fresh worker
            seen = judge.observe(pool, trial)
        if not trial.is_users_call:
            pool.retire()
        elif seen.is_suspect and trial.cure is None:
            seen = rehearsal.with_its_control(pool, trial, seen)
    result = seen.result
    if trial.depth is Depth.FULL and _may_have_wrapped(pool, trial, seen):
        pool.retire()  # MXNet keeps its scratch memory from one call to the next
        result = _with_workspace(pool, result, judge.weigh_workspace(pool, trial))
    has_a_cause = result.is_fault or (result.outcome == "passed" and seen.symptom is not Symptom.UNKNOWN)
    return replace(result, cause=cause_of(probe, result, pool.facts, seen.symptom)) if has_a_cause else result


def with_cures(
    pool: WorkerPool, trial: Trial, fault: ProbeResult, attempt: Callable[[Trial], ProbeResult] | None
) -> Iterator[ProbeResult]:
    """Yield the fault with the cures that could help, and again after each that `attempt` has tried."""
    known = {remedy.text: remedy.verified for remedy in fault.cures}
    candidates = cures.candidates(pool, trial, fault)
    remedies: list[Remedy | None] = [replace(each, verified=known.get(each.text)) for _, each in candidates]
    yield replace(fault, cures=tuple(filter(None, remedies)))
    for at, (cure, remedy) in enumerate(candidates):
        if attempt is None or known.get(remedy.text) is not None:
            continue
        is_a_last_resort = trial.is_rehearsed and isinstance(cure, Setting) and cure.needs
        if is_a_last_resort and any(each and each.verified for each in remedies):
            remedies[at] = None
        elif (result := attempt(replace(trial, cure=cure))).skip_reason == "not_applicable":
            remedies[at] = None  # this MXNet lacks what the cure calls
        else:
            remedies[at] = replace(
                remedy, verified=result.outcome == "passed" if result.is_conclusive else None
            )
        yield replace(fault, cures=tuple(filter(None, remedies)))


def _may_have_wrapped(pool: WorkerPool, trial: Trial, seen: Observation) -> bool:
    """Return whether a wrapped workspace could explain it: that crashes, or fails as if memory were short."""
    result, elements = seen.result, seen.result.elements or 0
    if pool.options.gpu is not None or not result.memory or elements <= _WEIGHED_FROM_ELEMENTS:
        return False
    if seen.symptom is not Symptom.UNKNOWN or isinstance(trial.probe.check, Scenario):
        return False
    is_unexplained = result.outcome in ("raised", "crashed") and elements <= INT32_MAX_ELEMENTS
    return result.outcome == "out_of_memory" or (is_unexplained and not has_int64(pool.facts))


def _with_workspace(pool: WorkerPool, result: ProbeResult, weighed: Workspace | None) -> ProbeResult:
    if weighed is None:
        return result
    size_bytes, is_narrow = weighed["bytes"], not has_int64(pool.facts)
    if result.outcome != "out_of_memory":
        return replace(result, workspace_bytes=size_bytes) if size_bytes >= _WRAPS_FROM_BYTES else result
    # Counted in elements, it wraps whatever the box has.
    wraps_anyway = (
        is_narrow and size_bytes >= _WRAPS_FROM_BYTES * DTYPES[result.dtype or "float32"].item_bytes
    )
    # Beside real arrays the kernel may refuse what it grants alone, so there the size must tell too.
    is_telling = pool.can_fold or (
        has_address_space(pool.facts) and is_narrow and size_bytes >= _WRAPS_FROM_BYTES
    )
    if wraps_anyway or (weighed["is_granted"] and is_telling):
        return replace(result, outcome="raised", workspace_bytes=size_bytes or 1)
    return replace(result, outcome="skipped", skip_reason="memory", needs_bytes=size_bytes)
