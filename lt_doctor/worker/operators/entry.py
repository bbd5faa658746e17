"""The entry of an operator in the table. Every field but the names has a default that suits most."""

import enum
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..spec.call import Call
from ..spec.compat import Literal
from ..spec.cure import Cast, Cure, OtherCall
from ..spec.probe import Probe
from ..spec.tensor import Shape, Tensor
from .attributes import Attributes, is_on
from .formula import Formula

Shapes = List[Shape]
# From the attributes and the inputs' shapes: the shapes that the inputs need, and those of the outputs.
ShapeRule = Callable[[Attributes, Shapes], Tuple[Shapes, Shapes]]


def always(*_: object) -> bool:
    return True


def never(*_: object) -> bool:
    return False


class Trait(enum.Flag):
    NONE = 0
    # Its inputs.
    WEIGHTED = enum.auto()  # every input but the first is a parameter
    POSITIVE_INPUTS = enum.auto()  # they may be variances, or the parameters of a distribution
    TENSOR_LIST = enum.auto()  # it takes its inputs several times over, once for each weight
    MASTER_COPY = enum.auto()  # it takes a weight twice, in two dtypes
    DECODES = enum.auto()  # it reads an image from bytes or from a file, which no made-up data can stand for
    READS_A_FILE = enum.auto()  # that an attribute names
    # Its outputs.
    SHAPED_BY_VALUES = enum.auto()  # the values of its inputs decide their shapes
    COMPARES = enum.auto()  # they are truth values, which mx.np holds in one byte each
    KEEPS_VALUES = enum.auto()  # it hands on the values of its first input, so rounded ids stay rounded
    RESHAPES = enum.auto()  # it must keep the number of elements, which MXNet 1.x does not check
    RETURNS_FLOAT32 = enum.auto()  # whatever its inputs are, unless `dtype` says otherwise
    FREE_ORDER = enum.auto()  # the order of its vectors, and the sign of each, are arbitrary
    MAKES_FRACTIONS = enum.auto()  # even from whole numbers, and it cuts them off in an integer dtype
    FILLS_OUT = enum.auto()  # it takes its shape and dtype from `out=`, if it is given one
    IN_PLACE = enum.auto()  # it writes into its first input, and nowhere else
    UPDATES = enum.auto()  # it is an optimizer's step, which works in place on sparse arrays
    NO_OUTPUT = enum.auto()  # to make a symbol of it is a segfault
    # How it makes NaN of an infinity.
    MULTIPLIES = enum.auto()  # by a factor of 0
    SOFTMAX = enum.auto()  # in a row that holds nothing but minus infinity
    # Its part in training.
    KNOWS_MODE = enum.auto()  # it computes otherwise in training, whether or not it gets a gradient
    RUNNING_STATISTICS = enum.auto()  # it uses those unless it is training
    NO_SLOPE = enum.auto()  # by design, its gradient is not the slope of its forward pass
    STOPS_GRADIENT = enum.auto()


class Domain(NamedTuple):
    """The values that an input may hold, where ordinary numbers will not do."""

    kind: Literal["index", "distinct_index", "length", "mask", "boxes", "matrices", "probabilities"]
    # An index is below its limit, and a length at most that. Several limits go with the rows of the input.
    limits: Tuple[int, ...] = ()
    least: int = 0


class Positions(NamedTuple):
    """How an operator returns positions in its first input."""

    default_axis: Optional[int]  # None searches the flattened input
    is_output: Callable[[Attributes, int], bool] = always  # whether that output holds positions


class Extent(NamedTuple):
    """How much a call holds and sums, which decides whether it is small."""

    elements: int = 0  # of its largest output or buffer, if that may be larger than its inputs
    terms: int = 1  # of its longest sum
    only_moves: bool = False  # each output is a function of one element of each input


def _longest_axis(call: Call) -> int:
    return max((length for tensor in call.inputs for length in tensor.shape), default=1)


class Launch(NamedTuple):
    """How its GPU kernels are launched. Read in MXNet 1.9.1's source, and unverified."""

    # Along the longest side of the grid. Most kernels loop over a grid of a fixed size.
    blocks: Callable[[Call], float] = lambda _: 1
    # The gradient of a bias, a scale or a table is summed by one block for every 32 of these, at worst.
    columns: Callable[[Call], int] = _longest_axis


class Inference(NamedTuple):
    """What stands in for MXNet's own inference, which multiplies sizes in 32 bits, or cannot tell.

    A shape rule raises ValueError for shapes that the operator does not take.
    """

    shapes: Optional[ShapeRule] = None
    from_data: bool = False  # `shapes` is given only the first input, and works out the others
    outputs: Callable[[Call], Optional[List[Tensor]]] = lambda _: None  # that it has to be given
    storage: Callable[[Attributes], Optional[str]] = lambda _: None  # of its outputs


