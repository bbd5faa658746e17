"""What the text and the Markdown both say about a verdict, a finding and a probe."""

from __future__ import annotations

import re
from collections import Counter
from typing import Sequence

from ..report import SEVERITIES, Finding, Fixed, Limit, ProbeResult, Remedy, Report
from ..report.lookup import at
from ..units import format_bytes, format_shape, plural
from . import calls, job

MOST_PROBES_IN_FULL = 20
UNUSUAL = "the stock wheel of this version does not do this"
_MOST_PLACES, _MOST_EVIDENCE = 3, 8
_ALL_CLEAR = {
    "preflight": "nothing found that would stop this workload",
    "explain": "nothing in this log calls for a fix",
    "replay": "the step computes the same as where it was recorded",
}


def headline(report: Report) -> str:
    """Return the verdict in words that claim no more than it covers."""
    count = Counter(finding.severity for finding in report.findings)
    warnings = plural(count["warning"], "warning") if count["warning"] else ""
    # An abridged report may have a verdict, and none of the findings that led to it.
    found = {severity: f"{count[severity]:,} found" if count[severity] else "" for severity in SEVERITIES}
    if report.verdict == "errors":
        parts = ["Errors", found["error"], warnings and f"with {warnings}"]
        parts.append("" if report.complete else "and the run is incomplete")
    elif report.verdict == "inconclusive":
        parts = ["Inconclusive", _why_inconclusive(report), warnings and f"{warnings} so far"]
    elif report.verdict == "warnings":
        parts = ["Warnings", found["warning"]]
    elif report.command == "run":
        was_clean = not (report.ignored or any(finding.fixed for finding in report.findings))
        seen = job.work(report.job)
        parts = ["Clear", f"nothing found in {seen}" if seen and was_clean else seen or "nothing found"]
    else:
        passed = sum(probe.outcome == "passed" for probe in report.probes)
        said = f"{plural(passed, 'probe')} passed" if passed else "nothing found"
        parts = ["Clear", _ALL_CLEAR.get(report.command, said)]
    if fixed := sum(finding.fixed is not None for finding in report.findings):
        parts.append(f"{plural(fixed, 'fault')} fixed")
    if report.ignored:
        parts.append(f"{len(report.ignored)} ignored")
    caveat = " (facts only: no probe was run)" if report.level == "quick" and not report.probes else ""
    rest = ", ".join(filter(None, parts[1:]))
    return parts[0] + (rest and f": {rest}") + caveat


def _why_inconclusive(report: Report) -> str:
    unsettled = sum(not probe.is_conclusive for probe in report.probes)
    if unsettled:
        return f"{unsettled:,} of {plural(len(report.probes), 'probe')} gave no verdict"
    if report.command == "explain" and not report.findings:
        return "no known symptom in this log"
    return "not everything could be checked"


def in_order(findings: Sequence[Finding]) -> list[Finding]:
    """Sort the findings: the unusual first, then the gravest, and a cause before its symptoms."""
    rank = {severity: -n for n, severity in enumerate(SEVERITIES)}
    return sorted(
        findings, key=lambda f: (f.usual is not False, rank.get(f.severity, -1), f.caused_by is not None)
    )


def name(finding: Finding) -> str:
    """Return the finding's name as `--ignore` takes it."""
    return f"{finding.id}:{finding.subject}" if finding.subject else finding.id


def applied(fixed: Fixed) -> str:
    """Return where a cure was applied, how often, and what it was."""
    return f"{plural(fixed.calls, 'call')}{fixed.where and ' at '}{fixed.where}: {fixed.cure}"


def notes(report: Report) -> list[str]:
    return [*report.notes, *(f"Ignored {_at_its_places(each)}: {each.summary}" for each in report.ignored)]


def _at_its_places(finding: Finding) -> str:
    return " at ".join(
        filter(None, (name(finding), "; ".join(_first(list(finding.places), _MOST_PLACES, "place"))))
    )


def faults(finding: Finding, report: Report) -> list[ProbeResult]:
    """Return the probes that showed the finding."""
    failed = {probe.id: probe for probe in report.probes if probe.is_fault} if finding.probes else {}
    return [failed[id] for id in finding.probes if id in failed]


def places(finding: Finding, report: Report) -> list[str]:
    """Return where in the user's model or script the finding's calls are made."""
    made = [probe.call for probe in faults(finding, report) if probe.call]
    # A call that is made at several places has one probe, whose own place may be an ignored one.
    made = [call for call in made if not finding.places or call.get("where") in finding.places]
    said = "\n".join((*finding.evidence, *(call.get("where") or "" for call in made)))
    others = [each for each in finding.places if not _names(said, each)]
    return list(dict.fromkeys(filter(None, (*map(calls.place, made), *others))))


def _names(text: str, place: str) -> bool:
    """Return whether one line of the text has each part of the place, perhaps with words between."""
    parts = [re.compile(rf"(?<!\w){re.escape(part)}(?!\w)") for part in place.split(", ")]
    return any(all(part.search(line) for part in parts) for line in text.split("\n"))


