"""`--on-error fix`: which calls of a message are made with a cure, and what the report says of that."""

from __future__ import annotations

import os
import struct
import weakref
from dataclasses import dataclass, replace
from typing import Any, Callable, Hashable, Iterator, NamedTuple, Sequence

from ...engine import patches
from ...engine.calls import measure
from ...engine.patches import Choice
from ...engine.session import Session
from ...report import Finding, Fixed, Measured, ProbeResult, Remedy
from ...rules import calls as call_rules
from ...worker.guard_messages import FREE_ATTRIBUTES, SERVED_NAME, Message
from ...worker.spec import wire
from ...worker.spec.call import Call
from ...worker.spec.cure import Cast, SliceBatch
from ...worker.spec.patch import Patch
from ..preflight.calls import of_model
from . import decoding, fixable, live_findings
from .job_results import JobResults
from .sessions import size_of
from .verdicts import has_known_dtypes

_MOST_FIXES = 1024
_COUNT = struct.Struct("q")


class _Chosen(NamedTuple):
    choice: Choice
    finding: Finding
    fault: Measured | None = None  # a dense copy of sparse data is known without a rehearsal


@dataclass
class _Fix:
    """One cure of one operator at one line, whatever its shapes are."""

    finding: Finding
    remedy: Remedy
    where: str
    has_failed: bool = False
    has_other_code: bool = False  # for other calls, whose attributes differ


class Fixer:
    def __init__(self, results: JobResults, folder: str, say: Callable[[str], None]) -> None:
        self._results, self._say = results, say
        self._fixes: list[_Fix] = []
        self._numbers: dict[Hashable, int] = {}
        self._examples: dict[Hashable, ProbeResult] = {}  # the first fault of each kind, with its cause
        # The job counts the calls there. The file stays open, since the folder may go before the report.
        self._served = os.open(os.path.join(folder, SERVED_NAME), os.O_RDWR | os.O_CREAT, 0o600)
        os.ftruncate(self._served, _MOST_FIXES * _COUNT.size)
        weakref.finalize(self, os.close, self._served)

    def for_known_faults(self, session: Session, message: Message) -> dict[str, Any] | None:
        """Return the fix for what made-up data shows at a first look."""
        chosen = {}
        for call in _calls_of(session, message):
            if (densified := self._densified(call)) and (choice := patches.keeping_it_sparse(session, call)):
                chosen[_shape_of(call)] = _Chosen(choice, densified)
            elif fault := self._fault_of(session, call):
                chosen.update(self._choose(session, message, fault, fixable.choices))
        return self._answer(session, message, chosen)

    def for_findings(
        self, session: Session, message: Message, found: Sequence[Finding]
    ) -> dict[str, Any] | None:
        """Return the fix for faults that only the call's own shape, or the job's values, have shown."""
        ids = {each for finding in found if self._results.has_error([finding]) for each in finding.probes}
        chosen = {}
        for measured in [each for each in self._results.measured if each.result.id in ids]:
            chosen.update(self._choose(session, message, measured, fixable.verified_choices))
        return self._answer(session, message, chosen)

    def undone(self, message: Message) -> list[Finding]:
        """Return the faults whose cures the job could not apply, so that it makes its own call after all."""
        said = f"Its cure could not be applied ({message['text'][:200]}), so the job's own call is made."
        found = []
        for fix in (self._fixes[number] for number in dict.fromkeys(message["fixes"])):
            fix.has_failed = True
            found.append(replace(fix.finding, evidence=(*fix.finding.evidence, said), remedies=(fix.remedy,)))
        return found

    def findings(self) -> list[Finding]:
        """Return each fix that has served a call."""
        found = []
        for number, fix in enumerate(list(self._fixes)):
            (count,) = _COUNT.unpack(os.pread(self._served, _COUNT.size, number * _COUNT.size))
            if count and not fix.has_failed:
                text = fix.remedy.text + " The code is that of the first call." * fix.has_other_code
                fixed = Fixed(text, count, fix.where, fix.remedy.code)
                found.append(replace(fix.finding, severity="info", remedies=(fix.remedy,), fixed=fixed))
        return found

    def _fault_of(self, session: Session, call: Call) -> Measured | None:
        """Return the call's fault. Its cause, which takes fresh workers, is that of the first of its kind."""
        probe, result = measure(session, call, cures=False, quick=True)
        if result.outcome == "out_of_memory":  # it may be a workspace whose size has wrapped
            probe, result = measure(session, call, cures=False)
        elif result.is_fault:
            kind = call.operator, result.outcome, result.dtype, result.cause
            if kind not in self._examples:
                self._examples[kind] = measure(session, call, cures=False).result
            example = self._examples[kind]
            result = replace(result, cause=example.cause) if example.is_fault else example
        return Measured(probe, result) if result.is_fault else None

    def _densified(self, call: Call) -> Finding | None:
        sparse = (each for each in call.inputs if each.storage != "default")
        found = (
            each
            for tensor in sparse
            for each in live_findings.densified(call.operator, tensor, call.where or "")
        )
        return next((each for each in found if not self._results.is_ignored(each)), None)

    def _choose(
        self,
        session: Session,
        message: Message,
        fault: Measured,
        choices: Callable[[Session, Message, Measured], list[Choice]],
    ) -> dict[Hashable, _Chosen]:
        call, found = fault.probe.call, call_rules.findings([fault], session.facts)
        choice = self._results.has_error(found) and patches.choose(
            session, call, choices(session, message, fault)
        )
        if not choice:
            return {}
        self._results.add_probe(fault)
        return {_shape_of(call): _Chosen(choice, found[0], fault)}

    def _answer(
        self, session: Session, message: Message, chosen: dict[Hashable, _Chosen]
    ) -> dict[str, Any] | None:
        placed = []
        for place, shape in enumerate(_shapes_in(session, message) if chosen else ()):
            if shape in chosen and (number := self._number(chosen[shape], message["where"])) is not None:
                patch = chosen[shape].choice.patch
                placed.append((place, wire.encode(_with_free_attributes(patch, message)), number))
        return {"patches": placed} if placed else None

    def _number(self, chosen: _Chosen, where: str) -> int | None:
        choice, finding, _ = chosen
        key = finding.id, finding.subject, choice.remedy.text, where
        if key not in self._numbers and len(self._fixes) < _MOST_FIXES:
            self._numbers[key] = len(self._fixes)
            self._fixes.append(_Fix(finding, replace(choice.remedy, verified=True), where))
            self._say(_announcement(chosen, where))
        number = self._numbers.get(key)
        if number is None or self._fixes[number].has_failed:
            return None
        self._fixes[number].has_other_code |= choice.remedy.code != self._fixes[number].remedy.code
        return number


