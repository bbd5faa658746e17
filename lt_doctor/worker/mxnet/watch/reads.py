"""Seeing what a job reads of its results."""

import functools
import math
import sys
from typing import Any, Callable

from . import lookups, questions, updates
from .lines import users_line
from .watcher import Watcher

_ASKED_AT = (1, 8, 64)  # of the reads at one line that are not finite, which may all be meant
_MOST_LINES = 64


def watching(asnumpy: Callable[..., Any], watcher: Watcher) -> Callable[..., Any]:
    """Return a stand-in for `asnumpy`, in which every read ends."""
    thread = watcher.thread

    @functools.wraps(asnumpy)
    def watched(array: Any) -> Any:
        if thread.unwatched or not watcher.active:
            return asnumpy(array)
        thread.is_reading = True
        try:
            values = asnumpy(array)
        finally:
            thread.is_reading = False
        try:
            if thread.tape.lookups:
                lookups.before_a_read(watcher, array, sys._getframe(1))
            if values.dtype.kind == "f" and thread.tape.calls and not _is_finite(values):
                _see(watcher, array, values, sys._getframe(1))
            thread.tape.after_a_wait()
        except Exception as error:
            watcher.handle(error)
        return values

    return watched


def _is_finite(values: Any) -> bool:
    if values.size <= 1:
        return not values.size or math.isfinite(values.item())
    with sys.modules["numpy"].errstate(all="ignore"):  # these two make no copy
        return math.isfinite(values.min()) and math.isfinite(values.max())


def _see(watcher: Watcher, array: Any, values: Any, caller: Any) -> None:
    tape, line = watcher.thread.tape, users_line(caller)
    is_a_result = tape.has_made(array)
    if watcher.gradients.is_told or not (is_a_result or updates.is_a_fresh_gradient(watcher, array, values)):
        return
    if line not in watcher.bad_reads and len(watcher.bad_reads) >= _MOST_LINES:
        return
    watcher.bad_reads[line] = watcher.bad_reads.get(line, 0) + 1
    if watcher.bad_reads[line] in _ASKED_AT:
        heads = [(tape.source_of(array), None)] if is_a_result else tape.heads
        message, excerpt = questions.about_values(watcher, heads, line, has_backward=not is_a_result)
        message["about"], message["value"] = "non_finite", updates.first_non_finite(values)
        message["is_a_loss"] = values.size == 1 and any(each["message"]["train"] for each in excerpt.calls)
        watcher.ask(message, excerpt.arrays)
