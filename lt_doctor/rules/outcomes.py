"""Findings from the outcomes of probes: one a cause, each with the cures that were tried."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Iterator, Sequence

from ..report import Facts, Finding, Measured, ProbeResult, Remedy, Severity
from ..report.facts import has_int64
from ..units import INT32_MAX_ELEMENTS, format_bytes, format_shape, plural
from ..worker.spec.probe import Probe
from . import faults, sizes
from .cause import Cause
from .classifier import cause_of
from .registry import CAUSES

_MOST_EVIDENCE = 4
_VERBS = {
    "wrong_result": "is silently wrong",
    "crashed": "crashes the process",
    "raised": "raises an error",
    "refused": "refuses",
}
# For the causes whose own title would not say which operator is meant.
_SUMMARIES = {
    "precision.index": "{operator} silently rounds indices past 16,777,216",
    "precision.accumulation": "{operator} is silently wrong on long sums",
    "size.workspace": "{operator} fails where its hidden workspace overflows",
    "shape.mismatch": "{operator} does not check that its parameters fit its axis",
    "sparse.densified": "{operator} silently makes sparse data dense",
    "memory.allocation-churn": "{operator} allocates more than its budget",
}


def from_probes(measured: Sequence[Measured], facts: Facts, severity: Severity = "warning") -> list[Finding]:
    of_build: list[Measured] = []
    groups: dict[tuple[Cause, str], list[Measured]] = {}
    for each in measured:
        if sizes.is_build_limit(each.result, facts):
            of_build.append(each)
        elif each.result.is_fault:
            cause = CAUSES[each.result.cause or cause_of(each.probe, each.result, facts)]
            groups.setdefault((cause, each.probe.subject), []).append(each)
    unrun = sum(result.skip_reason == "same_limit" for _, result in measured)
    findings = [*_of_build(of_build, unrun, facts)]
    findings += [_of_operator(cause, name, group, facts) for (cause, name), group in groups.items()]
    return [replace(finding, severity=severity) for finding in findings]


def _of_build(measured: list[Measured], unrun: int, facts: Facts) -> Iterator[Finding]:
    if not measured:
        return
    refused = [each for each in measured if each.result.outcome == "refused"]
    overflowed = [each for each in measured if each.result.outcome != "refused"]
    remedies = sizes.int32_remedies(facts)
    evidence = _evidence(refused)
    if has_int64(facts) is False:
        evidence.append("INT64_TENSOR_SIZE is off.")
    if unrun:
        evidence.append(f"{plural(unrun, 'more probe')} would meet the same limit, and did not run.")
    yield sizes.INT32_SIZES.finding(
        basis="measured",
        evidence=evidence,
        remedies=remedies,
        probes=[probe.id for probe, _ in refused or measured],
    )
    if overflowed:
        yield sizes.OVERFLOW.finding(
            basis="measured",
            summary="Larger tensors overflow, and are not refused",
            evidence=_evidence(overflowed),
            remedies=remedies,
            probes=[probe.id for probe, _ in overflowed],
            caused_by=sizes.INT32_SIZES.id,
        )


def _of_operator(cause: Cause, operator: str, group: list[Measured], facts: Facts) -> Finding:
    results = [result for _, result in group]
    tried = _merge_cures(results)
    # An entry that isolates a cause carries the advice for it.
    isolated = sizes.WORKSPACE.id if group[0].probe.case == "workspace" else group[0].probe.cause
    is_covered = any(remedy.verified is not False for remedy in tried) and isolated == cause.id
    return cause.finding(
        basis="measured",
        summary=_summary(cause, operator, group),
        subject=operator,
        evidence=_evidence(group),
        remedies=[*tried, *([] if is_covered else _advice(cause, results, facts))],
        probes=[result.id for result in results],
    )


def _advice(cause: Cause, results: list[ProbeResult], facts: Facts) -> list[Remedy]:
    if cause is sizes.OVERFLOW:
        return sizes.overflow_remedies(facts)
    smallest = min(results, key=lambda result: result.elements or 0)
    if cause not in (faults.CRASH_NATIVE, faults.RESULT_WRONG):
        return cause.remedies
    if (smallest.elements or 0) > INT32_MAX_ELEMENTS:
        return [Remedy("Keep this operator's tensors, and each of their axes, under 2^31 elements.")]
    search = ("lt-doctor", "probe", smallest.id, "--find-limit")
    return [Remedy("Call it on smaller tensors. This finds where it turns.", (search,))]


def _summary(cause: Cause, operator: str, group: list[Measured]) -> str:
    probes, results = [probe for probe, _ in group], [result for _, result in group]
    if all(probe.case == "float16" for probe in probes):
        operator += " in float16"
    if cause.id in _SUMMARIES:
        return _SUMMARIES[cause.id].format(operator=operator)
    verb = next(
        (verb for outcome, verb in _VERBS.items() if any(r.outcome == outcome for r in results)), None
    )
    if verb is None:
        return cause.title
    fewest = min(result.elements or 0 for result in results)
    edge = "2^32" if fewest > 2**32 else "2^31"
    if fewest <= INT32_MAX_ELEMENTS:
        where = f"at {fewest:,} elements"
    elif all(probe.case in ("axis", "axis_inner") for probe in probes):
        where = f"on an axis longer than {edge}"
    else:
        where = f"past {edge} elements"
    if all(probe.call.train and probe.case != "training" for probe in probes):
        operator = f"The backward pass of {operator}"
    elif all(probe.call.spelling.numpy_mode for probe in probes):
        operator = f"{operator}, through mx.np,"
    return f"{operator} {verb} {where}"


def _evidence(group: Sequence[Measured]) -> list[str]:
    lines = []
    for probe, result in group[:_MOST_EVIDENCE]:
        lines.append(f"{result.id}, {format_shape(result.shape or ())} {result.dtype}: {result.detail}")
        lines += _limit(probe, result)
        if sizes.is_workspace_limit(result):
            lines.append(
                f"its workspace is about {format_bytes(result.workspace_bytes or 0)}, counted in 32 bits"
            )
    if len(group) > _MOST_EVIDENCE:
        lines.append(f"and {plural(len(group) - _MOST_EVIDENCE, 'more probe')}")
    return lines


def _limit(probe: Probe, result: ProbeResult) -> Iterable[str]:
    if result.limit is None:
        return []
    good = result.limit.last_good
    said = [result.limit.note] if result.limit.note else []
    if good is not None:
        rows, columns = probe.arrays.layout(good)
        said.insert(0, "right up to " + probe.arrays.terms.format(n=good, r=rows, c=columns))
    return ["; ".join(said)]


def _merge_cures(results: list[ProbeResult]) -> list[Remedy]:
    """Return each cure once for each verdict, with the names of its probes if they are not all."""
    tried: dict[Remedy, list[str]] = {}
    for result in results:
        for cure in result.cures:
            tried.setdefault(cure, []).append(result.id)
    merged = [
        cure if len(ids) == len(results) else replace(cure, text=f"{cure.text} ({', '.join(ids)})")
        for cure, ids in tried.items()
    ]
    return sorted(merged, key=lambda cure: (True, None, False).index(cure.verified))
