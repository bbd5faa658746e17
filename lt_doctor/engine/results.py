"""What a command has learnt so far, so that there is a report at every moment."""

from __future__ import annotations

from typing import Any, Sequence

from ..report import Facts, Finding, Level, Measured, Report
from ..rules import ulimits


class Results:
    def __init__(self) -> None:
        self.facts: Facts = {}
        self.findings: list[Finding] = []
        self.measured: list[Measured] = []
        self.notes: list[str] = []
        self._gaps: dict[str | None, None] = {}

    def conclude(self, findings: Sequence[Finding]) -> None:
        """Add findings that take the place of what the facts suggested of the same causes."""
        known = {finding.id for finding in findings}
        self.findings = [*(finding for finding in self.findings if finding.id not in known), *findings]

    def mark_incomplete(self, note: str | None = None) -> None:
        """Make the report incomplete. Without a note, a finding or a probe says why."""
        self._gaps[note] = None

    def report(
        self, command: str, level: Level | None = None, workload: dict[str, Any] | None = None
    ) -> Report:
        """Return the report, which is not redacted. Another thread may be adding to it meanwhile."""
        results, gaps = tuple(each.result for each in list(self.measured)), list(self._gaps)
        complete = not gaps and all(result.is_conclusive for result in results)
        notes = (*filter(None, gaps), *self.notes, *ulimits.in_the_way(results, self.facts))
        return Report(command, level, complete, self.facts, results, tuple(self.findings), workload, notes)
