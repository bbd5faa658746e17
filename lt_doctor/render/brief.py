"""A pre-flight's report in a few plain lines, for a traceback or a warning."""

from __future__ import annotations

from typing import Iterator

from ..report import Finding, Report
from . import literal, wording


def brief(report: Report) -> str:
    lines = [wording.headline(report)]
    for finding in wording.in_order(report.findings):
        lines.append(f"  {finding.summary} [{wording.name(finding)}]")
        for label, said in _rows(finding, report):
            lines += [f"    {'' if n else label:9} {line}" for n, line in enumerate(said)]
    if not report.complete:
        lines += [f"  {note}" for note in report.notes]
    # Layer names come from a file, and may hold anything.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def _rows(finding: Finding, report: Report) -> Iterator[tuple[str, list[str]]]:
    if finding.fixed:
        yield "fixed", [wording.applied(finding.fixed)]
        yield "to keep", literal.code(finding.fixed.code)
        return
    yield from wording.evidence_rows(finding, report, whole=False)
    for remedy in finding.remedies:
        if remedy.verified is not False:
            advice = f"{remedy.text} ({wording.verification(remedy)})" if remedy.verified else remedy.text
            to_paste = (*map(literal.command, remedy.commands), *literal.code(remedy.code))
            yield "fix", [advice, *(f"  {line}" for line in to_paste)]
    if repro := wording.repro(finding, report):
        yield "repro", [literal.command(repro)]
