"""A step of a job as a value: its calls in order, how their arrays connect, and the arrays that enter it."""

from typing import NamedTuple, Optional, Tuple

from .call import Call
from .tensor import Tensor

STATIC_FLAGS = ("static_alloc", "static_shape")  # of a hybridized block
ENTERING = -1
# Where an array comes from: the position of a node and which of its outputs, or ENTERING and which input.
Source = Tuple[int, int]


class StepInput(NamedTuple):
    """An array that enters the step, such as the batch or a weight. Its values travel apart, in a file."""

    tensor: Tensor  # with the storage of its gradient, if it has one
    grad_req: str = "write"


class Block(NamedTuple):
    """A graph that MXNet runs as one call: a hybridized block, or the executor of a Module."""

    symbol: str
    names: Tuple[str, ...]  # of its variables, in the order of the node's inputs
    flags: Tuple[Tuple[str, str], ...] = ()  # of a hybridized block, such as static_alloc
    is_executor: bool = False


class Node(NamedTuple):
    """One call of the step. `call.train` is its training mode, which a job may set without recording."""

    call: Call
    inputs: Tuple[Source, ...]
    is_recorded: bool = False
    block: Optional[Block] = None  # what a call of the operator GRAPH runs


class Head(NamedTuple):
    """A result of the step. A backward pass starts there, from ones unless it is given a gradient."""

    source: Source
    gradient: Optional[Source] = None


class Step(NamedTuple):
    inputs: Tuple[StepInput, ...]
    nodes: Tuple[Node, ...]
    heads: Tuple[Head, ...] = ()  # none stands for all the outputs of the last node
    has_backward: bool = False

    @property
    def entering_bytes(self) -> int:
        return sum(each.tensor.dense_bytes for each in self.inputs if each.tensor.storage == "default")
