"""What the parts of this benchmark hand each other."""

from __future__ import annotations

import math
from typing import Any, Dict, Literal, NamedTuple, Sequence

Array = Any  # numpy's
Tensor = Any  # PyTorch's
Attributes = Dict[str, Any]  # each operator has its own, as Python values

# What an operand holds. "ranked" is "any" with an extreme at its very end, and "distinct" has no index twice.
Holds = Literal[
    "any", "ranked", "positive", "unit", "small", "near one", "flags", "index", "distinct", "length"
]
Storage = Literal["default", "csr", "row_sparse"]
Verdict = Literal["fault", "clear", "unjudged"]


class Operand(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: str
    holds: Holds = "any"
    bound: int = 0  # indices stay below it, and lengths go up to it
    role: Literal["input", "parameter", "state"] = "input"
    storage: Storage = "default"

    @property
    def is_index(self) -> bool:
        return self.holds in ("flags", "index", "distinct", "length")

    @property
    def is_trainable(self) -> bool:
        is_data = not self.is_index and self.role != "state" and self.storage == "default"
        return is_data and self.dtype.startswith("float")

    @property
    def stored_values(self) -> int:
        """How many values it stores if it is sparse: a quarter of them, or of its rows."""
        unit = math.prod(self.shape[1:]) if self.storage == "row_sparse" else 1
        return -(-math.prod(self.shape) // unit // 4) * unit

    @property
    def text(self) -> str:
        sparse = "" if self.storage == "default" else f":{self.storage}={self.stored_values}"
        return f"{'x'.join(map(str, self.shape))}:{self.dtype}{sparse}"


class Case(NamedTuple):
    operator: str
    attributes: Attributes
    operands: Sequence[Operand]
    train: bool
    # For a giant: the operands whose rows each give one row of the result. A few blocks of rows are judged.
    by_rows: tuple[str, ...] = ()
    grad_req: Literal["write", "add"] = "write"

    @property
    def backward_passes(self) -> int:
        return 2 if self.grad_req == "add" else 1

    @property
    def elements(self) -> int:
        return max(math.prod(operand.shape) for operand in self.operands)

    @property
    def command(self) -> str:
        attributes = ", ".join(f"{name}={value!r}" for name, value in self.attributes.items())
        call = f"{self.operator}({attributes})".replace("'", '"')
        inputs = " ".join(f"--input {it.text}" for it in self.operands)
        training = " --train" * self.train + "  # with grad_req='add'" * (self.grad_req == "add")
        return f"lt-doctor probe --call '{call}' {inputs}{training}"


class Expected(NamedTuple):
    """A right answer, in float64. NaN marks what has none, such as the gradient at a tie."""

    value: Array
    terms: Array = None  # of a sum: the sum of its terms' magnitudes
    exact: bool = False


class Observation(NamedTuple):
    """What went into a plain run, and what came out."""

    case: Case
    inputs: Sequence[Array]
    result: Array  # several results are stacked
    head: Array  # the gradient that the result was given in training
    gradients: dict[int, Array]  # by the operand's place


class Truth(NamedTuple):
    # "unknown": the run shows nothing about MXNet, as when it ran out of time or no control passed.
    outcome: Literal["right", "wrong", "raises", "crashes", "unknown"]
    evidence: str
    error: float | None = None  # relative; None where the comparison is exact, or there is no result
    seconds: float = 0.0  # of all its runs and their references

    @property
    def is_fault(self) -> bool:
        return self.outcome in ("wrong", "raises", "crashes")

    @property
    def is_borderline(self) -> bool:
        return self.error is not None and 0.005 <= self.error <= 0.02
