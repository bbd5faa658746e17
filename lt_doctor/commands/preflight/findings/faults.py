"""The faults that a workload would meet. What `check` warns of is an error here, since it will happen."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Iterator

from ....report import Finding, Remedy
from ....rules.faults import SHAPE_MISMATCH, SPARSE_DENSIFIED
from ....units import format_bytes, format_shape
from ....worker.operators import table
from ....worker.spec.sizing import Sizing


def from_sizing(sizing: Sizing) -> Iterator[Finding]:
    """Yield the faults that the graph alone shows."""
    for wrong in sizing.mismatches:
        own = table.lookup(wrong.operator).misfit
        yield SHAPE_MISMATCH.finding(
            severity="error",
            basis="predicted",
            subject=own.subject if own else wrong.layer,
            summary=own.summary.format(layer=wrong.layer)
            if own
            else f"{wrong.name} does not have the shape that {wrong.layer} needs",
            evidence=[
                f"{wrong.layer}: {wrong.name} is {format_shape(wrong.declared)}, "
                f"where data of {format_shape(wrong.data_shape)} needs {format_shape(wrong.needed)}"
            ],
            remedies=[Remedy(own.advice)] if own else [],
            places=[wrong.layer],
        )
    if refused := sizing.rejection:
        yield SHAPE_MISMATCH.finding(
            severity="error",
            basis="predicted",
            subject=refused.layer,
            summary=f"{refused.layer} ({refused.operator}) does not accept its inputs",
            evidence=[f"Its inputs: {', '.join(map(format_shape, refused.input_shapes))}", refused.message],
            places=[refused.layer],
        )
    yield from _fallbacks(sizing)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Return one finding for each cause, however many layers meet it."""
    causes: dict[tuple[str, str | None], Finding] = {}
    for finding in findings:
        first = causes.setdefault((finding.id, finding.subject), finding)
        said = {remedy.text for remedy in first.remedies}
        causes[finding.id, finding.subject] = replace(
            first,
            basis="measured" if finding.basis == "measured" else first.basis,
            evidence=tuple(dict.fromkeys((*first.evidence, *finding.evidence))),
            remedies=(*first.remedies, *(remedy for remedy in finding.remedies if remedy.text not in said)),
            probes=tuple(dict.fromkeys((*first.probes, *finding.probes))),
            places=tuple(dict.fromkeys((*first.places, *finding.places))),
        )
    return list(causes.values())


def _fallbacks(sizing: Sizing) -> Iterator[Finding]:
    """Yield a warning for each dense copy: the values stay right, and the memory estimate counts it."""
    for node in sizing.steps:
        for tensor in (sizing.tensors[position] for position in node.densified):
            yield SPARSE_DENSIFIED.finding(
                severity="warning",
                basis="predicted",
                subject=node.operator,
                summary=f"{node.operator} makes its sparse input dense",
                evidence=[
                    f"{node.layer}: {tensor.name} {format_shape(tensor.shape)} "
                    f"becomes {format_bytes(tensor.dense_bytes)}"
                ],
                remedies=[Remedy("Use an operator with a sparse kernel here, such as sparse.dot.")],
                places=[node.layer],
            )
