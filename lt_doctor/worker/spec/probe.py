"""A probe: a call at any size, what must come out of it, and the cures to try if it does not.

Shapes and right values are formulas in `r` rows and `c` columns. A layout turns an element count into
those: many short rows, or one long one.
"""

from typing import Dict, NamedTuple, Optional, Tuple

from .call import Call
from .compat import Literal
from .cure import Cast, Cure
from .tensor import Shape, Tensor

PAST_2G = 2**31 + 2**22
PAST_4G = 2**32 + 2**22
UNDER_2G = 2**31 - 2**22
CONTROL_SIZE = 2**20
SMALLEST_SIZE = 64

# What is large, or what else is tried. docs/folding.md explains each.
Case = Literal[
    "elements",
    "elements_4g",
    "axis",
    "axis_inner",
    "output",
    "under_limit",
    "workspace",
    "long_sum",
    "float16",
    "precision",
    "allocation",
    "training",
    "params",
    "sparse",
    "release",
    "call",
]


class Pattern(NamedTuple):
    """An input's shape and values: `fill` everywhere, except for distinct marks wherever the check looks."""

    shape: str
    fill: float = 0
    dtype: Optional[str] = None  # None: the probe's
    # A mark's value, from k (a serial number below 127) and p (its flat position). "" for no marks.
    mark: str = "1 + k / 32"
    edges_only: bool = False  # marks at the head, the tail and the edges, and nowhere else
    on_host: bool = False  # a numpy array, not an NDArray


class Probe(NamedTuple):
    subject: str  # what a finding calls the operator: "batch_norm"
    case: Case
    call: Call
    name: str = ""  # the end of its id, if that is not just the case: for a rehearsal, its call's digest
    about: str = ""
    size: int = PAST_2G
    control_size: int = CONTROL_SIZE  # at which it must pass, for its own size to mean anything
    layout: str = "rows(n, 1024)"
    dtype: str = "float32"
    inputs: Dict[str, Pattern] = {}  # noqa: RUF012
    out: str = "r, c"
    out_dtype: Optional[str] = None
    # The right value of y[i, j, k, l]. See oracle.py for what it may use.
    expect: str = ""
    # In place of `expect`: it runs on ordinary data, and is judged as a user's own call is. Then only the
    # shapes and dtypes of `inputs` count, the names in `gradients`, and `out` as an estimate.
    rehearsed: bool = False
    # For a backward pass: the right gradient of each input named, given the head gradient `dy`.
    gradients: Dict[str, str] = {}  # noqa: RUF012
    # For a backward pass, the id of a probe that is exactly its forward half: one run can settle both.
    includes: Optional[str] = None
    also_at: str = "[]"  # more places of y to check
    tolerance: Optional[float] = None  # absolute; None is a relative 1e-3, and 0 demands the exact value
    # A scenario has no `expect`: its call is a script of `r` and `c` that asserts what it needs.
    control: Optional[Call] = None  # a scenario's control, if that is another script
    failure: Literal["wrong_result", "over_allocated"] = "wrong_result"  # the outcome of a failed check
    workspace_bytes: float = 0  # real memory an element that the probe needs on any build
    cause: Optional[str] = None  # the finding id, where the probe is built to isolate one cause
    cures: Tuple[Cure, ...] = ()
    other_operators: Tuple[str, ...] = ()  # that it calls too, or that other releases have in its place
    terms: str = "{n:,} elements"  # a size in the user's terms, from n, r and c
    # The least level that runs it. "standard-int64" is standard where INT64 is on, and full elsewhere.
    # The two that end in "-int32" are run only where it is not on.
    level: Literal["standard", "standard-int64", "standard-int32", "full", "full-int32"] = "full"
    seconds: float = 2  # roughly, on two cores: for ordering, time left and choosing cheap cures

    @property
    def id(self) -> str:
        if self.case == "call":
            return f"call.{self.call.operator}.{self.name}"
        return f"{self.subject}.{self.name or self.case}"

    @property
    def operators(self) -> Tuple[str, ...]:
        return tuple(filter(None, (self.call.operator, *self.other_operators)))

    @property
    def is_scenario(self) -> bool:
        return not (self.expect or self.rehearsed)

    def cured(self, cure: Optional[Cure]) -> "Probe":
        """The probe that proves the cure. Its settings are for whoever starts the worker."""
        if cure is None:
            return self
        return (
            self._replace(dtype=cure.dtype)
            if isinstance(cure, Cast)
            else self._replace(call=cure.apply(self.call))
        )

    def call_at(self, size: int) -> Call:
        """Return the call at that size, as a rehearsal takes it."""
        r, c = self.rows_and_columns(size)
        sized = {name: str(eval(text, {"r": r, "c": c})) for name, text in self.call.spelling.sized.items()}
        tensors = self.tensors(size)
        inputs = tuple(
            tensors[each.name]._replace(gradient="default" if each.name in self.gradients else None)
            for each in self.call.inputs
        )
        return Call(self.call.operator, {**self.call.attributes, **sized}, inputs, self.call.train)

    def rows_and_columns(self, size: int) -> Tuple[int, int]:
        r, c = eval(self.layout, {"n": size, "rows": _rows})
        return r, c

    def tensors(self, size: int) -> Dict[str, Tensor]:
        """Each input, and the output `y`, at that size."""
        r, c = self.rows_and_columns(size)

        def shape(formula: str) -> Shape:
            return tuple(eval(f"({formula})", {"r": r, "c": c}))

        patterns = dict(self.inputs, y=Pattern(self.out, dtype=self.out_dtype))
        return {name: Tensor(name, shape(p.shape), p.dtype or self.dtype) for name, p in patterns.items()}


def _rows(size: int, width: int, multiple: int = 1) -> Tuple[int, int]:
    """Exactly `size` elements (less a remainder of `multiple`), in rows as near to `width` as divides it."""
    size -= size % multiple
    widest = max(multiple, min(width, int(size**0.5)) // multiple * multiple)
    columns = next(c for c in range(widest, 0, -multiple) if size % c == 0)
    return size // columns, columns
