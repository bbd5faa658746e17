"""A model's graph on its way to a worker, and the sizes that come back."""

import math
from typing import Dict, NamedTuple, Optional, Sequence, Tuple

from .call import Call
from .tensor import Shape, Tensor


class Rejection(NamedTuple):
    """A layer that MXNet refuses at these shapes: the job would stop there too."""

    layer: str
    operator: str
    input_shapes: Tuple[Shape, ...]
    message: str


class Graph(NamedTuple):
    symbol: Optional[str]  # MXNet's symbol JSON; None if the model cannot be traced
    inputs: Tuple[Tensor, ...]  # all named, and at the whole batch
    parameters: Tuple[Tensor, ...] = ()  # what a live model says beyond its symbol
    obstacle: Optional[str] = None  # why there is no symbol, or why it lacks the loss
    fixed_batch: Optional[str] = None  # why the symbol holds for this batch only
    needs_caller: bool = False  # it has operators that exist only in the caller's process
    rejection: Optional[Rejection] = None  # the other reason for no symbol: 2.0 checks shapes as it traces
    shares: Tuple[float, ...] = (1,)  # one a context: the batch is split in these proportions
    train: bool = False
    fixed_gradients: bool = False  # Gluon's parameters say how theirs are stored, where an executor infers it
    flags: Tuple[Tuple[str, str], ...] = ()  # those of hybridize() that are on, such as static_alloc
    added: Tuple[str, ...] = ()  # the parameters whose grad_req is "add"

    @property
    def batch(self) -> Optional[int]:
        return batch_of(self.inputs)


class SizedCall(NamedTuple):
    """An operator of a sized graph."""

    layer: str
    operator: str  # as in the symbol: "BatchNorm", "dot", "_npi_dot"
    attributes: Dict[str, str]  # as in the symbol: {"axis": "1"}; defaults are absent
    # Positions in `Sizing.tensors`, in the operator's order; None where the shape is unknown.
    inputs: Tuple[Optional[int], ...]
    outputs: Tuple[Optional[int], ...]
    densified: Tuple[int, ...] = ()  # sparse inputs that this operator copies to dense


class Mismatch(NamedTuple):
    """A parameter or label whose declared shape its layer refuses, or reads past the end of."""

    layer: str
    operator: str
    name: str
    declared: Shape
    needed: Shape
    data_shape: Shape  # the layer's first input
    is_refused: bool  # MXNet raises an error for it, before any kernel runs


class Sizing(NamedTuple):
    """Tensors and steps are those of one context, the busiest. Batches are whole, across contexts."""

    batch: Optional[int]  # None if no input has a batch axis
    tensors: Tuple[Tensor, ...]  # in the order of execution; only those whose shape is known
    steps: Tuple[SizedCall, ...] = ()
    outputs: Tuple[int, ...] = ()  # the model's results, as positions in `tensors`
    mismatches: Tuple[Mismatch, ...] = ()  # `tensors` has the declared shape
    rejection: Optional[Rejection] = None  # what follows that layer is not sized
    obstacle: Optional[str] = None  # why some tensors are missing: inconclusive, and not to be cached
    missing_inputs: Tuple[str, ...] = ()  # that the user has to declare
    # Against a 32-bit build's limit, whatever the build: ignore it where INT64 is on.
    max_batch_by_index: Optional[int] = None
    limiting_tensor: Optional[int] = None  # the first to cross the limit, as a position in `tensors`
    no_max_batch: Optional[str] = None  # why `max_batch_by_index` is None
    fixed_batch: bool = False  # the graph runs at the declared batch only
    batch_step: int = 1  # a batch must be a multiple of this
    least_batch: int = 1  # `batch_step`, unless the graph needs more rows than that
    unsplit: Tuple[int, ...] = ()  # in `tensors`: the inputs before they are split, which no context holds

    def call_of(self, step: SizedCall) -> Call:
        """Return a step as a call, with those of its inputs whose shapes are known."""
        return Call(
            step.operator, step.attributes, tuple(self.tensors[at] for at in step.inputs if at is not None)
        )


def batch_of(inputs: Sequence[Tensor]) -> Optional[int]:
    return next((each.shape[each.batch_axis] for each in inputs if each.batch_axis is not None), None)


def busiest_share(batch: int, shares: Sequence[float]) -> int:
    """Return the most samples that one context gets."""
    return batch if len(shares) == 1 else math.ceil(batch * max(shares) / sum(shares))


def resized(tensor: Tensor, batch: int, declared_batch: int) -> Tensor:
    """Return an input at another batch. It changes in proportion: a label may have several rows a sample."""
    axis = tensor.batch_axis
    if axis is None:
        return tensor
    length = -(-tensor.shape[axis] * batch // declared_batch)
    return tensor._replace(
        shape=(*tensor.shape[:axis], length, *tensor.shape[axis + 1 :]),
        stored_values=tensor.stored_values and -(-tensor.stored_values * batch // declared_batch),
    )


def in_one_context(inputs: Sequence[Tensor], shares: Sequence[float]) -> Tuple[Tensor, ...]:
    batch = batch_of(inputs)
    return tuple(resized(each, busiest_share(batch, shares), batch) if batch else each for each in inputs)
