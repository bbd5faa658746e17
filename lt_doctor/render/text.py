"""The report for a terminal. The short form says each fault once; the long one has all that is known."""

from __future__ import annotations

from dataclasses import replace

from ..report import Report
from ..report.lookup import at
from . import facts, fault_table, finding, job, layout, probe_list, wording, workload
from .screen import Line, Screen

_SCREEN_ROWS = 23  # a 24-row terminal, less the prompt
_SIZE_LIMIT = "build.int32-sizes"
_MORE = "--verbose adds the evidence, every cure, each probe with its ID, and the facts."


def plain(report: Report) -> str:
    """Return the short form for a program, which has no --verbose to be pointed to."""
    return Screen().join(_lines(report, Screen(), verbose=False)).rstrip("\n")


def render(report: Report, screen: Screen, *, verbose: bool = False) -> str:
    lines = _lines(report, screen, verbose)
    if not verbose and report.command == "check" and report.probes:
        lines += screen.wrap(_MORE, "dim")
    if screen.rows(lines) > _SCREEN_ROWS and not _is_a_clear_run(report):  # the top has scrolled away by now
        lines += [[], *_verdict(screen, report)]
    return screen.join(lines)


def _lines(report: Report, screen: Screen, verbose: bool) -> list[Line]:
    if _is_a_clear_run(report) and not verbose:
        return _clear_run(screen, report)
    lines = _verdict(screen, report)
    if install := facts.install(report.facts):
        lines += screen.wrap(install, lead=layout.indent(2))
    rows = facts.rows(report.facts)
    # Where no probe ran, at the quick level or on a broken install, the facts are what `check` has to say.
    has_all_facts = verbose or (report.command == "check" and not report.probes)
    if not has_all_facts and report.command in ("check", "probe") and (python := dict(rows).get("python")):
        lines += screen.wrap(f"Python {python}", "dim", lead=layout.indent(2))
    lines += _findings(screen, report, verbose)
    if notes := wording.notes(report):
        lines += layout.heading("Notes")
        lines += [line for note in notes for line in screen.wrap(note, lead=[("  - ", "dim")])]
    lines += layout.section(screen, "Job", job.rows(report.job))
    if verbose or any(each.id.startswith("memory.") for each in report.findings):
        lines += [[(line, "")] for line in job.chart(report.job, screen.width, ascii_only=screen.ascii_only)]
    lines += layout.section(screen, "Workload", workload.rows(report.workload))
    if verbose or report.command != "replay":  # a replay ends with what the move would cost
        lines += probe_list.long(screen, report) if verbose else probe_list.short(screen, report)
    return lines + layout.section(screen, "Facts", rows if has_all_facts else ())


def _is_a_clear_run(report: Report) -> bool:
    return report.command == "run" and report.verdict == "clear"


def _clear_run(screen: Screen, report: Report) -> list[Line]:
    """Return at most four lines, which are not wrapped, and then any fault that was fixed."""
    rows = dict(workload.rows(report.workload))
    version = at(report.facts, "mxnet", "version")
    ignored = ", ".join(dict.fromkeys(map(wording.name, report.ignored)))
    said = (
        rows.get("judged") or ("calls" in rows and f"no result was compared; calls: {rows['calls']}"),
        "; ".join(filter(None, (version and f"MXNet {version}", *job.in_brief(report.job)))),
        " ".join(filter(None, (ignored and f"Ignored {ignored}.", *report.notes))),
    )
    verdict = [*layout.GOOD.on(screen), (screen.fit(wording.headline(report)), f"bold {layout.GOOD.colour}")]
    lines = [verdict, *([*layout.indent(2), (screen.fit(text), "")] for text in said if text)]
    return lines + _findings(screen, report, verbose=False)


def _verdict(screen: Screen, report: Report) -> list[Line]:
    mark = layout.mark(report.verdict)
    return screen.wrap(wording.headline(report), f"bold {mark.colour}", lead=mark.on(screen))


def _findings(screen: Screen, report: Report, verbose: bool) -> list[Line]:
    """Return the findings in order, with the table of faults where its first row would stand."""
    findings = wording.in_order(report.findings)
    if at(report.facts, "mxnet", "imports") is False and not verbose:
        # Its cure is another install, which would compete with the one that mends the import.
        findings = [replace(each, remedies=()) if each.id == _SIZE_LIMIT else each for each in findings]
    in_table = [] if verbose else [each for each in findings if fault_table.holds(each, report)]
    lines: list[Line] = []
    for each in findings:
        if each not in in_table:
            lines += [[], *finding.lines(screen, each, report, verbose)]
        elif each is in_table[0]:
            lines += fault_table.lines(screen, in_table, report)
    return lines
