"""What is known of a job so far. It has a bound, however long the job runs."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Iterable

from ...engine.results import Results
from ...report import SEVERITIES, Finding, Measured, Report
from ...rules.faults import CRASH_ZERO_SIZE, SHAPE_MISMATCH, SPARSE_DENSIFIED
from ...rules.gpu import FORK
from ...rules.memory import HOST
from ...units import plural

_MOST_PROBES, _MOST_NOTES, _MOST_PLACES = 500, 12, 5
_MOST_UNJUDGED_NAMED = 5
_MOST_TOLD_APART = 20_000  # calls: past that, one may be counted twice
# Parameters that do not fit damage the heap, whether or not a worker has died of that.
_FATAL_CAUSES = (HOST.id, SPARSE_DENSIFIED.id, FORK.id, SHAPE_MISMATCH.id, CRASH_ZERO_SIZE.id)
_SPOILS_THE_WEIGHTS = "value.non-finite"


class JobResults(Results):
    def __init__(self, ignore: Iterable[str] = ()) -> None:
        super().__init__()
        self.calls = Counter(rehearsed=0, small=0, unjudged=0)
        self.references = Counter(numpy=0, mxnet=0, real_inputs=0, too_large=0)
        self.spared_calls = 0
        # Those of a graph that is being rehearsed, for a report that is cut short.
        self.unfinished: list[Finding] = []
        self._ignore = frozenset(ignore)
        self._counted: set[int] = set()
        self._places: dict[tuple[str, str | None], list[str]] = {}
        self._unjudged: dict[str, None] = {}
        self._crashes: set[tuple[str, str | None]] = set()

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    def is_ignored(self, finding: Finding) -> bool:
        return bool(self._ignore & {finding.id, f"{finding.id}:{finding.subject}"})

    def has_error(self, found: Iterable[Finding]) -> bool:
        return any(each.severity == "error" and not self.is_ignored(each) for each in found)

    def add(self, found: Iterable[Finding], where: str = "") -> list[Finding]:
        """Keep one finding for each cause, which names its other places. Return those that are news."""
        return [each for each in found if self._add(each, where) and not self.is_ignored(each)]

    def add_probe(self, measured: Measured) -> None:
        """Keep it, with the first line that made the call. Passes leave room for the others."""
        result = measured.result
        at = next((at for at, each in enumerate(self.measured) if each.result.id == result.id), None)
        if at is None and len(self.measured) < _MOST_PROBES * (1 if result.outcome == "passed" else 2):
            self.measured.append(measured)
        elif at is not None and result.is_fault and not self.measured[at].result.is_fault:
            self.measured[at] = measured

    def add_crash(self, finding: Finding) -> None:
        """Note a finding that has no probe as one whose call kills a process."""
        self._crashes.add((finding.id, finding.subject))

    def count(self, kind: str, call: str) -> None:
        """Count a call under a key of `calls` or `references`, unless it has been counted there before."""
        if hash((kind, call)) not in self._counted:
            (self.calls if kind in self.calls else self.references)[kind] += 1
        if len(self._counted) < _MOST_TOLD_APART:
            self._counted.add(hash((kind, call)))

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
        return is_crash or finding.id in (*_FATAL_CAUSES, _SPOILS_THE_WEIGHTS)

    def outcomes(self, finding: Finding) -> set[str]:
        return {result.outcome for _, result in self.measured if result.id in finding.probes}

    def so_far(self) -> Report:
        """Return the report, in which nothing is redacted or ignored yet."""
        report = self.report("run", workload={"calls": dict(self.calls), "references": dict(self.references)})
        unfinished = (each for each in self.unfinished if (each.id, each.subject) not in self._places)
        report = replace(report, findings=(*report.findings, *unfinished))
        if count := self.calls["unjudged"]:
            note = f"{plural(count, 'call')} could not be judged: {'; '.join(self._unjudged.copy())}."
            report = replace(report, complete=False, notes=(*report.notes, note))
        return report

    def _add(self, finding: Finding, where: str) -> bool:
        cause = finding.id, finding.subject
        if cause not in self._places:
            self._places[cause] = [where]
            self.findings.append(finding)
            return True
        at = next(at for at, each in enumerate(self.findings) if (each.id, each.subject) == cause)
        first, places = self.findings[at], self._places[cause]
        if SEVERITIES.index(finding.severity) > SEVERITIES.index(first.severity):
            self.findings[at] = finding
            return True
        if where and where not in places and len(places) <= _MOST_PLACES:
            places.append(where)
            self.findings[at] = replace(first, evidence=(*first.evidence, f"Also at {where}."))
        return False
