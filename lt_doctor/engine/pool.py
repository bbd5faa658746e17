"""The worker of one lane: started when it is needed, or beforehand, and kept for as long as it is sound."""

from __future__ import annotations

from typing import Any, Callable, Mapping

from ..patient.locate import Patient
from ..patient.process import Reply, Worker
from ..units import MIB
from . import verdicts

IMPORT_SECONDS = 120
# A worker that has grown by more is not used again: the next probe would have less room.
_GROWTH_BYTES = 96 * MIB


class Station:
    """Use it from one thread: a worker dies with the thread that started it."""

    def __init__(self, patient: Patient, stop: Callable[[], bool], wants_spare: Callable[[], bool]) -> None:
        self._patient, self._stop, self._wants_spare = patient, stop, wants_spare
        self._worker: Worker | None = None
        self._spare: Worker | None = None
        self._settings: Mapping[str, str] = {}
        self._imported_bytes = 0

    @property
    def is_vacant(self) -> bool:
        """Whether the next request goes to a fresh worker."""
        return self._worker is None

    @property
    def held_bytes(self) -> int:
        return 0 if self.is_vacant else self._imported_bytes

    def use(self, settings: Mapping[str, str]) -> None:
        """The environment variables that workers have from now on."""
        if settings != self._settings:
            self.retire()
            self._settings = settings

    def start(self) -> Reply | None:
        """How the import of MXNet ended, if it failed."""
        if self._worker is not None:
            return None
        if self._spare is None or self._settings:
            self._worker = self._launch(self._settings)
        else:
            self._worker, self._spare = self._spare, None
        if self._spare is None and self._wants_spare():
            self._spare = self._launch({})
        reply = self._worker.wait(timeout=IMPORT_SECONDS, stop=self._stop)
        self._imported_bytes = reply.peak_bytes
        if reply.status == "returned":
            return None
        self.retire()
        return reply

    def ask(
        self, function: str, arguments: Mapping[str, Any], timeout: float, cap_bytes: int | None = None
    ) -> Reply:
        if failed := self.start():
            return failed
        assert self._worker is not None
        reply = self._worker.ask(function, arguments, timeout=timeout, memory_cap=cap_bytes, stop=self._stop)
        is_sound = reply.status == "returned" or verdicts.verdict(reply).outcome == "refused"
        if not is_sound or reply.held_bytes > self._imported_bytes + _GROWTH_BYTES:
            self.retire()
        return reply

    def retire(self) -> None:
        if self._worker is not None:
            self._worker.close()
            self._worker = None

    def close(self) -> None:
        self.retire()
        if self._spare is not None:
            self._spare.close()
            self._spare = None

    def _launch(self, settings: Mapping[str, str]) -> Worker:
        worker = Worker(self._patient, settings)
        worker.send("mxnet.survey.imports.load")
        return worker
