"""What a pre-flight is asked, checked before any worker starts."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any, Iterator, Mapping, NamedTuple

from ...errors import InputError
from ...units import parse_device
from ...worker.spec.sizing import Graph, batch_of
from ...worker.spec.tensor import Origin, Tensor
from .declared import Feed, converted, declare_feed, positions_in, with_batch_axes
from .notation import parse_dtype
from .optimizers import Optimizer, read_optimizer


class GivenModel(NamedTuple):
    """A model as the user gave it, and its inputs."""

    source: object  # a path, a Symbol, a Module or a Block; None if only tensors are declared
    inputs: Feed


class Training(NamedTuple):
    """What the user said of training."""

    train: bool = False
    loss: object = None
    optimizer: object = None  # a name, an Optimizer or a Trainer


class Hardware(NamedTuple):
    """Where the workload is to run."""

    devices: tuple[int | None, ...] = (None,)  # one for each context: a GPU's index, or None for the CPU
    assumed_bytes: int | None = None  # plan for a device with this much memory


class TracedModel(NamedTuple):
    """A model's graph, with the live objects whose arrays hold memory already."""

    graph: Graph
    optimizer: Optimizer
    source: object
    trainer: object  # the optimizer as it was given

    @property
    def name(self) -> str:
        if isinstance(self.source, (str, os.PathLike)):
            return str(os.path.basename(self.source))
        return type(self.source).__name__


class Request(NamedTuple):
    """A workload to check: declared tensors, a model with its inputs, or both."""

    tensors: list[Tensor]
    inputs: list[Tensor]
    hardware: Hardware
    model: TracedModel | None = None
    notes: tuple[str, ...] = ()  # for the report

    @property
    def graph(self) -> Graph | None:
        return self.model.graph if self.model else None

    @property
    def train(self) -> bool:
        return bool(self.model and self.model.graph.train)


def read_feed(given: object, dtype: object) -> Feed:
    """Return declared tensors, or one batch of a DataLoader, a DataIter or a DataBatch."""
    is_plain = given is None or isinstance(given, (list, tuple, dict, str))
    if not is_plain and hasattr(sys.modules.get("mxnet"), "gluon"):
        from .sources import read_source  # here, since a pre-flight of shapes has no need of it

        if feed := read_source(given):
            return feed if dtype is None else _cast(feed, parse_dtype(dtype))
    return declare_feed(given, dtype)


def read_devices(device: object, model: object) -> tuple[int | None, ...]:
    """Return one device for each context. A Module keeps its own, or as many on the device that is named."""
    if isinstance(device, (list, tuple)):
        if not device:
            raise InputError("The list of devices is empty.")
        if len(device) > 1:
            return tuple(map(parse_device, device))
        device = device[0]
    own = tuple(each.device_id if each.device_type == "gpu" else None for each in _contexts(model))
    named = _gpu_of_parameters(model) if device is None else parse_device(device)
    return own if own and (device is None or named in own) else (named,) * max(len(own), 1)


def make_request(
    tensors: list[Tensor],
    given: GivenModel,
    training: Training,
    hardware: Hardware,
    batch_axis: int | Mapping[str, int | None] | None = None,
) -> Request:
    """Check that the arguments fit together, and trace the model if there is one."""
    tensors, (model, inputs), optimizer = _named(tensors), given, training.optimizer
    train = bool(training.train) or optimizer is not None
    axes = _axes_by_name(batch_axis)
    if model is None:
        if inputs.tensors:
            raise InputError("Inputs belong to a model, and none is given. Without one, declare shapes.")
        if not tensors:
            raise InputError("Nothing to check. Give shapes, data, or a model and its inputs.")
        if train or training.loss is not None:
            raise InputError("Training can be sized only for a model, and none is given.")
        return Request(with_batch_axes(tensors, axes), [], hardware)
    _check_unsplit(inputs.tensors)
    if train and optimizer is None and getattr(model, "optimizer_initialized", False):
        optimizer = getattr(model, "_optimizer", None)
    updates = Optimizer() if optimizer is None else read_optimizer(optimizer, model)
    fed = [_as_fed(tensor) for tensor in _with_axes(inputs, axes)]
    from .models.tracing import trace  # here, since a pre-flight of shapes has no need of it

    bare = inputs._replace(tensors=[tensor._replace(origin=Origin(tensor.origin.kind)) for tensor in fed])
    graph = trace(model, bare, train=train, loss=training.loss, shares=_shares(model, len(hardware.devices)))
    # The model may know better than a bare shape does that an input is sparse.
    sparse = {each.shape: each.storage for each in graph.inputs if each.storage != "default"}
    fed = [
        each._replace(storage=sparse.get(each.shape, each.storage)) if each.origin.kind == "shape" else each
        for each in fed
    ]
    notes = (*inputs.notes, *_made_dense(fed, graph))
    return Request(tensors, fed, hardware, TracedModel(graph, updates, model, optimizer), notes)


