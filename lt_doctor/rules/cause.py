"""A cause: what a finding id means and what cures it, worded once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable

from ..report import Basis, Confidence, Finding, Remedy, Severity


@dataclass(frozen=True)
class Cause:
    id: str
    title: str  # the summary, unless a rule has a more exact one
    about: str  # for the manual: what happens, and why
    cures: tuple[str, ...]  # the advice that holds when nothing more exact is known

    @property
    def remedies(self) -> list[Remedy]:
        return [Remedy(cure) for cure in self.cures]

    def finding(
        self,
        *,
        severity: Severity = "error",
        basis: Basis = "observed",
        summary: str | None = None,
        subject: str | None = None,
        evidence: Iterable[str] = (),
        remedies: Iterable[Remedy] = (),
        probes: Iterable[str] = (),
        caused_by: str | None = None,
        confidence: Confidence | None = None,
        places: Iterable[str] = (),
    ) -> Finding:
        """Return a finding of this cause: by default, an observed error with the cause's own words."""
        return Finding(
            id=self.id,
            severity=severity,
            basis=basis,
            summary=summary or self.title,
            subject=subject,
            evidence=tuple(evidence),
            remedies=tuple(remedies) or tuple(self.remedies),
            probes=tuple(probes),
            caused_by=caused_by,
            confidence=confidence,
            places=tuple(dict.fromkeys(filter(None, places))),
        )


class Family:
    """The causes of one file. Each is registered where it is written."""

    def __init__(self) -> None:
        self.causes: list[Cause] = []

    def cause(self, id: str, title: str, about: str, cures: tuple[str, ...]) -> Cause:
        self.causes.append(Cause(id, title, about, cures))
        return self.causes[-1]
