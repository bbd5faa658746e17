"""Probes that have no formula: each is rehearsed, in its lane's worker and within its lane's memory."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Mapping

from ..patient.locate import Patient
from ..patient.process import Reply
from ..report import Facts, ProbeResult
from ..units import MIB, format_bytes
from ..worker.spec.call import Call
from ..worker.spec.probe import Probe
from .options import RunOptions
from .pool import Station
from .rehearsal import Rehearsal, Rehearser
from .rehearsals.bench import Bench

# Larger outputs are folded. It is the same for any share of memory, so that no outcome depends on the lanes.
_REAL_OUTPUT_BYTES = 129 * MIB


class _StationBench(Bench):
    def __init__(self, patient: Patient, options: RunOptions, facts: Facts, station: Station) -> None:
        super().__init__(patient, options, facts)
        self._station = station
        self.cap_bytes: int | None = None
        self.patience_seconds = 0.0
        self.outgrown_bytes = 0  # the peak of the last worker that ran into its cap

    def room_bytes(self, real: bool = False) -> int:
        return self.cap_bytes or super().room_bytes(real)

    def real_output_bytes(self) -> int:
        return _REAL_OUTPUT_BYTES

    def ask(self, function: str, arguments: Mapping[str, Any], **_: Any) -> Reply:
        return self.ask_for(f"mxnet.rehearsal.{function}", arguments)

    def ask_for(self, name: str, arguments: Mapping[str, Any]) -> Reply:
        reply = self._station.ask(name, arguments, self.patience_seconds, self.room_bytes())
        if reply.status == "over_cap":
            self.outgrown_bytes = reply.peak_bytes
        if reply.status != "returned":  # a rehearsal that fails keeps its arrays
            self.retire()
        return reply

    def retire(self) -> None:
        self._station.retire()


class Judge:
    """Its results have a rehearsal's id."""

    def __init__(self, patient: Patient, options: RunOptions, facts: Facts, station: Station) -> None:
        self._bench = _StationBench(patient, options, facts, station)
        self._rehearser = Rehearser(self._bench, options, facts)
        self._operators: dict[str, str] = {}  # by probe: the name that this MXNet has, as its control showed

    @property
    def can_fold(self) -> bool:
        return self._bench.can_fold

    def allow(self, patience_seconds: float, cap_bytes: int | None) -> None:
        self._bench.patience_seconds, self._bench.cap_bytes = patience_seconds, cap_bytes

    def control(self, probe: Probe) -> ProbeResult | None:
        """How the operator does when small. None if this MXNet has it under none of its names."""
        for operator in probe.operators:
            self._operators[probe.id] = operator
            call = self._call(probe, min(probe.control_size, probe.size))
            result, cause = self._rehearser.rehearse(call, quick=True, once=True)
            if (result.outcome, cause) != ("broken", "call.unsupported"):
                return result
        return None

    def large(self, probe: Probe, size: int) -> ProbeResult:
        self._bench.outgrown_bytes = 0
        result = self._rehearser.rehearse(self._call(probe, size), quick=True, once=True).result
        if result.outcome != "broken" or not self._bench.outgrown_bytes:
            return result
        needs_bytes, room = self._bench.outgrown_bytes, format_bytes(self._bench.room_bytes())
        detail = f"judging it needs {format_bytes(needs_bytes)} or more, and may take {room}"
        return replace(
            result, outcome="skipped", detail=detail, skip_reason="memory", needs_bytes=needs_bytes
        )

    def weighed(self, probe: Probe, size: int, failed: ProbeResult) -> ProbeResult:
        """The same failure, but laid to its workspace if the size of that has wrapped."""

        def weigh() -> Reply:
            if probe.rehearsed:
                return self._bench.ask("requests.workspace", {"call": self._call(probe, size)})
            return self._bench.ask_for("mxnet.closed_form.workspace", {"probe": probe, "size": size})

        result, cause = self._rehearser.with_workspace(Rehearsal(failed), weigh)
        return result if cause == "size.workspace" else failed

    def _call(self, probe: Probe, size: int) -> Call:
        return probe.call_at(size)._replace(operator=self._operators[probe.id])
