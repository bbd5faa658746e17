"""From a job's step, which is about to go backward, to its findings."""

from __future__ import annotations

from collections import Counter

from ...engine import steps as engine
from ...engine.calls import has_wrapped
from ...engine.session import Session
from ...report import Finding
from ...rules import calls as call_rules
from ...worker.guard_messages import Message
from ...worker.operators.gradient_paths import differentiated_nodes
from ...worker.spec.step import Step
from . import steps
from .expected_errors import ExpectedError, ExpectedErrors
from .job_results import JobResults
from .own_values import OwnValues

_MOST_OF_A_KIND = 3  # of steps that make the same calls, at other sizes
_MOST_STEPS = 24


class WholeSteps:
    def __init__(self, results: JobResults, expected: ExpectedErrors) -> None:
        self._results, self._expected = results, expected
        self._judged: Counter[int] = Counter()

    def findings(self, session: Session, message: Message, values: OwnValues) -> list[Finding]:
        return self._needed_gradients(session, message) or self._of_the_whole(session, message, values)

    def _needed_gradients(self, session: Session, message: Message) -> list[Finding]:
        """Return the faults that were put aside, of those gradients that this step needs."""
        suspects = self._expected.faulty_gradients
        try:
            step = steps.of_tape(session, message) if suspects else Step((), ())
        except steps.NotAStepError:
            return []
        calls = (step.nodes[position].call for position in sorted(differentiated_nodes(step)))
        faults = list(filter(None, (suspects.pop((call.operator, call.where), None) for call in calls)))
        for measured in faults:
            self._results.add_probe(measured)
        return call_rules.findings(faults, session.facts)

    def _of_the_whole(self, session: Session, message: Message, values: OwnValues) -> list[Finding]:
        where = message["where"]
        kind = hash(
            frozenset(
                (each["message"].get("operator"), each["message"].get("where")) for each in message["calls"]
            )
        )
        if self._judged[kind] >= _MOST_OF_A_KIND or sum(self._judged.values()) >= _MOST_STEPS:
            return []
        if self._expected.is_any_awaited:  # to read its arrays would bring that error out too early
            return []
        try:
            step, working_bytes = steps.of_tape(session, message), steps.working_bytes(session, message)
        except steps.NotAStepError as error:
            self._results.note(f"The step at {where} was judged only call by call: {error}.")
            return []
        if self._has_a_faulty_call(step):  # which would be blamed a second time
            return []
        if not values.has_room() or 2 * working_bytes > session.pool.room_bytes():
            self._results.note(
                f"The step at {where} was judged only call by call: it is too large to replay."
            )
            return []
        if message.get("values_file") == "":
            return []
        measured = engine.measure(session, step, values.file)
        self._judged[kind] += 1
        result = measured.result
        if result.call:
            result.call["where"] = where
        if not result.is_conclusive:
            self._results.note(
                f"The step at {where} was judged only call by call: {result.detail.rstrip('.')}."
            )
            return []
        self._results.add_probe(measured)
        found = call_rules.findings([measured], session.facts)
        if result.outcome not in ("raised", "refused"):
            return found
        self._expected.add(ExpectedError(where, result.detail, lambda: found))
        return []

    def _has_a_faulty_call(self, step: Step) -> bool:
        faulty = (
            each.probe.call
            for each in self._results.measured
            if each.result.is_fault and not has_wrapped(each.result)
        )
        places = {(call.operator, call.where) for call in faulty}
        return any((node.call.operator, node.call.where) in places for node in step.nodes)
