"""The one batch that advice names."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection, Iterator, Mapping

from ....report import Finding, Remedy


def advised(
    findings: list[Finding], safe: int | None, rehearsed: Collection[str], limits: Mapping[str, int]
) -> Iterator[Finding]:
    """Yield the findings with the batch to use.

    By finding id, `limits` has the largest batch within each, and `rehearsed` those that a run cleared.
    """
    for finding in findings:
        if most := limits.get(finding.id):
            finding = with_the_limit(finding, most)
        if safe and (most or finding.id in rehearsed):
            advice = Remedy(f"Use a batch of {safe:,}.", verified=True if finding.id in rehearsed else None)
            finding = replace(finding, remedies=(advice, *finding.remedies))
        yield finding


def with_the_limit(finding: Finding, most: int) -> Finding:
    """Return the finding with the largest batch that its limit allows, as evidence."""
    first, rest = finding.evidence[:1], finding.evidence[1:]
    return replace(finding, evidence=(*first, f"This limit allows a batch of {most:,}.", *rest))
