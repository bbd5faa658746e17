"""The verdict on each call of one message: a rehearsal first, and then NumPy on the job's own values."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import Callable, Sequence

from ...engine.calls import at_its_shape, has_wrapped, measure, was_small
from ...engine.session import Session
from ...report import Finding, Measured
from ...rules import calls as call_rules
from ...rules.faults import CALL_UNSUPPORTED
from ...worker.guard_messages import Message
from ...worker.operators import sampling
from ...worker.spec.call import Call
from ...worker.spec.rehearsal import SavedInputs
from ...worker.spec.tensor import DTYPES, Tensor
from ..preflight.findings import sizes
from . import fixable
from .batch_advice import with_the_batch
from .expected_errors import ExpectedError, ExpectedErrors, as_warnings
from .job_results import JobResults
from .own_values import OwnValues

_TINY_ELEMENTS = 2**21


@dataclass(frozen=True)
class Verdicts:
    """The verdicts on one message's calls. What is measured, or left unjudged, goes into the results."""

    session: Session
    results: JobResults
    expected: ExpectedErrors
    message: Message
    values: OwnValues
    would_stop: Callable[[], bool]  # whether the job would now be stopped for wrong numbers

    @property
    def where(self) -> str:
        return self.message["where"]

    def rehearse(self, call: Call) -> Measured | None:
        """Return its result, or None where that does not speak for the job's call."""
        results, named = self.results, call.label
        if not has_known_dtypes(call):
            results.leave_unjudged(f"{named} has a dtype that rehearsals do not know")
            return None
        # Cures may take several workers, so they are tried only for a fault that will be shown.
        measured = measure(self.session, call, cures=False)
        if call.train and raises(measured):
            forward = measure(self.session, call._replace(train=False), cures=False)
            # A recorded call may never be differentiated, as in a metric or a mask.
            if not raises(forward):
                self._expect_quietly(call, measured.result.detail)
            if not raises(forward) or fails_at_any_size(measured):
                call, measured = call._replace(train=False), forward
        if measured.result.is_fault and not is_rejected(measured):
            measured = measure(self.session, call)
        result = measured.result
        named += f" ({result.detail.rstrip('.')})"
        if _is_in_doubt(measured):
            is_small = only_has_to_run(call.inputs)
            if is_small:
                results.count("small", result.id)
            words = "" if is_rejected(measured) else result.detail
            self._expect_quietly(call, words, "" if is_small else named)
            return None
        return measured

    def count(self, measured: Measured) -> None:
        results, call, result = self.results, measured.probe.call, measured.result
        results.add_probe(measured)
        self.note_if_fixable(measured)
        if not result.is_conclusive:
            results.leave_unjudged(f"{call.label} ({result.detail.rstrip('.')})", result.id)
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
            and not (results.unfinished or self.expected.is_any_awaited)  # then no values are asked for
        ):
            results.count("too_large", result.id)

    def second_opinion(self, measured: Measured, saved: Callable[[], SavedInputs | None]) -> Measured:
        """Return its result once NumPy has judged it at its own shape, and count it."""
        measured = at_its_shape(self.session, measured, saved)
        self.count(measured)
        return measured

    def as_live(self, measured: Sequence[Measured]) -> list[Finding]:
        """Return the findings. That a sum wraps on made-up data says only that it may on the job's."""
        guessed = [each for each in measured if has_wrapped(each.result) and not each.result.real_inputs]
        warnings = (
            replace(each, severity="warning") for each in call_rules.findings(guessed, self.session.facts)
        )
        return [
            *call_rules.findings([each for each in measured if each not in guessed], self.session.facts),
            *warnings,
        ]

    def values_file(self, working_bytes: int = 0) -> str:
        # To read the job's arrays would bring a queued error out too early.
        return "" if self.expected.is_any_awaited else self.values.file(working_bytes)

    def findings_of(self, measured: Measured) -> list[Finding]:
        self.results.add_probe(measured)
        self.note_if_fixable(measured)
        return call_rules.findings([measured], self.session.facts)

    def note_if_fixable(self, measured: Measured) -> None:
        if fixable.verified_choices(self.session, self.message, measured):
            self.results.fixable.add(call_rules.finding_key(measured))

    def expect(self, findings: list[Finding], words: str, unjudged: str = "") -> list[Finding]:
        """Return them as warnings: MXNet will raise an error with these words, and the job may catch it."""
        advised = functools.partial(with_the_batch, findings, self)
        self.expected.add(ExpectedError(self.where, words, advised, unjudged, is_certain=True))
        return as_warnings(findings)

    def _expect_quietly(self, call: Call, words: str, unjudged: str = "") -> None:
        """Say nothing of this error unless the job meets it."""

        def findings() -> list[Finding]:
            measured = measure(self.session, call)
            return [] if is_rejected(measured) else self.findings_of(measured)

        self.expected.add(ExpectedError(self.where, words, findings, unjudged))

    def past_the_limit(self, large: list[Tensor], tried: Measured | None, unjudged: str) -> list[Finding]:
        """Return the finding. Unless a run shows that MXNet refuses such an array, it overruns its memory."""
        finding = self.placed(sizes.over_limit(large, self.session.facts, None))
        if tried and tried.result.outcome == "refused":
            return self.expect([finding], tried.result.detail, unjudged)
        self.results.add_crash(finding)
        return [finding]

    def placed(self, finding: Finding) -> Finding:
        first, *rest = finding.evidence or ("",)
        return replace(finding, evidence=(f"{self.where}: {first}", *rest))


def only_has_to_run(inputs: Sequence[Tensor]) -> bool:
    """Return whether no sum of such a call is long enough to go wrong, so that the job shows all that can."""
    return bool(inputs) and all(
        each.elements <= _TINY_ELEMENTS and each.dtype != "float16" for each in inputs
    )


def raises(measured: Measured) -> bool:
    return measured.result.outcome in ("raised", "refused")


def fails_at_any_size(measured: Measured) -> bool:
    """Return whether the call raises an error even when it is tiny."""
    return raises(measured) and measured.result.cause == CALL_UNSUPPORTED.id


def is_rejected(measured: Measured) -> bool:
    """Return whether MXNet rejects its attributes or its shapes, before any kernel runs."""
    return fails_at_any_size(measured) and measured.result.memory is None


def _is_in_doubt(measured: Measured) -> bool:
    """Return whether its error may come of our made-up data. A cure that passes on that data rules it out."""
    is_cured = any(cure.verified for cure in measured.result.cures)
    return is_rejected(measured) or (fails_at_any_size(measured) and not is_cured)


def has_known_dtypes(call: Call) -> bool:
    return all(tensor.dtype in DTYPES for tensor in call.inputs)
