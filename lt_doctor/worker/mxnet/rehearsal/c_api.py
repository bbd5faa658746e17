"""MXNet's operators by their registered names, through the C API that 1.4 to 2.0 share."""

import ctypes
import functools
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

import mxnet as mx
from mxnet.base import _LIB, c_handle_array, c_str_array, check_call

from ...operators import table
from ...operators.attributes import numbers
from ...operators.entry import Trait
from ...spec.call import Call
from ...spec.error_text import short_error
from ...spec.tensor import Tensor
from ..shapes.graph import SymbolNode, is_known
from ..shapes.inference import NodeInference, RejectedError, UnknownOperatorError

# An operator's prefix, and the module of mx.nd that has its function.
_MODULES = {f"_{name}_": name for name in ("contrib", "linalg", "image", "sparse")}
_MODULES.update({f"_npx__{name}_": f"numpy_extension.{name}" for name in ("image", "random")})
_MODULES.update(_npi_="numpy._internal", _np_="numpy._op", _npx_="numpy_extension")

_ALWAYS_NUMPY_SHAPES = bool(getattr(mx, "is_np_shape", bool)())  # as the import has left them


class Description(NamedTuple):
    name: str  # the one that a symbol has, where several are registered
    inputs: List[str]
    attributes: List[str]
    count_attribute: str  # that says how many inputs it is given, if it takes any number


def registered() -> List[str]:
    count, names = ctypes.c_uint(), ctypes.POINTER(ctypes.c_char_p)()
    check_call(_LIB.MXListAllOpNames(ctypes.byref(count), ctypes.byref(names)))
    return [names[at].decode() for at in range(count.value)]


@functools.lru_cache(maxsize=None)
def _handle(operator: str) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    if _LIB.NNGetOpHandle(operator.encode(), ctypes.byref(handle)):
        raise UnknownOperatorError(f"this MXNet has no operator {operator}")
    return handle


@functools.lru_cache(maxsize=None)
def describe(operator: str) -> Description:
    name, about, counter, returned = (ctypes.c_char_p() for _ in range(4))
    names, kinds, abouts = (ctypes.POINTER(ctypes.c_char_p)() for _ in range(3))
    count = ctypes.c_uint()
    answers = (name, about, count, names, kinds, abouts, counter, returned)
    check_call(_LIB.MXSymbolGetAtomicSymbolInfo(_handle(operator), *map(ctypes.byref, answers)))
    arguments = [(names[at].decode(), kinds[at]) for at in range(count.value)]
    inputs = [word for word, kind in arguments if kind.startswith((b"NDArray", b"Symbol", b"ndarray"))]
    attributes = [word for word, _ in arguments if word not in inputs]
    return Description((name.value or b"").decode(), inputs, attributes, (counter.value or b"").decode())


def input_names(call: Call) -> List[str]:
    """Return the names of the inputs that the call takes. Raise MXNetError for a bad attribute."""
    if table.has(call.operator, Trait.NO_OUTPUT):
        return ["data"] * len(call.inputs)
    handle = ctypes.c_void_p()
    check_call(
        _LIB.MXSymbolCreateAtomicSymbol(
            _handle(call.operator), *_pairs(call.attributes), ctypes.byref(handle)
        )
    )
    symbol = mx.sym.Symbol(handle)
    try:
        symbol._compose(name="call")
    except (mx.base.MXNetError, IndexError):  # the optimizers' updates name theirs only in their help
        names = describe(call.operator).inputs
        return names * len(call.inputs) if table.has(call.operator, Trait.TENSOR_LIST) else names
    return [name[len("call_") :] for name in symbol.list_inputs()]


def function(operator: str) -> Tuple[str, bool]:
    """Return the Python name of an operator's function, and whether that takes mx.np's arrays."""
    if operator.startswith("_random_") and operator.endswith("_like"):  # the other samplers are internal
        return f"nd.random.{operator[len('_random_') :]}", False
    for prefix, module in _MODULES.items():
        if operator.startswith(prefix):
            return f"nd.{module}.{operator[len(prefix) :]}", prefix.startswith("_np")
    return f"nd.{'_internal.' * operator.startswith('_')}{operator}", False


def use_shapes_for(call: Call) -> bool:
    """Turn NumPy's shape semantics on or off, as the call needs, and say which."""
    is_odd = any(not tensor.shape or 0 in tensor.shape for tensor in call.inputs)
    if not call.inputs and "shape" in call.attributes:  # it may make a scalar, or an empty array
        is_odd = min(numbers(call.attributes, "shape"), default=0) == 0
    return use_numpy_shapes(call.operator.startswith("_np") or is_odd)


def use_numpy_shapes(wanted: bool) -> bool:
    wanted = hasattr(mx, "set_np_shape") and (wanted or _ALWAYS_NUMPY_SHAPES)
    if hasattr(mx, "set_np_shape") and wanted != mx.is_np_shape():
        mx.set_np_shape(wanted)
    return wanted


