"""Every family of findings, in the manual's order."""

from __future__ import annotations

from ..report import Facts, Finding
from . import box, faults, files, gpu, memory, replay, sizes, values
from .install import causes as install
from .install import diagnosis

FAMILIES = (
    install.FAMILY,
    gpu.FAMILY,
    box.FAMILY,
    memory.FAMILY,
    sizes.FAMILY,
    faults.FAMILY,
    values.FAMILY,
    files.FAMILY,
    replay.FAMILY,
)
CAUSES = {cause.id: cause for family in FAMILIES for cause in family.causes}


def from_facts(facts: Facts) -> list[Finding]:
    """Return all the findings that need no probe."""
    return [finding for rules in (diagnosis, gpu, box, sizes) for finding in rules.from_facts(facts)]
