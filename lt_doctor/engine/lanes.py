"""Running a plan: each probe with its cures and its limit, in lanes, until it is done or stopped."""

from __future__ import annotations

import contextlib
import threading
import time
from dataclasses import replace
from typing import Callable, Iterator, Mapping, Sequence

from ..patient.locate import Patient
from ..patient.process import StoppedError
from ..report import Facts, Limit, Measured, ProbeResult
from ..report.facts import has_int64
from ..rules.sizes import is_build_limit, is_workspace_limit
from ..units import MIB
from ..worker.spec.probe import ClosedForm
from . import cost, limits, schedule, sequence
from .box_lock import BoxLock
from .options import Cures, Policy, Progress, RunOptions
from .pool import UNLIMITED, Allowance, WorkerPool
from .schedule import Task
from .stock_wheels import StockRun
from .trial import Trial

_CHEAP_SECONDS = 2
_TURN_CHEAPLY = ("precision", "long_sum", "float16")
_MOST_LANES = 7  # unless --max-memory asks for more, since each lane's kernels may use every core
_POLL_SECONDS = 0.05
# Larger outputs are folded whatever the share of memory, so that no outcome depends on the lanes.
ALLOWANCE = Allowance(UNLIMITED, unfolded_bytes=0, real_output_bytes=129 * MIB, growth_bytes=96 * MIB)


class _CrowdedError(Exception):
    """A trial needs more than its lane's share of memory."""


