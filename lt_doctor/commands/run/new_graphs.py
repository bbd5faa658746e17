"""The findings of a graph that a job is about to run: a hybridized block, or the executor of a Module."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Iterator, Sequence

from ...engine import patches
from ...engine import steps as engine_steps
from ...engine.calls import has_wrapped, is_open_to_numpy, left_out, when_tiny
from ...report import Finding, Measured
from ...report.facts import has_int64
from ...rules import calls as call_rules
from ...units import GIB, INT32_MAX_ELEMENTS
from ...worker.spec.call import GRAPH, Call
from ...worker.spec.rehearsal import SavedInputs
from ...worker.spec.sizing import Sizing
from ...worker.spec.step import Step
from ..preflight.calls import of_model
from ..preflight.findings import faults
from . import decoding, live_findings, steps
from .expected_errors import ExpectedError
from .verdicts import Verdicts, has_known_dtypes, raises

_MOST_WHOLE_BYTES = GIB  # of the tensors of a graph that is also run whole


def findings(verdicts: Verdicts, sizing: Sizing) -> list[Finding]:
    message, facts = verdicts.message, verdicts.session.facts
    if sizing.obstacle:
        verdicts.results.leave_unjudged(f"part of the graph at {verdicts.where}, as {sizing.obstacle}")
    rest = f"the graph at {verdicts.where}, for which MXNet did not raise the error that was expected"
    if misfits := [verdicts.placed(each) for each in faults.from_sizing(sizing) if each.severity == "error"]:
        is_refused = sizing.rejection or any(each.is_refused for each in sizing.mismatches)
        return verdicts.expect(misfits, "", rest) if is_refused else misfits
    large = [tensor for tensor in sizing.tensors if tensor.elements > INT32_MAX_ELEMENTS]
    if large and has_int64(facts) is False:
        # The size guard of a 32-bit build sees a graph's results at most, and not what lies inside it.
        is_guarded = any(sizing.tensors[at] in large for at in sizing.outputs)
        return verdicts.past_the_limit(large, whole(verdicts) if is_guarded else None, rest)
    found = list(densified(verdicts, sizing))
    if verdicts.results.has_error(found):
        return found
    rehearsed: list[Measured] = []
    calls = [decoding.in_its_graph(call, message) for call in of_model(sizing, message["train"])]
    for done, call in enumerate(calls, 1):
        measured = verdicts.rehearse(call)
        if measured and raises(measured):  # so no numbers come out of the graph, right or wrong
            for each in (*rehearsed, measured):
                verdicts.count(each)
            fatal = filter(verdicts.results.is_fatal, verdicts.results.unfinished)
            return [
                *found,
                *fatal,
                *verdicts.expect(verdicts.findings_of(measured), measured.result.detail, rest),
            ]
        rehearsed += [measured] if measured else []
        if measured and measured.result.is_fault and not has_wrapped(measured.result):
            verdicts.results.add_probe(measured)
            verdicts.results.unfinished = call_rules.findings(rehearsed, facts)
            if _settles_it(verdicts, verdicts.results.unfinished, calls[done:]):
                for each in rehearsed:
                    verdicts.count(each)
                return found + verdicts.as_live(rehearsed)
    return found + _on_its_own_values(verdicts, sizing, rehearsed)


def _settles_it(verdicts: Verdicts, found: Sequence[Finding], rest: Sequence[Call]) -> bool:
    """Return whether the job is stopped for these findings, whatever the rest of the graph's calls give.

    It is not if one of them raises an error, which the job may catch, and a tiny run shows most of those.
    """
    if not (verdicts.results.has_error(found) and verdicts.would_stop()):
        return False
    tiny = (when_tiny(verdicts.session, call) for call in rest if has_known_dtypes(call))
    if any(each.outcome in ("raised", "refused") for each in tiny):
        return False
    verdicts.results.note(f"The graph at {verdicts.where} was judged only up to its first fault.")
    return True


def _on_its_own_values(verdicts: Verdicts, sizing: Sizing, rehearsed: Sequence[Measured]) -> list[Finding]:
    """Set each of its calls against NumPy, and then the whole graph against its calls."""
    inside_bytes = sum(each.dense_bytes for each in sizing.tensors if each.role == "activation")
    can_run = inside_bytes <= _MOST_WHOLE_BYTES and not (sizing.obstacle or verdicts.results.unfinished)
    saved = functools.lru_cache(lambda: _saved_inputs(verdicts, rehearsed) if can_run else {})

    def saved_at(where: str | None) -> SavedInputs | None:
        return saved().get(where)

    judged: list[Measured] = []
    for each in rehearsed:
        judged.append(verdicts.second_opinion(each, functools.partial(saved_at, each.probe.call.where)))
        if judged[-1].result.is_fault and _settles_it(verdicts, verdicts.as_live(judged[-1:]), rest=()):
            break
    found = verdicts.as_live(judged)
    if can_run and not verdicts.results.has_error(found):
        ran = whole(verdicts, compares=True)
        if raises(ran):
            verdicts.expected.add(
                ExpectedError(verdicts.where, ran.result.detail, lambda: verdicts.findings_of(ran))
            )
        elif ran.result.is_fault:
            found += verdicts.findings_of(ran)
    return found


def _saved_inputs(verdicts: Verdicts, rehearsed: Sequence[Measured]) -> dict[str | None, SavedInputs]:
    """Have a worker run the graph forward on the job's values, and save what each call is given."""
    calls = [each.probe.call for each in rehearsed if is_open_to_numpy(each, has_real_values=True)]
    path = verdicts.values_file(sum(tensor.dense_bytes for call in calls for tensor in call.inputs))
    if not path:
        return {}
    request = {
        "step": steps.of_graph(verdicts.message),
        "values_file": path,
        "gpu": verdicts.session.options.gpu,
    }
    verdicts.session.pool.use({})
    reply = verdicts.session.pool.ask(
        "steps.requests.save_inputs", {**request, "places": [each.where for each in calls]}
    )
    return (
        {where: SavedInputs(path, ()) for where, path in reply.value.items()}
        if reply.status == "returned"
        else {}
    )


def whole(verdicts: Verdicts, compares: bool = False) -> Measured:
    """Run it whole, since some faults lie between operators. Only the forward pass `compares`."""
    session, message = verdicts.session, verdicts.message
    if compares or not message["train"]:
        step: Step | str = steps.of_graph(message)
    else:
        step = engine_steps.of_model(session, decoding.graph_of(message), None, train=True)
    if isinstance(step, str):
        return left_out(Call(GRAPH), step)
    values_file = verdicts.values_file if compares else str
    measured = engine_steps.measure(session, step, values_file, compares=compares and not message["train"])
    if measured.result.call:
        measured.result.call["where"] = verdicts.where
    return measured


def densified(verdicts: Verdicts, sizing: Sizing) -> Iterator[Finding]:
    for step in sizing.steps:
        for position in step.densified:
            found = list(live_findings.densified(step.operator, sizing.tensors[position], verdicts.where))
            if found and patches.keeping_it_sparse(verdicts.session, sizing.call_of(step)):
                verdicts.results.fixable.update((each.id, each.subject) for each in found)
            layers = (step.layer,) if verdicts.message["about"] == "graph" else ()
            yield from (replace(each, places=layers) for each in found)