@functools.lru_cache(maxsize=None)
def _inference(numpy_shapes: bool) -> NodeInference:
    return NodeInference(mx, numpy_shapes)


def infer(call: Call, left_out: Sequence[int] = ()) -> Tuple[List[Tensor], Optional[List[Tensor]]]:
    """Return the inputs as the operator needs them, and its outputs: None if only a run tells their shapes.

    Raises RejectedError. The shapes of the inputs that are `left_out` are worked out from the others.
    """
    if table.has(call.operator, Trait.NO_OUTPUT):
        return list(call.inputs), None
    if call.operator == "_copyto":  # it infers nothing, and has to be given its output
        return list(call.inputs), [Tensor("y", each.shape, each.dtype) for each in call.inputs]
    attributes, numpy_shapes = tuple(call.attributes.items()), use_shapes_for(call)
    inputs, outputs = _infer(call.operator, attributes, tuple(call.inputs), tuple(left_out), numpy_shapes)
    return list(inputs), None if outputs is None else list(outputs)


@functools.lru_cache(maxsize=256)  # a rehearsal asks the same a dozen times
def _infer(
    operator: str,
    attributes: Tuple[Tuple[str, str], ...],
    tensors: Tuple[Tensor, ...],
    left_out: Tuple[int, ...],
    numpy_shapes: bool,
) -> Tuple[List[Tensor], Optional[List[Tensor]]]:
    call, inference = Call(operator, dict(attributes), tensors), _inference(numpy_shapes)
    node = SymbolNode("call", call.operator, call.attributes, [(0, 0)] * len(call.inputs), [], {})
    given = [None if slot in left_out else tensor.shape for slot, tensor in enumerate(call.inputs)]
    try:
        needed, shapes = inference.shapes(node, given)
    except UnknownOperatorError as error:  # it is known, so the attributes are at fault
        raise RejectedError(short_error(error)) from None
    inputs = []
    for tensor, own, shape in zip(call.inputs, given, needed):
        shape = shape if is_known(shape) else own
        if shape is None and all(each.dtype for each in call.inputs):  # a `beta` that is no layer's
            return infer(call)
        if shape is None:
            raise RejectedError(f"the shape of {tensor.name} cannot be inferred")
        inputs.append(tensor._replace(shape=shape))
    typed = inference.dtypes(node, [tensor.dtype or None for tensor in call.inputs])
    if typed:
        inputs = [tensor._replace(dtype=tensor.dtype or dtype) for tensor, dtype in zip(inputs, typed[0])]
    given_outputs = table.lookup(call.operator).inference.outputs(call)
    if given_outputs is not None:
        return inputs, given_outputs
    if not (typed and shapes and all(map(is_known, shapes))):
        return inputs, None
    names = ["y"] if len(shapes) == 1 else [f"y{at}" for at in range(len(shapes))]
    return inputs, [Tensor(name, shape or (), dtype) for name, shape, dtype in zip(names, shapes, typed[1])]


def invoke(call: Call, inputs: Sequence[Any], outputs: Optional[Sequence[Any]]) -> List[Any]:
    """Make the call into `outputs`, or else into MXNet's own arrays, as np.vstack demands."""
    is_sparse = any(each.stype != "default" for each in inputs)
    in_place = table.has(call.operator, Trait.IN_PLACE) or (
        is_sparse and table.has(call.operator, Trait.UPDATES)
    )
    try:
        return _invoke(call, inputs, inputs[:1] if in_place else outputs)
    except mx.base.MXNetError as error:
        if not outputs or "inconsistent" not in str(error):
            raise
    return _invoke(call, inputs, None)


def _invoke(call: Call, inputs: Sequence[Any], outputs: Optional[Sequence[Any]]) -> List[Any]:
    count = ctypes.c_int(len(outputs or ()))
    handles = ctypes.POINTER(ctypes.c_void_p)()
    if outputs:
        handles = ctypes.cast(c_handle_array(outputs), ctypes.POINTER(ctypes.c_void_p))
    storages = ctypes.POINTER(ctypes.c_int)()
    run = getattr(_LIB, "MXImperativeInvokeEx", None) or _LIB.MXImperativeInvoke
    given = (len(inputs), c_handle_array(inputs), ctypes.byref(count), ctypes.byref(handles))
    check_call(run(_handle(call.operator), *given, *_pairs(call.attributes), ctypes.byref(storages)))
    if outputs:
        return list(outputs)
    return [
        mx.nd.sparse._ndarray_cls(ctypes.c_void_p(handles[at]), stype=storages[at])
        for at in range(count.value)
    ]


def _pairs(attributes: Dict[str, str]) -> Tuple[int, Any, Any]:
    return len(attributes), c_str_array(list(attributes)), c_str_array(list(attributes.values()))
