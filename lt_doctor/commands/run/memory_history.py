"""A job's memory over time, sampled by the clock: the engine may work long after Python has."""

from __future__ import annotations

import contextlib
import time
from typing import NamedTuple, TypedDict

from ...facts import memory
from ...patient import footprint
from ...worker import journal
from ...worker.journal import Counters

_SHORTEST_PAUSE_SECONDS = 0.04
_PAUSE_PER_COST = 100  # sampling takes a hundredth of one core at most
_MOST_SAMPLES = 512
_CHART_COLUMNS = 60


class Sample(NamedTuple):
    seconds: float  # on the job's own clock
    low_bytes: int
    high_bytes: int
    counters: Counters  # of all its processes together


class Chart(TypedDict):
    seconds: float
    limit_bytes: int | None
    bound_by: str | None
    samples: list[int]  # the most in each of equal spans of time


class MemoryHistory:
    def __init__(self, folder: str, held_bytes: int = 0) -> None:
        """Begin with no samples. `held_bytes` is what the job has already."""
        self.samples: list[Sample] = []
        self.peak_bytes = self.last_bytes = 0
        self.pause_seconds = _SHORTEST_PAUSE_SECONDS
        self.limit_bytes: int | None = None
        self.bound_by: str | None = None
        self._folder = folder
        self._began: float | None = None
        self._span_seconds = 0.0  # samples within one span are merged
        with contextlib.suppress(OSError, ImportError):
            physical = (limit for limit in memory.collect()["limits"] if limit["kind"] == "physical")
            binding = min(physical, key=lambda limit: limit["room_bytes"])
            self.limit_bytes, self.bound_by = binding["room_bytes"] + held_bytes, binding["name"]

    def sample(self, pids: list[int], clock_seconds: float) -> None:
        started = time.thread_time()
        held_bytes = footprint.together(pids)
        if not held_bytes:
            return
        self._began = clock_seconds if self._began is None else self._began
        self.peak_bytes, self.last_bytes = max(self.peak_bytes, held_bytes), held_bytes
        self._add(Sample(clock_seconds - self._began, held_bytes, held_bytes, self._counters(pids)))
        self.pause_seconds = max(_SHORTEST_PAUSE_SECONDS, _PAUSE_PER_COST * (time.thread_time() - started))

    def chart(self) -> Chart:
        samples, columns = list(self.samples), []
        seconds, at = samples[-1].seconds if samples else 0.0, 0
        count = min(_CHART_COLUMNS, len(samples))
        for column in range(1, count + 1):
            most = samples[max(at - 1, 0)].low_bytes if column > 1 else 0
            within = []
            while at < len(samples) and (column == count or samples[at].seconds <= seconds * column / count):
                within.append(samples[at].high_bytes)
                at += 1
            columns.append(max(within, default=most))
        limit_bytes = self.limit_bytes and max(self.limit_bytes, self.peak_bytes)
        return Chart(
            seconds=round(seconds, 2), limit_bytes=limit_bytes, bound_by=self.bound_by, samples=columns
        )

    def _add(self, sample: Sample) -> None:
        samples = self.samples
        if samples and sample.seconds - samples[-1].seconds <= self._span_seconds:
            samples[-1] = _merged(samples[-1], sample)
            return
        samples.append(sample)
        if len(samples) >= _MOST_SAMPLES:
            self.samples = list(map(_merged, samples[::2], samples[1::2]))
            self._span_seconds = sample.seconds / len(self.samples)

    def _counters(self, pids: list[int]) -> Counters:
        total = Counters(
            calls=0,
            new_calls=0,
            new_parameters=0,
            waits=0,
            calls_since_wait=0,
            backward_passes=0,
            has_work_to_lose=False,
            is_hurried=False,
            kept={},
        )
        for counters in filter(None, (journal.read_counters(self._folder, pid) for pid in pids)):
            for count in (
                "calls",
                "new_calls",
                "new_parameters",
                "waits",
                "calls_since_wait",
                "backward_passes",
            ):
                total[count] += counters[count]
            for where, (arrays, held_bytes) in counters["kept"].items():
                before = total["kept"].get(where, (0, 0))
                total["kept"][where] = before[0] + arrays, before[1] + held_bytes
        return total


def _merged(first: Sample, second: Sample) -> Sample:
    low_bytes, high_bytes = min(first.low_bytes, second.low_bytes), max(first.high_bytes, second.high_bytes)
    return Sample(first.seconds, low_bytes, high_bytes, second.counters)
