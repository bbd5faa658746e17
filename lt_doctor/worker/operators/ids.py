"""Which inputs of a call are ids, and which of their values lie outside their axis."""

from typing import Iterator, NamedTuple, Optional, Tuple

from ..spec.call import Call
from . import domains
from .attributes import is_on


class IdInput(NamedTuple):
    slot: int
    limits: Tuple[int, ...]  # an id is below its limit; several limits go with the rows of the input
    is_bounded: bool  # it is not if the script has said what becomes of an id outside, or the operator does
    ignored: Optional[float]  # a label that the operator leaves out


def id_inputs(call: Call) -> Iterator[IdInput]:
    for slot in range(len(call.inputs)):
        domain = domains.domain(call, slot)
        if domain and domain.kind in ("index", "distinct_index"):
            yield IdInput(slot, domain.limits, _is_bounded(call), _ignored(call))


def _is_bounded(call: Call) -> bool:
    """Return whether the ids point into another array. Those that are encoded or counted may be anything."""
    if len(call.inputs) < 2 or "minlength" in call.attributes:
        return False
    mode = call.attributes.get("mode")
    # The functions of mx.npx pass their default on, so there it does not show that the script has chosen it.
    return mode is None or (
        mode not in ("wrap", "raise") and call.spelling.numpy_mode and call.operator[0] != "_"
    )


def _ignored(call: Call) -> Optional[float]:
    if is_on(call.attributes, "use_ignore"):
        return float(call.attributes.get("ignore_label", -1))
    return -1.0 if call.attributes.get("blank_label") == "last" else None
