"""Choosing the cure that a job's call is made with: the cheapest that is right, and that has the memory."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, Iterator, NamedTuple

from ..report import ProbeResult, Remedy
from ..rules import faults
from ..worker.operators import table
from ..worker.spec.call import Call
from ..worker.spec.cure import Cast, Cure, Setting, SliceBatch
from ..worker.spec.patch import Patch
from ..worker.spec.tensor import DTYPES
from . import cures, naming, sequence
from .pool import free_memory
from .session import Session
from .trial import Depth, Trial

_SPARSE_COLUMNS = 64  # a cure for sparse data is set against a dense reference, which has to fit


class Choice(NamedTuple):
    cure: Cure
    remedy: Remedy
    patch: Patch


def choose(
    session: Session, call: Call, fault: ProbeResult, is_allowed: Callable[[Cure], bool]
) -> Choice | None:
    """Return the first cure that gives the right result for this call, at its size."""
    trial = Trial.of_call(naming.without_names(call), Depth.QUICK)
    # A setting changes other calls too, so it comes last.
    for choice in sorted(_choices(session, trial, fault), key=lambda each: isinstance(each.cure, Setting)):
        if (
            is_allowed(choice.cure)
            and _fits(session, choice.cure, call, fault)
            and _passes(session, trial, choice.cure)
        ):
            return choice
    return None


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


def _choices(session: Session, trial: Trial, fault: ProbeResult) -> Iterator[Choice]:
    call = trial.probe.call
    if fault.cause == faults.PRECISION_INDEX.id:  # its cures change a dtype, or the job's data
        return

    def candidates() -> list[Cure]:
        session.pool.use({})
        return [cure for cure, _ in cures.candidates(session.pool, trial, fault)]

    if (named := _named(session, call)) is None:
        return
    for cure in session.remember("candidates", [call, fault.cause, fault.outcome], candidates, bool):
        if patch := _patch(session, named, cure):
            yield Choice(cure, cures.remedy(cure, cure.code(named)), patch)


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
    result = session.recall("cured", key, lambda: sequence.examine(session.pool, replace(trial, cure=cure)))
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
