"""Rehearsing a model: each of its calls, its whole graph, and a batch that is safe."""

from __future__ import annotations

from functools import partial
from typing import Callable, Iterable, Sequence

from ...engine import steps
from ...engine.calls import at_its_shape, left_out, measure, was_small
from ...engine.options import Progress
from ...engine.session import Session
from ...report import Measured
from ...report.facts import has_int64
from ...units import INT32_MAX_ELEMENTS, format_bytes, format_shape, plural, some_of
from ...worker.operators import small
from ...worker.spec.call import GRAPH, Call
from ...worker.spec.sizing import Graph, Sizing
from .calls import of_model
from .sizing import for_a_worker, size_models

_MOST_NAMED = 5
# A call this large takes many seconds, which a batch that cannot run anyway is not worth.
_DEAR_ELEMENTS = 2**27
_MARGIN = 0.9  # of a limit that is plain arithmetic
_RUNG = 0.5**0.5  # each batch that is tried is this share of the one before


def rehearse(session: Session, sizing: Sizing, train: bool, cannot_run: bool) -> list[Measured]:
    """Rehearse all the calls. `cannot_run` says that the batch is too large for the build or the box."""
    measured = []
    calls = of_model(sizing, train)
    for done, call in enumerate(calls):
        session.progress(Progress(f"rehearsing {call.where}", done, len(calls)))
        why_not = _why_not(session, call, sizing, cannot_run)
        measured.append(left_out(call, why_not) if why_not else at_its_shape(session, measure(session, call)))
        session.measured.append(measured[-1])
    if unjudged := [each for each in measured if not each.result.is_conclusive]:
        session.mark_incomplete(_name_them(unjudged))
    return measured


def counts(measured: Sequence[Measured]) -> dict[str, int]:
    spared = sum(was_small(result) for _, result in measured)
    unjudged = sum(not result.is_conclusive for _, result in measured)
    return {"rehearsed": len(measured) - spared - unjudged, "small": spared, "unjudged": unjudged}


def references(measured: Sequence[Measured]) -> dict[str, int]:
    """Count what the verdicts stand on."""
    return {name: sum(result.reference == name for _, result in measured) for name in ("numpy", "mxnet")}


def run_the_graph(session: Session, graph: Graph, sizing: Sizing, train: bool) -> None:
    """Set the whole graph against its calls, at its least batch, where that fits."""
    share = min(1, sizing.least_batch / sizing.batch) if sizing.batch and not sizing.fixed_batch else 1
    sizes = [int(tensor.dense_bytes * share**tensor.growth) for tensor in sizing.tensors]
    # oneDNN copies the weights, and in training each tensor has a gradient.
    needs_bytes = sum(sizes) * (3 if train else 2)
    if needs_bytes > session.pool.room_bytes():
        session.notes.append(
            f"The graph was not run as a whole: at its least batch that may take {format_bytes(needs_bytes)}."
        )
        return
    rest = for_a_worker(graph, sizing.least_batch if share < 1 else None)
    if rest is None:  # it has nothing but the script's own operators
        return
    session.progress(Progress("running the whole graph"))
    step = steps.of_model(session, rest[0]._replace(flags=graph.flags, added=graph.added), rest[1], train)
    measured = left_out(Call(GRAPH), step) if isinstance(step, str) else steps.measure(session, step)
    session.measured.append(measured)
    if not measured.result.is_conclusive:
        session.mark_incomplete(
            f"The run of the whole graph gave no verdict: {measured.result.detail.rstrip('.')}."
        )


