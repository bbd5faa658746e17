"""A report's probes for a terminal."""

from __future__ import annotations

from typing import Sequence

from ..report import ProbeResult, Report
from . import layout, wording
from .screen import Line, Screen

_MOST_NAMED = 8  # in the short form: of probes that ended alike, and of the ways in which they ended
_WIDEST_ID = 34


def short(screen: Screen, report: Report) -> list[Line]:
    """Return the tally, and the probes that no finding speaks for and that the reader must know of."""
    told = {id for finding in (*report.findings, *report.ignored) for id in finding.probes}
    were_named = report.command == "probe" and len(report.probes) <= wording.MOST_PROBES_IN_FULL
    untold = [probe for probe in report.probes if not (probe.is_fault and probe.id in told)]
    if were_named:
        return _tally(screen, report) + _each(screen, untold, verbose=False)
    groups = _by_outcome([probe for probe in untold if not probe.is_conclusive])
    lines = _tally(screen, report)
    for group in groups[:_MOST_NAMED]:
        lines += _group(screen, group, verbose=False)
    if rest := sum(map(len, groups[_MOST_NAMED:])):
        lines += screen.wrap(f"and {rest:,} more without a verdict", "dim", lead=layout.indent(4))
    return lines


def long(screen: Screen, report: Report) -> list[Line]:
    listed, summed_up = wording.summarise_passed_rehearsals(report.probes)
    lines = _tally(screen, report)
    if len(listed) <= wording.MOST_PROBES_IN_FULL:
        lines += _each(screen, listed, verbose=True)
    else:
        lines += _each(screen, [probe for probe in listed if _needs_own_row(probe)], verbose=True)
        for group in _by_outcome([probe for probe in listed if not _needs_own_row(probe)]):
            lines += _group(screen, group, verbose=True)
    if summed_up:
        lines += screen.wrap(summed_up, lead=layout.indent(2) + layout.GOOD.on(screen))
    return lines


def _needs_own_row(probe: ProbeResult) -> bool:
    return probe.limit is not None or (probe.call is not None and probe.outcome != "skipped")


def _tally(screen: Screen, report: Report) -> list[Line]:
    return [[], *screen.wrap(wording.tally(report), lead=layout.title("Probes"))] if report.probes else []


def _by_outcome(probes: Sequence[ProbeResult]) -> list[list[ProbeResult]]:
    groups: dict[tuple[str, str], list[ProbeResult]] = {}
    for probe in wording.probes_in_order(probes):
        detail = "" if probe.outcome == "passed" else probe.detail
        groups.setdefault((probe.outcome, detail), []).append(probe)
    return list(groups.values())


def _group(screen: Screen, group: Sequence[ProbeResult], verbose: bool) -> list[Line]:
    first = group[0]
    if len(group) == 1:
        return _each(screen, group, verbose)
    detail = f": {first.detail}" if first.detail and first.outcome != "passed" else ""
    names = [wording.probe_name(probe) for probe in group]
    if not verbose and len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED:,} more"]
    return [
        *screen.wrap(f"{len(group):,} {wording.outcome(first)}{detail}", lead=_mark(screen, first)),
        *screen.wrap(", ".join(names), "dim", lead=layout.indent(6)),
    ]


def _each(screen: Screen, probes: Sequence[ProbeResult], verbose: bool) -> list[Line]:
    width = min(max((len(wording.probe_name(probe)) for probe in probes), default=1), _WIDEST_ID)
    lines = []
    for probe in wording.probes_in_order(probes):
        title = (
            f"{wording.probe_name(probe).ljust(width)}  {wording.outcome(probe):14}  {wording.case(probe)}"
        )
        if len(title.rstrip()) + 4 > screen.width:
            title = " ".join(title.split())
        said = screen.wrap(title, lead=_mark(screen, probe))
        if verbose and screen.width >= 100 and (cost := wording.cost(probe)):
            said = screen.tag(said, cost, "dim")
        lines += said
        for remark in (*wording.remarks(probe), *(wording.verbose_details(probe) if verbose else ())):
            lines += screen.wrap(remark, "dim", lead=layout.indent(6))
    return lines


def _mark(screen: Screen, probe: ProbeResult) -> Line:
    if probe.is_fault:
        mark = layout.BAD
    elif probe.outcome == "passed":
        mark = layout.GOOD
    else:
        mark = layout.SKIP if probe.is_conclusive else layout.OPEN
    return layout.indent(2) + mark.on(screen)
