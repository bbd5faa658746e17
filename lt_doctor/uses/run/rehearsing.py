"""From one call, graph or copy of a job to its findings, by rehearsals."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator

from ...probes.plan import find
from ...probes.rehearsals import graphs
from ...probes.rehearsals.calls import was_small
from ...probes.trial import Trial
from ...report import Finding, Measured
from ...report.facts import has_int64
from ...rules import calls as call_rules
from ...rules.outcomes import from_probes
from ...units import GIB, INT32_MAX_ELEMENTS
from ...worker.mxnet.watch.messages import Message
from ...worker.spec import domains
from ...worker.spec.call import Call
from ...worker.spec.probe import PAST_4G
from ...worker.spec.sizing import Sizing
from ...worker.spec.tensor import DTYPES, Tensor
from ..preflight.calls import of_model
from ..preflight.findings import faults, sizes
from . import credence, hazards, reading
from .expected_errors import ExpectedError, ExpectedErrors, as_warnings, says
from .ledger import Ledger
from .sessions import SessionBesideAJob

_MOST_WHOLE_BYTES = GIB  # of the tensors of a graph that is also run whole


class Rehearsing:
    """Of one message. What is measured, and what is left unjudged, goes into the ledger."""

    def __init__(
        self, session: SessionBesideAJob, ledger: Ledger, expected: ExpectedErrors, message: Message
    ) -> None:
        self._session, self._ledger, self._expected = session, ledger, expected
        self.message, self._where = message, message["where"]
        self.id_slots: list[int] = []  # the inputs of a graph that it uses as indices

    def findings(self) -> list[Finding]:
        about = self.message["about"]
        found = (
            self._of_copy() if about == "copy" else self._of_graph() if about == "graph" else self._of_call()
        )
        return list(found)

    def after_a_death(self, last_words: str, *, was_differentiated: bool) -> list[Finding]:
        """Rehearse a call at its own size even if it is small, and a graph whole."""
        if self.message["about"] == "graph":
            measured = self._whole_graph()
        else:
            call = reading.call_of(self.message)
            if not reading.computes(self.message) or not _has_known_dtypes(call):
                return []
            measured = self._session.calls.measure(call, whole=True)
            if call.train and credence.fails_at_any_size(measured) and not was_differentiated:
                measured = self._session.calls.measure(call._replace(train=False), whole=True)
        # Of a call that is rejected, the job's own error says more.
        if not measured.result.is_fault or credence.is_rejected(measured):
            return []
        if credence.raises(measured) and not says(last_words, measured.result.detail):
            return []
        return self._findings_of(measured)

    def _whole_graph(self) -> Measured:
        """Run it whole, since some faults lie between operators."""
        measured = graphs.measure(
            self._session.calls, reading.graph_of(self.message), None, self.message["train"]
        )
        if measured.result.call:
            measured.result.call["where"] = self._where
        return measured

    def _findings_of(self, measured: Measured) -> list[Finding]:
        self._ledger.add_probe(measured.result)
        return call_rules.findings([measured], self._session.facts)

    def _expect(self, findings: list[Finding], words: str, unjudged: str = "") -> list[Finding]:
        """Return them as warnings: MXNet will raise an error with these words, and the job may catch it."""
        self._expected.add(ExpectedError(self._where, words, lambda: findings, unjudged))
        return as_warnings(findings)

    def _expect_quietly(self, call: Call, words: str, unjudged: str = "") -> None:
        """Say nothing of this error unless the job meets it."""

        def findings() -> list[Finding]:
            measured = self._session.calls.measure(call)
            return [] if credence.is_rejected(measured) else self._findings_of(measured)

        self._expected.add(ExpectedError(self._where, words, findings, unjudged))

    def _of_call(self) -> list[Finding]:
        call = reading.call_of(self.message)
        if not reading.computes(self.message):
            return []
        found = list(self._of_sparse(call))
        if self._ledger.has_error(found):
            return found
        measured = self._rehearse(call)
        if measured is None:
            return found
        if credence.raises(measured):
            return found + self._expect(self._findings_of(measured), measured.result.detail)
        if measured.result.outcome == "passed" and not reading.touches_a_gpu(self.message):
            found += hazards.too_large_a_result(self.message, measured.result.shape or ())
        return found + call_rules.findings([measured], self._session.facts)

    def _of_sparse(self, call: Call) -> Iterator[Finding]:
        sparse = [tensor for tensor in call.inputs if tensor.storage != "default"]
        if not any(tensor.dense_bytes >= hazards.DENSE_WARNING_BYTES for tensor in sparse):
            return
        if call.operator != "cast_storage":
            yield from self._densified(self._session.size(reading.as_graph(call)))
        elif call.attributes.get("stype") == "default":  # as the script asks, so it only has to fit
            for shortage in hazards.too_large_to_hold(sparse[0], f"{self._where}: making dense"):
                yield shortage
                yield from hazards.densified(call.operator, sparse[0], self._where)

    def _of_graph(self) -> list[Finding]:
        message, facts = self.message, self._session.facts
        sizing = self._session.size(reading.graph_of(message))
        self.id_slots = _id_slots(sizing, message["names"])
        if sizing.obstacle:
            self._ledger.leave_unjudged(f"part of the graph at {self._where}, as {sizing.obstacle}")
        rest = f"the graph at {self._where}, for which MXNet did not raise the error that was expected"
        if misfits := [self._placed(each) for each in faults.from_sizing(sizing) if each.severity == "error"]:
            is_refused = sizing.rejection or any(each.is_refused for each in sizing.mismatches)
            return self._expect(misfits, "", rest) if is_refused else misfits
        large = [tensor for tensor in sizing.tensors if tensor.elements > INT32_MAX_ELEMENTS]
        if large and has_int64(facts) is False:
            # The size guard of a 32-bit build sees a graph's results at most, and not what lies inside it.
            is_guarded = any(sizing.tensors[at] in large for at in sizing.outputs)
            return self._past_the_limit(large, self._whole_graph() if is_guarded else None, rest)
        found = list(self._densified(sizing))
        if self._ledger.has_error(found):
            return found
        faulty: list[Measured] = []
        for call in of_model(sizing, message["train"]):
            placed = reading.in_its_mode(call, message)._replace(where=f"{self._where}, {call.where}")
            measured = self._rehearse(placed)
            if measured and credence.raises(measured):  # so no numbers come out of the graph, right or wrong
                fatal = filter(self._ledger.is_fatal, self._ledger.unfinished)
                return [
                    *found,
                    *fatal,
                    *self._expect(self._findings_of(measured), measured.result.detail, rest),
                ]
            if measured and measured.probe.cause:
                faulty.append(measured)
                self._ledger.unfinished = call_rules.findings(faulty, facts)
        found += call_rules.findings(faulty, facts)
        fits = sum(each.dense_bytes for each in sizing.tensors) <= _MOST_WHOLE_BYTES
        if fits and message["is_block"] and not (sizing.obstacle or self._ledger.has_error(found)):
            whole = self._whole_graph()
            if credence.raises(whole):
                self._expected.add(
                    ExpectedError(self._where, whole.result.detail, lambda: self._findings_of(whole))
                )
            elif whole.result.is_fault:
                found += self._findings_of(whole)
        return found

    def _of_copy(self) -> Iterator[Finding]:
        session, tensor = self._session, reading.tensor_of(self.message["inputs"][0], "the array")
        if tensor.dtype not in DTYPES:
            return
        if tensor.elements > INT32_MAX_ELEMENTS and has_int64(session.facts) is False:
            yield from self._past_the_limit([tensor], self._large_copy(tensor), f"the copy at {self._where}")
            return
        doing = f"{self._where}: copying in"
        shortages = list(hazards.too_large_to_hold(tensor, doing, self.message["host_copies"]))
        yield from shortages
        if tensor.elements > INT32_MAX_ELEMENTS and not shortages:
            measured = self._large_copy(tensor)
            self._ledger.add_probe(measured.result)
            if not measured.result.is_conclusive:
                self._ledger.leave_unjudged(f"the copy at {self._where}: {measured.result.detail}")
            found = [
                self._placed(replace(f, severity="error")) for f in from_probes([measured], session.facts)
            ]
            yield from self._expect(found, measured.result.detail) if credence.raises(measured) else found

    def _past_the_limit(self, large: list[Tensor], tried: Measured | None, unjudged: str) -> list[Finding]:
        """Return the finding. Unless a run shows that MXNet refuses such an array, it overruns its memory."""
        finding = self._placed(sizes.over_limit(large, self._session.facts, None))
        if tried and tried.result.outcome == "refused":
            return self._expect([finding], tried.result.detail, unjudged)
        self._ledger.add_crash(finding)
        return [finding]

    def _large_copy(self, tensor: Tensor) -> Measured:
        probe = find("numpy_copy.elements")
        measured = self._session.measure(Trial(probe, PAST_4G if tensor.elements >= 2**32 else probe.size))
        self._session.measured.clear()
        return measured

    def _rehearse(self, call: Call) -> Measured | None:
        """Return its result, or None where that does not speak for the job's call."""
        ledger, named = self._ledger, f"{call.operator} at {call.where}"
        if not _has_known_dtypes(call):
            ledger.leave_unjudged(f"{named} has a dtype that rehearsals do not know")
            return None
        # Cures may take several workers, so they are tried only for a fault that will be shown.
        measure = self._session.calls.measure
        measured = measure(call, cures=False)
        if call.train and credence.raises(measured):
            forward = measure(call._replace(train=False), cures=False)
            # A recorded call may never be differentiated, as in a metric or a mask.
            if not credence.raises(forward):
                self._expect_quietly(call, measured.result.detail)
            if not credence.raises(forward) or credence.fails_at_any_size(measured):
                call, measured = call._replace(train=False), forward
        if measured.result.is_fault and not credence.is_rejected(measured):
            measured = measure(call)
        result = measured.result
        named += f" ({result.detail.rstrip('.')})"
        if credence.is_in_doubt(measured):
            is_small = credence.only_has_to_run(call.inputs)
            if is_small:
                ledger.count("small", result.id)
            words = "" if credence.is_rejected(measured) else result.detail
            self._expect_quietly(call, words, "" if is_small else named)
            return None
        ledger.add_probe(result)
        if result.is_conclusive:
            ledger.count("small" if was_small(result) else "rehearsed", result.id)
        else:
            ledger.leave_unjudged(named, result.id)
        return measured

    def _densified(self, sizing: Sizing) -> Iterator[Finding]:
        for step in sizing.steps:
            for position in step.densified:
                yield from hazards.densified(step.operator, sizing.tensors[position], self._where)

    def _placed(self, finding: Finding) -> Finding:
        first, *rest = finding.evidence or ("",)
        return replace(finding, evidence=(f"{self._where}: {first}", *rest))


def _has_known_dtypes(call: Call) -> bool:
    return all(tensor.dtype in DTYPES for tensor in call.inputs)


def _id_slots(sizing: Sizing, names: list[str]) -> list[int]:
    """Return the positions in `names` of the inputs from which some layer gets its indices."""
    makers = {output: step for step in sizing.steps for output in step.outputs}
    sources = set()
    for step in (each for each in sizing.steps if None not in each.inputs):
        call = Call(step.operator, step.attributes, tuple(sizing.tensors[at or 0] for at in step.inputs))
        for at in (at for slot, at in enumerate(step.inputs) if domains.counts(call, slot)):
            while at in makers and at is not None:
                at = next(iter(makers[at].inputs), None)
            if at is not None and sizing.tensors[at].role == "input":
                sources.add(sizing.tensors[at].name)
    return [slot for slot, name in enumerate(names) if name in sources]