def evidence_rows(finding: Finding, report: Report, *, whole: bool) -> list[tuple[str, list[str]]]:
    """Return the labelled rows between a finding's summary and its cures."""
    where, evidence = places(finding, report), list(finding.evidence)
    if not whole:
        where, evidence = _first(where, _MOST_PLACES, "call"), _first(evidence, _MOST_EVIDENCE, "line")
    if not evidence and finding.basis == "predicted":
        evidence = ["not run on this box"]
    rows: list[tuple[str, list[str]]] = [
        ("where", where),
        (finding.basis, evidence),
        ("limit", [_bounds(probe.limit) for probe in faults(finding, report) if probe.limit]),
        ("unusual", [UNUSUAL if finding.usual is False else ""]),
        ("diagnosis", [finding.confidence or ""]),
        ("cause", [finding.caused_by or ""]),
    ]
    return [(label, said) for label, said in rows if any(said)]


def _first(lines: list[str], most: int, noun: str) -> list[str]:
    if len(lines) <= most + 1:
        return lines
    return [*lines[:most], f"and {len(lines) - most:,} more {noun}s, in the full report"]


def best_remedy(finding: Finding) -> Remedy | None:
    """Return the first remedy that worked on this box, else the first that was not seen to fail."""
    ranked = sorted(finding.remedies, key=lambda remedy: not remedy.verified)
    return next((remedy for remedy in ranked if remedy.verified is not False), None)


def verification(remedy: Remedy) -> str:
    return {True: "verified here", False: "tried here: did not help", None: ""}[remedy.verified]


def repro(finding: Finding, report: Report) -> tuple[str, ...] | None:
    """Return the command that writes a stand-alone script for a measured fault."""
    for probe in faults(finding, report):
        if probe.call:
            arguments = calls.arguments(probe.call)
        elif report.command != "check" and probe.elements:  # the others may have run it at another size
            arguments = (probe.id, "--size", str(probe.elements))
        else:
            arguments = (probe.id,)
        if arguments:
            return ("lt-doctor", "probe", *arguments, "--repro", "repro.py")
    return None


def probe_name(probe: ProbeResult) -> str:
    """Return a probe's id, or a rehearsal's operator and place, since its id is only a digest."""
    if probe.call is None:
        return probe.id
    return " at ".join(filter(None, (probe.call["operator"], probe.call.get("where"))))


def outcome(probe: ProbeResult) -> str:
    return probe.outcome.replace("_", " ")


def tally(report: Report) -> str:
    """Return how many probes had each outcome, with the passes that a long job's report does not list."""
    counts = Counter(map(outcome, report.probes))
    if isinstance(unlisted := at(report.workload, "unlisted_passes"), int):
        counts += Counter(passed=unlisted)
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())


def case(probe: ProbeResult) -> str:
    return " ".join(filter(None, (format_shape(probe.shape) if probe.shape else "", probe.dtype)))


def cost(probe: ProbeResult) -> str:
    parts = (
        probe.seconds is not None and f"{probe.seconds:.1f} s",
        probe.peak_bytes and format_bytes(probe.peak_bytes),
        probe.memory,
    )
    return ", ".join(part for part in parts if isinstance(part, str) and part)


def remarks(probe: ProbeResult) -> list[str]:
    said = [probe.detail]
    if probe.needs_bytes and format_bytes(probe.needs_bytes) not in probe.detail:
        said.append(f"needs {format_bytes(probe.needs_bytes)}")
    if probe.limit:
        said.append(limit(probe.limit))
    return list(filter(None, said))


def verbose_details(probe: ProbeResult) -> list[str]:
    """Return what only the long forms say of a probe."""
    parts = (
        probe.id if probe.call else "",
        "" if probe.relative_error is None else f"relative error {probe.relative_error:.2g}",
        "from the cache" if probe.cached else "",
    )
    return [", ".join(filter(None, parts))] if any(parts) else []


def limit(found: Limit) -> str:
    return "limit: " + ("; ".join(filter(None, (_bounds(found), found.note))) or "not found")


def _bounds(found: Limit) -> str:
    good = f"right up to {found.last_good:,}" if found.last_good is not None else ""
    bad = f"fails at {found.first_bad:,}" if found.first_bad is not None else ""
    bounds = ", ".join(filter(None, (good, bad)))
    return bounds and f"{bounds} elements"


def summarise_passed_rehearsals(probes: Sequence[ProbeResult]) -> tuple[list[ProbeResult], str]:
    """Return the probes to list, and a sentence for a model's hundreds of rehearsals that passed."""
    passed = [probe for probe in probes if probe.call and probe.outcome == "passed"]
    if len(passed) <= MOST_PROBES_IN_FULL:
        return list(probes), ""
    operators = Counter(probe.call["operator"] for probe in passed if probe.call)
    said = f"{len(passed):,} rehearsals passed"
    if cached := sum(probe.cached for probe in passed):
        said += f", {cached:,} of them from the cache"
    if errors := [probe.relative_error for probe in passed if probe.relative_error is not None]:
        said += f", with a relative error of at most {max(errors):.2g}"
    said += ": " + ", ".join(f"{count:,} {operator}" for operator, count in operators.most_common())
    return [probe for probe in probes if not (probe.call and probe.outcome == "passed")], said


def probes_in_order(probes: Sequence[ProbeResult]) -> list[ProbeResult]:
    """Sort the probes: faults, then those without a verdict, then the rest."""
    return sorted(probes, key=lambda p: (not p.is_fault, p.is_conclusive, p.outcome != "passed"))
