"""The batch at which a job's call or graph stays within 32-bit sizes."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Iterable

from ...engine import limits
from ...report import Finding, Remedy
from ...rules.sizes import INT32_SIZES, OVERFLOW, WORKSPACE
from ...units import INT32_MAX_ELEMENTS
from ...worker.spec.sizing import Graph
from ..preflight.findings.batch import with_the_limit
from . import decoding
from .sessions import size_of

if TYPE_CHECKING:
    from .verdicts import Verdicts

_WORKSPACE_MARGIN = 0.9  # a workspace is scaled up from a smaller call, so it is known only this well


def with_the_batch(findings: Iterable[Finding], verdicts: Verdicts) -> list[Finding]:
    """Return the findings, of which those about a size name the batch that fits, if one does."""
    return [_advised(finding, verdicts) for finding in findings]


def _advised(finding: Finding, verdicts: Verdicts) -> Finding:
    message = verdicts.message
    is_of_a_size = finding.id in (INT32_SIZES.id, OVERFLOW.id, WORKSPACE.id)
    if not is_of_a_size or message["about"] == "copy":
        return finding
    is_graph = message["about"] == "graph"
    graph = decoding.graph_of(message) if is_graph else decoding.as_graph(decoding.call_of(message))
    if not (graph.inputs and graph.inputs[0].shape):
        return finding
    batch = graph.inputs[0].shape[0]
    if finding.id == WORKSPACE.id:
        most = int(batch * _WORKSPACE_MARGIN * _share_that_fits(finding, verdicts))
    else:
        most = _largest_batch(graph, verdicts)
    if not 0 < most < batch:
        return finding
    advice = Remedy(
        f"Use a batch of at most {most:,}, if the input's first axis ({batch:,} long) is the batch."
    )
    return replace(with_the_limit(finding, most), remedies=(advice, *finding.remedies))


def _share_that_fits(finding: Finding, verdicts: Verdicts) -> float:
    """Return the share of its size at which no workspace of the finding's calls would overflow, or 0."""
    shares = (
        (limits.of_workspace(result.elements, result.workspace_bytes).last_good or 0) / result.elements
        for _, result in verdicts.results.measured
        if result.id in finding.probes and result.elements and result.workspace_bytes
    )
    return min(shares, default=0)


def _largest_batch(graph: Graph, verdicts: Verdicts) -> int:
    """Return the largest batch that keeps each tensor within the limit, or 0.

    A job does not say which inputs have a batch. The guesses are the first one alone, and then all that are
    as long: MXNet sizes no other batch of a wrong guess.
    """
    alike = [each for each in graph.inputs if each.shape[:1] == graph.inputs[0].shape[:1]]
    for count in sorted({1, len(alike)}):
        inputs = (each._replace(batch_axis=0) if each in alike[:count] else each for each in graph.inputs)
        sizing = size_of(verdicts.session, graph._replace(inputs=tuple(inputs)))
        large = [tensor for tensor in sizing.tensors if tensor.elements > INT32_MAX_ELEMENTS]
        if sizing.max_batch_by_index and large and all(tensor.growth for tensor in large):
            return sizing.max_batch_by_index
    return 0
