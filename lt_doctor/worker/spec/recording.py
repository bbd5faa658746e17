"""The description in a recording, as its JSON has it. docs/recording-format.md explains each key.

These keys are stored data. They follow no record of ours, and change only with the format's version.
"""

from typing import Dict, List, Optional, Sequence

from .call import Call, Spelling
from .compat import Literal, TypedDict
from .step import ENTERING
from .tensor import Storage, Tensor

FORMAT, VERSION = "lt-doctor recording", 1
DESCRIPTION = "description.npy"
PARTS = {"default": (), "row_sparse": ("data", "indices"), "csr": ("data", "indices", "indptr")}


class StoredArray(TypedDict):
    shape: List[int]
    dtype: str
    storage: Storage


class StoredInput(TypedDict):
    array: int
    is_parameter: bool
    gradient: Optional[Storage]
    grad_req: str


class StoredCall(TypedDict):
    operator: str
    attributes: Dict[str, str]
    where: str
    train_mode: bool
    is_recorded: bool
    numpy_shapes: bool
    inputs: List[List[int]]
    trained_inputs: List[int]
    # Each of the next four holds numbers of arrays. The last three are by output, by input and by input.
    outputs: List[int]
    output_gradients: List[Optional[int]]
    input_gradients: List[Optional[int]]
    updated_inputs: List[Optional[int]]
    failure: str
    had_a_fault: bool


class StoredGraph(TypedDict):
    first_call: int
    call_count: int
    is_executor: bool
    static_alloc: bool
    static_shape: bool


class StoredHead(TypedDict):
    source: List[int]
    gradient: int


class StoredCost(TypedDict):
    passes: int
    seconds: float
    peak_bytes: Optional[int]


class Install(TypedDict):
    lt_doctor: str
    mxnet: str
    device: str
    box: str


class StoredFault(TypedDict):
    id: str
    subject: str
    summary: str


class Recording(TypedDict):
    format: str
    version: int
    recorded_on: Install
    arrays: List[StoredArray]
    inputs: List[StoredInput]
    calls: List[StoredCall]
    graphs: List[StoredGraph]
    heads: List[StoredHead]
    custom_calls: int
    faults: List[StoredFault]
    cost: Optional[StoredCost]


# The rest is no part of the format: it is what a worker says of a replay.
Part = Literal["output", "gradient", "update"]
# Which side NumPy agrees with. "both" is a tie that each has broken in its own way.
RightSide = Literal["recorded", "here", "both", "neither", "unknown"]


class ResultDifference(TypedDict):
    part: Part
    index: int  # of the output, or of the input
    name: str
    error: float  # relative to the recorded values
    detail: str
    right: RightSide


class Replayed(TypedDict, total=False):
    """What became of one call. With no key, it is the same here."""

    lacks_operator: bool
    lacks_attributes: List[str]  # the other keys then speak of the call without them
    raised: str
    crashed: str
    difference: ResultDifference


class Whole(TypedDict):
    cost: StoredCost
    agrees: bool  # with the results that the calls had


def tensor_of(recording: Recording, number: int) -> Tensor:
    array = recording["arrays"][number]
    return Tensor(shape=tuple(array["shape"]), dtype=array["dtype"], storage=array["storage"])


def number_of(recording: Recording, source: Sequence[int]) -> int:
    """Return the number of the array that enters the step there, or that a call has made."""
    position, at = source
    return (
        recording["inputs"][at]["array"]
        if position == ENTERING
        else recording["calls"][position]["outputs"][at]
    )


def call_of(recording: Recording, position: int) -> Call:
    stored = recording["calls"][position]
    inputs = tuple(tensor_of(recording, number_of(recording, source)) for source in stored["inputs"])
    spelling = Spelling(numpy_mode=stored["numpy_shapes"])
    return Call(
        stored["operator"], stored["attributes"], inputs, stored["train_mode"], stored["where"], spelling
    )
