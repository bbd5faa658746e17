"""A part of the tape, as the doctor is asked about it."""

from typing import List, Optional, Sequence, Tuple

from ...guard_messages import Array, Message
from ...spec.step import Source
from . import labels
from .lines import Line
from .tape import Excerpt
from .watcher import Watcher


def step_message(watcher: Watcher, excerpt: Excerpt, head_count: int, line: Line) -> Message:
    """Describe a step. The first of the excerpt's targets are its heads, and any others their gradients."""
    inputs: List[Array] = []
    for array in excerpt.arrays:
        grad_req = watcher.grad_reqs.get(array.handle.value, "write")
        inputs.append(labels.described(array, None if grad_req == "null" else array.grad))
        inputs[-1]["grad_req"] = grad_req
        if hasattr(array.handle, "lt_token"):
            inputs[-1]["made_at"] = array.handle.lt_token.usage.where
    message: Message = {
        "about": "step",
        "calls": excerpt.calls,
        "inputs": inputs,
        "where": watcher.where(line),
    }
    message["heads"], message["head_gradients"] = excerpt.targets[:head_count], excerpt.targets[head_count:]
    return message


def about_values(
    watcher: Watcher, heads: Sequence[Tuple[Source, Optional[Source]]], line: Line, *, has_backward: bool
) -> Tuple[Message, Excerpt]:
    """Describe what some results, each with its gradient or None, depend on."""
    tape = watcher.thread.tape
    ordered = sorted(heads, key=lambda head: head[1] is None)
    excerpt = tape.excerpt_of([*(source for source, _ in ordered), *(given for _, given in ordered if given)])
    message = step_message(watcher, excerpt, len(heads), line)
    message["has_backward"], message["is_stale"] = has_backward, excerpt.is_stale
    is_training = watcher.gradients.are_unseen or any(each["message"]["train"] for each in excerpt.calls)
    message["step"] = max(0, watcher.recorded_steps - tape.has_backward) if is_training else None
    return message, excerpt
