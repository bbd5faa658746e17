"""Tracing a Gluon 2 block: a copy of it runs in deferred-compute mode, on arrays that are never allocated."""

from __future__ import annotations

import bisect
import collections
import json
import re
from functools import partial
from types import FrameType
from typing import Any, Callable

from ....worker.mxnet.shapes.dtypes import settled
from ....worker.mxnet.shapes.graph import extrapolate
from ....worker.mxnet.shapes.inference import dtype_name
from ....worker.spec.error_text import short_error
from ....worker.spec.sizing import Graph, Rejection, resized
from ....worker.spec.tensor import Tensor
from ..declared import Argument, Feed
from .block_copy import BlockCopy, named_parameters
from .gluon1 import tensors_in
from .inputs import filled
from .isolation import ForbiddenError, forbidding, set_numpy_mode
from .symbols import needs_caller

# Each of these would make MXNet allocate and compute all that it has deferred.
_READS_VALUES = {"asnumpy", "wait_to_read", "waitall", "to_dlpack_for_read", "to_dlpack_for_write"}
_SHAPED_BY_VALUES = {"nonzero", "unique", "bincount", "boolean_mask", "_get_np_boolean_indexing"}
_ABOUT_INPUTS = re.compile(r"shape|broadcast|dimension|ndim|kernel size|incompatible attr|uniform type", re.I)
_FRACTION = re.compile(r"\.\d*[1-9]|\de-")


class _InputsRefusedError(Exception):
    """MXNet rejected the model's inputs. The error's argument is the Rejection."""


def trace(mxnet: Any, block: Any, feed: Feed, parameters: tuple[Tensor, ...], train: bool) -> Graph:
    inputs, new_pass = tuple(feed.tensors), partial(_ForwardPass, mxnet, block, feed.arguments, train)
    set_numpy_mode(mxnet, True, True)

    def clashes(attempt: tuple[Tensor, ...]) -> int:
        try:
            new_pass().symbol(attempt)
        except Exception:  # deferred compute checks dtypes, and stops at the first that is wrong
            return 1
        return 0

    fed, run = settled(inputs, parameters, clashes), new_pass()
    try:
        symbol = run.symbol(fed)
    except _InputsRefusedError as error:
        return Graph(None, inputs, parameters, rejection=error.args[0])
    fixed_batch = _follow_the_batch(new_pass, fed, symbol)
    everything = (*parameters, *run.constants)
    return Graph(json.dumps(symbol), fed, everything, None, fixed_batch, needs_caller(symbol))


def _follow_the_batch(
    new_pass: Callable[[], _ForwardPass], inputs: tuple[Tensor, ...], symbol: Any
) -> str | None:
    """Note how each baked-in use of `x.shape` moves with the batch, or return why that can't be told."""
    for factor in (2, 3):
        try:
            other = new_pass().symbol(tuple(resized(each, factor, 1) for each in inputs))
        except (Exception, ForbiddenError):
            return f"the model does not run at {factor} times this batch"
        if [(n["op"], n["inputs"]) for n in other["nodes"]] != [
            (n["op"], n["inputs"]) for n in symbol["nodes"]
        ]:
            return "the model runs other operators at another batch"
        for node, moved in zip(symbol["nodes"], other["nodes"]):
            for key, value in node.get("attrs", {}).items():
                now = moved.get("attrs", {}).get(key, value)
                if key == "scalar" or key.startswith("__") or _FRACTION.search(value + " " + now):
                    continue
                if factor == 2 and now != value:
                    node.setdefault("doubled", {})[key] = now
                elif now != extrapolate(value, node.get("doubled", {}).get(key, value), factor, 1):
                    return f"{node['name']} computes its {key} from the batch"
        if not any("doubled" in node for node in symbol["nodes"]):
            break
    return None


