"""Choosing the cure that a job's call is made with: the cheapest that is right, and that has the memory."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, NamedTuple

from ..report import ProbeResult, Remedy
from ..rules import faults
from ..worker.operators import table
from ..worker.spec.call import Call
from ..worker.spec.cure import Cast, Cure, Setting, SliceBatch
from ..worker.spec.patch import Patch
from ..worker.spec.tensor import DTYPES
from . import cures, naming
from .calls import examine, has_wrapped
from .pool import free_memory
from .session import Session
from .trial import Depth, Trial

_SPARSE_COLUMNS = 64  # a cure for sparse data is set against a dense reference, which has to fit


class Choice(NamedTuple):
    cure: Cure
    remedy: Remedy
    patch: Patch


def choose(session: Session, call: Call, choices: Iterable[Choice]) -> Choice | None:
    """Return the first of these cures that gives the right result for this call, at its size."""
    trial = _quick_trial(call)
    return next((each for each in choices if _passes(session, trial, each.cure)), None)


def applicable(session: Session, call: Call, fault: ProbeResult) -> list[Choice]:
    """Return the cures that keep the call's shapes and dtypes, and that there is memory for. None is run."""
    # The cures of these change a dtype, or the job's data.
    if fault.cause == faults.PRECISION_INDEX.id or has_wrapped(fault):
        return []
    trial = _quick_trial(call)
    if (named := _named(session, trial.probe.call)) is None:
        return []

    def candidates() -> list[Cure]:
        return [cure for cure, _ in cures.candidates(session.pool, trial, fault)]

    key = [trial.probe.call, fault.cause, fault.outcome]
    choices = (
        Choice(cure, cures.remedy(cure, cure.code(named)), patch)
        for cure in session.remember("candidates", key, candidates, bool)
        if (patch := _patch(session, named, cure)) and _fits(session, cure, call, fault)
    )
    # A setting changes other calls too, so it comes last.
    return sorted(choices, key=lambda each: isinstance(each.cure, Setting))


def keeping_it_sparse(session: Session, call: Call) -> Choice | None:
    """Return the cure for a call that would make a dense copy of its sparse input."""
    find = table.lookup(call.operator).cures.keeps_sparse
    if find(call) is None:
        return None
    bare = naming.without_names(call)
    narrow = bare._replace(
        inputs=tuple(
            each._replace(shape=(each.shape[0], _SPARSE_COLUMNS), stored_values=None) for each in bare.inputs
        )
    )
    named = _named(session, narrow)
    cure = named and find(named)
    patch = cure and named and _patch(session, named, cure)
    if not (named and cure and patch and _passes(session, Trial.of_call(narrow, Depth.OWN_SHAPE), cure)):
        return None
    return Choice(cure, cures.remedy(cure, cure.code(named)), patch)


def _quick_trial(call: Call) -> Trial:
    return Trial.of_call(naming.without_names(call), Depth.QUICK)


def _named(session: Session, call: Call) -> Call | None:
    def ask() -> Call | None:
        return session.pool.ask("rehearsal.requests.named", {"call": call}).value  # type: ignore[no-any-return]

    return session.remember("named", call, ask, bool)


def _patch(session: Session, call: Call, cure: Cure) -> Patch | None:
    def ask() -> list[Patch | None]:
        reply = session.pool.ask("steps.patches.of_cure", {"call": call, "cure": cure})
        return [reply.value] if reply.status == "returned" else []

    return next(iter(session.remember("patch", [call, cure], ask, bool)), None)


def _passes(session: Session, trial: Trial, cure: Cure) -> bool:
    key = [trial.probe.call, cure]
    result = session.recall("cured", key, lambda: examine(session, replace(trial, cure=cure)))
    return result.outcome == "passed" and not result.cause


def _fits(session: Session, cure: Cure, call: Call, fault: ProbeResult) -> bool:
    """Return whether the job has room for the cure's copies, and in training for their gradients."""
    if isinstance(cure, Cast):
        elements = (fault.elements or 0) + sum(call.inputs[slot].elements for slot in cure.slots)
        needs_bytes = elements * DTYPES[cure.dtype].item_bytes
    elif isinstance(cure, SliceBatch):
        needs_bytes = sum(call.inputs[slot].dense_bytes for slot in cure.slots)
    else:
        return True
    free_bytes = free_memory("usable_bytes") if session.options.gpu is None else None
    return free_bytes is None or needs_bytes * (1 + call.train) <= free_bytes
