"""Whether a job's memory grows steadily, how fast, and for which of three reasons.

Warm-up lasts until the model is built and has had two backward passes, and for a third of what is left.
After it, the least memory of each fifth of the time must be above that of the fifth before, by a fair share
of the whole rise. So a sawtooth, one jump, and growth that levels off are not growth.
"""

from __future__ import annotations

from typing import Sequence

from ...render.job import duration
from ...report import Finding, Remedy
from ...rules.memory import GROWTH, RETAINED
from ...units import MIB, format_bytes, plural
from ...worker.guard_messages import Message
from .memory_history import MemoryHistory, Sample

_PARTS = 5
_LEAST_RISE_BYTES, _LEAST_RISE_SHARE = 32 * MIB, 0.05
_LEAST_STEP_SHARE = 0.3  # of an even step
_LEAST_CALLS = 20
_ENDING_SHARE = 0.3  # a peak earlier than this before the end was left behind

_KEPT = (
    "Keep numbers, not arrays: store x.asscalar() or x.asnumpy().mean(), or drop each array once it is used."
)
_QUEUES_UP = "work queues up, because nothing waits for the engine"
_QUEUED = "Wait for the engine once a step: read a result, as with loss.asscalar(), or call mx.nd.waitall()."
_FEWER_SHAPES = "Pad or bucket the batches to a few shapes."
_OUTSIDE = (
    "Look for Python objects that pile up, such as lists of numpy arrays. tracemalloc names their line."
)


def find(history: MemoryHistory, least_seconds: float = 0.5) -> Finding | None:
    at_work = [sample for sample in list(history.samples) if sample.counters["calls"]]
    window = _after_warm_up(at_work)
    if len(window) < 2 * _PARTS or window[-1].seconds - window[0].seconds < least_seconds:
        return None
    parts = (window[len(window) * n // _PARTS : len(window) * (n + 1) // _PARTS] for n in range(_PARTS))
    floors = [min(part, key=lambda sample: sample.low_bytes) for part in parts]
    rise_bytes = floors[-1].low_bytes - floors[0].low_bytes
    least_step = min(later.low_bytes - floor.low_bytes for floor, later in zip(floors, floors[1:]))
    if (
        rise_bytes < max(_LEAST_RISE_BYTES, _LEAST_RISE_SHARE * floors[0].low_bytes)
        or least_step < _LEAST_STEP_SHARE * rise_bytes / (_PARTS - 1)
        or not (reason := _reason(floors[0], floors[-1], rise_bytes))
    ):
        return None
    subject, kind, evidence, cures = reason
    seconds = floors[-1].seconds - floors[0].seconds
    rate = rise_bytes / seconds
    lines = [
        evidence,
        f"It went from {format_bytes(floors[0].low_bytes)} to {format_bytes(floors[-1].low_bytes)} "
        f"in {duration(seconds)}, after warm-up.",
    ]
    if history.limit_bytes:
        left = duration(max(0, history.limit_bytes - window[-1].high_bytes) / rate)
        limit = f"{format_bytes(history.limit_bytes)} ({history.bound_by})"
        lines.append(f"At this rate it meets its limit of {limit} in {left}.")
    return GROWTH.finding(
        severity="warning",
        basis="observed",
        subject=subject,
        summary=f"Memory grows by {_per_time(rate)}: {kind}",
        evidence=lines,
        remedies=map(Remedy, cures),
    )


def hidden_queue(message: Message) -> Finding:
    """Return the warning for a loop that is held back only by the guard's look at its gradients."""
    rate = _per_time(message["backlog_bytes"] / message["seconds"])
    return GROWTH.finding(
        severity="warning",
        basis="predicted",
        subject="queue",
        summary=f"Unguarded, memory grows by {rate}: {_QUEUES_UP}",
        evidence=[
            f"{message['where']}: {plural(message['steps'], 'step')} were made with no wait for a result.",
            "The guard waits for each step's gradients. Without it, about "
            f"{format_bytes(message['backlog_bytes'])} of batches and calls would be queued by now.",
        ],
        remedies=[Remedy(_QUEUED)],
    )


def _after_warm_up(samples: Sequence[Sample]) -> Sequence[Sample]:
    """Return the samples from warm-up to the peak, since a job frees its memory as it ends."""
    built = samples[-1].counters["new_parameters"] if samples else 0
    samples = [sample for sample in samples if sample.counters["new_parameters"] >= built]
    if samples and samples[-1].counters["backward_passes"]:
        samples = [sample for sample in samples if sample.counters["backward_passes"] > 2]
    if not samples:
        return []
    peak = max(range(len(samples)), key=lambda at: samples[at].high_bytes)
    return samples[peak // 3 : peak + 1] if peak >= (1 - _ENDING_SHARE) * len(samples) else []


def _reason(first: Sample, last: Sample, rise_bytes: int) -> tuple[str, str, str, Sequence[str]] | None:
    """Return the subject, the kind in words, its evidence and its cures, or None if MXNet was idle."""
    before, after = first.counters, last.counters
    gains = [
        (held - before["kept"].get(where, (0, 0))[1], arrays - before["kept"].get(where, (0, 0))[0], where)
        for where, (arrays, held) in after["kept"].items()
    ]
    calls, waits = after["calls"] - before["calls"], after["waits"] - before["waits"]
    new_calls = after["new_calls"] - before["new_calls"]

    def kept(where: str) -> tuple[str, str, str, Sequence[str]]:
        arrays, held_bytes = after["kept"][where]
        alive = f"{where}: {plural(arrays, 'array')} made here are alive, with {format_bytes(held_bytes)}."
        return "arrays", "the script keeps arrays", alive, [_KEPT]

    if gains and max(gains)[0] >= rise_bytes / 4:
        return kept(max(gains)[2])
    if not waits and after["calls_since_wait"] >= _LEAST_CALLS:
        since = f"{plural(after['calls_since_wait'], 'call')} were made with no wait for a result."
        return "queue", _QUEUES_UP, since, [_QUEUED]
    if calls < _LEAST_CALLS:
        return None
    if new_calls >= max(_LEAST_CALLS / 2, calls / 20):
        shapes = f"{new_calls:,} of its last {calls:,} calls had shapes that were new."
        return "pool", "the pool grows with ever-new shapes", shapes, [_FEWER_SHAPES, *RETAINED.cures]
    # A small array, such as a loss, can hold a whole recorded graph.
    if gains and (most := max(gains, key=lambda gain: gain[1]))[1] >= _LEAST_CALLS / 2:
        return kept(most[2])
    unexplained = "No line's arrays pile up, the job waits for the engine, and its shapes repeat."
    return "other", "it is not in arrays that the guard saw being made", unexplained, [_OUTSIDE]


def _per_time(bytes_per_second: float) -> str:
    if bytes_per_second >= MIB:
        return f"{format_bytes(bytes_per_second)} a second"
    return f"{format_bytes(bytes_per_second * 3600)} an hour"
