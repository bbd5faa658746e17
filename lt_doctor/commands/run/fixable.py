"""Which cures the guard can apply to a job's call. Without `--on-error fix`, their findings say so."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection

from ...engine import patches
from ...engine.patches import Choice
from ...engine.session import Session
from ...report import Finding, Measured, Remedy
from ...worker.guard_messages import FREE_ATTRIBUTES, Message
from ...worker.spec.call import GRAPH
from ...worker.spec.cure import Setting

_HINT = Remedy('To have it applied for you, use `lt-doctor run --on-error fix`, or guard(on_error="fix").')


def choices(session: Session, message: Message, fault: Measured) -> list[Choice]:
    """Return the cures that could take the place of this call of the message, the cheapest first."""
    call = fault.probe.call

    def suits(choice: Choice) -> bool:
        if isinstance(choice.cure, Setting) and choice.cure.variables.items() <= message["settings"].items():
            return False
        if message["about"] == "graph":  # it has no place to write a state back in
            return not choice.patch.written_back
        is_packed = "out" not in message  # the numbers that such a function is given have no names
        return not (is_packed and FREE_ATTRIBUTES.intersection(call.attributes))

    return list(filter(suits, patches.applicable(session, call, fault.result)))


def verified_choices(session: Session, message: Message, fault: Measured) -> list[Choice]:
    """Return those of `choices` that the search for this fault's cures has found to be right."""
    verified = {remedy.text for remedy in fault.result.cures if remedy.verified}
    if not verified or fault.probe.subject == GRAPH:
        return []
    return [each for each in choices(session, message, fault) if each.remedy.text in verified]


def with_a_hint(finding: Finding, fixable: Collection[tuple[str, str | None]]) -> Finding:
    """Return the finding with a word on `--on-error fix`, if its id and subject are among `fixable`."""
    is_fixable = (finding.id, finding.subject) in fixable
    return replace(finding, remedies=(*finding.remedies, _HINT)) if is_fixable else finding
