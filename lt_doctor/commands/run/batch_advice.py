"""The batch at which a job's call or graph stays within 32-bit sizes."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Iterator

from ...engine.session import Session
from ...report import Finding, Remedy
from ...rules.sizes import INT32_SIZES, OVERFLOW
from ...units import INT32_MAX_ELEMENTS
from ...worker.guard_messages import Message
from ...worker.spec.sizing import Graph
from ..preflight.findings.batch import with_the_limit
from . import decoding
from .sessions import size_of

_USE = "Use a batch of at most"


def with_the_batch(findings: Iterable[Finding], session: Session, message: Message) -> list[Finding]:
    """Return the findings, of which those about a size name the batch that fits, if one does."""
    return [
        _advised(each, session, message)
        if each.id in (INT32_SIZES.id, OVERFLOW.id)
        and not any(it.text.startswith(_USE) for it in each.remedies)
        else each
        for each in findings
    ]


def _advised(finding: Finding, session: Session, message: Message) -> Finding:
    for graph in _with_a_batch_axis(message):
        sizing = size_of(session, graph)
        large = [tensor for tensor in sizing.tensors if tensor.elements > INT32_MAX_ELEMENTS]
        if (most := sizing.max_batch_by_index) and large and all(tensor.growth for tensor in large):
            advice = Remedy(
                f"{_USE} {most:,}, if the input's first axis ({graph.batch:,} long) is the batch."
            )
            return replace(with_the_limit(finding, most), remedies=(advice, *finding.remedies))
    return finding


def _with_a_batch_axis(message: Message) -> Iterator[Graph]:
    """Yield its graph with a batch in the first input alone, and with one in each input of that length.

    A job does not say which inputs have one, and MXNet sizes no other batch of a wrong guess.
    """
    if message["about"] not in ("call", "graph"):
        return
    is_graph = message["about"] == "graph"
    graph = decoding.graph_of(message) if is_graph else decoding.as_graph(decoding.call_of(message))
    if not (graph.inputs and graph.inputs[0].shape):
        return
    alike = [each for each in graph.inputs if each.shape[:1] == graph.inputs[0].shape[:1]]
    for count in sorted({1, len(alike)}, reverse=is_graph):
        batched = (each._replace(batch_axis=0) if each in alike[:count] else each for each in graph.inputs)
        yield graph._replace(inputs=tuple(batched))