def safe_batch(
    session: Session,
    graph: Graph,
    sizing: Sizing,
    train: bool,
    ceiling: int | None,
    faults: Sequence[Measured],
) -> int | None:
    """Return a batch at which every call is right, with a margin, or None if there is none.

    `ceiling` is the most that the build and the memory allow, if the declared batch is past that. The answer
    is one rung of a ladder below the largest that passes, and so about half the true limit or more.
    """
    step, least = sizing.batch_step, sizing.least_batch
    if sizing.batch is None or sizing.fixed_batch or (ceiling or sizing.batch) < least:
        return None
    top = sizing.batch if ceiling is None else max(least, int(ceiling * _MARGIN) // step * step)
    ladder = [top]
    while ladder[-1] > least:
        ladder.append(max(least, min(ladder[-1] - step, round(ladder[-1] * _RUNG / step) * step)))
    sized: dict[int, Sizing] = {}
    last_failed = [probe.call.where for probe, _ in faults][-1:]

    def failures(batch: int, layers: set[str | None] | None = None) -> list[Measured]:
        """Return the first call that is not known to be right at that batch: of those layers, or of all."""
        if batch not in sized:
            batches = [batch] if batch == top else ladder[1:]
            sized.update(zip(batches, size_models(session, graph, batches)))
        session.progress(Progress(f"trying a batch of {batch:,}"))
        if sized[batch].obstacle:
            return [left_out(Call(GRAPH), "it does not run at that batch")]
        calls = (call for call in of_model(sized[batch], train) if layers is None or call.where in layers)
        # The script's own operators are unjudged at every batch, and named already.
        known = (call for call in calls if call.operator != "Custom")
        # The layer that has failed last is the likeliest to fail again, which spares the others a run.
        for call in sorted(known, key=lambda call: call.where not in last_failed):
            measured = measure(session, call, cures=False, quick=True)
            if measured.result.outcome != "passed":
                last_failed[:] = [call.where]
                return [measured]
        return []

    if ceiling is not None and not (faults := failures(top)):
        return top
    suspects = {probe.call.where for probe, _ in faults}
    rungs = ladder[1:]
    while rungs and not failures(least, suspects):
        rungs = rungs[_first_without(partial(failures, layers=suspects), rungs) :]
        batch, rungs = rungs[:2][-1], rungs[1:]
        if not (faults := failures(batch)):
            return batch
        suspects |= {probe.call.where for probe, _ in faults}
    return None


def _first_without(failures: Callable[[int], list[Measured]], batches: list[int]) -> int:
    """Return the position of the first batch that passes. The last one is known to."""
    failing, passing = -1, len(batches) - 1
    while passing - failing > 1:
        middle = (failing + passing) // 2
        failing, passing = (middle, passing) if failures(batches[middle]) else (failing, middle)
    return passing


def _why_not(session: Session, call: Call, sizing: Sizing, cannot_run: bool) -> str | None:
    if call.operator == "Custom":
        return "it is the script's own operator, which no worker has"
    if not cannot_run or small.is_small(call):
        return None
    step = next(step for step in sizing.steps if step.layer == call.where and step.operator == call.operator)
    tensors = [sizing.tensors[at] for at in (*step.inputs, *step.outputs) if at is not None]
    # No batch shortens an axis, so a fault there is worth knowing whatever else is wrong.
    if has_int64(session.facts) and any(max(t.shape, default=0) > INT32_MAX_ELEMENTS for t in tensors):
        return None
    is_dear = any(tensor.elements > _DEAR_ELEMENTS for tensor in tensors)
    return "the model cannot run at this batch anyway" if is_dear else None


def _name_them(unjudged: Iterable[Measured]) -> str:
    by_reason: dict[str, list[str]] = {}
    for probe, result in unjudged:
        name = f"{probe.call.where} ({probe.call.operator} on {format_shape(result.shape or ())})"
        by_reason.setdefault(result.detail.rstrip("."), []).append(name)
    shown = list(by_reason.items())[:_MOST_NAMED]
    parts = [f"{some_of(names, _MOST_NAMED)}: {reason}." for reason, names in shown]
    total = sum(map(len, by_reason.values()))
    return f"No verdict on {plural(total, 'call')}. {' '.join(parts)}"
