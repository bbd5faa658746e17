"""The worker that rehearsals share, and the memory that it may take."""

from __future__ import annotations

from typing import Any, Mapping

from ...patient.locate import Patient
from ...patient.process import Reply, Worker
from ...report import Facts
from ...units import GIB, MIB
from .. import room
from ..options import RunOptions
from ..pool import IMPORT_SECONDS
from ..settings_replay import Changes, Replay

# Of a worker, unless --max-memory says otherwise: 1 GiB for the rehearsal, and 3 for a hidden workspace.
_MOST_BYTES = 4 * GIB
_MOST_UNFOLDED_BYTES = 3 * GIB
_REAL_OUTPUT_BYTES = 560 * MIB
# A worker that has grown by more is not used again: it would hide the next call's workspace.
_GROWTH_BYTES = 256 * MIB
# An error on inputs no larger than this is a refusal, and leaves the worker fit for use.
_HARMLESS_ELEMENTS = 2**22


class Bench:
    """Use it from one thread: a worker dies with the thread that started it."""

    def __init__(
        self, patient: Patient, options: RunOptions, facts: Facts, replay: Replay | None = None
    ) -> None:
        self._patient, self._options, self._facts = patient, options, facts
        self._replay = replay or Replay.empty()
        self._fatal_calls: set[int] = set()  # the positions of the replay's calls that have ended a worker
        self._worker: Worker | None = None
        self._environment: Mapping[str, str] = {}
        self._fresh_bytes = 0
        self.is_fresh = True  # no call has been made in the worker that comes next
        self.unfolded_bytes = 0  # the present call's results, if they cannot be folded: they are no workspace

    @property
    def can_fold(self) -> bool:
        return room.has_address_space(self._facts) and not self._options.real_memory

    def room_bytes(self, real: bool = False) -> int:
        """What a worker may hold in all, now. Real memory that was asked for is bound only by the box."""
        free = room.for_a_worker("usable_bytes", self._fresh_bytes if self._worker else 0)
        default = _MOST_BYTES + min(self.unfolded_bytes, _MOST_UNFOLDED_BYTES)
        most = self._options.max_memory or (None if real and free is not None else default)
        return min(limit for limit in (free, most) if limit is not None)

    def real_output_bytes(self) -> int:
        return min(_REAL_OUTPUT_BYTES, self.room_bytes() // 4)

    def ask(
        self,
        function: str,
        arguments: Mapping[str, Any],
        *,
        elements: int = 0,
        real: bool = False,
        environment: Mapping[str, str] | None = None,
    ) -> Reply:
        """`function` is of worker/mxnet/rehearsal/. `elements` sets the time limit.

        The worker behaves like a job that was started with the variables in `environment`.
        """
        if dict(environment or ()) != self._environment:
            self.retire()
            self._environment = dict(environment or ())
        cap_bytes = self.room_bytes(real)
        while self._worker is None:
            worker = self._worker = Worker(self._patient, self._environment)
            reply = _change(worker, {**self._replay.before_the_import(), **self._environment})
            if reply.status == "returned":
                reply = worker.ask("mxnet.survey.imports.load", timeout=IMPORT_SECONDS, memory_cap=cap_bytes)
            self._fresh_bytes = reply.peak_bytes
            if reply.status != "returned":
                self.retire()
                return reply
            if (reply := self._catch_up(worker, cap_bytes)).was_disturbed:
                self.retire()
                return reply
        # The slowest kernels take some minutes on 2^31 elements, and a busy box ten times that.
        patience = self._options.timeout or 300 + elements / 10**6
        reply = self._worker.ask(
            f"mxnet.rehearsal.{function}", arguments, timeout=patience, memory_cap=cap_bytes
        )
        self.is_fresh = False
        is_sound = reply.status == "returned"
        if reply.status == "raised" and elements <= _HARMLESS_ELEMENTS:
            is_sound = (
                self._worker.ask("mxnet.rehearsal.requests.recover", timeout=patience).status == "returned"
            )
        if not is_sound or reply.held_bytes > self._fresh_bytes + _GROWTH_BYTES:
            self.retire()
        return reply

    def retire(self) -> None:
        if self._worker is not None:
            self._worker.close()
        self._worker, self.is_fresh = None, True

    def _catch_up(self, worker: Worker, cap_bytes: int) -> Reply:
        """Replay the job's earlier calls. One that ends this worker is left out for the next."""
        gpu = self._options.gpu
        for position, (changes, call, on_gpu) in enumerate(self._replay.calls):
            _change(worker, changes)
            if position in self._fatal_calls or (on_gpu and gpu is None):
                continue
            request = {"call": call, "gpu": gpu if on_gpu else None}
            reply = worker.ask(
                "mxnet.rehearsal.settings_replay.make_tiny",
                request,
                timeout=IMPORT_SECONDS,
                memory_cap=cap_bytes,
            )
            if reply.status != "returned":
                if not reply.was_disturbed:
                    self._fatal_calls.add(position)
                self.retire()
                return reply
            self._fresh_bytes = max(self._fresh_bytes, reply.held_bytes)
        return _change(worker, self._replay.afterwards)


def _change(worker: Worker, variables: Changes) -> Reply:
    if not variables:
        return Reply()
    return worker.ask("mxnet.rehearsal.environment.change", {"variables": variables}, timeout=IMPORT_SECONDS)
