"""Turning a report's JSON form back into a Report."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from .values import Finding, Fixed, Limit, ProbeResult, Remedy, Report, Verdict

_VERDICTS: tuple[Verdict, ...] = ("clear", "warnings", "inconclusive", "errors")


@dataclass(frozen=True)
class SavedReport(Report):
    """A report from a file. It keeps the keys that this release doesn't know."""

    source: dict[str, Any] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict:
        """The verdict, never milder than the file's: its findings may be abridged, or of a kind new to us."""
        saved = self.source.get("verdict")
        said: Verdict = saved if saved in _VERDICTS else "inconclusive"
        return max(super().verdict, said, key=_VERDICTS.index)

    def to_dict(self) -> dict[str, Any]:
        return {"schema_version": self.source["schema_version"], **self.source}


def from_dict(data: dict[str, Any], *, keep_source: bool = True) -> Report:
    known = _known(Report, data)
    known["probes"] = tuple(map(probe_from_dict, known.get("probes", ())))
    for key in ("findings", "ignored"):
        known[key] = tuple(map(_finding, known.get(key, ())))
    return SavedReport(**known, source=data) if keep_source else Report(**known)


def _known(kind: Any, data: dict[str, Any]) -> dict[str, Any]:
    values = ((f.name, data.get(f.name)) for f in fields(kind))
    return {name: tuple(v) if isinstance(v, list) else v for name, v in values if v is not None}


def _remedies(items: Any) -> tuple[Remedy, ...]:
    return tuple(Remedy(**_known(Remedy, item)) for item in items or ())


def _finding(data: dict[str, Any]) -> Finding:
    known = {**_known(Finding, data), "remedies": _remedies(data.get("remedies"))}
    if "fixed" in known:
        known["fixed"] = Fixed(**_known(Fixed, data["fixed"]))
    return Finding(**known)


def probe_from_dict(data: dict[str, Any]) -> ProbeResult:
    known = {**_known(ProbeResult, data), "cures": _remedies(data.get("cures"))}
    if data.get("limit") is not None:
        known["limit"] = Limit(**{"last_good": None, "first_bad": None, **_known(Limit, data["limit"])})
    return ProbeResult(**known)
