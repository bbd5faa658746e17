"""A trial is one run that is asked of the engine, and an observation is what that run showed."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Mapping, NamedTuple

from ..report import Outcome, ProbeResult, SkipReason
from ..rules.classifier import Symptom
from ..units import format_bytes
from ..worker.operators import domains, small
from ..worker.spec.call import Call
from ..worker.spec.cure import Cast, Cure, Setting, SliceBatch
from ..worker.spec.probe import Probe, Rehearsed
from ..worker.spec.rehearsal import SavedInputs
from ..worker.spec.tensor import Tensor
from . import cost, naming

# MXNet keeps four workspaces, and takes them in turn: a call that is run again would hold another.
_ONE_WORKSPACE = {"MXNET_CPU_TEMP_COPY": "1"}


class Depth(enum.Enum):
    """How far the trial of a user's call goes."""

    TINY = enum.auto()  # whether it passes when it is shrunk
    OWN_SHAPE = enum.auto()  # whether NumPy agrees, on one set of inputs
    QUICK = enum.auto()  # whether it passes
    FULL = enum.auto()  # and if it does not, why


class Observation(NamedTuple):
    result: ProbeResult
    symptom: Symptom = Symptom.UNKNOWN
    is_suspect: bool = False  # it may come of an earlier call's damage, or have damaged the worker itself


@dataclass(frozen=True)
class Trial:
    """A probe of the catalogue at a size, or a user's call, with a cure or without."""

    probe: Probe
    size: int = 0  # a user's call has its own
    cure: Cure | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    depth: Depth = Depth.FULL
    saved: SavedInputs | None = None  # the job's own values, in place of made-up data

    @classmethod
    def of_call(cls, call: Call, depth: Depth = Depth.FULL) -> Trial:
        return cls(naming.probe_of(call), depth=depth)

    @property
    def is_users_call(self) -> bool:
        return self.probe.case == "call"

    @property
    def is_rehearsed(self) -> bool:
        return isinstance(self.probe.check, Rehearsed)

    @cached_property
    def needs(self) -> cost.Cost:
        """What a probe of the catalogue takes."""
        probe = self.probe
        if isinstance(self.cure, Cast):
            probe = probe._replace(arrays=probe.arrays._replace(dtype=self.cure.dtype))
        needs = cost.of(probe, self.size)
        # A workspace whose size has wrapped takes no memory, and that is what these are looking for.
        is_after_a_wrap = self.probe.case in ("under_limit", "workspace")
        return needs._replace(workspace_bytes=0) if is_after_a_wrap else needs

    @property
    def settings(self) -> dict[str, str]:
        """The environment variables that its worker starts with."""
        if self.is_users_call:  # it is run on several data sets
            is_large = any(each.elements >= small.MOST_ELEMENTS for each in self.probe.call.inputs)
            is_run_again = is_large and self.depth is not Depth.TINY
        else:
            is_run_again = self.is_rehearsed and isinstance(self.cure, SliceBatch)
        cured = self.cure.variables if isinstance(self.cure, Setting) else {}
        return {**(_ONE_WORKSPACE if is_run_again else {}), **cured, **self.environment}

    @property
    def patience_seconds(self) -> float:
        """How long a probe may take. A busy box is some ten times slower than the catalogue says."""
        return (
            0
            if self.is_users_call
            else 120 + 20 * self.probe.schedule.seconds * max(1, self.size / self.probe.size)
        )

    def result(self, outcome: Outcome, detail: str, skip_reason: SkipReason | None = None) -> ProbeResult:
        if self.is_users_call:
            call = self.probe.call
            largest = max(call.inputs, key=lambda tensor: tensor.elements, default=Tensor())
            case = largest.shape, domains.data_dtype(call), largest.elements
        else:
            case = self.needs.shape, self.probe.arrays.dtype, self.needs.elements
        return ProbeResult(self.probe.id, outcome, detail, *case, skip_reason=skip_reason)

    def lacks_memory(self, needs_bytes: int, room_bytes: int, kind: str, because: str = "") -> ProbeResult:
        """Return the result of a trial that does not fit. `kind` is as "of GPU memory"."""
        detail = f"needs {format_bytes(needs_bytes)} {kind}, and may take {format_bytes(room_bytes)}"
        result = self.result("skipped", f"{detail}: {because}" if because else detail, "memory")
        return replace(result, needs_bytes=needs_bytes)
