"""The findings of a large array that a job is about to copy in from NumPy."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator

from ...engine.plan import find
from ...engine.trial import Trial
from ...report import Finding, Measured
from ...report.facts import has_int64
from ...rules.outcomes import from_probes
from ...units import INT32_MAX_ELEMENTS
from ...worker.spec.probe import PAST_4G
from ...worker.spec.tensor import DTYPES, Tensor
from . import decoding, live_findings
from .verdicts import Verdicts, raises


def findings(verdicts: Verdicts) -> Iterator[Finding]:
    session, tensor = verdicts.session, decoding.tensor_of(verdicts.message["inputs"][0], "the array")
    if tensor.dtype not in DTYPES:
        return
    if tensor.elements > INT32_MAX_ELEMENTS and has_int64(session.facts) is False:
        yield from verdicts.past_the_limit(
            [tensor], _large_copy(verdicts, tensor), f"the copy at {verdicts.where}"
        )
        return
    doing = f"{verdicts.where}: copying in"
    shortages = list(live_findings.too_large_to_hold(tensor, doing, verdicts.message["host_copies"]))
    yield from shortages
    if tensor.elements > INT32_MAX_ELEMENTS and not shortages:
        measured = _large_copy(verdicts, tensor)
        verdicts.results.add_probe(measured)
        if not measured.result.is_conclusive:
            verdicts.results.leave_unjudged(f"the copy at {verdicts.where}: {measured.result.detail}")
        found = [
            verdicts.placed(replace(f, severity="error")) for f in from_probes([measured], session.facts)
        ]
        yield from verdicts.expect(found, measured.result.detail) if raises(measured) else found


def _large_copy(verdicts: Verdicts, tensor: Tensor) -> Measured:
    probe = find("numpy_copy.elements")
    return verdicts.session.measure(Trial(probe, PAST_4G if tensor.elements >= 2**32 else probe.size))