def _fan_in(call: Call, tensor: Tensor) -> Optional[int]:
    is_weight = tensor.name == "weight" and tensor is not call.inputs[0]
    return tensor.elements // tensor.shape[0] if is_weight else None


class Weights(NamedTuple):
    """How an operator uses its weights."""

    # How many values of that input go into one output, if the input is a weight that multiplies the data.
    fan_in: Callable[[Call, Tensor], Optional[int]] = _fan_in
    needs_every_row: Callable[[Call, int], bool] = never  # whether that input must store all its rows
    # Whether MXNet makes the gradient of the second input row-sparse.
    has_sparse_gradient: Callable[[Call], bool] = lambda call: is_on(call.attributes, "sparse_grad")


class Shrinking(NamedTuple):
    """What must hold when a call is made smaller, though MXNet's inference does not check it."""

    fixed_lengths: Callable[[Call], Sequence[int]] = lambda _: ()
    # refit(call, resized) returns the resized call, with what has to follow its new lengths.
    refit: Callable[[Call, Call], Call] = lambda _, resized: resized
    split_axes: Tuple[int, ...] = ()  # of each input, if there is only one way to cut a call into pieces


class ExtraMemory(NamedTuple):
    """What an operator holds beyond what a graph shows, for a pre-flight's estimate."""

    keeps_input: bool = False  # for the backward pass
    own_output: bool = False  # it cannot write over its input
    input_copies: int = 0  # in its scratch memory
    # Its scratch memory for one sample, from its attributes, data, weight and output.
    sample_bytes: Callable[[Attributes, Tensor, Tensor, Tensor], int] = lambda *_: 0
    reserved_outputs: Callable[[Attributes], int] = lambda _: 0  # its hidden state, in sizes of its output


class BackwardFormula(NamedTuple):
    """The backward pass in NumPy, for an operator that sums and has no float64 kernel to be set against."""

    # formula(attributes, head, *inputs) returns the gradients by input, with None where there is none.
    formula: Callable[..., List[Any]]
    holds: Callable[[Call], bool] = always


class Misfit(NamedTuple):
    """The words for parameters that do not fit the data, where the operator runs on them all the same."""

    subject: str
    summary: str  # with {layer}
    advice: str


class Cures(NamedTuple):
    """An operator's own cures. Any call is also tried in slices, and with other settings."""

    # What to try in place of this cast to a wider dtype, where a cast of the arguments will not do.
    for_values: Callable[[Call, Cast], Cure] = lambda _, cast: cast
    for_positions: Callable[[Call, Cast], List[Cure]] = lambda _, cast: [cast]  # that a float has rounded
    # For a call that is known to be wrong in every dtype.
    other_call: Callable[[Call], Optional[OtherCall]] = lambda _: None
    # For a call that has no sparse kernel, and would make its input dense.
    keeps_sparse: Callable[[Call], Optional[OtherCall]] = lambda _: None
    # The advice for a call that has made NaN or an infinity of finite numbers.
    for_non_finite: str = ""
    # The dtypes whose sums MXNET_SAFE_ACCUMULATION may widen.
    safe_accumulation: Tuple[str, ...] = ("float16",)
    # layer(mxnet, call, parameters) makes the Gluon block that a cure's code calls `layer`.
    layer: Optional[Callable[[Any, Call, List[Any]], Any]] = None


class Operator(NamedTuple):
    """All that is known of an operator, or of several that are alike."""

    names: str  # as MXNet registers them, parted by spaces
    formula: Optional[Formula] = None
    subject: str = ""  # what a finding calls it, if not its name in snake case
    traits: Trait = Trait.NONE
    is_random: Callable[[Call], bool] = never
    # By the place of the input; -1 is the last.
    domains: Dict[int, Callable[[Call], Optional[Domain]]] = {}  # noqa: RUF012
    positions: Optional[Positions] = None
    extent: Callable[[Call], Optional[Extent]] = lambda _: None  # without one, no call of it is small
    launch: Launch = Launch()
    inference: Inference = Inference()
    weights: Weights = Weights()
    shrinking: Shrinking = Shrinking()
    memory: ExtraMemory = ExtraMemory()
    gradients: Optional[BackwardFormula] = None
    misfit: Optional[Misfit] = None
    cures: Cures = Cures()
    probes: Callable[[], List[Probe]] = list  # a function, since most commands need no catalogue
