"""One call of an operator, and the Python that makes it."""

import ast
from typing import Callable, Dict, NamedTuple, Optional, Tuple

from .tensor import Tensor

# In the place of an operator, for the run of a whole model.
GRAPH = "graph"


class Spelling(NamedTuple):
    """How Python makes a call. The inputs go by their names, and the result is `y`."""

    function: str = ""  # as in "nd.random.uniform". A build that lacks it is not probed.
    takes_out: bool = False  # it writes into an array `out`, which the probe has poisoned
    numpy_mode: bool = False  # it goes through mx.np
    # Attributes that follow a probe's size, as functions of `r` and `c`. `Probe.call_at` works them out.
    sized: Dict[str, Callable[[int, int], object]] = {}  # noqa: RUF012
    part: str = ""  # which part of the result counts, as in "[1]"
    script: str = ""  # statements that take the place of all the above, where one function will not do
    tools: Tuple[str, ...] = ()  # what the script calls of memory/instruments.py


class Call(NamedTuple):
    operator: str  # as MXNet registers it; "" for what is no operator, such as saving a file
    attributes: Dict[str, str] = {}  # noqa: RUF012  (as a symbol has them: {"axis": "1"})
    inputs: Tuple[Tensor, ...] = ()  # in the operator's order
    train: bool = False  # gradients are recorded, and the backward pass is run
    where: Optional[str] = None  # a layer, or file:line
    spelling: Spelling = Spelling()
    same_layers: Tuple[str, ...] = ()  # the later layers of its graph that make the same call
    predicts: bool = False  # its gradients are recorded outside training mode, as for a saliency map

    @property
    def places(self) -> Tuple[str, ...]:
        return (self.where, *self.same_layers) if self.where else ()

    @property
    def label(self) -> str:
        """The call as a report names it, as in "softmax at train.py:7"."""
        return f"{self.operator} at {self.where}" if self.where else self.operator

    def spelled(self, **changes: object) -> "Call":
        return self._replace(spelling=self.spelling._replace(**changes))  # type: ignore[arg-type]


def source(call: Call) -> str:
    """Return statements that make the call. A probe runs the very text that its script carries."""
    spelling = call.spelling
    if spelling.script:
        return spelling.script
    arguments = [tensor.name for tensor in call.inputs]
    arguments += [f"{name}={literal(value)}" for name, value in call.attributes.items()]
    arguments += ["out=out"] * spelling.takes_out
    return f"y = {spelling.function}({', '.join(arguments)}){spelling.part}"


def literal(value: str) -> str:
    """Return an attribute as a Python literal. Whatever is no literal stays text."""
    try:
        return ascii(ast.literal_eval(value))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return ascii(value)
