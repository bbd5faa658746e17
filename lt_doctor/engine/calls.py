"""A user's calls: which need a run at their own size, which only a tiny one, and which are known already."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING, Mapping

from ..report import Measured, ProbeResult
from ..worker.operators import small
from ..worker.spec.call import Call
from . import naming, sequence
from .cost import GIANT_ELEMENTS
from .trial import Depth, Trial

if TYPE_CHECKING:
    from .session import Session

_SMALL = "small, so spared a run at its own size; run tiny, it is "


def measure(
    session: Session, call: Call, *, cures: bool = True, quick: bool = False, whole: bool = False
) -> Measured:
    """Return its result. `quick` asks only whether it passes. `whole` runs even a small one at its size."""
    bare = naming.without_names(call)
    trial, result = Trial.of_call(bare, Depth.QUICK if quick else Depth.FULL), None
    if small.is_small(call, on_gpu=session.options.gpu is not None) and not whole:
        tiny = session.recall(
            "kind", small.kind(bare), lambda: _examine(session, replace(trial, depth=Depth.TINY))
        )
        # Shrinking may itself be what a kernel takes amiss, so only a pass speaks for the call.
        if tiny.outcome == "passed":
            result = replace(trial.result("passed", _SMALL + tiny.detail), cached=tiny.cached)
    result = result or _at_its_size(session, trial)
    if cures and result.is_fault:
        result = replace(result, cures=_with_cures(session, trial, result).cures)
    return Measured(naming.probe_of(call), replace(result, call=naming.as_json(call)))


def passes(session: Session, call: Call, environment: Mapping[str, str]) -> bool | None:
    """Return whether it is right with these settings, or None if it gives no verdict."""
    result = _examine(session, replace(Trial.of_call(call, Depth.QUICK), environment=environment))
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
        return session.recall("call", call, lambda: _examine(session, trial))

    # A pass is the same either way. A fault that was found quickly lacks its cause, so it is kept apart.
    def quickly() -> ProbeResult:
        return session.recall(
            "call", call, lambda: _examine(session, trial), lambda it: it.outcome == "passed"
        )

    return session.recall("quick", call, quickly)


def _with_cures(session: Session, trial: Trial, fault: ProbeResult) -> ProbeResult:
    attempts: list[ProbeResult] = []

    def attempt(cured: Trial) -> ProbeResult:
        attempts.append(_examine(session, replace(cured, depth=Depth.QUICK)))
        return attempts[-1]

    def cure() -> ProbeResult:
        *_, result = sequence.with_cures(session.pool, trial, fault, attempt)
        # Code that lacked only memory may still help. A setting is not worth a restart on trust.
        kept = (each for each in result.cures if each.verified or (each.verified is None and each.code))
        return replace(result, cures=tuple(kept))

    def were_all_reached(_: ProbeResult) -> bool:
        return all(each.skip_reason != "not_reached" for each in attempts)

    return session.recall("cures", trial.probe.call, cure, were_all_reached)


def _examine(session: Session, trial: Trial) -> ProbeResult:
    inputs = trial.probe.call.inputs if trial.depth is not Depth.TINY else ()
    is_giant = any(each.elements >= GIANT_ELEMENTS and each.storage == "default" for each in inputs)
    with session.lock.turn() if is_giant else contextlib.nullcontext(True) as has_turn:
        if has_turn:
            return sequence.examine(session.pool, trial)
    return trial.result("skipped", "another lt-doctor held this box's lock for too long", "not_reached")
