"""A user's calls: which need a run at their own size, which only a tiny one, and which are known already."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING, Callable, Mapping

from ..report import Measured, ProbeResult
from ..rules.faults import PRECISION_ACCUMULATION
from ..worker.operators import sampling, small
from ..worker.spec.call import Call
from ..worker.spec.rehearsal import SavedInputs
from ..worker.spec.tensor import DTYPES
from . import naming, sequence
from .cost import GIANT_ELEMENTS
from .trial import Depth, Trial

if TYPE_CHECKING:
    from .session import Session

_SMALL = "small, so spared a run at its own size; run tiny, it is "


def measure(
    session: Session, call: Call, *, cures: bool = True, quick: bool = False, whole: bool = False
) -> Measured:
    """Return its result on made-up data.

    `quick` asks only whether it passes. `whole` runs even a small one at its size, on every data set.
    """
    bare = naming.without_names(call)
    trial, result = Trial.of_call(bare, Depth.QUICK if quick else Depth.FULL), None
    if small.is_small(call, on_gpu=session.options.gpu is not None) and not whole:
        tiny = when_tiny(session, call)
        # Shrinking may itself be what a kernel takes amiss, so only a pass speaks for the call.
        if tiny.outcome == "passed":
            result = trial.result("passed", tiny.detail if tiny.cause else _SMALL + tiny.detail)
            result = replace(result, cached=tiny.cached, cause=tiny.cause, reference=tiny.reference)
    result = result or _at_its_size(session, trial)
    if cures and result.is_fault:
        result = replace(result, cures=_with_cures(session, trial, result).cures)
    return Measured(naming.probe_of(call), replace(result, call=naming.as_json(call)))


def when_tiny(session: Session, call: Call) -> ProbeResult:
    """Return the result of this kind of call, whatever its sizes, once it is shrunk."""
    bare = naming.without_names(call)
    return session.recall("kind", small.kind(bare), lambda: examine(session, Trial.of_call(bare, Depth.TINY)))


def is_open_to_numpy(measured: Measured, has_real_values: bool) -> bool:
    """Return whether `at_its_shape` could change that result."""
    call, result = measured.probe.call, measured.result
    if not (
        sampling.depends_on_its_shape(call, has_real_values)
        and sampling.fits_numpy(call, result.elements or 0)
    ):
        return False
    if result.outcome == "passed":
        return not result.cause and (has_real_values or was_small(result))
    return has_real_values and has_wrapped(result)


def has_wrapped(result: ProbeResult) -> bool:
    """Return whether it is a sum of integers that has wrapped, as it might not on other values."""
    return result.cause == PRECISION_ACCUMULATION.id and not DTYPES[result.dtype or "float32"].is_float


def at_its_shape(
    session: Session, measured: Measured, saved: Callable[[], SavedInputs | None] | None = None
) -> Measured:
    """Return the result once NumPy has judged the call at its own shape too.

    `saved` gives the job's own values, if it can. It is called only where the cache has no verdict.
    """
    call, before = measured.probe.call, measured.result
    if not is_open_to_numpy(measured, saved is not None):
        return measured
    trial = Trial.of_call(naming.without_names(call), Depth.OWN_SHAPE)

    def on_real_values() -> ProbeResult:
        if saved is None or (inputs := saved()) is None:
            return trial.result("skipped", "", "memory")
        return replace(examine(session, replace(trial, saved=inputs)), real_inputs=True)

    # A fault's words quote the job's values, so it is never written to the cache.
    result = session.recall("own", trial.probe.call, on_real_values, _has_no_fault) if saved else None
    if result is None or not result.real_inputs:
        if not was_small(before):
            return measured
        result = session.recall("shape", trial.probe.call, lambda: examine(session, trial), _is_settled)
    if result.outcome == "passed":
        detail = result.detail + " on the job's own values" * bool(result.real_inputs and not result.cause)
        kept = replace(before, outcome="passed", cures=(), cached=result.cached and before.cached)
        result = replace(
            kept, detail=detail, cause=result.cause, reference="numpy", real_inputs=result.real_inputs
        )
    elif result.outcome not in ("wrong_result", "crashed"):  # the job will show whether it raises an error
        return measured
    elif (rehearsed := measure(session, call, whole=True)).result.is_fault and not has_wrapped(result):
        return rehearsed
    else:
        result = _confirmed(
            session, replace(trial, saved=saved() if saved and result.real_inputs else None), before
        )
    return Measured(measured.probe, replace(result, call=naming.as_json(call)))


def _confirmed(session: Session, trial: Trial, otherwise: ProbeResult) -> ProbeResult:
    """Return a fault of this one set of inputs, with its cures, if a fresh worker shows it too."""
    session.pool.retire()
    result = examine(session, trial)
    if result.outcome not in ("wrong_result", "crashed"):
        return otherwise
    *_, cured = sequence.with_cures(session.pool, trial, result, lambda each: examine(session, each))
    return replace(
        cured,
        real_inputs=bool(trial.saved) or None,
        cures=tuple(each for each in cured.cures if each.verified),
    )


def _has_no_fault(result: ProbeResult) -> bool:
    return result.outcome == "broken" or (result.outcome == "passed" and not result.cause)


def _is_settled(result: ProbeResult) -> bool:
    return result.is_conclusive or result.outcome == "broken"  # NumPy has no verdict, and never will


def passes(session: Session, call: Call, environment: Mapping[str, str]) -> bool | None:
    """Return whether it is right with these settings, or None if it gives no verdict."""
    result = examine(session, replace(Trial.of_call(call, Depth.QUICK), environment=environment))
    return result.outcome == "passed" if result.is_conclusive or result.outcome == "out_of_memory" else None


def left_out(call: Call, why: str) -> Measured:
    trial = Trial.of_call(call)
    return Measured(
        trial.probe, replace(trial.result("skipped", why, "not_reached"), call=naming.as_json(call))
    )


def was_small(result: ProbeResult) -> bool:
    return result.outcome == "passed" and result.memory is None


def _at_its_size(session: Session, trial: Trial) -> ProbeResult:
    call = trial.probe.call
    if trial.depth is Depth.FULL:
        return session.recall("call", call, lambda: examine(session, trial))

    # A pass is the same either way. A fault that was found quickly lacks its cause, so it is kept apart.
    def quickly() -> ProbeResult:
        return session.recall(
            "call", call, lambda: examine(session, trial), lambda it: it.outcome == "passed"
        )

    return session.recall("quick", call, quickly)


def _with_cures(session: Session, trial: Trial, fault: ProbeResult) -> ProbeResult:
    attempts: list[ProbeResult] = []

    def attempt(cured: Trial) -> ProbeResult:
        attempts.append(examine(session, replace(cured, depth=Depth.QUICK)))
        return attempts[-1]

    def cure() -> ProbeResult:
        *_, result = sequence.with_cures(session.pool, trial, fault, attempt)
        # Code that lacked only memory may still help. A setting is not worth a restart on trust.
        kept = (each for each in result.cures if each.verified or (each.verified is None and each.code))
        return replace(result, cures=tuple(kept))

    def were_all_reached(_: ProbeResult) -> bool:
        return all(each.skip_reason != "not_reached" for each in attempts)

    return session.recall("cures", trial.probe.call, cure, were_all_reached)


def examine(session: Session, trial: Trial) -> ProbeResult:
    """Run the trial, past the cache. A giant waits for its turn among the doctors of this box."""
    inputs = trial.probe.call.inputs if trial.depth is not Depth.TINY else ()
    is_giant = any(each.elements >= GIANT_ELEMENTS and each.storage == "default" for each in inputs)
    with session.lock.turn() if is_giant else contextlib.nullcontext(True) as has_turn:
        if has_turn:
            return sequence.examine(session.pool, trial)
    return trial.result("skipped", "another lt-doctor held this box's lock for too long", "not_reached")
