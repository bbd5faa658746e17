"""Setting what a call gives here against what it gave where it was recorded."""

import re
from typing import Any, Dict, List, Optional, Tuple

import mxnet as mx
import numpy

from ...judge.compare import in_words
from ...judge.directions import norm
from ...operators import domains
from ...spec.error_text import short_error
from ...spec.oracle import unflatten
from ...spec.recording import Replayed, ResultDifference, RightSide, tensor_of
from ...spec.tensor import DTYPES, Tensor
from ..rehearsal import references
from ..rehearsal.requests import named
from ..steps import interpreter
from . import one_call
from .archive import Reader, as_dense, values_of
from .distance import Distance, distance
from .one_call import Given, Place
from .referee import Referee

# Two right kernels are no further apart than this. Gradients and statistics are long sums.
_TOLERANCE, _OF_SUMS, _OF_FLOAT16 = 1e-3, 10, 10
# What is this small beside the head gradient is rounding, as is the gradient of a bias before BatchNorm.
_NEGLIGIBLE = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-10}
_UNKNOWN_ATTRIBUTE = re.compile(r"Cannot find argument '(\w+)'")
_MOST_ERROR = 1e100  # JSON has no infinity


def replay(reader: Reader, position: int, gpu: Optional[int]) -> Tuple[Replayed, float]:
    """Return what became of the call, and the largest error of its outputs that counts as rounding."""
    given = one_call.given(reader, position)
    lacking: List[str] = []
    while True:
        try:
            results = one_call.make(reader, given, gpu)
            break
        except (mx.base.MXNetError, ValueError, KeyError, TypeError) as error:
            references.forget_errors()
            unknown, attributes = _UNKNOWN_ATTRIBUTE.search(str(error)), dict(given.call.attributes)
            if not (unknown and unknown.group(1) in attributes):
                return {**_lacks(lacking), "raised": short_error(error)}, 0.0
            lacking.append(unknown.group(1))
            del attributes[lacking[-1]]
            given = given._replace(call=given.call._replace(attributes=attributes))
    found, rounding = _lacks(lacking), 0.0
    for place, number in given.recorded.items():
        difference, rounded = _compare(reader, given, place, results.get(place), number)
        if difference:  # the first, since the others follow from it
            found["difference"] = difference
            break
        rounding = max(rounding, rounded if place[0] == "output" else 0)
    return found, rounding


def _lacks(attributes: List[str]) -> Replayed:
    return {"lacks_attributes": attributes} if attributes else {}


def _compare(
    reader: Reader, given: Given, place: Place, array: Any, number: int
) -> Tuple[Optional[ResultDifference], float]:
    (part, at), before = place, tensor_of(reader.recording, number)

    def differs(error: float, detail: str, right: RightSide) -> Tuple[ResultDifference, float]:
        name = _name_of(given, place)
        found: ResultDifference = {
            "part": part,
            "index": at,
            "name": name,
            "error": error if error < _MOST_ERROR else _MOST_ERROR,
            "detail": f"{name}{detail}",
            "right": right,
        }
        return found, 0.0

    if array is None:
        return differs(_MOST_ERROR, " is not given here", "unknown")
    values, now = values_of(array), interpreter.tensor_of(array)
    # A scalar has the shape (1,) outside NumPy's semantics.
    if (now.shape or (1,), now.dtype) != (before.shape or (1,), before.dtype):
        said = f" is {now.shape} {now.dtype} here, and was {before.shape} {before.dtype}"
        return differs(_MOST_ERROR, said, "unknown")
    here, recorded = _comparable(values, now, reader.values(number), before)
    apart = distance(here, recorded)
    if not apart.off or _is_rounding(given, place, now, apart):
        return None, apart.error
    is_whole = here.size == now.elements
    ruling = Referee(given).ruling(place, here, recorded) if is_whole else None
    if ruling and ruling.is_rounding:
        return None, 0.0
    gaps = numpy.abs(here.astype("float64") - recorded).ravel()
    gaps[(numpy.isfinite(here) != numpy.isfinite(recorded)).ravel()] = numpy.inf
    worst = int(numpy.argmax(numpy.where(gaps == gaps, gaps, 0)))
    index = list(unflatten(worst, now.shape)) if is_whole and now.elements > 1 else ""
    first, second = (in_words(float(each.ravel()[worst])) for each in (here, recorded))
    said = f"{index} is {first} here, and was {second}"
    return differs(apart.error, said, ruling.right if ruling else "unknown")


def _tolerance(given: Given, place: Place, tensor: Tensor) -> float:
    part, at = place
    if not DTYPES[tensor.dtype].is_float or (part == "output" and domains.returns_positions(given.call, at)):
        return 0
    is_narrow = any(each.dtype == "float16" for each in (tensor, *given.call.inputs))
    return _TOLERANCE * (_OF_FLOAT16 if is_narrow else 1) * (1 if part == "output" else _OF_SUMS)


def _is_rounding(given: Given, place: Place, tensor: Tensor, apart: Distance) -> bool:
    if not apart.exceeds(_tolerance(given, place, tensor)):
        return True
    is_a_sum = place[0] == "gradient" and len(tensor.shape) == 1
    heads = (each for each in given.heads.values() if is_a_sum and each.size > tensor.elements)
    share = _NEGLIGIBLE.get(tensor.dtype, 0)
    return any(apart.off <= share * norm(each.astype("float64")) for each in heads)


def _comparable(here: Any, now: Tensor, recorded: Any, before: Tensor) -> Tuple[Any, Any]:
    """Return both as dense arrays. Of giant sparse ones that store the same places, only what they store."""
    if now.storage == before.storage != "default" and now.elements > 2**24:
        has_same_places = all(map(numpy.array_equal, here[1:], recorded[1:]))
        if has_same_places:
            return here[0], recorded[0]
    return as_dense(here, now).ravel(), as_dense(recorded, before).ravel()


def _name_of(given: Given, place: Place) -> str:
    """Return what a report calls that result, as in "y" or "weight.grad"."""
    part, at = place
    if part == "output":
        return f"y{at}" if len(given.stored["outputs"]) > 1 else "y"
    names: Dict[str, str] = {"gradient": "{}.grad", "update": "the new {}"}
    return names[part].format(named(given.call).inputs[at].name)
