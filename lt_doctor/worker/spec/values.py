"""What a job's look at its own values, and a worker's replay of them, have found."""

from typing import Any, List, Optional, Sequence

from .compat import Literal, TypedDict
from .place import Place


class IdUse(TypedDict):
    """An array that a call uses as ids."""

    slot: int  # among the call's inputs, which the outputs of its `IdUses["symbol"]` follow
    limits: List[int]
    is_bounded: bool
    ignored: Optional[float]
    float_dtype: str  # the narrowest that the ids have inside the call, or ""
    layer: str  # in a graph
    operator: str


class IdUses(TypedDict):
    uses: List[IdUse]
    # The part of a graph that computes ids from its inputs, or "". Its variables are named by their slots.
    symbol: str
    symbol_slots: List[int]


class BadId(TypedDict):
    """The first id of an array that lies outside its axis."""

    operator: str
    place: Place
    value: float
    position: List[int]
    limit: int
    count: int  # of those outside
    total: int
    least: float
    most: float


class Placed(TypedDict):
    operator: str
    place: Place


class ValueOrigin(TypedDict, total=False):
    """Where NaN or an infinity has come from."""

    kind: Literal["forward", "backward", "input", "attribute"]
    call: Placed  # that made it, or that was given it first
    input: int  # of the step, for one that came in
    value: float
    dtype: str
    position: List[int]
    count: int
    total: int
    operands: List[float]  # the call's inputs at that position, if it works element by element
    is_overflow: bool  # the true result is finite, and too large for the dtype
    spread_by: Placed  # the first call that made NaN of an infinity
    is_masked_later: bool  # what is computed from it is multiplied by zero, or left out
    is_hidden: bool  # the forward pass ends in finite results all the same
    largest_weight: float
    has_bad_statistics: bool


def outside(ids: Any, limits: Sequence[int], ignored: Optional[float]) -> Any:
    """Return which of a NumPy array's ids are outside their axis. MXNet cuts a fraction off."""
    is_inside = ids > -1
    if len(limits) == 1:
        is_inside &= ids.astype("float64") < limits[0]
    else:
        for row, limit in enumerate(limits):
            is_inside[row] &= ids[row].astype("float64") < limit
    return ~is_inside if ignored is None else ~is_inside & (ids != ignored)


def first_outside(ids: Any, is_outside: Any, limits: Sequence[int], call: Placed) -> BadId:
    is_past_the_end = is_outside & (ids > 0)  # a negative one beside it is most often padding
    position = [int(each[0]) for each in (is_past_the_end if is_past_the_end.any() else is_outside).nonzero()]
    return {
        "operator": call["operator"],
        "place": call["place"],
        "value": float(ids[tuple(position)]),
        "position": position,
        "limit": limits[position[0] if len(limits) > 1 else 0],
        "count": int(is_outside.sum()),
        "total": int(ids.size),
        "least": float(ids.min()),
        "most": float(ids.max()),
    }
