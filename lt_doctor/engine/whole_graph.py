"""The run of a model's whole graph, as a rehearsal."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from typing import Mapping

from ..report import Measured, ProbeResult
from ..worker.spec.call import GRAPH, Call
from ..worker.spec.probe import WITHOUT_ONEDNN
from ..worker.spec.rehearsal import IN_THE_CALL
from ..worker.spec.sizing import Graph, resized
from . import naming, verdicts
from .cures import remedy
from .rehearsal import Rehearsal, result_of
from .rehearsals.calls import Calls


def measure(calls: Calls, graph: Graph, batch: int | None, train: bool) -> Measured:
    inputs = tuple(
        resized(each, batch, graph.batch) if batch and graph.batch else each for each in graph.inputs
    )
    digest = hashlib.sha256(repr((graph.symbol, graph.parameters)).encode()).hexdigest()[:16]
    call = Call(GRAPH, {"symbol": digest}, inputs, train)

    def run(fill: int, environment: Mapping[str, str] | None = None) -> ProbeResult:
        request = {"traced": graph, "batch": batch, "train": train, "gpu": calls.gpu, "fill": fill}
        reply = calls.bench.ask("whole.run", request, environment=environment)
        if reply.status == "returned":
            return replace(result_of(call, "passed", "the whole graph runs"), memory="real")
        verdict = verdicts.verdict(reply)
        is_ours = not verdict.is_open and reply.notes.get("where") != IN_THE_CALL
        return result_of(call, *(verdict._replace(outcome="broken") if is_ours else verdict))

    def rehearse() -> Rehearsal:
        # A failure counts only in a fresh worker, and only if it is not our data that an operator refuses.
        if not (result := run(1)).is_fault or not (result := run(0)).is_fault:
            return Rehearsal(result)
        if run(1, WITHOUT_ONEDNN.environment).outcome == "passed":
            result = replace(result, cures=(remedy(WITHOUT_ONEDNN, True),))
        return Rehearsal(result, "crash.native" if result.outcome == "crashed" else "call.unsupported")

    found = calls.recall("graph", call, rehearse)
    return Measured(naming.probe_of(call, found.cause), replace(found.result, call=naming.as_json(call)))
