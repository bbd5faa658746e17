"""A probe: a call at any size, how its result is judged, and when it is run.

Shapes and right values are functions of `r` rows and `c` columns. A layout turns an element count into
those: many short rows, or one long one.
"""

from typing import Any, Callable, Dict, NamedTuple, Optional, Tuple, Union

from .call import Call
from .compat import Literal
from .cure import Cure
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

Layout = Callable[[int], Tuple[int, int]]  # from an element count to `r` and `c`
ShapeOf = Callable[[int, int], Shape]  # from `r` and `c`
# A function that is given whatever its parameters name, as in `lambda x, i, j: x[i, j] ** 2`. Any may name
# `r` and `c`. A right value may also name the inputs, `dy`, and its own place: `i`, `j`, `k` and `m`.
Expression = Callable[..., Any]


def parameters(formula: Expression) -> Tuple[str, ...]:
    """Return the names that a formula asks for."""
    return formula.__code__.co_varnames[: formula.__code__.co_argcount]


def rows(size: int, width: int = 1024, multiple: int = 1) -> Tuple[int, int]:
    """Lay out `size` elements (less a remainder of `multiple`) in rows as near to `width` as divides it."""
    size -= size % multiple
    widest = max(multiple, min(width, int(size**0.5)) // multiple * multiple)
    columns = next(c for c in range(widest, 0, -multiple) if size % c == 0)
    return size // columns, columns


class Pattern(NamedTuple):
    """An input's shape and values: `fill` everywhere, except for distinct marks wherever the check looks."""

    shape: ShapeOf = lambda r, c: (r, c)
    fill: float = 0
    dtype: Optional[str] = None  # where it is not the probe's
    # A mark's value, from `k` (a serial number below 127) and `p` (its flat position). None makes no marks.
    mark: Optional[Expression] = lambda k: 1 + k / 32
    edges_only: bool = False  # marks at the head, the tail and the edges, and nowhere else
    on_host: bool = False  # a numpy array, not an NDArray


class Arrays(NamedTuple):
    """A probe's arrays at any size."""

    layout: Layout = rows
    dtype: str = "float32"
    inputs: Dict[str, Pattern] = {}  # noqa: RUF012
    out: ShapeOf = lambda r, c: (r, c)
    out_dtype: Optional[str] = None  # where it is not `dtype`
    workspace_bytes: float = 0  # real memory an element that the call needs on any build
    terms: str = "{n:,} elements"  # a size in the user's terms, from n, r and c

    def at(self, size: int) -> Dict[str, Tensor]:
        """Return each input, and the output `y`, at that size."""
        r, c = self.layout(size)
        patterns = dict(self.inputs, y=Pattern(self.out, dtype=self.out_dtype))
        return {name: Tensor(name, p.shape(r, c), p.dtype or self.dtype) for name, p in patterns.items()}


class ClosedForm(NamedTuple):
    """The result is set against a formula at a few places. oracle.py works the values out."""

    expect: Expression  # the right value of y[i, j, k, m], or a tuple of all those that may be drawn
    # For a backward pass: the right gradient of each input named, given the head gradient `dy`.
    gradients: Dict[str, Expression] = {}  # noqa: RUF012
    also_at: Expression = lambda: []  # more places of y to check
    tolerance: Optional[float] = None  # absolute; None is a relative 1e-3, and 0 demands the exact value
    cures: Tuple[Cure, ...] = ()


class Rehearsed(NamedTuple):
    """The call runs on ordinary data, and is judged and cured as a user's own call is.

    Only the shapes and dtypes of its inputs count, and its `out` is an estimate.
    """

    gradients: Tuple[str, ...] = ()  # the inputs that are trained


class Scenario(NamedTuple):
    """The call is a script of `r` and `c` that asserts what it needs."""

    control: Optional[Call] = None  # where the control is another script
    failure: Literal["wrong_result", "over_allocated"] = "wrong_result"  # the outcome of a failed assertion
    cures: Tuple[Cure, ...] = ()


class Schedule(NamedTuple):
    """When a probe is run."""

    # The least level that runs it. "standard-int64" is standard where INT64 is on, and full elsewhere.
    # The two that end in "-int32" are run only where it is not on.
    level: Literal["standard", "standard-int64", "standard-int32", "full", "full-int32"] = "full"
    seconds: float = 2  # roughly, on two cores: for ordering, time left and choosing cheap cures
    # For a backward pass, the id of a probe that is exactly its forward half: one run can settle both.
    includes: Optional[str] = None


class Probe(NamedTuple):
    """One test of an operator. Its call has names for inputs, and `call_at` gives them shapes."""

    subject: str  # what a finding calls the operator: "batch_norm"
    case: Case
    call: Call
    name: str = ""  # the end of its id, if that is not just the case: for a rehearsal, its call's digest
    about: str = ""
    cause: Optional[str] = None  # the finding id, where the probe is built to isolate one cause
    other_operators: Tuple[str, ...] = ()  # that it calls too, or that other releases have in its place
    size: int = PAST_2G
    control_size: int = CONTROL_SIZE  # at which it must pass, for its own size to mean anything
    arrays: Arrays = Arrays()
    check: Union[ClosedForm, Rehearsed, Scenario] = Rehearsed()
    schedule: Schedule = Schedule()

    @property
    def id(self) -> str:
        if self.case == "call":
            return f"call.{self.call.operator}.{self.name}"
        return f"{self.subject}.{self.name or self.case}"

    @property
    def operators(self) -> Tuple[str, ...]:
        return tuple(filter(None, (self.call.operator, *self.other_operators)))

    @property
    def trained(self) -> Tuple[str, ...]:
        """The names of the inputs whose gradients are judged."""
        return () if isinstance(self.check, Scenario) else tuple(self.check.gradients)

    @property
    def cures(self) -> Tuple[Cure, ...]:
        """The cures that the catalogue lists for it. Those of a rehearsal are made for its call."""
        return () if isinstance(self.check, Rehearsed) else self.check.cures

    @property
    def failure(self) -> Literal["wrong_result", "over_allocated"]:
        """The outcome of a failed check."""
        return self.check.failure if isinstance(self.check, Scenario) else "wrong_result"

    def call_at(self, size: int) -> Call:
        """Return the call at that size, with its inputs' shapes and dtypes and all its attributes."""
        r, c = self.arrays.layout(size)
        tensors = self.arrays.at(size)
        inputs = tuple(
            each._replace(
                shape=tensors[each.name].shape,
                dtype=tensors[each.name].dtype,
                gradient="default" if each.name in self.trained else None,
            )
            for each in self.call.inputs
        )
        sized = {name: str(formula(r, c)) for name, formula in self.call.spelling.sized.items()}
        call = self.call._replace(attributes={**self.call.attributes, **sized}, inputs=inputs)
        return call.spelled(sized={})
