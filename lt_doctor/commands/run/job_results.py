"""What is known of a job so far. It has a bound, however long the job runs."""

from __future__ import annotations

import contextlib
from collections import Counter
from dataclasses import replace
from typing import Iterable, Iterator

from ...engine.results import Results
from ...report import SEVERITIES, Finding, Measured, Report
from ...rules import ignoring
from ...rules.faults import CRASH_ZERO_SIZE, SHAPE_MISMATCH, SPARSE_DENSIFIED
from ...rules.gpu import FORK
from ...rules.memory import HOST
from ...rules.values import NON_FINITE
from ...units import plural
from ...worker.guard_messages import Message
from ..preflight.findings.sizes import for_a_module

_MOST_PROBES, _MOST_NOTES, _MOST_PLACES = 500, 12, 5
_MOST_UNJUDGED_NAMED = 5
_MOST_TOLD_APART = 20_000  # calls: past that, one may be counted twice
# Parameters that do not fit damage the heap, whether or not a worker has died of that.
_FATAL_CAUSES = (HOST.id, SPARSE_DENSIFIED.id, FORK.id, SHAPE_MISMATCH.id, CRASH_ZERO_SIZE.id)


class JobResults(Results):
    def __init__(self, ignore: Iterable[str] = ()) -> None:
        super().__init__()
        self.calls = Counter(rehearsed=0, small=0, unjudged=0)
        self.references = Counter(numpy=0, mxnet=0, real_inputs=0, too_large=0)
        self.spared_calls = 0
        self.uses_module = False
        self.fixable: set[tuple[str, str | None]] = set()  # ids and subjects that `--on-error fix` would cure
        # Those of a graph that is being rehearsed, for a report that is cut short.
        self.unfinished: list[Finding] = []
        self._ignore = ignoring.parse(ignore)
        self._where = ""  # of the call that is being judged
        self._unlisted_passes = 0
        self._counted: set[int] = set()
        self._unjudged: dict[str, None] = {}
        self._crashes: set[tuple[str, str | None]] = set()

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @contextlib.contextmanager
    def judging(self, message: Message) -> Iterator[None]:
        """Take the message's place for that of each finding that names none, during the block."""
        self._where = message.get("where", "")
        self.uses_module |= message["about"] == "graph" and not message["is_block"]
        try:
            yield
        finally:
            self._where = ""

    def is_ignored(self, finding: Finding) -> bool:
        return not self._split(finding, self._where).counted

    def has_error(self, found: Iterable[Finding]) -> bool:
        return any(each.severity == "error" and not self.is_ignored(each) for each in found)

    def add(self, found: Iterable[Finding], where: str = "") -> list[Finding]:
        """Keep one finding for each cause, which names its other places. Return those that are news.

        A cause has a second one for the places where it is ignored, so that those hide no other place.
        """
        news = []
        for counted, ignored in (self._split(each, where) for each in found):
            news += [each for each in counted if self._add(each, where, is_ignored=False)]
            for each in ignored:
                self._add(each, where, is_ignored=True)
        return news

    def add_probe(self, measured: Measured) -> None:
        """Keep it, with the first line that made the call. Passes leave room for the others."""
        result = measured.result
        at = next((at for at, each in enumerate(self.measured) if each.result.id == result.id), None)
        if at is None and len(self.measured) < _MOST_PROBES * (1 if result.outcome == "passed" else 2):
            self.measured.append(measured)
        elif at is None and result.outcome == "passed":
            self._unlisted_passes += self._is_new("unlisted", result.id)
        elif at is not None and result.is_fault and not self.measured[at].result.is_fault:
            self.measured[at] = measured

    def add_crash(self, finding: Finding) -> None:
        """Note a finding that has no probe as one whose call kills a process."""
        self._crashes.add((finding.id, finding.subject))

    def count(self, kind: str, call: str) -> None:
        """Count a call under a key of `calls` or `references`, unless it has been counted there before."""
        (self.calls if kind in self.calls else self.references)[kind] += self._is_new(kind, call)

    def leave_unjudged(self, what: str, call: str = "") -> None:
        """Note that something has no verdict. `call` tells apart those that have the same words."""
        self.count("unjudged", call or what)
        if len(self._unjudged) < _MOST_UNJUDGED_NAMED:
            self._unjudged[what.rstrip(".")] = None

    def note(self, note: str) -> None:
        if len(self.notes) < _MOST_NOTES and note not in self.notes:
            self.notes.append(note)

    def step_aside(self, reason: str) -> None:
        self.mark_incomplete(f"The guard stepped aside after a fault of its own ({reason[:300]}).")

    def is_fatal(self, finding: Finding) -> bool:
        """Return whether its call would end the job with no chance to clean up, or spoil its weights."""
        is_crash = "crashed" in self.outcomes(finding) or (finding.id, finding.subject) in self._crashes
        return is_crash or finding.id in (*_FATAL_CAUSES, NON_FINITE.id)

    def outcomes(self, finding: Finding) -> set[str]:
        return {result.outcome for _, result in self.measured if result.id in finding.probes}

    def so_far(self) -> Report:
        """Return the report, in which nothing is redacted or ignored yet."""
        workload = {"calls": dict(self.calls), "references": dict(self.references)}
        report = self.report("run", workload={**workload, "unlisted_passes": self._unlisted_passes})
        known = {(each.id, each.subject) for each in report.findings if self._split(each, "").counted}
        unfinished = (each for each in self.unfinished if (each.id, each.subject) not in known)
        findings = (*report.findings, *unfinished)
        report = replace(
            report, findings=tuple(map(for_a_module, findings)) if self.uses_module else findings
        )
        if count := self.calls["unjudged"]:
            note = f"{plural(count, 'call')} could not be judged: {'; '.join(self._unjudged.copy())}."
            report = replace(report, complete=False, notes=(*report.notes, note))
        return report

    def _is_new(self, kind: str, call: str) -> bool:
        is_new = hash((kind, call)) not in self._counted
        if len(self._counted) < _MOST_TOLD_APART:
            self._counted.add(hash((kind, call)))
        return is_new

    def _split(self, finding: Finding, where: str) -> ignoring.Parts:
        places = [
            f"{where}, {each}" if where and ignoring.is_a_layer(each) else each for each in finding.places
        ]
        return ignoring.split(replace(finding, places=tuple(filter(None, places or [where]))), self._ignore)

    def _add(self, finding: Finding, where: str, *, is_ignored: bool) -> bool:
        alike = (
            at
            for at, each in enumerate(self.findings)
            if (each.id, each.subject) == (finding.id, finding.subject)
        )
        at = next(
            (at for at in alike if is_ignored != bool(self._split(self.findings[at], "").counted)), None
        )
        if at is None:
            self.findings.append(finding)
            return True
        first = self.findings[at]
        if SEVERITIES.index(finding.severity) > SEVERITIES.index(first.severity):
            self.findings[at] = finding
            return True
        others = [each for each in finding.places if each not in first.places]
        if others and len(first.places) <= _MOST_PLACES:
            also = (
                ()
                if not where or any(f", {where}, " in f", {each}, " for each in first.places)
                else (f"Also at {where}.",)
            )
            self.findings[at] = replace(
                first, evidence=(*first.evidence, *also), places=(*first.places, *others)
            )
        return False