class _ForwardPass:
    """One forward pass of a fresh copy."""

    def __init__(self, mxnet: Any, block: Any, arguments: list[Argument], train: bool) -> None:
        self._arguments, self._train = arguments, train
        self._mxnet, self._deferred = mxnet, mxnet._deferred_compute
        self.constants: list[Tensor] = []
        self._copy = BlockCopy(mxnet, block)
        self._paths = dict(_paths(self._copy.block, ""))
        self._calls: list[tuple[Any, Any]] = []  # the blocks now running, with their arguments
        # MXNet numbers its nodes. From each of these numbers on, they belong to that block.
        self._starts: list[int] = []
        self._owners: list[str] = []
        self._marker = self._variable("marker", (1,), "float32")
        names = {id(parameter): name for name, parameter in named_parameters(self._copy.block).items()}
        for count, parameter in enumerate(self._copy.parameters):
            self._stand_in(parameter, names.get(id(parameter), f"unregistered{count}.{parameter._name}"))
        for each in self._copy.blocks:
            self._prepare(each)

    def symbol(self, inputs: tuple[Tensor, ...]) -> Any:
        arrays = [self._variable(each.name, each.shape, each.dtype) for each in inputs]
        try:
            with self._mxnet.autograd.pause(self._train), self._deferred.context(), forbidding(
                self._objection
            ):
                returned = self._copy.block(*(filled(each.nest, arrays) for each in self._arguments))
        except self._mxnet.MXNetError as error:
            message = short_error(error)
            if not (self._calls and _ABOUT_INPUTS.search(message)) or "eferred" in message:
                raise
            block, arguments = self._calls[-1]
            shapes = tuple(each.shape for each in tensors_in(arguments, self._mxnet.nd.NDArray))
            kind = type(block).__name__
            raise _InputsRefusedError(
                Rejection(self._paths.get(id(block)) or kind, kind, shapes, message)
            ) from None
        outputs = list(tensors_in(returned, self._mxnet.nd.NDArray))
        if not outputs:
            raise ForbiddenError("returns no tensor")
        symbol = json.loads(self._deferred.get_symbol(outputs).tojson())
        self._rename([node for node in symbol["nodes"] if node["op"] != "null"])
        return symbol

    def _variable(self, name: str, shape: tuple[int, ...], dtype: Any) -> Any:
        mxnet = self._mxnet
        array = mxnet.np.ndarray(mxnet.ndarray.ndarray._new_alloc_handle(shape, mxnet.cpu(), True, dtype))
        # Held in a name: set_variable keeps only its handle, which a temporary would free too soon.
        variable = mxnet.sym.var(name).as_np_ndarray()
        self._deferred.set_variable(array, variable)
        return array

    def _stand_in(self, parameter: Any, name: str) -> None:
        arrays: dict[tuple[int, ...], Any] = {}

        def data(*_: object, **__: object) -> Any:
            shape = tuple(map(int, parameter._shape or ()))
            if parameter._shape is None or min(shape, default=1) < 1:
                raise ForbiddenError(f"uses {name} before its shape is known")
            if shape not in arrays:
                arrays[shape] = self._variable(name, shape, parameter.dtype)
            return arrays[shape]

        # It takes whatever shape its layer asks for. Sizing compares that with the declared one.
        shape = property(type(parameter).shape.fget, lambda _, shape: setattr(parameter, "_shape", shape))
        members = {"shape": shape, "data": data, "row_sparse_data": data}
        parameter.__class__ = type(type(parameter).__name__, (type(parameter),), members)

    def _prepare(self, block: Any) -> None:
        state = vars(block)
        state["_forward_pre_hooks"], state["_forward_hooks"] = {0: self._enter}, {0: self._leave}
        state["_called_infer_shape_already"] = False
        for attribute, value in state.items():
            if isinstance(value, self._mxnet.np.ndarray):
                name = f"{self._paths.get(id(block), 'unregistered')}.{attribute}".lstrip(".")
                self.constants.append(Tensor(name, value.shape, dtype_name(value.dtype), role="parameter"))
                state[attribute] = self._variable(name, value.shape, value.dtype)

    def _objection(self, module: str, function: str, frame: FrameType) -> str | None:
        if (module, function) == ("mxnet.autograd", "is_recording") and self._train:
            self._pretend_to_record(frame)
        if function in _READS_VALUES:
            return "reads a tensor's values, which are not known before it runs"
        if function in _SHAPED_BY_VALUES:
            return "makes a tensor whose shape depends on the data"
        if module == "mxnet.gluon.parameter" and function in ("data", "shape", "_finish_deferred_init"):
            parameter = frame.f_locals["self"]
            if not any(parameter is own for own in self._copy.parameters):
                return "calls a layer that is not part of it"
        return "seeds MXNet's generator" if function == "seed" else None

    def _pretend_to_record(self, frame: FrameType) -> None:
        """Turn recording on only while the model's own code asks: deferred compute refuses to record."""
        autograd = self._mxnet.autograd
        is_mxnets = frame.f_back and frame.f_back.f_globals.get("__name__", "").startswith("mxnet.")

        def on_event(_frame: FrameType, event: str, _argument: object) -> Any:
            if event == "return":
                autograd.set_recording(False)
            return on_event

        # Inside the model's own autograd.pause(), training is off too.
        if not is_mxnets and autograd.is_training():
            autograd.set_recording(True)
            frame.f_trace = on_event

    def _enter(self, block: Any, arguments: Any) -> None:
        self._calls.append((block, arguments))
        self._mark()

    def _leave(self, *_: object) -> None:
        self._calls.pop()
        self._mark()

    def _mark(self) -> None:
        paths = [self._paths[id(block)] for block, _ in self._calls if id(block) in self._paths]
        self._starts.append(_number(self._deferred.get_symbol(-self._marker).name))
        self._owners.append(paths[-1] if paths else "")

    def _rename(self, nodes: list[dict[str, Any]]) -> None:
        """Rename node_731 to features.0, or to features.4.add0 in a block of several operators."""
        owners = [self._owners[bisect.bisect(self._starts, _number(node["name"])) - 1] for node in nodes]
        totals = collections.Counter(owners)
        seen: collections.Counter[str] = collections.Counter()
        for node, owner in zip(nodes, owners):
            stem = f"{owner}.{re.sub('^_(np[ix]?_)?', '', node['op']).lower()}".lstrip(".")
            node["name"] = owner if owner and totals[owner] == 1 else f"{stem}{seen[stem]}"
            seen[stem] += 1


def _paths(block: Any, path: str) -> list[tuple[int, str]]:
    below = [_paths(child(), f"{path}.{name}".lstrip(".")) for name, child in block._children.items()]
    return [(id(block), path), *(pair for pairs in below for pair in pairs)]


def _number(node_name: str) -> int:
    digits = node_name.rpartition("_")[2]
    return int(digits) if digits.isdecimal() else 0