def _check_unsplit(tensors: list[Tensor]) -> None:
    """Refuse what `split_and_load` returns, which would pass for several inputs with small batches."""
    for first, second in zip(tensors, tensors[1:]):
        if not (first.origin.held and second.origin.held):
            continue
        one, other = first.origin.held[0], second.origin.held[0]
        differences = sum(a != b for a, b in zip(first.shape, second.shape))
        is_alike = (len(first.shape), first.dtype) == (len(second.shape), second.dtype) and differences < 2
        if is_alike and one != other and one.partition("(")[0] == other.partition("(")[0]:
            raise InputError(
                f"These inputs are a batch that is split already, over {one} and {other}. "
                "Give the whole batch, and its contexts as device=."
            )


def _cast(feed: Feed, dtype: str) -> Feed:
    """Cast the feed's data and not its labels, as a training loop does."""
    data = {at for each in feed.arguments if each.part == "input" for at in positions_in(each.nest)}
    return feed._replace(
        tensors=[t._replace(dtype=dtype) if at in data else t for at, t in enumerate(feed.tensors)]
    )


def _made_dense(fed: list[Tensor], graph: Graph) -> Iterator[str]:
    sparse = {each.shape for each in fed if each.storage != "default"}
    sparse -= {each.shape for each in graph.inputs if each.storage != "default"}
    for each in graph.inputs:
        if each.shape in sparse:
            yield f"The Module makes {each.name} dense, since its variable has no stype."


def _contexts(model: Any) -> list[Any]:
    """Return a Module's contexts. A Block's parameters say where they are, but not how a batch is split."""
    if not hasattr(model, "for_training"):
        return []
    if parts := getattr(model, "_modules", None):  # a SequentialModule has no contexts of its own
        return _contexts(parts[0])
    own = getattr(model, "_context", [])
    return list(own) if isinstance(own, (list, tuple)) else [own]


def _gpu_of_parameters(model: Any) -> int | None:
    """Return the first GPU that a Block's parameters are on, or are to be on if their shapes are deferred."""
    for parameter in model.collect_params().values() if hasattr(model, "collect_params") else ():
        with contextlib.suppress(RuntimeError):  # it has not been initialized
            for context in parameter.list_ctx():
                if context.device_type == "gpu":
                    return int(context.device_id)
    return None


def _shares(model: object, count: int) -> tuple[float, ...]:
    loads = getattr(model, "_work_load_list", None) or ()
    return tuple(map(float, loads)) if len(loads) == count and len(set(loads)) > 1 else (1,) * count


def _axes_by_name(axes: int | Mapping[str, int | None] | None) -> Mapping[str, int | None]:
    return axes if isinstance(axes, Mapping) else {} if axes is None else {"": axes}


def _with_axes(feed: Feed, axes: Mapping[str, int | None]) -> list[Tensor]:
    """Set the batch axes. One for all is meant for the data: a state or a label may have it elsewhere."""
    by_name = dict(axes)
    followers = set()
    for argument in feed.arguments:
        positions = positions_in(argument.nest)
        if isinstance(argument.nest, list) and argument.name in by_name and argument.name:
            axis = by_name.pop(argument.name)
            by_name.update({feed.tensors[at].name: axis for at in positions})
        followers |= {
            at for at in positions if isinstance(argument.nest, list) or len(feed.tensors[at].shape) == 1
        }
    followers = {
        at for at in followers if at and not (feed.tensors[at].name and feed.tensors[at].name in by_name)
    }
    leaders = iter(with_batch_axes([t for at, t in enumerate(feed.tensors) if at not in followers], by_name))
    placed = [tensor if at in followers else next(leaders) for at, tensor in enumerate(feed.tensors)]
    batch = batch_of([tensor for at, tensor in enumerate(placed) if at not in followers])
    for at in followers:
        shape = placed[at].shape
        # A recurrent layer's state is (layers, batch, units), whatever the layout of its data.
        fitting = [axis for axis, length in enumerate(shape) if length == batch]
        usual = None if batch is None else placed[at].batch_axis if len(shape) == 1 else None
        placed[at] = placed[at]._replace(
            batch_axis=1 if len(shape) == 3 and 1 in fitting else next(iter(fitting), usual)
        )
    return placed


def _named(tensors: list[Tensor]) -> list[Tensor]:
    return [
        tensor._replace(name=tensor.name or f"Tensor {position}")
        for position, tensor in enumerate(tensors, 1)
    ]


def _as_fed(tensor: Tensor) -> Tensor:
    """Return the input as it is fed. numpy's default dtype becomes float32, or what the model needs."""
    if 0 in tensor.shape or not tensor.shape:
        raise InputError(f"Input {tensor.name or tensor.shape} is empty, or has no dimensions.")
    is_open = tensor.origin.kind not in ("shape", "ndarray") and tensor.origin.dtype is None
    if not (is_open and tensor.dtype in ("float32", "float64")):
        return tensor
    return converted(tensor, "float32")._replace(dtype_assumed=True)
