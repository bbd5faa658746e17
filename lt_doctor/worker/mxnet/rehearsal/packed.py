"""Finding the operator behind a packed function of MXNet 2, such as the one that `np.add` calls."""

import json
import re
from typing import Any, Callable, Dict, List, Optional, Sequence

import mxnet as mx

from ...spec.compat import TypedDict
from ...spec.tensor import Tensor
from . import c_api

_LONGEST_TRIED_AXIS = 8


class Traced(TypedDict):
    operator: str
    attributes: Dict[str, str]
    inputs: List[int]  # positions among the arrays that the function was given


def trace(name: str, arguments: Sequence[Any], inputs: Sequence[Tensor]) -> Optional[Traced]:
    """Make the call on stand-ins that hold no memory, in the mode in which MXNet only records it."""
    c_api.use_numpy_shapes(True)
    # A recording refuses `out`. Where there is one, it is the last array.
    for used in (inputs, inputs[:-1]):
        try:
            nodes = _record(name, arguments, used)
        except (mx.base.MXNetError, ValueError, TypeError, IndexError, NotImplementedError):
            continue
        last = nodes[-1]
        if last["op"] != "null":
            attributes = {key: text for key, text in last.get("attrs", {}).items() if key[:2] != "__"}
            slots = [int(nodes[entry[0]]["name"]) for entry in last["inputs"]]
            return {"operator": last["op"], "attributes": attributes, "inputs": slots}
    return None


def attempt(name: str, arguments: Sequence[Any], inputs: Sequence[Tensor]) -> None:
    """Make the call for real, on tiny arrays."""
    c_api.use_numpy_shapes(True)
    shapes = (tuple(min(length, _LONGEST_TRIED_AXIS) for length in each.shape) for each in inputs)
    _call(name, arguments, [mx.np.ones(shape, dtype=each.dtype) for shape, each in zip(shapes, inputs)])
    mx.nd.waitall()


def _record(name: str, arguments: Sequence[Any], inputs: Sequence[Tensor]) -> Any:
    deferred, allocate = mx._deferred_compute, mx.ndarray.ndarray._new_alloc_handle
    arrays = [mx.np.ndarray(allocate(each.shape, mx.cpu(), True, each.dtype)) for each in inputs]
    variables = [mx.sym.var(str(at)) for at in range(len(arrays))]  # held here: MXNet is given bare handles
    with deferred.context():
        deferred.set_variable(arrays, variables)
        result = _call(name, arguments, arrays)
        first = result if isinstance(result, mx.nd.NDArray) else result[0]
        return json.loads(deferred.get_symbol([first]).tojson())["nodes"]


def _call(name: str, arguments: Sequence[Any], arrays: Sequence[Any]) -> Any:
    module, _, last = name.partition(".")
    owner = mx.nd.numpy if module == "np" else mx.nd.numpy_extension
    function: Callable[..., Any] = getattr(owner._api_internal, last)
    waiting = iter(arrays)
    return function(*(next(waiting, None) if each == {} else _on_the_cpu(each) for each in arguments))


def _on_the_cpu(argument: Any) -> Any:
    return "cpu(0)" if isinstance(argument, str) and re.fullmatch(r"gpu\(\d+\)", argument) else argument
