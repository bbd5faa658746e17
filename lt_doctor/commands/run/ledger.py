"""What is known of a job so far. It has a bound, however long the job runs."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Iterable, Literal

from ...report import SEVERITIES, Facts, Finding, ProbeResult, Report
from ...rules.faults import SHAPE_MISMATCH, SPARSE_DENSIFIED
from ...rules.gpu import FORK
from ...rules.memory import HOST
from ...units import plural

_MOST_PROBES, _MOST_NOTES, _MOST_PLACES = 500, 12, 5
_MOST_UNJUDGED_NAMED = 5
_MOST_TOLD_APART = 20_000  # calls: past that, one may be counted twice
# Parameters that do not fit damage the heap, whether or not a worker has died of that.
_FATAL_CAUSES = (HOST.id, SPARSE_DENSIFIED.id, FORK.id, SHAPE_MISMATCH.id)


class Ledger:
    def __init__(self, ignore: Iterable[str] = ()) -> None:
        self.facts: Facts = {}
        self.calls = Counter(rehearsed=0, small=0, unjudged=0)
        self.spared_calls = 0
        self._counted: set[int] = set()
        self._ignore = frozenset(ignore)
        self._findings: dict[tuple[str, str | None], Finding] = {}
        self._places: dict[tuple[str, str | None], list[str]] = {}
        self._probes: dict[str, ProbeResult] = {}
        self._notes: dict[str, None] = {}
        self._unjudged: dict[str, None] = {}
        self._is_complete = True
        self._crashes: set[tuple[str, str | None]] = set()
        # Of a graph whose rehearsal is under way, for a report that is cut short.
        self.unfinished: list[Finding] = []

    def heeds(self, finding: Finding) -> bool:
        return not self._ignore & {finding.id, f"{finding.id}:{finding.subject}"}

    def has_error(self, found: Iterable[Finding]) -> bool:
        return any(each.severity == "error" and self.heeds(each) for each in found)

    def add(self, finding: Finding, where: str = "") -> bool:
        """One finding a cause, which names its other places. True if it is news."""
        cause = finding.id, finding.subject
        first, places = self._findings.get(cause), self._places.setdefault(cause, [where])
        if first is None or SEVERITIES.index(finding.severity) > SEVERITIES.index(first.severity):
            self._findings[cause] = finding
            return True
        if where and where not in places and len(places) <= _MOST_PLACES:
            places.append(where)
            self._findings[cause] = replace(first, evidence=(*first.evidence, f"Also at {where}."))
        return False

    def add_probe(self, result: ProbeResult) -> None:
        """Each at the first line that made the call. Passes leave room for the others."""
        known = self._probes.get(result.id)
        has_room = len(self._probes) < _MOST_PROBES * (1 if result.outcome == "passed" else 2)
        if has_room if known is None else result.is_fault and not known.is_fault:
            self._probes[result.id] = result

    def count(self, kind: Literal["rehearsed", "small", "unjudged"], call: str) -> None:
        """Each distinct call once."""
        if hash((kind, call)) not in self._counted:
            self.calls[kind] += 1
        if len(self._counted) < _MOST_TOLD_APART:
            self._counted.add(hash((kind, call)))

    def leave_unjudged(self, what: str, call: str = "") -> None:
        """`call` tells apart those that have the same words."""
        self.count("unjudged", call or what)
        if len(self._unjudged) < _MOST_UNJUDGED_NAMED:
            self._unjudged[what.rstrip(".")] = None

    def note(self, note: str) -> None:
        if len(self._notes) < _MOST_NOTES:
            self._notes[note] = None

    def mark_incomplete(self, note: str) -> None:
        self._is_complete = False
        self.note(note)

    def step_aside(self, reason: str) -> None:
        self.mark_incomplete(f"The guard stepped aside after a fault of its own ({reason[:300]}).")

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in list(self._findings.values()) if finding.severity == "error"]

    def add_crash(self, finding: Finding) -> None:
        """Note a finding that has no probe as one whose call kills a process."""
        self._crashes.add((finding.id, finding.subject))

    def is_fatal(self, finding: Finding) -> bool:
        """Return whether its call would end the job with no chance to clean up."""
        is_crash = "crashed" in self._outcomes(finding) or (finding.id, finding.subject) in self._crashes
        return is_crash or finding.id in _FATAL_CAUSES

    def raises(self, finding: Finding) -> bool:
        return bool(self._outcomes(finding) & {"raised", "refused"})

    def _outcomes(self, finding: Finding) -> set[str]:
        return {self._probes[name].outcome for name in finding.probes if name in self._probes}

    def report(self) -> Report:
        """It is not redacted, and nothing is ignored yet. Another thread may be adding meanwhile."""
        notes, unjudged = list(self._notes), self.calls["unjudged"]
        if unjudged:
            notes.append(
                f"{plural(unjudged, 'call')} could not be judged: {'; '.join(self._unjudged.copy())}."
            )
        return Report(
            "run",
            complete=self._is_complete and not unjudged,
            facts=self.facts,
            probes=tuple(self._probes.copy().values()),
            findings=tuple(
                {**{(each.id, each.subject): each for each in self.unfinished}, **self._findings}.values()
            ),
            workload={"calls": dict(self.calls)},
            notes=tuple(notes),
        )
