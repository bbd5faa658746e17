"""One install under examination: its facts, its workers, and what the cache knows of it."""

from __future__ import annotations

import contextlib
import sys
from dataclasses import replace
from functools import cached_property
from typing import Callable, Iterator, NamedTuple, Sequence, TypeVar, cast

from ..facts.gather import add_one_gpu, gather
from ..patient.locate import Patient, this_process
from ..report import Facts, Measured, ProbeResult, to_json
from ..report.facts import gpu_at, gpu_driver
from ..report.loading import probe_from_dict
from ..rules import gpu, registry
from ..units import GIB, INT32_MAX_ELEMENTS
from ..worker.spec.sizing import Graph, Sizing
from . import verdicts
from .box_lock import BoxLock
from .cache import store
from .cache.records import CachedFacts
from .lanes import Lanes
from .options import Policy, Progress, RunOptions
from .pool import Allowance, WorkerPool
from .results import Results
from .settings_replay import SettingsReplay
from .trial import Trial

T = TypeVar("T")
# Sizing allocates no tensors. A CUDA build's import alone takes more than 1 GiB.
_SIZING_BYTES = 8 * GIB
_MOST_SIZINGS = 4


class Neighbour(NamedTuple):
    """A job that runs beside the session, and may need the GPU meanwhile."""

    replay: SettingsReplay | None = None  # what gives a worker its settings, if they are not this process's
    share_of_the_room: float = 1  # of the free memory, for a worker


class Session(Results):
    """The examination of one install.

    Use it as `with session.steps(): session.examine(); session.run(trials)`, and then take its report.
    """

    def __init__(
        self,
        patient: Patient,
        options: RunOptions,
        *,
        progress: Callable[[Progress], None] = lambda progress: None,
        say: Callable[[str], None] = lambda message: None,
        outlives_interrupt: bool = False,
        neighbour: Neighbour | None = None,
    ) -> None:
        super().__init__()
        self.patient, self.options, self.progress = patient, options, progress
        self.lock = BoxLock(options.lock_timeout, say)
        self._outlives_interrupt, self._neighbour = outlives_interrupt, neighbour
        self._replay = (neighbour and neighbour.replay) or SettingsReplay.empty()
        self._replay_key = self._replay.cache_key()
        self._records: CachedFacts | None = None
        self._known: dict[str, ProbeResult] = {}
        self._sized: dict[tuple[Graph, int | None], Sizing | str] = {}

    @contextlib.contextmanager
    def steps(self) -> Iterator[None]:
        """End the workers afterwards. Ctrl-C reaches the caller, unless that wants the partial report."""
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
            if "pool" in vars(self):
                self.pool.close()

    def examine(self, *, cached: bool = False, errors_only: bool = False) -> Facts:
        """Gather the facts, and what they show. `cached` holds for the rest of the session."""
        self.progress(Progress("examining the install and the box"))
        if cached:
            is_the_callers = self.patient == this_process() and "mxnet" in sys.modules
            has_imported = is_the_callers or self._neighbour is not None
            self._records = CachedFacts(self.patient, self.lock.wait_for, has_imported)
        self.facts = self._records.facts if self._records else gather(self.patient, with_gpus=True)
        if self._records and self.options.gpu is not None:
            self.facts = add_one_gpu(
                self.facts, self.patient, self.options.gpu, self._replay.devices, self._neighbour is not None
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
        """Return whether the device can be used. Findings say why not, or what to beware of."""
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
        return gpu.unshareable(self.facts, self.options.gpu) if self._neighbour else None

    @cached_property
    def pool(self) -> WorkerPool:
        """The workers for a user's calls, which live until the session's steps end."""
        allowance = Allowance(share_of_the_room=(self._neighbour or Neighbour()).share_of_the_room)
        return WorkerPool(self.patient, self.options, self.facts, allowance, replay=self._replay)

    def run(self, trials: Sequence[Trial], policy: Policy) -> None:
        """Run probes of the catalogue, side by side where the policy has a budget."""
        lanes = Lanes(self.patient, trials, self.options, self.facts, policy, self.lock, self.progress)
        try:
            lanes.run()
        finally:
            self.measured += lanes.measured

    def measure(self, trial: Trial) -> Measured:
        """Return one probe's result with its cures, from the cache where that has it."""

        def run() -> ProbeResult:
            alone = Lanes(self.patient, [trial], self.options, self.facts, Policy(), self.lock)
            alone.run()
            return alone.measured[0].result

        key = trial.probe.id, trial.size
        return Measured(trial.probe, self.recall("probe", key, run, lambda result: result.is_settled))

    def size(self, graph: Graph, batch: int | None = None) -> Sizing | str:
        """Return the shape of each tensor of the graph, or why a worker could not work that out."""

        def ask() -> Sizing | str:
            request = {"traced": graph, "max_elements": INT32_MAX_ELEMENTS, "batch": batch}
            is_sharing = self.pool.allowance.share_of_the_room < 1
            reply = self.pool.ask(
                "rehearsal.requests.size", request, cap_bytes=0 if is_sharing else _SIZING_BYTES
            )
            return cast(Sizing, reply.value) if reply.status == "returned" else verdicts.verdict(reply).detail

        def is_whole(sized: Sizing | str) -> bool:
            return isinstance(sized, Sizing) and bool(sized.steps)

        sized = self._sized.get((graph, batch)) or self.remember("model", [graph, batch], ask, is_whole)
        if is_whole(sized):  # several checks ask for it, and a large one is slow to read
            self._sized = dict([*self._sized.items(), ((graph, batch), sized)][-_MOST_SIZINGS:])
        return sized

    def recall(
        self,
        kind: str,
        key: object,
        compute: Callable[[], ProbeResult],
        keep: Callable[[ProbeResult], bool] = lambda result: result.is_conclusive,
    ) -> ProbeResult:
        """Return a result on this device: from earlier in the session, from the cache, or newly computed."""
        name, computed = repr((kind, key)), []

        def as_json() -> dict[str, object]:
            computed.append(compute())
            return cast("dict[str, object]", to_json(computed[0]))

        if name in self._known:
            return self._known[name]
        saved = self.remember(kind, [key, self._device()], as_json, lambda _: keep(computed[0]))
        result = computed[0] if computed else replace(probe_from_dict(saved), cached=True)
        if keep(result):  # else there may be room for it next time
            self._known[name] = result
        return result

    def remember(self, kind: str, key: object, compute: Callable[[], T], keep: Callable[[T], bool]) -> T:
        """Return what `compute` gives, which must follow from `key` and the install alone."""
        if self._records is None:
            return compute()
        # Whoever computes it may be waiting for the box, so the same patience holds for both.
        whole_key = [self._records.key, key, *self._replay_key]
        return store.remember(kind, whole_key, compute, keep=keep, wait=self.lock.wait_for)

    def _device(self) -> object:
        index = self.options.gpu
        named = index is not None and [
            gpu_at(self.facts, index).get("name"),
            gpu_driver(self.facts).get("version"),
        ]
        return [named, self.options.real_memory]
