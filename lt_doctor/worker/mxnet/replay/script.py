"""One call of a recording as a script that carries its arrays, and needs only numpy and mxnet."""

import base64
import io
from typing import Any, Dict, Optional

import numpy

from ...spec.recording import ResultDifference
from ...spec.script import assemble
from ...spec.tensor import DTYPES
from ..rehearsal import c_api
from ..script_call import MXNET_BYTES, run_arguments, run_function, shapes_of
from ..steps import interpreter
from . import one_call
from .archive import Reader, as_dense, values_of
from .distance import distance
from .one_call import Given
from .referee import Referee

_MAIN = """\
def main(arrays):{numpy_shapes}
    values = [arrays["input%d" % slot] for slot in range({count})]
    heads = {{{heads}}}
    results = run(values, heads, {arguments}){check}


ARRAYS = b\"\"\"
{arrays}\"\"\"
main(numpy.load(io.BytesIO(base64.b64decode(ARRAYS))))"""
_CHECK = """
    got, right = results[{part}], arrays["right"]
    if got.size != right.size or got.dtype != {dtype!r}:
        sys.exit("Expected %s {dtype}, got %s %s" % (right.shape, got.shape, got.dtype))
    got, right = got.astype("float64").ravel(), right.astype("float64").ravel()
    off = numpy.where((got == right) | (numpy.isnan(got) & numpy.isnan(right)), 0, got - right)
    error = numpy.linalg.norm(off) / (numpy.linalg.norm(right[numpy.isfinite(right)]) or 1)
    if not error <= {tolerance:.3g}:
        at = numpy.argmax(numpy.abs(off))
        sys.exit("The result is %.1f%% off: expected %.9g, got %.9g" % (100 * error, right[at], got[at]))"""
_TITLE = "One call of {}, on the values that it had in a job. They are at the end of this file"
_COPIES = 8  # of each array: as text, unpacked, in MXNet and in float64
_MOST_TOLERANCE = 0.01


def write(
    reader: Reader, position: int, gpu: Optional[int], difference: Optional[ResultDifference], only_runs: bool
) -> Optional[str]:
    """Return the script, or None if no value is known to be right. A call that fails `only_runs`."""
    given = one_call.given(reader, position)
    call, stored = given.call, given.stored
    arrays = {f"input{slot}": as_dense(*pair) for slot, pair in enumerate(zip(given.inputs, call.inputs))}
    arrays.update((f"head{at}", each) for at, each in given.heads.items())
    check = "" if only_runs else _check(reader, given, gpu, difference, arrays)
    if check is None:
        return None
    function, takes_numpy = c_api.function(call.operator)
    has_numpy_shapes = call.spelling.numpy_mode or takes_numpy or not all(x.shape for x in call.inputs)
    heads = [f'{at}: arrays["head{at}"]' for at in given.heads]
    if stored["failure"] and stored["trained_inputs"]:  # it was given none, so it starts from ones
        heads = ["0: 1"]
    file = io.BytesIO()
    numpy.savez_compressed(file, **arrays)
    main = _MAIN.format(
        numpy_shapes="\n    mx.set_np_shape(True)" * has_numpy_shapes,
        count=len(call.inputs),
        heads=", ".join(heads),
        arguments=run_arguments(call),
        check=check,
        arrays=base64.encodebytes(file.getvalue()).decode(),
    )
    call = call.spelled(function=function, numpy_mode=takes_numpy)
    run = run_function(call, stored["trained_inputs"], call.train, and_inputs=True)
    needs_bytes = MXNET_BYTES + _COPIES * sum(each.nbytes for each in arrays.values())
    return assemble(call, _TITLE.format(call.operator), shapes_of(call), needs_bytes, (), [run, main], gpu)


def _check(
    reader: Reader,
    given: Given,
    gpu: Optional[int],
    difference: Optional[ResultDifference],
    arrays: Dict[str, Any],
) -> Optional[str]:
    """Return the lines that judge the result, and put the right values into `arrays`."""
    place = (difference["part"], difference["index"]) if difference else ("output", 0)
    recorded = reader.dense(given.recorded[place])
    array = one_call.make(reader, given, gpu).get(place)
    here = recorded if array is None else as_dense(values_of(array), interpreter.tensor_of(array))
    right, wrong = (here, recorded) if difference and difference["right"] == "here" else (recorded, here)
    if not difference or difference["right"] == "neither":
        right = Referee(given).right_output(place[1]) if place[0] == "output" else None
        if right is None or right.size != wrong.size or not distance(wrong, right).exceeds(_MOST_TOLERANCE):
            return None
    error = distance(wrong, right).error if wrong.size == right.size else 1
    arrays["right"] = right
    tolerance = min(_MOST_TOLERANCE, error / 4) if DTYPES[recorded.dtype.name].is_float else 0
    part, at = place
    if part != "output":  # `run` returns the gradients and the inputs last
        trained = given.stored["trained_inputs"]
        at = (at if part == "update" else trained.index(at) - len(trained)) - len(given.inputs)
    return _CHECK.format(part=at, dtype=recorded.dtype.name, tolerance=tolerance)
