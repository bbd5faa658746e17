"""Whether a step depends on an id that is outside its axis: it is replayed with that id changed."""

from typing import Any, Container, Dict, Iterator, List, Optional

import mxnet as mx
import numpy

from ...operators.ids import id_inputs
from ...spec.call import Call
from ...spec.place import of_a_line
from ...spec.step import ENTERING, Step
from ...spec.values import BadId, first_outside, outside
from .. import array_files
from ..rehearsal import c_api
from .interpreter import Interpreter

_MOST_TRIED_ALONE = 8
_ROUNDING = 1e-5  # threads may add up a sum in another order


def find(step: Step, values_file: str, gpu: Optional[int]) -> Optional[BadId]:
    """Return an id on which the gradients depend or, with no backward pass, the step's results."""
    values = array_files.load(values_file, [each.tensor for each in step.inputs])
    found: Dict[int, BadId] = {}  # by the position of the call

    def results(changed: Container[int]) -> List[Any]:
        def look(position: int, call: Call, inputs: List[Any]) -> None:
            for slot, limits, is_bounded, ignored in id_inputs(call):
                ids = numpy.atleast_1d(inputs[slot].asnumpy())
                is_outside = outside(ids, limits, ignored)
                if is_bounded and is_outside.any():
                    place = of_a_line(call.where or "")
                    bad = first_outside(ids, is_outside, limits, {"operator": call.operator, "place": place})
                    found.setdefault(position, bad)
                    if position in changed:
                        others = numpy.where(is_outside, _other_ids(ids, limits), ids).astype(ids.dtype)
                        inputs[slot] = array_files.as_ndarray(call.inputs[slot], others, interpreter.context)

        mx.random.seed(0)
        interpreter = Interpreter(step, values, gpu)
        interpreter.before_each_call = look
        return list(_results(interpreter.run()))

    with numpy.errstate(all="ignore"):
        usual = results(())
        positions = list(found)
        if not positions or _agree(usual, results(positions)):
            return None
        if not _agree(usual, results(())):
            raise ValueError("the step gives other results each time")
        alone = positions[:_MOST_TRIED_ALONE] if len(positions) > 1 else []
        return found[next((at for at in alone if not _agree(usual, results([at]))), positions[0])]


def _other_ids(ids: Any, limits: Any) -> Any:
    """Return valid ids that are not the nearest. A negative one counts from the end, which may be meant."""
    limit = numpy.reshape(limits, (-1,) + (1,) * (ids.ndim - 1))
    return numpy.where(ids < 0, numpy.where(ids >= -limit, ids + limit, limit - 1), 0)


def _results(interpreter: Interpreter) -> Iterator[Any]:
    step = interpreter.step
    c_api.use_numpy_shapes(True)  # for scalars
    if not step.has_backward:
        yield from (interpreter.arrays[head.source].asnumpy() for head in step.heads)
        return
    for source, gradient in sorted(interpreter.gradients.items()):
        if source[0] == ENTERING and gradient.stype == "row_sparse":
            rows = gradient.data.asnumpy()
            is_used = rows.reshape((len(rows), -1)).any(axis=1) if rows.size else []
            yield from (rows[is_used], gradient.indices.asnumpy()[is_used].astype(str))
        elif source[0] == ENTERING:
            yield gradient.asnumpy()


def _agree(first: List[Any], second: List[Any]) -> bool:
    return all(map(_is_alike, first, second))


def _is_alike(first: Any, second: Any) -> bool:
    if first.shape != second.shape or first.dtype.kind != "f":
        return bool(numpy.array_equal(first, second))
    largest = numpy.abs(first[numpy.isfinite(first)]).max(initial=0)
    return bool(numpy.allclose(first, second, rtol=_ROUNDING, atol=_ROUNDING * largest / 10, equal_nan=True))
