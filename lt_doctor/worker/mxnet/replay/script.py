"""One call of a recording as a script that carries its arrays, and needs only numpy and mxnet."""

import base64
import io
from typing import Any, Dict, Optional

import numpy

from ...operators import domains
from ...spec.recording import ResultDifference
from ...spec.tensor import DTYPES
from ..rehearsal import c_api
from ..steps import interpreter
from . import one_call
from .archive import Reader, as_dense, values_of
from .distance import distance
from .one_call import Given
from .referee import Referee

_SCRIPT = '''\
"""One call of {operator}, on the values that it had in a job. They are at the end of this file.

Exits non-zero while the fault is there. Written by `lt-doctor replay --repro`.
"""

import base64
import io
import sys

import mxnet as mx
import numpy
from mxnet import autograd, nd


def main(arrays):{numpy_shapes}
    inputs = [arrays["input%d" % slot] for slot in range({count})]
    inputs = [nd.array(each, mx.{context}, each.dtype){as_numpy} for each in inputs]{sparse}{attached}
    with autograd.{mode}(train_mode={train_mode}):
        outputs = {function}(*inputs, **{attributes!r})
    outputs = list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]{backward}
    nd.waitall(){check}
    print("The fault is not here.")


ARRAYS = b"""
{arrays}"""

main(numpy.load(io.BytesIO(base64.b64decode(ARRAYS))))
'''
_BACKWARD = """
    heads = [arrays["head%d" % at] for at in {outputs}]
    heads = [nd.array(each, mx.{context}, each.dtype) for each in heads]
    autograd.backward([outputs[at] for at in {outputs}], heads, train_mode={train_mode})"""
_CHECK = """
    got, right = {result}.asnumpy(), arrays["right"]
    if got.size != right.size or got.dtype != {dtype!r}:
        sys.exit("Expected %s {dtype}, got %s %s" % (right.shape, got.shape, got.dtype))
    got, right = got.astype("float64").ravel(), right.astype("float64").ravel()
    off = numpy.where((got == right) | (numpy.isnan(got) & numpy.isnan(right)), 0, got - right)
    error = numpy.linalg.norm(off) / (numpy.linalg.norm(right[numpy.isfinite(right)]) or 1)
    if not error <= {tolerance:.3g}:
        at = numpy.argmax(numpy.abs(off))
        sys.exit("The result is %.1f%% off: expected %.9g, got %.9g" % (100 * error, right[at], got[at]))"""
_RESULTS = {"output": "outputs[{}]", "gradient": "inputs[{}].grad", "update": "inputs[{}]"}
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
    context = "cpu()" if gpu is None else f"gpu({gpu})"
    backward = _BACKWARD.format(outputs=list(given.heads), context=context, train_mode=call.train)
    if not given.heads:
        backward = "\n    outputs[0].backward()" * bool(stored["failure"] and stored["trained_inputs"])
    file = io.BytesIO()
    numpy.savez_compressed(file, **arrays)
    return _SCRIPT.format(
        operator=call.operator,
        numpy_shapes="\n    mx.set_np_shape(True)" * has_numpy_shapes,
        count=len(call.inputs),
        context=context,
        as_numpy=".as_np_ndarray()" * takes_numpy,
        sparse="".join(
            f"\n    inputs[{slot}] = inputs[{slot}].tostype({each.storage!r})"
            for slot, each in enumerate(call.inputs)
            if each.storage != "default"
        ),
        attached="".join(
            f"\n    inputs[{slot}].attach_grad({_storage(given, slot)})" for slot in stored["trained_inputs"]
        ),
        mode="record" if stored["trained_inputs"] else "pause",
        train_mode=call.train,
        function=function,
        attributes=call.attributes,
        backward=backward,
        check=check,
        arrays=base64.encodebytes(file.getvalue()).decode(),
    )


def _storage(given: Given, slot: int) -> str:
    storage = domains.gradient_storage(given.call, slot)
    return "" if storage == "default" else f"stype={storage!r}"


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
    return _CHECK.format(
        result=_RESULTS[place[0]].format(place[1]), dtype=recorded.dtype.name, tolerance=tolerance
    )
