"""One trial of a probe: its controls, the choice of memory, and the large case."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Callable, Mapping

from ..patient.locate import Patient
from ..patient.process import Reply
from ..report import Facts, Outcome, ProbeResult, SkipReason
from ..report.facts import gpu_at, has_int64
from ..rules.sizes import is_build_limit
from ..units import INT32_MAX_ELEMENTS, format_bytes
from ..worker.spec.answers import Observed
from ..worker.spec.probe import Cure, Probe
from . import cost, room, verdicts
from .judged import Judge
from .options import RunOptions
from .pool import Station

# A probe that is to take this long starts in a fresh worker, so that a failure need not be run twice.
_SLOW_SECONDS = 20
# Wrong values of these causes come of arithmetic. They neither damage a worker nor come from its damage.
_HARMLESS = ("precision.index", "precision.accumulation", "sparse.densified")


@dataclass(frozen=True)
class Trial:
    probe: Probe
    size: int
    cure: Cure | None = None
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def entry(self) -> Probe:
        return self.probe.cured(self.cure)

    @cached_property
    def needs(self) -> cost.Cost:
        needs = cost.of(self.entry, self.size)
        # A workspace whose size has wrapped takes no memory, and that is what these are looking for.
        is_after_a_wrap = self.probe.case in ("under_limit", "workspace")
        return needs._replace(workspace_bytes=0) if is_after_a_wrap else needs

    @property
    def settings(self) -> dict[str, str]:
        return {**({} if self.cure is None else self.cure.environment), **self.environment}

    @property
    def patience_seconds(self) -> float:
        """A busy box with one core is some ten times slower than the catalogue says."""
        return 120 + 20 * self.probe.seconds * max(1, self.size / self.probe.size)

    def result(self, outcome: Outcome, detail: str, skip_reason: SkipReason | None = None) -> ProbeResult:
        case = (self.needs.shape, self.entry.dtype, self.needs.elements)
        return ProbeResult(self.probe.id, outcome, detail, *case, skip_reason=skip_reason)


class Lane:
    """Runs trials one after another, in one thread, and keeps a worker for as long as they pass."""

    def __init__(
        self,
        patient: Patient,
        options: RunOptions,
        facts: Facts,
        *,
        budget_bytes: int | None = None,  # what a folded probe may take
        stop: Callable[[], bool] = lambda: False,
        wants_spare: Callable[[], bool] = lambda: False,  # whether to start the next worker beforehand
    ) -> None:
        self._options, self._facts, self._budget_bytes = options, facts, budget_bytes
        self._station = Station(patient, stop, wants_spare)
        self._judge = Judge(patient, options, facts, self._station)
        self.share_bytes: int | None = None  # beside other lanes: what a probe of any kind may take

    def __enter__(self) -> Lane:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End its workers. Another trial would start a new one."""
        self._station.close()

    def run(self, trial: Trial) -> ProbeResult:
        """A failure that may come of an earlier probe counts only in a fresh worker."""
        self._station.use(trial.settings)
        if trial.entry.failure == "over_allocated" or trial.entry.seconds >= _SLOW_SECONDS:
            self._station.retire()  # the first kind measures its process
        was_fresh = self._station.is_vacant
        result = self._attempt(trial)
        if not was_fresh and _is_suspect(trial, result) and not is_build_limit(result, self._facts):
            self._station.retire()
            result = self._attempt(trial)
        if _is_suspect(trial, result):
            self._station.retire()
        return self._weighed(trial, result)

    def _weighed(self, trial: Trial, result: ProbeResult) -> ProbeResult:
        """On a 32-bit build a lack of memory may be a workspace that has wrapped.

        So may a crash, below the limit. Past it, the limit is cause enough.
        """
        is_below = trial.needs.elements <= INT32_MAX_ELEMENTS
        is_unexplained = result.outcome == "out_of_memory" or (result.outcome == "crashed" and is_below)
        may_have_wrapped = is_unexplained and result.memory and not has_int64(self._facts)
        if not may_have_wrapped or trial.entry.is_scenario:
            return result
        self._judge.allow(self._patience(trial), self._room_bytes(True, self._budget_bytes))
        return self._judge.weighed(trial.entry, trial.size, result)

    def _attempt(self, trial: Trial) -> ProbeResult:
        entry, on_gpu = trial.entry, self._options.gpu is not None
        if on_gpu and entry.failure == "over_allocated":
            return trial.result("skipped", "it measures host memory", "not_applicable")
        if unusable := self._start(trial):
            return unusable
        if entry.rehearsed:
            return self._rehearse(trial)
        if unusable := self._control(trial):
            return unusable
        if entry.is_scenario or on_gpu or self._options.real_memory:
            return self._large(trial, folded=False)
        folded_control = self._ask(trial, None, folded=True)
        if obstacle := _unfoldable(folded_control):
            return self._large(trial, folded=False, because=obstacle)
        verdict = verdicts.verdict(folded_control, entry.failure)
        if verdict.is_open:
            return _in_the_control(trial, verdict)
        if verdict.outcome != "passed":
            self._station.retire()
            because = "folding changes this operator's result"
            return self._large(trial, folded=False, because=because, budget_bytes=self._budget_bytes)
        return self._large(trial, folded=True, budget_bytes=self._budget_bytes)

    def _start(self, trial: Trial) -> ProbeResult | None:
        failed = self._station.start()
        if failed is None:
            return None
        verdict = verdicts.verdict(failed)
        if failed.was_disturbed:
            return trial.result(*verdict)
        return trial.result("broken", f"MXNet did not import: {verdict.detail}")

    def _control(self, trial: Trial) -> ProbeResult | None:
        """The result, if the small case in real memory leaves the large one pointless."""
        reply = self._ask(trial, None, folded=False)
        return _declined(trial, reply) or _after_the_control(
            trial, verdicts.verdict(reply, trial.entry.failure)
        )

    def _rehearse(self, trial: Trial) -> ProbeResult:
        folded = self._judge.can_fold and self._options.gpu is None
        room_bytes = self._room_bytes(folded, self._budget_bytes if folded else None)
        self._judge.allow(self._patience(trial), room_bytes)
        small = self._judge.control(trial.entry)
        if small is None:
            return trial.result("skipped", f"this MXNet has no {trial.entry.call.operator}", "not_applicable")
        verdict = verdicts.Verdict(small.outcome, small.detail, small.skip_reason)
        if unusable := _after_the_control(trial, verdict) or self._too_large(trial, folded, room_bytes):
            return unusable
        found = self._judge.large(trial.entry, trial.size)
        if trial.probe.case == "workspace" and (found.needs_bytes or 0) > INT32_MAX_ELEMENTS:
            detail = f"the size of its workspace does not wrap: it {found.detail}"
            return trial.result("skipped", detail, "not_applicable")
        case = trial.result(found.outcome, found.detail)
        return replace(found, id=case.id, shape=case.shape, dtype=case.dtype, elements=case.elements)

    def _large(
        self, trial: Trial, *, folded: bool, because: str = "", budget_bytes: int | None = None
    ) -> ProbeResult:
        room_bytes = self._room_bytes(folded, budget_bytes)
        if unusable := self._too_large(trial, folded, room_bytes, because) or self._start(trial):
            return unusable
        reply = self._ask(trial, trial.size, folded, room_bytes)
        if obstacle := _unfoldable(reply):
            self._station.retire()
            return self._large(trial, folded=False, because=obstacle)
        if declined := _declined(trial, reply):
            return declined
        hidden_bytes = reply.asked_bytes - reply.notes.get("asked_bytes", reply.asked_bytes)
        if reply.status == "over_cap" and room_bytes and hidden_bytes > 0:
            needs_bytes = max(self._host_bytes(trial, folded) + hidden_bytes, reply.peak_bytes)
            return _lacks(trial, needs_bytes, room_bytes, "memory", "its workspace is not folded")
        result = trial.result(*verdicts.verdict(reply, trial.entry.failure))
        return replace(
            result,
            memory="folded" if folded else "real",
            seconds=round(reply.seconds, 2),
            peak_bytes=reply.peak_bytes or None,
        )

    def _too_large(
        self, trial: Trial, folded: bool, room_bytes: int | None, because: str = ""
    ) -> ProbeResult | None:
        on_device_bytes = trial.needs.array_bytes + trial.needs.workspace_bytes
        free_bytes = gpu_at(self._facts, self._options.gpu).get("free_bytes")
        if free_bytes is not None and on_device_bytes > free_bytes:
            return _lacks(trial, on_device_bytes, free_bytes, "GPU memory")
        needs_bytes = self._host_bytes(trial, folded)
        if room_bytes is not None and needs_bytes > room_bytes:
            return _lacks(trial, needs_bytes, room_bytes, "memory" if folded else "real memory", because)
        return None

    def _host_bytes(self, trial: Trial, folded: bool) -> int:
        if self._options.gpu is None:
            return trial.needs.folded_bytes if folded else trial.needs.real_bytes
        return trial.needs.real_bytes if any(each.on_host for each in trial.entry.inputs.values()) else 0

    def _room_bytes(self, folded: bool, budget_bytes: int | None = None) -> int | None:
        """What a worker may hold in all. Folded arrays take address space, which `ulimit -v` limits."""
        limits = (
            room.for_a_worker("physical_bytes" if folded else "usable_bytes", self._station.held_bytes),
            self._options.max_memory,
            self.share_bytes,
            budget_bytes,
        )
        return min((limit for limit in limits if limit is not None), default=None)

    def _ask(self, trial: Trial, size: int | None, folded: bool, cap_bytes: int | None = None) -> Reply:
        request = {"probe": trial.entry, "size": size, "folded": folded, "gpu": self._options.gpu}
        return self._station.ask("mxnet.closed_form.run", request, self._patience(trial), cap_bytes)

    def _patience(self, trial: Trial) -> float:
        return self._options.timeout or trial.patience_seconds