def _announcement(chosen: _Chosen, where: str) -> str:
    """Return the line that a job hears of a new fix, as in "softmax at a.py:7 is 143% off. Computing…"."""
    cure, fault = chosen.choice.cure, f"{chosen.finding.summary} at {where}"
    if chosen.fault:
        fault = call_rules.summary(chosen.fault, at=where, with_shape=False)
    if isinstance(cure, Cast):
        return f"{fault}. Computing it in {cure.dtype} from now on."
    if isinstance(cure, SliceBatch):
        return f"{fault}. Calling it on slices of the batch from now on."
    return f"{fault}. Applying this cure from now on: {cure.text}"


def _calls_of(session: Session, message: Message) -> Iterator[Call]:
    if message["about"] == "graph":
        calls = of_model(size_of(session, decoding.graph_of(message)), message["train"])
        yield from (decoding.in_its_graph(call, message) for call in calls if has_known_dtypes(call))
    elif message["about"] == "call" and decoding.computes(message):
        call = decoding.call_of(message)
        if call.inputs and has_known_dtypes(call) and all(each.elements for each in call.inputs):
            yield call


def _shape_of(call: Call) -> Hashable:
    """Return what is equal for the calls of a message that one patch suits."""
    attributes = {name: text for name, text in call.attributes.items() if name != "use_global_stats"}
    return (
        call.operator,
        tuple(sorted(attributes.items())),
        tuple((each.shape, each.dtype) for each in call.inputs),
    )


def _shapes_in(session: Session, message: Message) -> Iterator[Hashable]:
    """Yield that for each of the message's calls, in order."""
    if message["about"] != "graph":
        yield _shape_of(decoding.call_of(message))
        return
    sizing = size_of(session, decoding.graph_of(message))
    for step in sizing.steps:
        yield _shape_of(sizing.call_of(step))


def _with_free_attributes(patch: Patch, message: Message) -> Patch:
    """Return the patch with a placeholder for each attribute that may change from one call to the next."""
    free = {name: text for name, text in message.get("attributes", {}).items() if name in FREE_ATTRIBUTES}

    def opened(call: Call) -> Call:
        changed = {
            name: text.replace(free[name], f"{{{name}}}")
            for name, text in call.attributes.items()
            if name in free
        }
        is_the_call = len(patch.nodes) == 1 or call.operator == message["operator"]
        return call._replace(attributes={**call.attributes, **changed}) if is_the_call else call

    return (
        patch._replace(nodes=tuple(each._replace(call=opened(each.call)) for each in patch.nodes))
        if free
        else patch
    )
