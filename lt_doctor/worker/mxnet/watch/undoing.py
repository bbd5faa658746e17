"""Putting back what a step has spoilt by the time that it can be known to be bad.

Running statistics move before any gradient exists, and the result of `w = w - rate * w.grad` is known for a
weight only at its `attach_grad()`. Nothing is put back unless the job is being stopped.
"""

import gc
import json
import math
import sys
from typing import Any, List, NamedTuple, Optional, Sequence, Tuple

from ...spec.step import ENTERING
from . import labels
from .gradients import is_a_weight, stored_values, sum_of_squares
from .tape import Tape
from .watcher import Watcher

_MOST_STATISTICS = 4096


class Undo(NamedTuple):
    spoilt: Any
    earlier: Any  # an array with its values from before the step


def keep_statistics(watcher: Watcher, slots: Sequence[int], inputs: Sequence[Any]) -> None:
    """Copy a call's running statistics, unless that has been done since the last good step."""
    kept = watcher.gradients.statistics
    new = [inputs[slot] for slot in slots if id(inputs[slot].handle) not in kept]
    if len(kept) > _MOST_STATISTICS:  # the job makes new ones at each step, and never updates
        kept.clear()
    if new:
        with watcher.looking_away(), sys.modules["mxnet"].autograd.pause():
            kept.update((id(each.handle), (each, each.copy())) for each in new)


def drop_copies(watcher: Watcher) -> None:
    """Call this after a good step. A variance may overflow while the gradients are still finite."""
    kept = watcher.gradients.statistics
    are_finite = math.isfinite(sum_of_squares(array for array, _ in kept.values()))
    for key in [key for key, (array, _) in kept.items() if are_finite or is_finite(array)]:
        del kept[key]


def of_statistics(watcher: Watcher) -> List[Undo]:
    pairs = (Undo(*pair) for pair in watcher.gradients.statistics.values())
    return [each for each in pairs if not is_finite(each.spoilt) and is_finite(each.earlier)]


def of_new_weights(tape: Tape, weight: Any) -> Optional[List[Undo]]:
    """Return the new weight, and each other spoilt array that was made of a weight by the same calls.

    Return None if there is one that was made in another way, since that may or may not be a weight.
    """
    calls, found = _descent(tape, weight)[0], []
    for array in gc.get_objects():
        is_made = issubclass(type(array), sys.modules["mxnet"].nd.NDArray) and hasattr(array, "handle")
        if not (is_made and tape.has_made(array) and tape.is_after_the_backward_pass(array)):
            continue
        if weights_before(tape, array) and not is_finite(array):
            own_calls, old = _descent(tape, array)
            if own_calls != calls or not any(old is each for each in weights_before(tape, array)):
                return None
            found.append(Undo(array, old))
    return found


def weights_before(tape: Tape, array: Any) -> List[Any]:
    """Return the weights of the array's shape and dtype that it was computed from."""
    label = labels.label_of(array)
    return [each for each in tape.entering([array]) if is_a_weight(each) and labels.label_of(each) == label]


def put_back(watcher: Watcher, undos: Sequence[Undo]) -> None:
    with watcher.looking_away(), sys.modules["mxnet"].autograd.pause():
        for spoilt, earlier in undos:
            earlier.copyto(spoilt)


def is_finite(array: Any) -> bool:
    return bool(sys.modules["numpy"].isfinite(stored_values(array)).all())


def _descent(tape: Tape, array: Any) -> Tuple[List[str], Any]:
    """Follow each call's first input back. Return the operators on the way, and the array that enters."""
    operators, (position, at) = [], tape.source_of(array)
    while position != ENTERING:
        site, _, marks = tape.calls[position]
        operators.append(json.loads(site.message.decode())["operator"] if site else "")
        _, position, at = marks[0]
    return operators, tape.arrays[at]