def _is_suspect(trial: Trial, result: ProbeResult) -> bool:
    is_arithmetic = result.outcome == "wrong_result" and trial.probe.cause in _HARMLESS
    is_harmless = is_arithmetic or result.outcome == "refused"
    return (result.is_fault or result.outcome == "broken") and not is_harmless


def _after_the_control(trial: Trial, verdict: verdicts.Verdict) -> ProbeResult | None:
    if verdict.is_open:
        return _in_the_control(trial, verdict)
    if verdict.outcome == "passed":
        return None
    return trial.result("broken", f"the control failed: {verdict.detail}")


def _in_the_control(trial: Trial, verdict: verdicts.Verdict) -> ProbeResult:
    return trial.result(*verdict._replace(detail=f"in the control: {verdict.detail}"))


def _unfoldable(reply: Reply) -> str | None:
    obstacle = reply.value.get("unfoldable") if reply.status == "returned" else None
    return obstacle and f"folding is unavailable ({obstacle})"


def _declined(trial: Trial, reply: Reply) -> ProbeResult | None:
    said: Observed = reply.value if reply.status == "returned" else {}
    if "absent" in said:
        return trial.result("skipped", said["absent"], "not_applicable")
    if "unavailable" in said:
        return trial.result("skipped", said["unavailable"], "memory")
    return None


def _lacks(trial: Trial, needs_bytes: int, room_bytes: int, kind: str, because: str = "") -> ProbeResult:
    detail = f"needs {format_bytes(needs_bytes)} of {kind}, and may take {format_bytes(room_bytes)}"
    result = trial.result("skipped", f"{detail}: {because}" if because else detail, "memory")
    return replace(result, needs_bytes=needs_bytes)
