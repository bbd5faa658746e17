"""The frozen values of a report, and their JSON form."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal, NamedTuple, TypedDict

from .. import shell
from ..version import __version__
from ..worker.spec.probe import Probe
from .facts import Facts

SCHEMA_VERSION = 1

Level = Literal["quick", "standard", "full"]
Verdict = Literal["clear", "warnings", "inconclusive", "errors"]
Severity = Literal["info", "warning", "error"]
Basis = Literal["measured", "observed", "predicted"]  # by a probe; in facts or a log; by arithmetic
Confidence = Literal["certain", "likely", "possible"]
Outcome = Literal[
    "passed",
    "wrong_result",
    "refused",
    "raised",
    "crashed",
    "over_allocated",
    "out_of_memory",
    "timed_out",
    "skipped",
    "broken",
]
# All but the first two leave the report incomplete.
SkipReason = Literal[
    "not_applicable", "same_limit", "memory", "not_reached", "ended_from_outside", "suspended"
]

SEVERITIES: tuple[Severity, ...] = ("info", "warning", "error")
# Outcomes that are a verdict against the operator.
FAULTS: tuple[Outcome, ...] = ("wrong_result", "refused", "raised", "crashed", "over_allocated")


@dataclass(frozen=True)
class Remedy:
    text: str
    commands: tuple[shell.Command, ...] = ()
    verified: bool | None = None  # None: not tried
    code: str | None = None  # Python to paste. `verified` then speaks of this very text.


@dataclass(frozen=True)
class Fixed:
    """The cure that the guard applied in the place of a faulty call."""

    cure: str
    calls: int
    where: str
    code: str | None = None  # Python to paste, which makes the cure last


@dataclass(frozen=True)
class Finding:
    id: str
    severity: Severity
    basis: Basis
    summary: str
    subject: str | None = None
    evidence: tuple[str, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    probes: tuple[str, ...] = ()
    caused_by: str | None = None  # the id of another finding
    confidence: Confidence | None = None  # for a log
    usual: bool | None = None  # whether the stock wheel of this version does the same
    places: tuple[str, ...] = ()  # where a job or a model meets it: file:line, a layer, or both
    fixed: Fixed | None = None  # the severity is then "info"


@dataclass(frozen=True)
class Limit:
    """The sizes, in elements, between which a probe begins to fail."""

    last_good: int | None
    first_bad: int | None
    note: str | None = None


class InputJson(TypedDict):
    shape: list[int]
    dtype: str
    storage: str


class CallJson(TypedDict):
    operator: str
    attributes: dict[str, str]
    inputs: list[InputJson]
    train: bool
    where: str | None  # a layer, or file:line


@dataclass(frozen=True)
class ProbeResult:
    id: str
    outcome: Outcome
    detail: str = ""
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    elements: int | None = None
    memory: Literal["folded", "real"] | None = None
    seconds: float | None = None
    peak_bytes: int | None = None
    limit: Limit | None = None
    skip_reason: SkipReason | None = None
    needs_bytes: int | None = None
    cures: tuple[Remedy, ...] = ()
    call: CallJson | None = None  # of a rehearsal
    relative_error: float | None = None
    cached: bool = False
    cause: str | None = None  # the id of the finding that it gives rise to
    workspace_bytes: int | None = None  # real memory that the call took beside its inputs and outputs
    reference: Literal["numpy", "mxnet"] | None = None  # what a user's call was set against
    real_inputs: bool | None = None  # whether that was on the job's own values, where it has any

    @property
    def is_fault(self) -> bool:
        return self.outcome in FAULTS

    @property
    def is_conclusive(self) -> bool:
        """Whether the question that the probe was planned for is settled."""
        return (
            self.outcome == "passed" or self.is_fault or self.skip_reason in ("not_applicable", "same_limit")
        )

    @property
    def is_settled(self) -> bool:
        """Whether that holds for its cures too, so that another run would add nothing."""
        return self.is_conclusive and all(cure.verified is not None for cure in self.cures)


class Measured(NamedTuple):
    """A result, with the probe that gave it."""

    probe: Probe
    result: ProbeResult


@dataclass(frozen=True)
class Report:
    """What a command found, as plain values. `lt_doctor.Report` adds the ways to show it."""

    command: str = "check"
    level: Level | None = None
    complete: bool = True
    facts: Facts = field(default_factory=Facts)
    probes: tuple[ProbeResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    workload: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()  # what the verdict does not cover, and why
    ignored: tuple[Finding, ...] = ()
    tool_version: str = __version__
    job: dict[str, Any] | None = None  # for `run`

    @property
    def verdict(self) -> Verdict:
        severities = {finding.severity for finding in self.findings}
        if "error" in severities:
            return "errors"
        if not self.complete:
            return "inconclusive"
        return "warnings" if "warning" in severities else "clear"

    def exit_code(self, fail_on: Severity = "error") -> int:
        failing = SEVERITIES[SEVERITIES.index(fail_on) :]
        if any(finding.severity in failing for finding in self.findings):
            return 1
        return 0 if self.complete else 3

    def to_dict(self) -> dict[str, Any]:
        head = {"schema_version": SCHEMA_VERSION, "tool_version": self.tool_version, "verdict": self.verdict}
        return {**head, **to_json(self)}


def to_json(value: Any) -> Any:
    """Return any value of this module as plain JSON data."""
    if isinstance(value, Remedy):
        commands = [shell.join(command) for command in value.commands]
        return {"text": value.text, "commands": commands, "verified": value.verified, "code": value.code}
    if is_dataclass(value):
        data = {f.name: to_json(getattr(value, f.name)) for f in fields(value)}
        if isinstance(value, Finding) and value.fixed is None:
            del data["fixed"]
        return data
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [to_json(item) for item in value]
    return value
