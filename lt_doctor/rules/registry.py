"""Every family of findings, in the manual's order."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable

from ..errors import InputError, did_you_mean
from ..report import Facts, Finding, Report
from . import box, faults, files, gpu, memory, sizes, values
from .install import diagnosis as install

FAMILIES = (
    install.FAMILY,
    gpu.FAMILY,
    box.FAMILY,
    memory.FAMILY,
    sizes.FAMILY,
    faults.FAMILY,
    values.FAMILY,
    files.FAMILY,
)
CAUSES = {cause.id: cause for family in FAMILIES for cause in family.causes}


def from_facts(facts: Facts) -> list[Finding]:
    """Return all the findings that need no probe."""
    return [finding for rules in (install, gpu, box, sizes) for finding in rules.from_facts(facts)]


def check_ignores(patterns: Iterable[str]) -> None:
    """Refuse an id that names no finding: it would silence nothing, and nobody would notice."""
    for pattern in patterns:
        name = pattern.partition(":")[0]
        if name not in CAUSES:
            raise InputError(f"There is no finding {name!r} to ignore.{did_you_mean(name, CAUSES)}")


def ignore(report: Report, patterns: Iterable[str]) -> Report:
    """Set aside the findings named as ID or ID:SUBJECT. They stay in the report, outside its verdict."""
    names = set(patterns)
    ignored = tuple(f for f in report.findings if names & {f.id, f"{f.id}:{f.subject}"})
    kept = tuple(finding for finding in report.findings if finding not in ignored)
    return replace(report, findings=kept, ignored=report.ignored + ignored)
