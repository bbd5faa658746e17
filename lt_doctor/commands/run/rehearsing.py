"""From one call, graph or copy of a job to its findings, by rehearsals."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Callable, Iterator, Sequence

from ...engine import naming
from ...engine import steps as engine_steps
from ...engine.calls import at_its_shape, has_wrapped, is_open_to_numpy, left_out, measure, was_small
from ...engine.plan import find
from ...engine.session import Session
from ...engine.trial import Trial
from ...report import Finding, Measured
from ...report.facts import has_int64
from ...rules import calls as call_rules
from ...rules.faults import CALL_UNSUPPORTED, CRASH_ZERO_SIZE
from ...rules.outcomes import from_probes
from ...units import GIB, INT32_MAX_ELEMENTS
from ...worker.guard_messages import Message
from ...worker.operators import domains, sampling
from ...worker.spec.call import GRAPH, Call
from ...worker.spec.probe import PAST_4G
from ...worker.spec.rehearsal import SavedInputs
from ...worker.spec.sizing import Sizing
from ...worker.spec.step import Step
from ...worker.spec.tensor import DTYPES, Tensor
from ..preflight.calls import of_model
from ..preflight.findings import faults, sizes
from . import decoding, live_findings, steps
from .expected_errors import ExpectedError, ExpectedErrors, as_warnings, says
from .job_results import JobResults
from .own_values import OwnValues
from .sessions import size_of

_TINY_ELEMENTS = 2**21
_MOST_WHOLE_BYTES = GIB  # of the tensors of a graph that is also run whole


class Rehearsing:
    """Rehearses one message. What is measured, and what is left unjudged, goes into the results."""

    def __init__(
        self,
        session: Session,
        results: JobResults,
        expected: ExpectedErrors,
        message: Message,
        values: OwnValues,
    ) -> None:
        self.session, self._results, self._expected = session, results, expected
        self.message, self._where, self._values = message, message["where"], values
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
            call = decoding.call_of(self.message)
            if not decoding.computes(self.message) or not _has_known_dtypes(call):
                return []
            measured = measure(self.session, call, whole=True)
            if call.train and _fails_at_any_size(measured) and not was_differentiated:
                measured = measure(self.session, call._replace(train=False), whole=True)
        # Of a call that is rejected, the job's own error says more.
        if not measured.result.is_fault or _is_rejected(measured):
            return []
        if _raises(measured) and not says(last_words, measured.result.detail):
            return []
        return self._findings_of(measured)

    def _whole_graph(self, compares: bool = False) -> Measured:
        """Run it whole, since some faults lie between operators. Only the forward pass `compares`."""
        session, message = self.session, self.message
        if compares or not message["train"]:
            step: Step | str = steps.of_graph(message)
        else:
            step = engine_steps.of_model(session, decoding.graph_of(message), None, train=True)
        if isinstance(step, str):
            return left_out(Call(GRAPH), step)
        values_file = self._values_file if compares else str
        measured = engine_steps.measure(
            session, step, values_file, compares=compares and not message["train"]
        )
        if measured.result.call:
            measured.result.call["where"] = self._where
        return measured

    def _values_file(self, working_bytes: int = 0) -> str:
        # To read the job's arrays would bring a queued error out too early.
        return "" if self._expected.is_any_awaited else self._values.file(working_bytes)

    def _findings_of(self, measured: Measured) -> list[Finding]:
        self._results.add_probe(measured)
        return call_rules.findings([measured], self.session.facts)

    def _expect(self, findings: list[Finding], words: str, unjudged: str = "") -> list[Finding]:
        """Return them as warnings: MXNet will raise an error with these words, and the job may catch it."""
        self._expected.add(ExpectedError(self._where, words, lambda: findings, unjudged, is_certain=True))
        return as_warnings(findings)

    def _expect_quietly(self, call: Call, words: str, unjudged: str = "") -> None:
        """Say nothing of this error unless the job meets it."""

        def findings() -> list[Finding]:
            measured = measure(self.session, call)
            return [] if _is_rejected(measured) else self._findings_of(measured)

        self._expected.add(ExpectedError(self._where, words, findings, unjudged))

    def _of_call(self) -> list[Finding]:
        call = decoding.call_of(self.message)
        if not decoding.computes(self.message):
            return []
        found = [*self._of_sparse(call), *self._of_empty(call)]
        if self._results.has_error(found):
            return found
        measured = self._rehearse(call)
        if measured is None:
            return found
        if _raises(measured):
            self._count(measured)
            return found + self._expect(self._findings_of(measured), measured.result.detail)
        measured = self._second_opinion(
            measured, lambda: self._values.of_call(self.message) if self._values_file() else None
        )
        if measured.result.outcome == "passed" and not decoding.touches_a_gpu(self.message):
            found += live_findings.too_large_a_result(self.message, measured.result.shape or ())
        return found + self._as_live([measured])

    def _of_empty(self, call: Call) -> list[Finding]:
        """Without NumPy's shapes, MXNet takes a length of 0 for an unknown one, and may read past the end."""
        if self.message["numpy"] or all(tensor.elements for tensor in call.inputs):
            return []
        result = engine_steps.measure(self.session, steps.of_call(self.message), compares=False).result
        if result.outcome != "crashed":
            return []
        probe = naming.probe_of(call)
        result = replace(result, id=probe.id, call=naming.as_json(call), cause=CRASH_ZERO_SIZE.id, cures=())
        return self._findings_of(Measured(probe, result))

    def _of_sparse(self, call: Call) -> Iterator[Finding]:
        sparse = [tensor for tensor in call.inputs if tensor.storage != "default"]
        if not any(tensor.dense_bytes >= live_findings.DENSE_WARNING_BYTES for tensor in sparse):
            return
        if call.operator != "cast_storage":
            yield from self._densified(size_of(self.session, decoding.as_graph(call)))
        elif call.attributes.get("stype") == "default":  # as the script asks, so it only has to fit
            for shortage in live_findings.too_large_to_hold(sparse[0], f"{self._where}: making dense"):
                yield shortage
                yield from live_findings.densified(call.operator, sparse[0], self._where)

    def _of_graph(self) -> list[Finding]:
        message, facts = self.message, self.session.facts
        sizing = size_of(self.session, decoding.graph_of(message))
        self.id_slots = _id_slots(sizing, message["names"])
        if sizing.obstacle:
            self._results.leave_unjudged(f"part of the graph at {self._where}, as {sizing.obstacle}")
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
        if self._results.has_error(found):
            return found
        rehearsed: list[Measured] = []
        for call in of_model(sizing, message["train"]):
            placed = decoding.in_its_mode(call, message)._replace(where=f"{self._where}, {call.where}")
            measured = self._rehearse(placed)
            if measured and _raises(measured):  # so no numbers come out of the graph, right or wrong
                for each in (*rehearsed, measured):
                    self._count(each)
                fatal = filter(self._results.is_fatal, self._results.unfinished)
                return [
                    *found,
                    *fatal,
                    *self._expect(self._findings_of(measured), measured.result.detail, rest),
                ]
            rehearsed += [measured] if measured else []
            if measured and measured.result.is_fault and not has_wrapped(measured.result):
                self._results.add_probe(measured)
                self._results.unfinished = call_rules.findings(rehearsed, facts)
        inside_bytes = sum(each.dense_bytes for each in sizing.tensors if each.role == "activation")
        can_run = inside_bytes <= _MOST_WHOLE_BYTES and not (sizing.obstacle or self._results.unfinished)
        saved = functools.lru_cache(lambda: self._saved_inputs(rehearsed) if can_run else {})

        def saved_at(where: str | None) -> SavedInputs | None:
            return saved().get(where)

        found += self._as_live(
            [
                self._second_opinion(each, functools.partial(saved_at, each.probe.call.where))
                for each in rehearsed
            ]
        )
        if can_run and not self._results.has_error(found):
            whole = self._whole_graph(compares=True)
            if _raises(whole):
                self._expected.add(
                    ExpectedError(self._where, whole.result.detail, lambda: self._findings_of(whole))
                )
            elif whole.result.is_fault:
                found += self._findings_of(whole)
        return found

    def _saved_inputs(self, rehearsed: Sequence[Measured]) -> dict[str | None, SavedInputs]:
        """Have a worker run the graph forward on the job's values, and save what each call is given."""
        calls = [each.probe.call for each in rehearsed if is_open_to_numpy(each, has_real_values=True)]
        path = self._values_file(sum(tensor.dense_bytes for call in calls for tensor in call.inputs))
        if not path:
            return {}
        request = {
            "step": steps.of_graph(self.message),
            "values_file": path,
            "gpu": self.session.options.gpu,
        }
        self.session.pool.use({})
        reply = self.session.pool.ask(
            "steps.requests.save_inputs", {**request, "places": [each.where for each in calls]}
        )
        return (
            {where: SavedInputs(path, ()) for where, path in reply.value.items()}
            if reply.status == "returned"
            else {}
        )

    def _second_opinion(self, measured: Measured, saved: Callable[[], SavedInputs | None]) -> Measured:
        """Return its result once NumPy has judged it at its own shape, and count it."""
        measured = at_its_shape(self.session, measured, saved)
        self._count(measured)
        return measured

    def _as_live(self, measured: Sequence[Measured]) -> list[Finding]:
        """Return the findings. That a sum wraps on made-up data says only that it may on the job's."""
        guessed = [each for each in measured if has_wrapped(each.result) and not each.result.real_inputs]
        warnings = (
            replace(each, severity="warning") for each in call_rules.findings(guessed, self.session.facts)
        )
        return [
            *call_rules.findings([each for each in measured if each not in guessed], self.session.facts),
            *warnings,
        ]

    def _of_copy(self) -> Iterator[Finding]:
        session, tensor = self.session, decoding.tensor_of(self.message["inputs"][0], "the array")
        if tensor.dtype not in DTYPES:
            return
        if tensor.elements > INT32_MAX_ELEMENTS and has_int64(session.facts) is False:
            yield from self._past_the_limit([tensor], self._large_copy(tensor), f"the copy at {self._where}")
            return
        doing = f"{self._where}: copying in"
        shortages = list(live_findings.too_large_to_hold(tensor, doing, self.message["host_copies"]))
        yield from shortages
        if tensor.elements > INT32_MAX_ELEMENTS and not shortages:
            measured = self._large_copy(tensor)
            self._results.add_probe(measured)
            if not measured.result.is_conclusive:
                self._results.leave_unjudged(f"the copy at {self._where}: {measured.result.detail}")
            found = [
                self._placed(replace(f, severity="error")) for f in from_probes([measured], session.facts)
            ]
            yield from self._expect(found, measured.result.detail) if _raises(measured) else found

    def _past_the_limit(self, large: list[Tensor], tried: Measured | None, unjudged: str) -> list[Finding]:
        """Return the finding. Unless a run shows that MXNet refuses such an array, it overruns its memory."""
        finding = self._placed(sizes.over_limit(large, self.session.facts, None))
        if tried and tried.result.outcome == "refused":
            return self._expect([finding], tried.result.detail, unjudged)
        self._results.add_crash(finding)
        return [finding]

    def _large_copy(self, tensor: Tensor) -> Measured:
        probe = find("numpy_copy.elements")
        return self.session.measure(Trial(probe, PAST_4G if tensor.elements >= 2**32 else probe.size))

    def _rehearse(self, call: Call) -> Measured | None:
        """Return its result, or None where that does not speak for the job's call."""
        results, named = self._results, f"{call.operator} at {call.where}"
        if not _has_known_dtypes(call):
            results.leave_unjudged(f"{named} has a dtype that rehearsals do not know")
            return None
        # Cures may take several workers, so they are tried only for a fault that will be shown.
        measured = measure(self.session, call, cures=False)
        if call.train and _raises(measured):
            forward = measure(self.session, call._replace(train=False), cures=False)
            # A recorded call may never be differentiated, as in a metric or a mask.
            if not _raises(forward):
                self._expect_quietly(call, measured.result.detail)
            if not _raises(forward) or _fails_at_any_size(measured):
                call, measured = call._replace(train=False), forward
        if measured.result.is_fault and not _is_rejected(measured):
            measured = measure(self.session, call)
        result = measured.result
        named += f" ({result.detail.rstrip('.')})"
        if _is_in_doubt(measured):
            is_small = only_has_to_run(call.inputs)
            if is_small:
                results.count("small", result.id)
            words = "" if _is_rejected(measured) else result.detail
            self._expect_quietly(call, words, "" if is_small else named)
            return None
        return measured

    def _count(self, measured: Measured) -> None:
        results, call, result = self._results, measured.probe.call, measured.result
        results.add_probe(measured)
        if not result.is_conclusive:
            results.leave_unjudged(
                f"{call.operator} at {call.where} ({result.detail.rstrip('.')})", result.id
            )
            return
        results.count("small" if was_small(result) else "rehearsed", result.id)
        if result.reference:
            results.count(result.reference, result.id)
        if result.real_inputs:
            results.count("real_inputs", result.id)
        elif (
            result.reference == "numpy"
            and result.outcome == "passed"
            and sampling.depends_on_its_shape(call, False)
        ):
            results.count("too_large", result.id)

    def _densified(self, sizing: Sizing) -> Iterator[Finding]:
        for step in sizing.steps:
            for position in step.densified:
                yield from live_findings.densified(step.operator, sizing.tensors[position], self._where)

    def _placed(self, finding: Finding) -> Finding:
        first, *rest = finding.evidence or ("",)
        return replace(finding, evidence=(f"{self._where}: {first}", *rest))


def only_has_to_run(inputs: Sequence[Tensor]) -> bool:
    """Return whether no sum of such a call is long enough to go wrong, so that the job shows all that can."""
    return bool(inputs) and all(
        each.elements <= _TINY_ELEMENTS and each.dtype != "float16" for each in inputs
    )


def _raises(measured: Measured) -> bool:
    return measured.result.outcome in ("raised", "refused")


def _fails_at_any_size(measured: Measured) -> bool:
    """Return whether the call raises an error even when it is tiny."""
    return _raises(measured) and measured.result.cause == CALL_UNSUPPORTED.id


def _is_rejected(measured: Measured) -> bool:
    """Return whether MXNet rejects its attributes or its shapes, before any kernel runs."""
    return _fails_at_any_size(measured) and measured.result.memory is None


def _is_in_doubt(measured: Measured) -> bool:
    """Return whether its error may come of our made-up data. A cure that passes on that data rules it out."""
    is_cured = any(cure.verified for cure in measured.result.cures)
    return _is_rejected(measured) or (_fails_at_any_size(measured) and not is_cured)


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
