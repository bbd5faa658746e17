"""The order of a run's trials, and how many may run at once."""

from __future__ import annotations

import threading
from typing import NamedTuple, Sequence

from ..report import Facts
from ..report.facts import has_int64
from ..units import GIB, INT32_MAX_ELEMENTS, MIB
from ..worker.spec.cure import WITHOUT_ONEDNN
from ..worker.spec.probe import Probe
from .options import RunOptions
from .pool import has_address_space
from .stock_wheels import StockOutcome, StockRun
from .trial import Trial

# Of a budget: the doctor itself, and what a worker takes between two looks at it.
RESERVED_BYTES = (64 + 192) * MIB
_LEAST_SHARE_BYTES = 256 * MIB
_OVER_ESTIMATE = 1.2
# Fewer tasks than this are done sooner in one worker than another lane has imported MXNet.
_TASKS_A_LANE = 3
_SPARE_WORKER_FROM_BYTES = 4 * GIB
# Odds of a fault. They decide only the order.
_CERTAIN, _UNLIKELY = 100, 0.1


class Task(NamedTuple):
    trial: Trial
    included: Trial | None  # the forward pass, which needs a run of its own only if `trial` does not pass
    shares: int = 1  # of memory. One that outgrew its share gets two.

    @property
    def seconds(self) -> float:
        """Its time, with a second for its controls and its worker."""
        return 1 + self.trial.probe.schedule.seconds

    @property
    def lane_seconds(self) -> float:
        """How long it holds a lane. A probe of a known fault runs again, for its limit and for each cure."""
        probe = self.trial.probe
        return self.seconds + (
            probe.schedule.seconds * (1 + (len(probe.cures) or self.trial.is_rehearsed)) if probe.cause else 0
        )


def tasks(trials: Sequence[Trial]) -> list[Task]:
    by_id = {trial.probe.id: trial for trial in trials}
    included = {trial.probe.schedule.includes for trial in trials}
    return [
        Task(it, by_id.get(it.probe.schedule.includes or "")) for it in trials if it.probe.id not in included
    ]


def by_promise(unordered: Sequence[Task], facts: Facts, reference: StockRun) -> list[Task]:
    """Return the tasks with those first that are cheap and likely to fail."""

    def seconds_a_fault(task: Task) -> float:
        if task.trial.needs.elements > INT32_MAX_ELEMENTS and not has_int64(facts):
            return 1 / _CERTAIN  # it fails before any kernel runs
        fails = reference.fails(task.trial.probe)
        if fails:  # an error or a crash often comes long before a slow kernel would end
            return (reference.entry(task.trial.probe) or StockOutcome()).get(
                "seconds", task.seconds
            ) / _CERTAIN
        return task.seconds / (_odds(task.trial.probe) if fails is None else _UNLIKELY)

    return sorted(unordered, key=seconds_a_fault)


def _odds(probe: Probe) -> int:
    """Return how much likelier it is to fail than a plain operator on short rows."""
    if probe.cause or probe.schedule.level.startswith("standard"):  # made for a fault that people have met
        return _CERTAIN
    if probe.case == "under_limit":  # only a workspace is left to wrap, and backward passes have more
        return 20 if probe.arrays.workspace_bytes else 4 if probe.trained else 1
    # oneDNN and BLAS count in 32 bits on any build, and so do many kernels along one axis.
    odds = 6 if WITHOUT_ONEDNN in probe.cures else 1
    return odds * (4 if probe.case in ("axis", "axis_inner") else 1)


def pool_bytes(facts: Facts, options: RunOptions, budget_bytes: int | None) -> int:
    """Return what the workers of all lanes may hold together, or 0 where they must take turns."""
    can_fold = has_address_space(facts) and not options.real_memory
    if budget_bytes is None or options.gpu is not None or not can_fold:
        return 0
    usable_bytes = facts.get("memory", {}).get("usable_bytes") or 0
    return max(0, min(options.max_memory or budget_bytes, usable_bytes) - RESERVED_BYTES)


def lane_count(facts: Facts, pool_bytes: int, task_count: int) -> int:
    """Return how many lanes to run. An import takes one core, and so do many kernels."""
    return max(1, min(_cores(facts), pool_bytes // _LEAST_SHARE_BYTES, task_count // _TASKS_A_LANE))


def has_room_for_a_spare(facts: Facts, options: RunOptions) -> bool:
    """Return whether a lone lane may have its next worker import MXNet while this one runs."""
    is_roomy = (facts.get("memory", {}).get("usable_bytes") or 0) >= _SPARE_WORKER_FROM_BYTES
    return _cores(facts) > 1 and is_roomy and options.max_memory is None


def _cores(facts: Facts) -> int:
    cpu = facts.get("cpu", {})
    threads = cpu.get("threads") or 1
    return min(threads, int(cpu.get("quota") or threads))


class TaskQueue:
    """The tasks of several lanes, handed out so that their shares of memory stay within the pool."""

    def __init__(
        self, ordered: Sequence[Task], lanes: int, pool_bytes: int, *, runs_to_the_end: bool = True
    ) -> None:
        self._lanes, self._pool_bytes, self._free_bytes = lanes, pool_bytes, pool_bytes
        self._least_bytes = max(_LEAST_SHARE_BYTES, pool_bytes // (lanes + 1))
        self._runs_to_the_end = runs_to_the_end
        self._lock = threading.Lock()
        self.waiting = [task for task in ordered if self.share_bytes(task) <= pool_bytes]
        self.for_later = [task for task in ordered if self.share_bytes(task) > pool_bytes]  # to run alone

    def share_bytes(self, task: Task) -> int:
        """Return its memory, which is fixed beforehand so that no outcome depends on what else runs."""
        estimate_bytes = int(_OVER_ESTIMATE * (task.trial.needs.folded_bytes // MIB)) * MIB
        return task.shares * max(self._least_bytes, estimate_bytes)

    def take(self) -> Task | None:
        """Return the first task that there is room for now."""
        with self._lock:
            fitting = [task for task in self.waiting if self.share_bytes(task) <= self._free_bytes]
            if not fitting:
                return None
            task = (self._runs_to_the_end and self._due(fitting)) or fitting[0]
            self.waiting.remove(task)
            self._free_bytes -= self.share_bytes(task)
            return task

    def _due(self, fitting: Sequence[Task]) -> Task | None:
        """Return a long task that must start now, if the other lanes are not to end up waiting for it.

        Tasks that take over half of the pool run one after another, so they count as one long task.
        """

        def is_wide(task: Task) -> bool:
            return 2 * self.share_bytes(task) > self._pool_bytes

        wide_seconds = sum(task.lane_seconds for task in self.waiting if is_wide(task))

        def seconds(task: Task) -> float:
            return wide_seconds if is_wide(task) else task.lane_seconds

        longest = max(fitting, key=lambda task: (seconds(task), task.lane_seconds))
        is_due = 2 * self._lanes * seconds(longest) >= sum(task.lane_seconds for task in self.waiting)
        return longest if is_due else None

    def give_back(self, task: Task) -> None:
        with self._lock:
            self._free_bytes += self.share_bytes(task)

    def outgrown(self, task: Task) -> None:
        """Give the task one more try in its turn, so that a likely fault does not wait for the end."""
        again = task._replace(shares=2)
        with self._lock:
            if task.shares == 1 and self.share_bytes(again) <= self._pool_bytes:
                self.waiting.insert(0, again)
            else:
                self.for_later.append(task)
