"""How far a rehearsal that raised an error speaks for a live call.

An operator may refuse the rehearsal's data, or the way in which it is called, and take the job's. An error
harms nothing, and the job shows it for certain. So where there is doubt, the job makes the call.
"""

from __future__ import annotations

from typing import Sequence

from ...report import Measured
from ...rules.faults import CALL_UNSUPPORTED
from ...worker.spec.tensor import Tensor

_TINY_ELEMENTS = 2**21


def fails_at_any_size(measured: Measured) -> bool:
    """By an error: a crash is never in doubt."""
    return measured.result.outcome in ("raised", "refused") and measured.probe.cause == CALL_UNSUPPORTED.id


def is_rejected(measured: Measured) -> bool:
    """MXNet rejects its attributes or its shapes, before any kernel runs. A script may catch that."""
    return fails_at_any_size(measured) and measured.result.memory is None


def is_in_doubt(measured: Measured) -> bool:
    """A cure that passes on the same data shows that the data is not at fault."""
    is_cured = any(cure.verified for cure in measured.result.cures)
    return is_rejected(measured) or (fails_at_any_size(measured) and not is_cured)


def only_has_to_run(inputs: Sequence[Tensor]) -> bool:
    """No sum of such a call is long enough to go wrong, so the job itself shows all that can."""
    return bool(inputs) and all(
        each.elements <= _TINY_ELEMENTS and each.dtype != "float16" for each in inputs
    )


def raises(measured: Measured) -> bool:
    """Return whether MXNet answers the call with an error, which a job can catch."""
    return measured.result.outcome in ("raised", "refused")
