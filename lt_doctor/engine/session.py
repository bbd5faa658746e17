"""The one sequence of steps: facts, probes, report. It owns interruption and the cache."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator, Sequence, TypeVar

from ..facts.gather import add_one_gpu, gather
from ..patient.locate import Patient
from ..report import Facts, Finding, Level, Measured, ProbeResult, Report, to_json
from ..report.facts import gpu_at, gpu_driver
from ..report.loading import probe_from_dict
from ..rules import gpu, registry, ulimits
from ..worker.spec.call import Call
from .box_lock import BoxLock
from .cache import store
from .cache.records import Records
from .lanes import Run
from .options import Policy, Progress, RunOptions
from .rehearsals.bench import Bench
from .rehearsals.calls import Calls
from .settings_replay import Replay
from .trial import Trial

T = TypeVar("T")


class Session:
    """Holds what has been learnt so far, so that there is a report at every moment.

    with session.steps():
        session.examine()
        session.run(trials)
    return session.report("check")
    """

    def __init__(
        self,
        patient: Patient,
        options: RunOptions,
        *,
        progress: Callable[[Progress], None] = lambda progress: None,
        say: Callable[[str], None] = lambda message: None,
        outlives_interrupt: bool = False,
        beside_a_job: bool = False,
        replay: Replay | None = None,
    ) -> None:
        """`beside_a_job` says that a job may need the GPU meanwhile. `replay` has that job's settings."""
        self.patient, self.options, self.progress = patient, options, progress
        self.facts: Facts = {}
        self.findings: list[Finding] = []
        self.measured: list[Measured] = []
        self.notes: list[str] = []
        self._gaps: list[str | None] = []
        self._outlives_interrupt, self._beside_a_job = outlives_interrupt, beside_a_job
        self._replay = replay or Replay.empty()
        self._replay_key = self._replay.cache_key()
        self._lock = BoxLock(options.lock_timeout, say)
        self._records: Records | None = None
        self._bench: Bench | None = None
        self._calls: Calls | None = None

    @contextlib.contextmanager
    def steps(self) -> Iterator[None]:
        """Ctrl-C ends the workers. It then reaches the caller, unless that wants the partial report."""
        try:
            yield
        except KeyboardInterrupt:
            if not self._outlives_interrupt:
                raise
            self.mark_incomplete(
                "Interrupted: this report holds what was known by then."
                if self.facts
                else "Interrupted before the facts were in."
            )
        finally:
            if self._bench:
                self._bench.retire()

    def examine(self, *, cached: bool = False, errors_only: bool = False) -> Facts:
        """Gather the facts, and what they show. `cached` holds for the rest of the session."""
        self.progress(Progress("examining the install and the box"))
        if cached:
            self._records = Records(self.patient, self._lock.wait_for)
        self.facts = self._records.facts if self._records else gather(self.patient, with_gpus=True)
        if self._records and self.options.gpu is not None:
            self.facts = add_one_gpu(
                self.facts, self.patient, self.options.gpu, self._replay.devices, self._beside_a_job
            )
        found = registry.from_facts(self.facts)
        self.findings += [each for each in found if each.severity == "error" or not errors_only]
        if reason := self.facts["unknown"].get("mxnet.imports"):
            self.mark_incomplete(f"MXNet was not examined: {reason}.")
        return self.facts

    @property
    def imports(self) -> bool:
        return bool(self.facts["mxnet"].get("imports"))

    def check_device(self) -> bool:
        """Whether the device that was asked for can be used. Findings say why not, or what to beware of."""
        if self.options.gpu is None:
            return True
        unusable = gpu.unusable(self.facts, self.options.gpu)
        if unusable:
            self.conclude([unusable])
            self.mark_incomplete()
        else:
            self.conclude(gpu.cautions(self.facts, self.options.gpu))
        return unusable is None

    @property
    def why_no_worker_on_the_gpu(self) -> str | None:
        """Why workers must leave the GPU to the job, or None if they need not."""
        return gpu.unshareable(self.facts, self.options.gpu) if self._beside_a_job else None

    def run(self, trials: Sequence[Trial], policy: Policy) -> None:
        run = Run(self.patient, trials, self.options, self.facts, policy, self._lock, self.progress)
        try:
            run.go()
        finally:
            self.measured += run.measured

    def measure(self, trial: Trial) -> Measured:
        """One trial with its cures, from the cache where that has it."""

        def run() -> ProbeResult:
            alone = Run(self.patient, [trial], self.options, self.facts, Policy(), self._lock)
            alone.go()
            return alone.measured[0].result

        key = [trial.probe, trial.size, self._device()]
        value = self.remember("probe", key, lambda: to_json(run()), lambda it: probe_from_dict(it).is_settled)
        self.measured.append(Measured(trial.probe, probe_from_dict(value)))
        return self.measured[-1]

    def rehearse(self, calls: Sequence[Call], cures: bool = True) -> list[Measured]:
        """A result for each call. They share a worker, which lives until the session's steps end."""
        measured = []
        for done, call in enumerate(calls):
            self.progress(Progress(f"rehearsing {call.where or call.operator}", done, len(calls)))
            measured.append(self.calls.measure(call, cures=cures))
            self.measured.append(measured[-1])
        return measured

    @property
    def bench(self) -> Bench:
        self._bench = self._bench or Bench(self.patient, self.options, self.facts, self._replay)
        return self._bench

    @property
    def calls(self) -> Calls:
        """For rehearsals that are only a means, and stay out of the report."""

        def remember(kind: str, key: object, compute: Callable[[], T], keep: Callable[[T], bool]) -> T:
            return self.remember(kind, [key, self._device()], compute, keep)

        self._calls = self._calls or Calls(self.bench, self.options, self.facts, remember, self._lock)
        return self._calls

    def _device(self) -> object:
        """As part of a key of the cache."""
        index = self.options.gpu
        named = index is not None and [
            gpu_at(self.facts, index).get("name"),
            gpu_driver(self.facts).get("version"),
        ]
        return [named, self.options.real_memory]

    def remember(self, kind: str, key: object, compute: Callable[[], T], keep: Callable[[T], bool]) -> T:
        """What `compute` gives, which must follow from `key` and the install alone."""
        if self._records is None:
            return compute()
        # Whoever computes it may be waiting for the box, so the same patience holds for both.
        return store.remember(
            kind, [self._records.key, key, *self._replay_key], compute, keep=keep, wait=self._lock.wait_for
        )

    def conclude(self, findings: Sequence[Finding]) -> None:
        """One finding a cause: these take the place of what the facts suggested."""
        known = {finding.id for finding in findings}
        self.findings = [*(finding for finding in self.findings if finding.id not in known), *findings]

    def mark_incomplete(self, note: str | None = None) -> None:
        """The report is incomplete. Without a note, a finding or a probe says why."""
        self._gaps.append(note)

    def report(
        self, command: str, level: Level | None = None, workload: dict[str, Any] | None = None
    ) -> Report:
        """It is not redacted."""
        results = tuple(each.result for each in self.measured)
        complete = not self._gaps and all(result.is_conclusive for result in results)
        notes = (*filter(None, self._gaps), *self.notes, *ulimits.in_the_way(results, self.facts))
        return Report(command, level, complete, self.facts, results, tuple(self.findings), workload, notes)