class Lanes:
    """A run of probes in lanes, each a thread with its own workers.

    `measured` has an entry for each probe at every moment, so an interrupted run keeps what it has.
    """

    def __init__(
        self,
        patient: Patient,
        trials: Sequence[Trial],
        options: RunOptions,
        facts: Facts,
        policy: Policy,
        lock: BoxLock,
        progress: Callable[[Progress], None] = lambda progress: None,
    ) -> None:
        self._patient, self._trials, self._options, self._facts = patient, trials, options, facts
        self._cure, self._find_limit, self._budget_bytes = (
            policy.cures,
            policy.find_limit,
            policy.budget_bytes,
        )
        self._deadline = policy.deadline
        self._lock, self._has_turn, self._progress = lock, True, progress
        self._unreached = [
            each.result("skipped", "the run ended before it", "not_reached") for each in trials
        ]
        self._results = {result.id: result for result in self._unreached}
        self._results.update((result.id, result) for result in policy.known if result.id in self._results)
        # A known fault may have cures left to try.
        self._open = [trial for trial in trials if self._is_open(self._results[trial.probe.id])]
        # A probe may take longer than the whole time limit, and a resumed run would then never get past it.
        self._owes_a_verdict = policy.is_resumed and not all(
            each.is_conclusive for each in self._results.values()
        )
        self._done: dict[str, Trial] = {}
        self._limit_shown_by: str | None = None
        self._stop = threading.Event()
        self._started = time.monotonic()

    @property
    def measured(self) -> list[Measured]:
        return [Measured(trial.probe, self._results[trial.probe.id]) for trial in self._trials]

    def run(self) -> None:
        has_giants = any(trial.needs.is_giant for trial in self._open)
        turn = self._lock.turn(self._is_late) if has_giants else contextlib.nullcontext(True)
        with turn as self._has_turn, contextlib.suppress(StoppedError):
            self._started = time.monotonic()
            if self._budget_bytes and self._cure == "all":  # a cure is not to hold up the next fault
                self._run_tasks(schedule.tasks(self._open), cure="none")
                faults = [trial for trial in self._open if self._results[trial.probe.id].cures]
                self._run_tasks(schedule.tasks(faults), cure="all")
            else:
                self._run_tasks(schedule.tasks(self._open), self._cure)
        for result in self._unreached:
            if self._results[result.id] is result and self._is_late():
                self._results[result.id] = replace(result, detail="the time limit ran out first")

    @staticmethod
    def _is_open(result: ProbeResult) -> bool:
        return result.is_fault or not result.is_conclusive

    def _is_late(self) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline

    def _must_stop(self) -> bool:
        return self._stop.is_set() or (self._is_late() and not self._owes_a_verdict)

    def _run_tasks(self, tasks: list[Task], cure: Cures) -> None:
        self._cure = cure
        opening: list[Task] = []
        reference = StockRun.of(self._facts, self._options.gpu)
        if self._budget_bytes:
            # Once a build has refused a giant input, the rest are skipped. They go one at a time and in the
            # catalogue's order, so that what is skipped does not depend on timing.
            giants = [task for task in tasks if task.trial.needs.has_giant_input]
            if len(giants) > 1 and not has_int64(self._facts):
                opening, tasks = giants, [task for task in tasks if not task.trial.needs.has_giant_input]
            tasks = schedule.by_promise(tasks, self._facts, reference)
        pool_bytes = schedule.pool_bytes(self._facts, self._options, self._budget_bytes)
        lanes = schedule.lane_count(self._facts, pool_bytes, len(tasks))
        lanes = lanes if self._options.max_memory else min(lanes, _MOST_LANES)
        if lanes == 1:
            # Where there is a pool, a probe may take all of it, and none is left for a spare worker.
            has_room = not pool_bytes and schedule.has_room_for_a_spare(self._facts, self._options)
            self._alone([*opening, *tasks], with_spare=has_room)
            return
        self._alone(opening)
        queue = schedule.TaskQueue(tasks, lanes, pool_bytes, runs_to_the_end=self._deadline is None)
        self._in_lanes(lanes, queue)
        self._alone(schedule.by_promise(queue.for_later, self._facts, reference))

    def _lane(self, wants_spare: Callable[[], bool] = lambda: False) -> WorkerPool:
        budget_bytes = self._budget_bytes - schedule.RESERVED_BYTES if self._budget_bytes else UNLIMITED
        allowance = ALLOWANCE._replace(budget_bytes=budget_bytes)
        return WorkerPool(
            self._patient,
            self._options,
            self._facts,
            allowance,
            stop=self._must_stop,
            wants_spare=wants_spare,
        )

    def _alone(self, tasks: Sequence[Task], with_spare: bool = False) -> None:
        left = list(tasks)
        with self._lane(lambda: with_spare and (bool(left) or self._find_limit)) as lane:
            while left:
                self._do(lane, left.pop(0))

    def _in_lanes(self, lanes: int, queue: schedule.TaskQueue) -> None:
        """Run the queue. This thread is one of the lanes, and the one that an interrupt comes to."""
        failures: list[Exception] = []

        def work() -> None:
            try:
                self._beside_others(queue)
            except Exception as error:
                failures.append(error)
                self._stop.set()

        others = [threading.Thread(target=work, daemon=True) for _ in range(lanes - 1)]
        try:
            for thread in others:
                with contextlib.suppress(RuntimeError):  # no room for a thread: fewer lanes do the same work
                    thread.start()
            work()
            while any(thread.is_alive() for thread in others):
                time.sleep(_POLL_SECONDS)
        except BaseException:
            self._stop.set()
            for thread in filter(threading.Thread.is_alive, others):
                thread.join()
            raise
        if failures:
            raise failures[0]

    def _beside_others(self, queue: schedule.TaskQueue) -> None:
        """Work as one lane. What fits no share is put off, and later has the whole budget."""
        with self._lane() as lane:
            while queue.waiting and not self._must_stop():
                task = queue.take()
                if task is None:
                    lane.close()  # an idle worker has no share
                    time.sleep(_POLL_SECONDS)
                    continue
                lane.share_bytes = queue.share_bytes(task)
                try:
                    self._do(lane, task)
                except _CrowdedError:
                    queue.outgrown(task)
                queue.give_back(task)

    def _do(self, lane: WorkerPool, task: Task) -> None:
        result = self._settle(lane, task.trial)
        if task.included is None:
            return
        if result.outcome == "passed" and not self._results[task.included.probe.id].is_conclusive:
            within = task.included.result("passed", f"run and checked as the first half of {result.id}")
            self._results[within.id] = replace(within, memory=result.memory)
        self._settle(lane, task.included)

    def _settle(self, lane: WorkerPool, trial: Trial) -> ProbeResult:
        if self._is_open(self._results[trial.probe.id]):
            for result in self._examine(lane, trial):
                if result.is_conclusive and not self._results[result.id].is_conclusive:
                    self._owes_a_verdict = False
                self._results[result.id] = result
                if self._owes_a_verdict and self._is_late():  # its cures can wait for the next run
                    break
        self._done[trial.probe.id] = trial
        return self._results[trial.probe.id]

    def _try(self, lane: WorkerPool, trial: Trial) -> ProbeResult:
        if self._must_stop():
            raise StoppedError
        result = sequence.examine(lane, trial)
        if lane.share_bytes < UNLIMITED and (
            result.skip_reason == "memory" or result.outcome == "out_of_memory"
        ):
            raise _CrowdedError
        return result

    def _examine(self, lane: WorkerPool, trial: Trial) -> Iterator[ProbeResult]:
        """Yield the result, and again each time that more is known about it."""
        probe, result = trial.probe, self._results[trial.probe.id]
        is_locked_out = trial.needs.is_giant and not self._has_turn
        if not result.is_fault:
            if self._is_foregone(trial):
                detail = f"this build cannot hold its input, as {self._limit_shown_by} has shown"
                yield trial.result("skipped", detail, "same_limit")
                return
            if is_locked_out and self._is_late():
                return
            if is_locked_out:
                detail = f"another lt-doctor held this box's lock for over {self._lock.timeout_seconds:g} s"
                yield trial.result("skipped", detail, "not_reached")
                return
            self._tell(probe.id)
            result = self._try(lane, trial)
        if is_build_limit(result, self._facts) and self._budget_bytes and trial.needs.has_giant_input:
            self._limit_shown_by = probe.id
        yield result
        if not result.is_fault:
            return
        # In `check`, while the worker that found the fault is still there.
        if self._budget_bytes and not result.limit:
            yield (result := replace(result, limit=self._limit(lane, trial, result)))

        def attempt(cured: Trial) -> ProbeResult:
            self._tell(f"{probe.id}: trying a cure")
            return self._try(lane, cured)

        tries_cures = self._cure == "all" or (
            self._cure == "cheap" and probe.schedule.seconds <= _CHEAP_SECONDS
        )
        for cured in sequence.with_cures(
            lane, trial, result, attempt if tries_cures and not is_locked_out else None
        ):
            yield (result := cured)
        if self._find_limit:
            yield replace(result, limit=self._limit(lane, trial, result))

    def _limit(self, lane: WorkerPool, trial: Trial, fault: ProbeResult) -> Limit | None:
        """Return where it turns, if that was asked for or costs little to find."""
        probe = trial.probe

        def passes(size: int, settings: Mapping[str, str]) -> bool | None:
            self._tell(f"{probe.id}: trying {size:,} elements")
            found = sequence.examine(lane, Trial(probe, size, environment=settings))
            return found.outcome == "passed" if found.is_conclusive else None

        def exact(size: int) -> int:
            return cost.of(probe, size).elements

        if probe.case == "workspace" and is_workspace_limit(fault):
            return limits.of_workspace(exact(trial.size), fault.workspace_bytes or 0)
        if self._find_limit:
            return limits.search(exact(trial.size), passes, exact)
        if probe.case in _TURN_CHEAPLY and fault.outcome == "wrong_result":
            is_exact = isinstance(probe.check, ClosedForm) and probe.check.tolerance == 0
            return limits.bracket(exact(trial.size), passes, exact, is_sharp=is_exact)
        return None

    def _is_foregone(self, trial: Trial) -> bool:
        return self._limit_shown_by is not None and trial.needs.has_giant_input

    def _tell(self, doing: str) -> None:
        """Show progress. The time left is the catalogue's estimate, at the pace that this box has kept."""

        def estimate(trials: Sequence[Trial]) -> float:
            return sum(1 + trial.probe.schedule.seconds for trial in trials if not self._is_foregone(trial))

        done = estimate(list(self._done.values()))
        pace = (time.monotonic() - self._started + 10) / (done + 10)
        left = None if self._find_limit else (estimate(self._open) - done) * pace
        if left is not None and self._deadline is not None:
            left = min(left, self._deadline - time.monotonic())
        self._progress(Progress(doing, len(self._done), len(self._open), left))
