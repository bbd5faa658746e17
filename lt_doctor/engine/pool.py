"""The workers that run calls: started when needed or beforehand, and kept for as long as they are sound."""

from __future__ import annotations

import functools
import sys
import time
from typing import Any, Callable, Literal, Mapping, NamedTuple

from ..facts import memory
from ..patient.locate import Patient
from ..patient.process import Reply, Worker
from ..report import Facts
from ..report.facts import Memory
from ..units import GIB, MIB
from . import verdicts
from .options import RunOptions
from .settings_replay import Changes, SettingsReplay

UNLIMITED = sys.maxsize
_IMPORT_SECONDS = 120
# An error on inputs no larger than this is a refusal, and leaves the worker fit for use.
_HARMLESS_ELEMENTS = 2**22
# The box keeps this share, which also covers what a worker takes between two looks at it.
_SPARE_SHARE = 0.08
_READING_SECONDS = 0.2


class Allowance(NamedTuple):
    """What a worker may take. The defaults are those for a user's calls."""

    # With folded arrays, unless --max-memory says otherwise: 1 GiB for the call, 3 for a hidden workspace.
    budget_bytes: int = 4 * GIB
    unfolded_bytes: int = 3 * GIB  # on top of that, for results that cannot be folded
    real_output_bytes: int = 280 * MIB  # larger outputs are folded
    growth_bytes: int = 256 * MIB  # a worker that has grown by more would hide the next call's workspace
    share_of_the_room: float = 1


