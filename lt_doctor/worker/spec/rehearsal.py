"""What a worker says of a rehearsal."""

from typing import List

from .compat import Literal, TypedDict

# What a result is set against. docs/rehearsals.md explains each.
Reference = Literal["pieces", "whole", "formula", "itself", "slope"]
# A worker notes which of these it is in, since only a failure in the call is the call's.
IN_THE_CALL = "the call"


class Judged(TypedDict, total=False):
    """With none of the first five, the call is right."""

    wrong: str
    unjudged: str  # why there is no verdict
    absent: str  # this build has no such operator
    rejected: str  # MXNet's complaint about the attributes or the shapes
    mismatch: str  # a parameter that MXNet refuses, or reads past the end of

    surplus: str  # a parameter of which MXNet uses only a part
    detail: str  # what it was set against
    error: float  # relative
    # Of a wrong result: positions or ids that a float has rounded; a value; an output that was not written;
    # a gradient that is not the forward pass's slope.
    symptom: Literal["index", "value", "unwritten", "slope"]
    at_any_size: bool
    sums: bool  # the operator adds values up, or its error is spread over the result as a sum's is
    folded: bool
    workspace_bytes: int
    largest: List[int]  # the shape of its largest tensor


class Workspace(TypedDict):
    """A call's hidden memory, measured on a smaller call and scaled up."""

    bytes: int
    is_granted: bool  # the kernel would give a process that much
