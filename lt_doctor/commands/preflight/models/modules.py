"""The graph of an `mx.mod` Module, with what it knows of its inputs and parameters."""

from __future__ import annotations

from typing import Any, Sequence

from ....worker.mxnet.shapes.inference import dtype_name
from ....worker.spec.error_text import short_error
from ....worker.spec.sizing import Graph
from ....worker.spec.tensor import Tensor
from ..declared import declare_all
from .inputs import named
from .isolation import in_own_thread
from .symbols import trace_symbol


def trace_module(mxnet: Any, module: Any, inputs: Sequence[Tensor]) -> Graph:
    if isinstance(module, mxnet.mod.BucketingModule):
        try:
            module = in_own_thread(mxnet, lambda: _default_bucket(mxnet, module))
        except Exception as error:  # sym_gen is the user's code
            return _untraced(inputs, (), f"the module's sym_gen failed: {short_error(error)}")
    if not isinstance(module, mxnet.mod.Module):
        parts = [part for part in getattr(module, "_modules", []) if isinstance(part, mxnet.mod.Module)]
        parameters = [parameter for part in parts for parameter in _parameters(part)]
        return _untraced(inputs, parameters, f"a {type(module).__name__} has no single symbol")
    arguments = module.symbol.list_arguments()
    names = [name for name in (*module.data_names, *module.label_names) if name in arguments]
    # An executor stores an input as its variable says, whatever it is fed.
    placed = [
        each._replace(storage="default") for each in _with_bound(module, named(inputs, names, arguments))
    ]
    asked = module._exec_group.grad_req if module.binded else {}
    graph = trace_symbol(mxnet, module.symbol, placed, _parameters(module), names)
    return graph._replace(added=tuple(name for name in module._param_names if asked.get(name) == "add"))


def _default_bucket(mxnet: Any, module: Any) -> Any:
    """Return the module of the default bucket, which by MXNet's convention is the largest."""
    key = module._default_bucket_key
    if key in module._buckets:
        return module._buckets[key]
    symbol, data_names, label_names = module._sym_gen(key)
    return mxnet.mod.Module(symbol, data_names, label_names, fixed_param_names=module._fixed_param_names)


def _with_bound(module: Any, given: list[Tensor]) -> list[Tensor]:
    """Add the inputs that the user left out, as they were bound but at the user's batch."""
    if not module.binded:
        return given
    bound = {each.name: each for each in declare_all([*module.data_shapes, *(module.label_shapes or ())])}
    batches = (
        (each.shape[each.batch_axis], bound[each.name].shape[each.batch_axis])
        for each in given
        if each.name in bound
        and each.batch_axis is not None
        and each.batch_axis < len(bound[each.name].shape)
    )
    batch, bound_batch = next(batches, (1, 1))
    placed = []
    for each in given:
        was = bound.pop(each.name, each)
        placed.append(each._replace(dtype=was.dtype, dtype_assumed=False) if each.dtype_assumed else each)
    for each in bound.values():
        shape = [
            -(-n * batch // bound_batch) if at == each.batch_axis else n for at, n in enumerate(each.shape)
        ]
        placed.append(each._replace(shape=tuple(shape)))
    return placed


def _parameters(module: Any) -> list[Tensor]:
    # Not get_params(): that copies from the devices.
    arrays = {**(module._arg_params or {}), **(module._aux_params or {})}
    fixed = {*module._fixed_param_names, *module._aux_names}
    parameters = []
    for name in (*module._param_names, *module._aux_names):
        array = arrays.get(name)
        tensor = Tensor(name, dtype="", role="parameter", gradient=None if name in fixed else "default")
        if array is not None:
            tensor = tensor._replace(shape=array.shape, dtype=dtype_name(array.dtype), storage=array.stype)
        parameters.append(tensor)
    return parameters


def _untraced(inputs: Sequence[Tensor], parameters: Sequence[Tensor], obstacle: str) -> Graph:
    placed = (each._replace(name=each.name or f"data{at}") for at, each in enumerate(inputs))
    return Graph(None, tuple(placed), tuple(parameters), obstacle)