class WorkerPool:
    """One worker at work, and perhaps a spare. Use the pool from one thread, since they die with that."""

    def __init__(
        self,
        patient: Patient,
        options: RunOptions,
        facts: Facts,
        allowance: Allowance,
        *,
        replay: SettingsReplay | None = None,
        stop: Callable[[], bool] = lambda: False,
        wants_spare: Callable[[], bool] = lambda: False,
    ) -> None:
        self.options, self.facts, self.allowance = options, facts, allowance
        self.share_bytes = UNLIMITED  # beside other pools: what a call of any kind may take
        self.unfolded_bytes = 0  # the present call's results, if they cannot be folded
        self.is_fresh = True  # no call has been made in the worker that takes the next request
        self._patient, self._stop, self._wants_spare = patient, stop, wants_spare
        self._replay = replay or SettingsReplay.empty()
        self._fatal_calls: set[int] = set()  # the positions of the replay's calls that have ended a worker
        self._worker: Worker | None = None
        self._spare: Worker | None = None
        self._settings: Mapping[str, str] = {}
        self._patience_seconds = 0.0
        self._imported_bytes = 0

    def __enter__(self) -> WorkerPool:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def can_fold(self) -> bool:
        return has_address_space(self.facts) and not self.options.real_memory

    def room_bytes(self, *, folded: bool = True, budgeted: bool = False) -> int:
        """Return what a worker may hold in all, now. The budget binds folded calls, and `budgeted` ones."""
        allowance, held_bytes = self.allowance, self._imported_bytes if self._worker else 0
        free_bytes = free_memory("physical_bytes" if folded else "usable_bytes")
        budget_bytes = allowance.budget_bytes + min(self.unfolded_bytes, allowance.unfolded_bytes)
        limits = [
            self.share_bytes,
            self.options.max_memory or (budget_bytes if folded or budgeted or not free_bytes else UNLIMITED),
        ]
        if free_bytes is not None:
            limits.append(int((free_bytes + held_bytes) * min(1 - _SPARE_SHARE, allowance.share_of_the_room)))
        return min(UNLIMITED, *limits)

    def use(self, settings: Mapping[str, str], patience_seconds: float = 0) -> None:
        """Have workers behave from now on like a job that was started with these variables."""
        if settings != self._settings:
            self.retire()
        self._settings, self._patience_seconds = settings, patience_seconds

    def start(self, cap_bytes: int = UNLIMITED) -> Reply | None:
        """Make sure that there is a worker. Return how its start ended, if that failed."""
        while self._worker is None:
            if self._spare is None or self._settings:
                self._worker = self._launch(self._settings)
            else:
                self._worker, self._spare = self._spare, None
            if self._spare is None and self._wants_spare():
                self._spare = self._launch({})
            reply = self._worker.wait(timeout=_IMPORT_SECONDS, memory_cap=cap_bytes, stop=self._stop)
            self._imported_bytes = reply.peak_bytes
            if reply.status != "returned" or (reply := self._catch_up(self._worker, cap_bytes)).was_disturbed:
                self.retire()
                return reply
        return None

    def ask(
        self, function: str, arguments: Mapping[str, Any], *, elements: int = 0, cap_bytes: int = 0
    ) -> Reply:
        """Call a function of worker/mxnet/. `elements` is the size of the largest input that it keeps."""
        cap_bytes = cap_bytes or self.room_bytes()
        if failed := self.start(cap_bytes):
            return failed
        assert self._worker is not None
        # The slowest kernels take some minutes on 2^31 elements, and a busy box ten times that.
        seconds = self.options.timeout or self._patience_seconds or 300 + elements / 10**6
        reply = self._worker.ask(
            f"mxnet.{function}", arguments, timeout=seconds, memory_cap=cap_bytes, stop=self._stop
        )
        self.is_fresh, is_sound = False, reply.status == "returned"
        if (
            reply.status == "raised"
            and elements <= _HARMLESS_ELEMENTS
            and not verdicts.verdict(reply).is_open
        ):
            is_sound = (
                self._worker.ask("mxnet.rehearsal.requests.recover", timeout=seconds).status == "returned"
            )
        if not is_sound or reply.held_bytes > self._imported_bytes + self.allowance.growth_bytes:
            self.retire()
        return reply

    def retire(self) -> None:
        """End the worker that is at work. The next request starts another."""
        if self._worker is not None:
            self._worker.close()
            _reading.cache_clear()
        self._worker, self.is_fresh = None, True

    def close(self) -> None:
        self.retire()
        if self._spare is not None:
            self._spare.close()
            self._spare = None

    def _launch(self, settings: Mapping[str, str]) -> Worker:
        worker = Worker(self._patient, settings)
        if changes := self._replay.before_the_import():
            _change(worker, {**changes, **settings})
        worker.send("mxnet.survey.imports.load")
        return worker

    def _catch_up(self, worker: Worker, cap_bytes: int) -> Reply:
        """Replay the job's earlier calls. One that ends this worker is left out for the next."""
        gpu = self.options.gpu
        for position, (changes, call, on_gpu) in enumerate(self._replay.calls):
            _change(worker, changes)
            if position in self._fatal_calls or (on_gpu and gpu is None):
                continue
            request = {"call": call, "gpu": gpu if on_gpu else None}
            function = "mxnet.rehearsal.settings_replay.make_tiny"
            reply = worker.ask(function, request, timeout=_IMPORT_SECONDS, memory_cap=cap_bytes)
            if reply.status != "returned":
                if not reply.was_disturbed:
                    self._fatal_calls.add(position)
                self.retire()
                return reply
            self._imported_bytes = max(self._imported_bytes, reply.held_bytes)
        return _change(worker, self._replay.afterwards)


def has_address_space(facts: Facts) -> bool:
    """Return whether arrays can be folded. They keep their addresses, which `ulimit -v` counts."""
    return sys.platform == "linux" and facts.get("memory", {}).get("address_space_bytes") is None


def free_memory(kind: Literal["physical_bytes", "usable_bytes"]) -> int | None:
    """Return the bytes that are free now, or None if that cannot be read."""
    try:
        return _reading(time.monotonic() // _READING_SECONDS)[kind]
    except (OSError, ImportError):
        return None


@functools.lru_cache(maxsize=1)
def _reading(moment: float) -> Memory:
    """Return the memory facts. Reading takes longer than a small call, so one serves for a moment."""
    return memory.collect()


def _change(worker: Worker, variables: Changes) -> Reply:
    if not variables:
        return Reply()
    return worker.ask("mxnet.rehearsal.environment.change", {"variables": variables}, timeout=_IMPORT_SECONDS)
