"""Running a model's whole graph once. Some faults lie between operators that are each right alone."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from typing import Mapping

from ..report import Measured, ProbeResult
from ..rules.classifier import Symptom, cause_of
from ..worker.spec.call import GRAPH, Call
from ..worker.spec.cure import WITHOUT_ONEDNN
from ..worker.spec.rehearsal import IN_THE_CALL
from ..worker.spec.sizing import Graph, resized
from . import cures, naming, verdicts
from .session import Session
from .trial import Trial


def measure(session: Session, graph: Graph, batch: int | None, train: bool) -> Measured:
    inputs = tuple(
        resized(each, batch, graph.batch) if batch and graph.batch else each for each in graph.inputs
    )
    digest = hashlib.sha256(repr((graph.symbol, graph.parameters)).encode()).hexdigest()[:16]
    call = Call(GRAPH, {"symbol": digest}, inputs, train)
    trial = Trial.of_call(call)

    def run(fill: int, settings: Mapping[str, str]) -> ProbeResult:
        request = {"traced": graph, "batch": batch, "train": train, "gpu": session.options.gpu, "fill": fill}
        session.pool.use(settings)
        reply = session.pool.ask("rehearsal.whole.run", request)
        if reply.status == "returned":
            return replace(trial.result("passed", "the whole graph runs"), memory="real")
        verdict = verdicts.verdict(reply)
        is_ours = not verdict.is_open and reply.notes.get("where") != IN_THE_CALL
        return trial.result(*(verdict._replace(outcome="broken") if is_ours else verdict))

    def examine() -> ProbeResult:
        # A failure counts only if it is not our data that an operator refuses.
        if not (result := run(1, {})).is_fault or not (result := run(0, {})).is_fault:
            return result
        if run(1, WITHOUT_ONEDNN.variables).outcome == "passed":
            result = replace(result, cures=(replace(cures.remedy(WITHOUT_ONEDNN), verified=True),))
        symptom = Symptom.OTHER if result.outcome == "crashed" else Symptom.AT_ANY_SIZE
        return replace(result, cause=cause_of(trial.probe, result, session.facts, symptom))

    return Measured(trial.probe, replace(session.recall("graph", call, examine), call=naming.as_json(call)))
