"""The report for an issue: the verdict in view, the detail folded away, and the JSON at the end."""

from __future__ import annotations

import enum
import functools
import json
from typing import IO, Any, Iterator, Sequence

from ..report import Finding, ProbeResult, Remedy, Report
from ..shell import Command
from ..units import plural
from . import abridge, facts, job, literal, wording, workload
from .markup import code, fenced, folded, prose, table
from .screen import Screen

# GitHub takes 65,536 characters. The rest is left for the words of whoever posts it.
MAX_CHARACTERS = 62_000
_FINDINGS_IN_VIEW = 8
_SHORTENED = "Shortened to fit. Save this text and run `lt-doctor show FILE` on it for more."


class _Detail(enum.Enum):
    """How much prose stands before the JSON, from the most to the least."""

    EVERYTHING = enum.auto()
    FAULTS = enum.auto()  # every finding, and the probes that failed
    FIRST_FINDINGS = enum.auto()
    SUMMARIES = enum.auto()
    VERDICT = enum.auto()


def render(report: Report, stream: IO[str] | None = None) -> str:
    ascii_only = Screen.of(stream).ascii_only

    @functools.lru_cache(maxsize=None)
    def body(detail: _Detail) -> str:
        text = "\n\n".join(_blocks(report, detail, ascii_only))
        return literal.in_ascii(text) if ascii_only else text

    # `show` can restore the prose from the JSON, but nothing restores the JSON. So once the passed probes
    # are cut down, the prose gives way first.
    for step, data in enumerate(abridge.abridgements(report.to_dict())):
        ending = f"\n\n{_json_block(data)}\n"
        for detail in _Detail if step else [_Detail.EVERYTHING]:
            if len(body(detail)) + len(ending) <= MAX_CHARACTERS:
                return body(detail) + ending
    return body(_Detail.VERDICT) + ending


def for_notebook(report: Report) -> str:
    """Return the Markdown without the JSON, since a notebook has the report itself at hand."""
    return "\n\n".join(_blocks(report, _Detail.EVERYTHING, ascii_only=False))


def _blocks(report: Report, detail: _Detail, ascii_only: bool) -> Iterator[str]:
    yield f"### lt-doctor: {prose(wording.headline(report))}"
    if detail is _Detail.VERDICT:
        yield _SHORTENED
        return
    if install := facts.install(report.facts):
        yield prose(install)
    findings = wording.in_order(report.findings)
    if findings:
        yield "\n".join(map(_brief, findings[:_FINDINGS_IN_VIEW]))
    if len(findings) > _FINDINGS_IN_VIEW:
        yield f"And {plural(len(findings) - _FINDINGS_IN_VIEW, 'more finding')} below."
    if notes := wording.notes(report):
        yield "\n>\n".join(f"> {prose(note)}" for note in notes)
    if detail is not _Detail.EVERYTHING:
        yield _SHORTENED
    detailed = findings[: {_Detail.FIRST_FINDINGS: _FINDINGS_IN_VIEW, _Detail.SUMMARIES: 0}.get(detail)]
    if detailed:
        blocks = (block for f in detailed for block in _finding(f, report, ascii_only))
        yield folded("Evidence and remedies", *blocks)
    if detailed or detail is _Detail.EVERYTHING:
        yield from _tables(report, all_probes=detail is _Detail.EVERYTHING)


def _brief(finding: Finding) -> str:
    line = f"- {code(finding.severity)} {prose(finding.summary)} ({code(wording.name(finding))})"
    if finding.fixed:
        return f"{line}\n  - Fixed in {prose(wording.applied(finding.fixed))}"
    remedy = wording.best_remedy(finding)
    return f"{line}\n  - {_advice(remedy)}" if remedy else line


def _advice(remedy: Remedy) -> str:
    verification = wording.verification(remedy)
    return f"Fix: {prose(remedy.text)}" + (verification and f" **({verification})**")


def _finding(finding: Finding, report: Report, ascii_only: bool) -> Iterator[str]:
    yield f"#### {prose(finding.summary)}"
    about = [code(wording.name(finding)), prose(finding.severity), prose(finding.basis)]
    if finding.confidence:
        about.append(f"diagnosis {prose(finding.confidence)}")
    if finding.caused_by:
        about.append(f"caused by {code(finding.caused_by)}")
    if finding.usual is False:
        about.append(f"unusual: {wording.UNUSUAL}")
    yield "Finding " + ", ".join(about)
    if places := wording.places(finding, report):
        yield "Where: " + "; ".join(map(code, places))
    if finding.evidence:
        yield fenced(literal.lines("\n".join(finding.evidence)))
    if finding.fixed and finding.fixed.code:
        yield "- To keep the cure that was applied, paste this:"
        yield from _to_paste((), finding.fixed.code, ascii_only)
    for remedy in () if finding.fixed else finding.remedies:
        yield f"- {_advice(remedy)}"
        yield from _to_paste(remedy.commands, remedy.code, ascii_only)
    if repro := wording.repro(finding, report):
        yield "- Reproduce it without lt-doctor, by the script that this writes:"
        yield from _to_paste([repro], None, ascii_only)


def _to_paste(commands: Sequence[Command], python: str | None, ascii_only: bool) -> Iterator[str]:
    if commands:
        yield fenced((literal.command(it, ascii_only=ascii_only) for it in commands), "sh", "  ")
    if python:
        yield fenced(literal.code(python, ascii_only), "python", "  ")


def _tables(report: Report, all_probes: bool) -> Iterator[str]:
    if rows := job.rows(report.job):
        chart = job.chart(report.job)
        yield folded("Job", _rows(rows), *([fenced(chart)] if chart else []))
    if rows := workload.rows(report.workload):
        yield folded("Workload", _rows(rows))
    if report.probes:
        listed, summed_up = wording.summarise_passed_rehearsals(report.probes)
        cells = [_probe(probe) for probe in wording.probes_in_order(listed) if all_probes or probe.is_fault]
        listing = table(("Probe", "Outcome", "Case", "Detail", "Cost"), cells) if cells else ""
        yield folded("Probes", *filter(None, (prose(wording.tally(report)), listing, prose(summed_up))))
    if rows := facts.rows(report.facts):
        yield folded("Facts", _rows(rows))


def _probe(probe: ProbeResult) -> list[str]:
    detail = "; ".join((*wording.remarks(probe), *wording.verbose_details(probe)))
    cells = (probe.outcome, wording.case(probe), detail, wording.cost(probe))
    return [code(wording.probe_name(probe)), *map(prose, cells)]


def _rows(rows: list[tuple[str, str]]) -> str:
    return table(
        ("", ""), ((prose(label), "<br>".join(map(prose, text.split("\n")))) for label, text in rows)
    )


def _json_block(data: dict[str, Any]) -> str:
    compact = json.dumps(data, separators=(",", ":")).replace("`", "\\u0060")
    return folded("JSON, for lt-doctor show and compare", f"```json\n{compact}\n```")
