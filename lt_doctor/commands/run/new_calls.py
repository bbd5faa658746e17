"""The findings of a call that a job is about to make, or has died of."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator

from ...engine import naming
from ...engine import steps as engine_steps
from ...engine.calls import measure
from ...report import Finding, Measured
from ...rules.faults import CRASH_ZERO_SIZE
from ...worker.spec.call import Call
from . import decoding, live_findings, steps
from .new_graphs import densified
from .sessions import size_of
from .verdicts import Verdicts, fails_at_any_size, has_known_dtypes, raises


def findings(verdicts: Verdicts) -> list[Finding]:
    call = decoding.call_of(verdicts.message)
    if not decoding.computes(verdicts.message):
        return []
    found = [*_of_sparse(verdicts, call), *_of_empty(verdicts, call)]
    if verdicts.results.has_error(found):
        return found
    measured = verdicts.rehearse(call)
    if measured is None:
        return found
    if raises(measured):
        verdicts.count(measured)
        return found + verdicts.expect(verdicts.findings_of(measured), measured.result.detail)
    measured = _unless_undifferentiated(verdicts, measured)
    measured = verdicts.second_opinion(
        measured, lambda: verdicts.values.of_call(verdicts.message) if verdicts.values_file() else None
    )
    if measured.result.outcome == "passed" and not decoding.touches_a_gpu(verdicts.message):
        found += live_findings.too_large_a_result(verdicts.message, measured.result.shape or ())
    return found + verdicts.as_live([measured])


def _unless_undifferentiated(verdicts: Verdicts, measured: Measured) -> Measured:
    """Return only the forward pass of a call whose faulty gradient the job may well never ask for."""
    call, result = measured.probe.call, measured.result
    # A gradient of zeros is exactly 100% off. It is often that of a statistic of the batch.
    is_zero = result.outcome == "wrong_result" and result.relative_error == 1
    if not (call.train and result.is_fault and (is_zero or call.predicts)):
        return measured
    if any("gradient" in array for array in verdicts.message["inputs"]):
        return measured
    forward = measure(verdicts.session, call._replace(train=False), cures=False)
    if forward.result.outcome != "passed":
        return measured
    verdicts.note_if_fixable(measured)
    verdicts.expected.faulty_gradients[call.operator, call.where] = measured
    return forward


def _of_empty(verdicts: Verdicts, call: Call) -> list[Finding]:
    """Return the finding for a call that crashes on an empty input.

    Without NumPy's shapes, MXNet takes a length of 0 for an unknown one, and may read past the end.
    """
    if verdicts.message["numpy"] or all(tensor.elements for tensor in call.inputs):
        return []
    result = engine_steps.measure(verdicts.session, steps.of_call(verdicts.message), compares=False).result
    if result.outcome != "crashed":
        return []
    probe = naming.probe_of(call)
    result = replace(result, id=probe.id, call=naming.as_json(call), cause=CRASH_ZERO_SIZE.id, cures=())
    return verdicts.findings_of(Measured(probe, result))


def _of_sparse(verdicts: Verdicts, call: Call) -> Iterator[Finding]:
    sparse = [tensor for tensor in call.inputs if tensor.storage != "default"]
    if not any(tensor.dense_bytes >= live_findings.DENSE_WARNING_BYTES for tensor in sparse):
        return
    if call.operator != "cast_storage":
        yield from densified(verdicts, size_of(verdicts.session, decoding.as_graph(call)))
    elif call.attributes.get("stype") == "default":  # as the script asks, so it only has to fit
        for shortage in live_findings.too_large_to_hold(sparse[0], f"{verdicts.where}: making dense"):
            yield shortage
            yield from live_findings.densified(call.operator, sparse[0], verdicts.where)


def at_its_size(verdicts: Verdicts, was_differentiated: bool) -> Measured | None:
    """Rehearse it at its own size even if it is small. Return None for a call that no worker can make."""
    call = decoding.call_of(verdicts.message)
    if not decoding.computes(verdicts.message) or not has_known_dtypes(call):
        return None
    measured = measure(verdicts.session, call, whole=True)
    if call.train and fails_at_any_size(measured) and not was_differentiated:
        return measure(verdicts.session, call._replace(train=False), whole=True)
    return measured
