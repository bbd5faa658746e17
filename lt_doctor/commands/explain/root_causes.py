"""Deciding which messages are causes, given the rest of the text, and which of them came first."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Sequence

from ...report import Facts
from ...report.facts import has_int64
from ...rules import box, faults, gpu, memory, sizes
from ...rules.install import causes as install
from ...rules.registry import CAUSES
from . import shapes
from .messages import arithmetic, crashes, cuda_libraries, installs, out_of_memory
from .occurrences import Meaning, Occurrence

# One failure, with its stack traces from many ranks, or one pasted issue.
NEAR_LINES = 400
_MISMATCH_FIRST = (
    "The message has no numbers, and the text shows no tensor of 2^31 elements. If the job has one, its "
    "size overflowed instead: `lt-doctor preflight --shape` tells."
)
_WHICH_MEMORY = "In MXNet these are the words of the GPUs' pool. From another library they mean host memory."
_TOO_LARGE_FOR_CUDNN = "cuDNN and cuBLAS count in 32 bits, and refuse a larger tensor with this status."
_SWALLOWED = (
    "NDArrayIter says this whenever nd.array fails, as it does from 2^31 elements. The type is right."
)


class OccurrenceIndex:
    """All the occurrences in the logs, by kind."""

    def __init__(self, occurrences: Sequence[Occurrence]) -> None:
        self._by_kind: dict[str, list[Occurrence]] = {}
        for occurrence in occurrences:
            self._by_kind.setdefault(occurrence.meaning.kind, []).append(occurrence)

    def of(self, *kinds: str) -> list[Occurrence]:
        return [occurrence for kind in kinds for occurrence in self._by_kind.get(kind, ())]

    def nearest(self, kind: str, to: Occurrence, within: float = 2**62) -> Occurrence | None:
        """Return the occurrence of this kind that is nearest to `to` in the same log."""
        found = min(self.of(kind), key=to.lines_from, default=None)
        return found if found and to.lines_from(found) <= within else None


def causes(
    occurrences: Sequence[Occurrence], index: OccurrenceIndex, facts: Facts
) -> dict[str, list[Occurrence]]:
    """Return the occurrences of each cause. The earliest leads, among the causes and within each."""
    disambiguated = (replace(each, meaning=_disambiguated(each, index, facts)) for each in occurrences)
    symptoms = [each for each in disambiguated if each.meaning.kind in CAUSES]
    errors = [each for each in symptoms if _is_an_error(each)] + index.of(crashes.FATAL_ERROR)
    by_log: dict[object, list[Occurrence]] = {}
    for each in symptoms:
        by_log.setdefault(each.log, []).append(each)
    groups: dict[str, list[Occurrence]] = {}
    for occurrence in _in_order(symptoms):
        kind, is_certain = occurrence.meaning.kind, occurrence.meaning.confidence == "certain"
        same_log = by_log[occurrence.log]
        if occurrence.meaning.role == "side_effect" and _is_a_side_effect(occurrence, errors, index):
            continue
        if not is_certain and occurrence.meaning.role != "error" and earlier(occurrence, same_log):
            continue
        # In a CUDA build, `not implemented for GPU` is about one operator.
        if kind == gpu.CPU_ONLY_BUILD.id and not is_certain and gpu.is_cuda_build(facts):
            continue
        # A worker that can open no more files dies as one without shared memory does.
        if kind == memory.SHARED.id and not is_certain and index.of(box.OPEN_FILES.id):
            continue
        if _is_a_guess_at_a_known_message(occurrence, same_log):
            continue
        contradicts_the_build = kind == sizes.INT32_SIZES.id and has_int64(facts)
        groups.setdefault(sizes.OVERFLOW.id if contradicts_the_build else kind, []).append(occurrence)
    return groups


def _is_a_guess_at_a_known_message(occurrence: Occurrence, among: Iterable[Occurrence]) -> bool:
    """Whether a failed check only looks like one of shapes, and its own words have been recognised."""
    meaning = occurrence.meaning
    if meaning.kind != faults.SHAPE_MISMATCH.id or meaning.confidence == "certain" or meaning.advice:
        return False
    return any(other.meaning.advice and other.line == occurrence.line for other in among)


def _disambiguated(occurrence: Occurrence, index: OccurrenceIndex, facts: Facts) -> Meaning:
    """Return the meaning that a message has, given the shapes and the clues around it."""
    meaning = occurrence.meaning
    if meaning.kind == arithmetic.NO_NUMBERS:
        # Titles, ranks and handlers repeat a failure in fewer words than it was raised in.
        with_numbers = (sizes.OVERFLOW, sizes.INT32_SIZES, faults.SHAPE_MISMATCH)
        if any(index.nearest(cause.id, occurrence, NEAR_LINES) for cause in with_numbers):
            return meaning
        if index.nearest(shapes.LARGE, occurrence):
            return Meaning(sizes.OVERFLOW.id, "likely", probe=arithmetic.COPY)
        return Meaning(faults.SHAPE_MISMATCH.id, "likely", _MISMATCH_FIRST)
    if meaning.kind == arithmetic.NOT_CONVERTED:
        if index.nearest(shapes.LARGE, occurrence):
            return Meaning(sizes.OVERFLOW.id, "likely", _SWALLOWED, probe=arithmetic.COPY, role="death")
        detail = f"{_SWALLOWED} The text shows no size, and an array of dtype object fails in the same way."
        return meaning if meaning.value else Meaning(sizes.OVERFLOW.id, "possible", detail, role="death")
    if meaning.kind == out_of_memory.NOT_ALLOCATED and not index.of(memory.GPU.id, memory.HOST.id):
        return Meaning(memory.GPU.id, "possible", _WHICH_MEMORY)
    if meaning == cuda_libraries.REFUSED and index.nearest(shapes.LARGE, occurrence):
        return Meaning(gpu.LAUNCH_LIMIT.id, "possible", _TOO_LARGE_FOR_CUDNN, role=meaning.role)
    if meaning.kind == installs.NUMPY_NOT_BUILT and index.nearest(installs.INSTALLING, occurrence):
        return meaning._replace(kind=install.NUMPY_INCOMPATIBLE.id)
    # A toolkit says that MXNet is missing when it only refuses the version.
    if (
        meaning.kind == install.NOT_FOUND.id
        and meaning.confidence != "certain"
        and facts["mxnet"].get("version")
    ):
        return meaning._replace(
            kind=install.VERSION_MISMATCH.id, confidence="possible", advice=installs.TOOLKIT
        )
    is_a_division = meaning.kind == faults.CRASH_NATIVE.id and meaning.value.how == "division"
    is_empty = any(index.nearest(clue, occurrence, NEAR_LINES) for clue in (shapes.EMPTY, crashes.SAID_EMPTY))
    if is_a_division and meaning.value.is_under_mxnet and is_empty:
        return Meaning(faults.CRASH_ZERO_SIZE.id, "likely", role=meaning.role)
    return meaning


def _is_an_error(occurrence: Occurrence) -> bool:
    meaning = occurrence.meaning
    return meaning.kind != faults.SPARSE_DENSIFIED.id and (
        meaning.role == "error" or meaning.confidence == "certain"
    )


def _is_a_side_effect(occurrence: Occurrence, errors: list[Occurrence], index: OccurrenceIndex) -> bool:
    """Whether an abort, or a launcher's kill of the other ranks, only follows from an earlier error."""
    if index.nearest(crashes.STOPPED, occurrence, NEAR_LINES) and not index.of(memory.HOST.id)[1:]:
        return occurrence.meaning.kind == memory.HOST.id
    return any(
        _leads_up_to(error, occurrence)
        if error.log is occurrence.log
        else occurrence.meaning.kind == memory.HOST.id
        for error in errors
        if error.meaning.kind != occurrence.meaning.kind
    )


