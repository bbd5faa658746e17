"""What a worker says of a rehearsal."""

from typing import List, NamedTuple, Tuple

from .compat import Literal, TypedDict

# What a result is set against. docs/rehearsals.md explains each.
Reference = Literal["pieces", "whole", "formula", "itself", "slope"]
# A worker notes which of these it is in, since only a failure in the call is the call's.
IN_THE_CALL = "the call"
# How a call is run: shrunk; at its own shape on one data set; once, for a probe; or on every data set.
Manner = Literal["tiny", "own_shape", "once", "full"]


class SavedInputs(NamedTuple):
    """The real values of a call's inputs, in a file that array_files.py has written."""

    path: str
    numbers: Tuple[int, ...]  # of each input's array in the file


class Judged(TypedDict, total=False):
    """A worker's answer about a call. With none of the first five keys, the call is right."""

    wrong: str
    unjudged: str  # why there is no verdict
    absent: str  # this build has no such operator
    rejected: str  # MXNet's complaint about the attributes or the shapes
    mismatch: str  # a parameter that MXNet refuses, or reads past the end of

    surplus: str  # a parameter of which MXNet uses only a part
    wraps: str  # a sum of integers that its dtype cannot hold
    changed_scalar: str  # a scalar that MXNet has changed to fit the dtype, and the result with it
    undecided: str  # two dtypes disagree even when small, and no formula says which is right
    by_numpy: bool  # its formula has judged it
    detail: str  # what it was set against
    error: float  # relative
    # Of a wrong result: positions or ids that a float has rounded; a value; an output that was not written;
    # a gradient that is not the forward pass's slope; running statistics that stand still; a giant's sum
    # that is wrong at a fraction of its length.
    symptom: Literal["index", "value", "unwritten", "slope", "statistics", "shortened"]
    at_any_size: bool
    sums: bool  # the operator adds values up, or its error is spread over the result as a sum's is
    folded: bool
    workspace_bytes: int
    largest: List[int]  # the shape of its largest tensor


class Workspace(TypedDict):
    """A call's hidden memory, measured on a smaller call and scaled up."""

    bytes: int
    is_granted: bool  # the kernel would give a process that much
