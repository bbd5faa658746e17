"""Turning the occurrences of messages into findings: one for each cause, the root cause first."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from ...report import Facts, Finding, Remedy, Report
from ...report.facts import has_int64
from ...rules import faults, gpu, memory, sizes
from ...rules.install import causes as install
from ...rules.registry import CAUSES
from ...worker.operators.families.normalisation import BATCH_NORM_AXIS
from . import advice, root_causes, shapes
from .messages import build_facts, crashes, cuda_libraries
from .occurrences import Meaning, Occurrence
from .root_causes import NEAR_LINES, OccurrenceIndex

_CONFIDENCES = ("certain", "likely", "possible")
# Further from a crash than this, a call of BatchNorm is only a part of the model.
_BATCH_NORM_LINES = 45
_NO_SYMPTOM = (
    "This text holds no symptom that lt-doctor knows, which does not mean that the job was sound: "
    "wrong numbers leave no trace in a log. Run `lt-doctor check` on the box."
)
# What a finding may follow from, wherever the two stand in a pasted issue.
_FOLLOWS_FROM = {
    memory.HOST.id: (faults.SPARSE_DENSIFIED.id,),
    memory.GPU.id: (faults.SPARSE_DENSIFIED.id,),
    gpu.CPU_ONLY_BUILD.id: (install.CONFLICTING_PACKAGES.id,),
}
_OF_A_SIZE = (
    sizes.OVERFLOW,
    sizes.INT32_SIZES,
    memory.HOST,
    memory.GPU,
    gpu.LAUNCH_LIMIT,
    faults.CRASH_NATIVE,
)


def report(
    occurrences: Sequence[Occurrence],
    gaps: Sequence[str] = (),
    notes: Sequence[str] = (),
    facts: Facts | None = None,
) -> Report:
    """Return the report of these occurrences. `gaps` say what was not read, and leave it incomplete.

    Without the `facts` of an install that was examined, they are taken from the text.
    """
    facts, index = facts or build_facts.facts(occurrences), OccurrenceIndex(occurrences)
    groups = root_causes.causes(occurrences, index, facts)
    findings = [_finding(cause, group, index, facts) for cause, group in groups.items()]
    findings = [replace(finding, caused_by=_cause_of(groups[finding.id], groups)) for finding in findings]
    findings = _with_build_limit(_with_batch_norm(findings, groups, index, facts), facts)
    findings.sort(key=lambda finding: finding.caused_by is not None)
    if not findings:
        unknown = index.of(crashes.FATAL_ERROR)[:1]
        gaps = [
            *gaps,
            *(f"An error of no known cause is in {e.log.place(e.line)}." for e in unknown),
            _NO_SYMPTOM,
        ]
    return Report("explain", complete=not gaps, facts=facts, findings=tuple(findings), notes=(*gaps, *notes))


def _cause_of(group: list[Occurrence], groups: dict[str, list[Occurrence]]) -> str | None:
    first = group[0]
    for cause, others in groups.items():
        if others is group:
            continue
        if first.meaning.role != "error" and root_causes.earlier(first, others):
            return cause
        if cause in _FOLLOWS_FROM.get(first.meaning.kind, ()) and others[0].line <= first.line + NEAR_LINES:
            return cause
    return None


def _finding(cause: str, group: list[Occurrence], index: OccurrenceIndex, facts: Facts) -> Finding:
    group = sorted(group, key=lambda occurrence: _CONFIDENCES.index(occurrence.confidence))
    lines = _quotes(group)
    if any(occurrence.meaning.kind != cause for occurrence in group):
        lines.append("The build's features have INT64 on: the job may have loaded another libmxnet.")
    probes = list(dict.fromkeys(occurrence.meaning.probe for occurrence in group if occurrence.meaning.probe))
    shape = _shape(cause, group, index)
    own = group[0].meaning.advice
    summary, remedies = own.summary if own else None, advice.remedies(cause, group, facts, probes)
    if cause == faults.CRASH_NATIVE.id:
        crash = _crash(group)
        mention = index.nearest(crashes.LARGE_TENSOR, group[0], NEAR_LINES)
        summary = f"The process crashes in {crash.library}" if crash.library else None
        remedies = advice.for_a_crash(crash, bool(shape or mention or index.of(sizes.OVERFLOW.id)), facts)
        if not crash.is_under_mxnet:
            shape = None
        elif mention and not shape:
            lines += _quotes([mention])
    if any("_STATUS_" in occurrence.quote for occurrence in group):
        lines += _quotes(index.of(cuda_libraries.OTHER_CUDNN))
    if shape:
        elements = shape.meaning.value.elements
        size = f"{elements:,} elements: {sizes.over_by(elements)}" if elements else "no elements"
        lines.append(f"{shape.log.place(shape.line)}: the shape {shape.quote} has {size}.")
    return CAUSES[cause].finding(
        summary=summary,
        subject=own.subject if own else None,
        evidence=dict.fromkeys(lines),
        remedies=remedies,
        probes=probes,
        confidence=group[0].confidence,
    )


def _crash(group: list[Occurrence]) -> crashes.Crash:
    """Return the crash that names a library, if any does: the shell names a crash again after its stack."""
    each: list[crashes.Crash] = [occurrence.meaning.value for occurrence in group]
    return next((crash for crash in each if crash.library), each[0])


def _shape(cause: str, group: list[Occurrence], index: OccurrenceIndex) -> Occurrence | None:
    """Return the printed shape that bears on a cause whose own message has no size."""
    if cause == faults.CRASH_ZERO_SIZE.id:
        return index.nearest(shapes.EMPTY, group[0])
    has_a_size = any(isinstance(each.meaning.value, int) and each.meaning.value for each in group)
    if CAUSES[cause] in _OF_A_SIZE and not has_a_size and not group[0].meaning.advice:
        return index.nearest(shapes.LARGE, group[0])
    return None


def _quotes(group: list[Occurrence]) -> list[str]:
    """Return the lines of evidence. A message that several logs hold is quoted from the first."""
    by_meaning: dict[Meaning, list[Occurrence]] = {}
    for occurrence in group:
        by_meaning.setdefault(occurrence.meaning, []).append(occurrence)
    lines = []
    for first, *others in list(by_meaning.values())[: advice.MOST_MESSAGES]:
        again = [f"{first.count:,} times, to line {first.last_line}"] if first.count > 1 else []
        if more_logs := len({other.log for other in others} - {first.log}):
            again.append(f"and in {more_logs:,} more of the logs")
        times = f" ({', '.join(again)})" if again else ""
        lines += [
            f"{first.log.place(first.line)}{times}: {first.quote}",
            *filter(None, [first.meaning.detail]),
        ]
    if len(by_meaning) > advice.MOST_MESSAGES:
        last = max(group, key=lambda each: each.last_line)
        lines.append(f"and more of the kind, up to {last.log.place(last.last_line)}")
    return lines


def _with_batch_norm(
    findings: list[Finding], groups: dict[str, list[Occurrence]], index: OccurrenceIndex, facts: Facts
) -> list[Finding]:
    """Blame BatchNorm's parameters for a crash that has a call of it nearby, and no error before it."""
    crash = next((f for f in findings if f.id == faults.CRASH_NATIVE.id and not f.caused_by), None)
    if crash is None or faults.SHAPE_MISMATCH.id in groups:
        return findings
    group = groups[crash.id]
    is_heap = any(occurrence.meaning.value.how == "heap" for occurrence in group)
    call = index.nearest(crashes.BATCH_NORM_CALL, group[0], NEAR_LINES if is_heap else _BATCH_NORM_LINES)
    has_another_cause = _crash(group).library or (not is_heap and index.nearest(shapes.LARGE, group[0]))
    if call is None or has_another_cause or _crash(group).how == "division":
        return findings
    remedies = (Remedy(BATCH_NORM_AXIS), *advice.confirmation(crash.id, ["batch_norm.params"], facts))
    root = faults.SHAPE_MISMATCH.finding(
        subject="batch_norm",
        summary="BatchNorm's parameters may be shorter than its axis",
        evidence=[*_quotes([call]), "It then writes past their end, whatever the tensor's size."],
        remedies=remedies,
        probes=["batch_norm.params"],
        confidence="likely" if is_heap else "possible",
    )
    symptom = replace(crash, caused_by=root.id, remedies=remedies, probes=root.probes)
    return [root, *(symptom if finding is crash else finding for finding in findings)]


def _with_build_limit(findings: list[Finding], facts: Facts) -> list[Finding]:
    """Blame the build for an overflow, if the build is known to count in 32 bits."""
    overflow = next((finding for finding in findings if finding.id == sizes.OVERFLOW.id), None)
    has_guard = any(finding.id == sizes.INT32_SIZES.id for finding in findings)
    if overflow is None or not (has_guard or has_int64(facts) is False):
        return findings
    symptom = replace(overflow, caused_by=sizes.INT32_SIZES.id, remedies=overflow.remedies[:1])
    linked = [symptom if finding is overflow else finding for finding in findings]
    if has_guard:
        return linked
    evidence = (*overflow.evidence, "The build's features have INT64_TENSOR_SIZE off.")
    return [
        replace(overflow, id=sizes.INT32_SIZES.id, summary=sizes.INT32_SIZES.title, evidence=evidence),
        *linked,
    ]
