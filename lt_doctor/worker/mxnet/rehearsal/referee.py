"""Which references a call is set against, and whose word counts where they disagree.

NumPy has the last word. MXNet's own float64 still judges what is too large for NumPy, and measures the
error of a long sum more finely, but only for an operator whose float64 kernel NumPy agrees with.
"""

from typing import Any, Optional, Sequence

import mxnet as mx
import numpy

from ...memory.folding import FoldingError
from ...operators import domains, sampling, small, table
from ...spec.call import Call
from ...spec.rehearsal import Judged, Reference
from ...spec.tensor import DTYPES
from . import inputs, opinion, positions, references, resizing
from .judging import Judge, UnjudgedError
from .running import Maker, Placement

_CONTROL_ELEMENTS = 2**14
_SHORTENED_ELEMENTS = (2**22, 2**26)  # where a sum that is kept in float16, or in float32, has gone wrong


def when_tiny(call: Call, placement: Placement, avoid: Sequence[Reference]) -> Judged:
    return _by_numpy(call, placement, avoid, None) or by_mxnet(call, placement, avoid, None)


def at_its_shape(
    call: Call,
    values: Optional[Sequence[Any]],
    placement: Placement,
    avoid: Sequence[Reference],
    maker: Optional[Maker],
) -> Judged:
    """Judge the call by NumPy alone, on the job's own values, or else on made-up data."""
    call = sampling.with_few_samples(call) if values is None else call
    data_set = inputs.CENTRED if values is None else inputs.of_the_job(call, values)
    fits = "formula" not in avoid and sampling.fits_numpy(call, resizing.largest(call).elements)
    found = opinion.judge(call, data_set, placement.gpu, maker) if fits else None
    return (
        _with_its_cause(call, found, placement, avoid, maker)
        if found
        else {"unjudged": "NumPy has no verdict"}
    )


def in_full(call: Call, placement: Placement, avoid: Sequence[Reference], maker: Optional[Maker]) -> Judged:
    first = by_mxnet(call, placement, avoid, maker)
    rounded = None if maker else positions.rounded_draw(call, placement)
    if rounded:
        return {**first, "wrong": rounded, "symptom": "index"}
    if "unjudged" in first and first["folded"]:  # it is asked again in other memory
        return first
    control = resizing.shrunk(call, _CONTROL_ELEMENTS)
    twin = references.wide_twin(control) if "wrong" in first else None
    if twin and "wrong" in (_by_numpy(twin, Placement(), avoid, None) or ()):
        first = {
            **first,
            "unjudged": "MXNet's float64 is wrong for this operator, and it is too large for NumPy",
        }
        del first["wrong"]
    fits = sampling.fits_numpy(call, resizing.largest(call).elements)
    if "wrong" in first and not first.get("at_any_size"):
        return first
    # Where the whole call agrees with MXNet's float64, NumPy only has to vouch for that kernel.
    is_vouching = "wrong" not in first and "unjudged" not in first and not callable(maker)
    asked = control if not fits else sampling.with_few_samples(call) if is_vouching else call
    second = _by_numpy(asked, placement, avoid, maker)
    if second is None:
        is_undecided = first.get("symptom") == "value" and first.get("at_any_size")
        if is_undecided:
            first["undecided"] = first.pop("wrong")
        return first
    if "wrong" in second or "changed_scalar" in second:
        return _with_its_cause(call, second, placement, avoid, maker)
    if fits and ("wrong" in first or "unjudged" in first):
        return second
    if "wrong" in first:  # when tiny, it differs from MXNet's float64 but not from NumPy
        return first
    if "unjudged" in first:
        return _shortened(call, placement, avoid, maker) or first
    return (
        {**first, "detail": f"{second['detail']}, and {first['detail']}", "by_numpy": True} if fits else first
    )


def by_mxnet(
    call: Call, placement: Placement, avoid: Sequence[Reference], maker: Optional[Maker], once: bool = False
) -> Judged:
    judge = Judge(call, placement, avoid, maker)
    try:
        return judge.judge_once() if once else judge.judge()
    except (UnjudgedError, FoldingError) as error:
        return {"unjudged": str(error), "folded": isinstance(error, FoldingError)}


def _by_numpy(
    call: Call, placement: Placement, avoid: Sequence[Reference], maker: Optional[Maker]
) -> Optional[Judged]:
    """Judge it on positive data and on centred data, unless the operator refuses the second."""
    if "formula" in avoid or not sampling.fits_numpy(call, resizing.largest(call).elements):
        return None
    first = opinion.judge(call, inputs.POSITIVE, placement.gpu, maker)
    if (first and "wrong" in first) or table.lookup(call.operator).is_random(call) or not call.inputs:
        return first
    if first and not maker and references.has_a_fraction_for_integers(call):
        first = _at_its_scalar(call, placement) or first
    try:
        second = opinion.judge(call, inputs.CENTRED, placement.gpu, maker)
    except (mx.base.MXNetError, ValueError):
        references.forget_errors()
        return first
    return second if second and (first is None or "wrong" in second) else first


def _at_its_scalar(call: Call, placement: Placement) -> Optional[Judged]:
    """Look for a changed scalar on data that equals it, which is the only place where a test can turn."""
    rounded = references.with_its_scalars_rounded(call)
    values = numpy.full(call.inputs[0].shape, float(rounded.attributes["scalar"]))
    if not opinion.is_defined(rounded, values):  # MXNet dies of an integer that is divided by zero
        return None
    found = opinion.judge(call, inputs.POSITIVE._replace(values=(values,)), placement.gpu)
    return found if found and "changed_scalar" in found else None


def _with_its_cause(
    call: Call, found: Judged, placement: Placement, avoid: Sequence[Reference], maker: Optional[Maker]
) -> Judged:
    """Put NumPy's fault down to a long sum, if the call has one and is right when it is short."""
    if maker or "wrong" not in found or not small.has_a_long_sum(call):  # a cure that fails needs no cause
        return found
    if not DTYPES[domains.data_dtype(call)].is_float:  # a few integers are enough to wrap
        return {**found, "sums": True}
    short = _by_numpy(resizing.shrunk(call), Placement(placement.gpu), avoid, None)
    return {**found, "sums": True} if short and "wrong" not in short else found


def _shortened(
    call: Call, placement: Placement, avoid: Sequence[Reference], maker: Optional[Maker]
) -> Optional[Judged]:
    """Return the fault of a giant with no reference, if its sums go wrong at a fraction of their length."""
    for elements in _SHORTENED_ELEMENTS:
        shorter = resizing.shrunk(call, elements)
        if shorter == call or resizing.largest(shorter).elements > 2 * elements:
            continue
        found = by_mxnet(shorter, placement, avoid, maker, once=True)
        if "wrong" in found and found.get("sums"):
            said = f"already on {resizing.largest(shorter).shape}, {found['wrong']}"
            return {**found, "wrong": said, "symptom": "shortened"}
    return None
