"""One finding for a terminal: what is wrong and where, the evidence, the cures, and how to reproduce it."""

from __future__ import annotations

from ..report import Finding, Remedy, Report
from . import layout, wording
from .screen import Line, Screen


def lines(screen: Screen, finding: Finding, report: Report, verbose: bool) -> list[Line]:
    summary = screen.wrap(finding.summary, "bold", lead=layout.mark(finding.severity).on(screen))
    found = screen.tag(summary, wording.name(finding), "dim")
    if finding.fixed:
        found += layout.labelled(screen, "fixed", wording.applied(finding.fixed))
        found += _beside(screen, "to keep", layout.to_paste(screen, code=finding.fixed.code))
        if not verbose:
            return found
    for label, said in wording.evidence_rows(finding, report, whole=verbose):
        found += layout.labelled(screen, label, "\n".join(said))
    for remedy in finding.remedies:
        found += _remedy(screen, remedy)
    if repro := wording.repro(finding, report):
        found += _beside(screen, "repro", layout.to_paste(screen, [repro]))
    return found


def _remedy(screen: Screen, remedy: Remedy) -> list[Line]:
    to_paste = layout.to_paste(screen, remedy.commands, remedy.code)
    if to_paste and remedy.text in ("", remedy.code):
        said, to_paste = _beside(screen, "fix", to_paste), []
    else:
        said = layout.labelled(screen, "fix", remedy.text)
    if verification := wording.verification(remedy):
        said[-1:] = screen.tag(said[-1:], verification, "green" if remedy.verified else "red")
    indent = layout.indent(14 if screen.width >= layout.NARROW_COLUMNS else 4)
    return said + [indent + line for line in to_paste]


def _beside(screen: Screen, word: str, to_paste: list[Line]) -> list[Line]:
    label = layout.label(screen, word)
    if to_paste and screen.width < layout.NARROW_COLUMNS:
        return [label, *(layout.indent(4) + line for line in to_paste)]
    return [(layout.label(screen, "") if n else label) + line for n, line in enumerate(to_paste)]