def _leads_up_to(first: Occurrence, second: Occurrence) -> bool:
    return first.log is second.log and first.line <= second.line <= first.last_line + NEAR_LINES


def earlier(occurrence: Occurrence, among: Iterable[Occurrence]) -> bool:
    """Whether an occurrence of another cause, in the same log, could have led to this one."""
    return any(
        other.meaning.kind not in (occurrence.meaning.kind, faults.SPARSE_DENSIFIED.id)
        and (_is_an_error(other) or (other.line < occurrence.line and other.meaning.role != "side_effect"))
        and _leads_up_to(other, occurrence)
        for other in among
    )


def _in_order(occurrences: list[Occurrence]) -> list[Occurrence]:
    """Sort the occurrences of several logs by the clock where it is given, or else errors before deaths."""
    if len({each.log for each in occurrences}) < 2:
        return occurrences
    # Ranks write alike, so the one that fails in an earlier line failed earlier.
    ordered = sorted(occurrences, key=lambda each: (each.meaning.role != "error", each.line))
    times = {each: each.time for each in ordered if each.time}
    hours = [int(time[:2]) for _, time in times.values()]
    if all(date for date, _ in times.values()):
        by_clock = sorted(times, key=lambda each: (times[each][0].replace("/", "-"), times[each][1]))
    else:
        is_over_midnight = max(hours) - min(hours) > 12
        by_clock = sorted(
            times, key=lambda each: (is_over_midnight and times[each][1] < "12", times[each][1])
        )
    timed = iter(by_clock)
    return [next(timed) if each in times else each for each in ordered]
