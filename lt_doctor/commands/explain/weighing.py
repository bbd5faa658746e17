"""Which sightings are causes, given the rest of the text, and which of them came first."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Sequence

from ...report import Facts
from ...report.facts import has_int64
from ...rules import box, faults, gpu, memory, sizes
from ...rules.install import causes as install
from ...rules.registry import CAUSES
from . import shapes
from .messages import arithmetic, crashes, installs, memories
from .sighting import Seen, Sighting

# One failure, with its stack traces from many ranks, or one pasted issue.
NEAR_LINES = 400
_MISMATCH_FIRST = (
    "The message has no numbers, and the text shows no tensor of 2^31 elements. If the job has one, its "
    "size overflowed instead: `lt-doctor preflight --shape` tells."
)
_WHICH_MEMORY = "In MXNet these are the words of the GPUs' pool. From another library they mean host memory."
_SWALLOWED = (
    "NDArrayIter says this whenever nd.array fails, as it does from 2^31 elements. The type is right."
)


class Evidence:
    """All that the logs show."""

    def __init__(self, sightings: Sequence[Sighting]) -> None:
        self._by_kind: dict[str, list[Sighting]] = {}
        for sighting in sightings:
            self._by_kind.setdefault(sighting.seen.kind, []).append(sighting)

    def of(self, *kinds: str) -> list[Sighting]:
        return [sighting for kind in kinds for sighting in self._by_kind.get(kind, ())]

    def nearest(self, kind: str, to: Sighting, within: float = 2**62) -> Sighting | None:
        """In the same log."""
        found = min(self.of(kind), key=to.lines_from, default=None)
        return found if found and to.lines_from(found) <= within else None


def causes(sightings: Sequence[Sighting], evidence: Evidence, facts: Facts) -> dict[str, list[Sighting]]:
    """The sightings of each cause. The first to happen leads, among the causes and within each."""
    settled = (replace(each, seen=_settled(each, evidence, facts)) for each in sightings)
    telling = [each for each in settled if each.seen.kind in CAUSES]
    errors = [each for each in telling if _is_an_error(each)] + evidence.of(crashes.FATAL_ERROR)
    by_log: dict[object, list[Sighting]] = {}
    for each in telling:
        by_log.setdefault(each.log, []).append(each)
    groups: dict[str, list[Sighting]] = {}
    for sighting in _in_order(telling):
        kind, is_certain = sighting.seen.kind, sighting.seen.confidence == "certain"
        if sighting.seen.role == "echo" and _is_an_echo(sighting, errors, evidence):
            continue
        if not is_certain and sighting.seen.role != "error" and earlier(sighting, by_log[sighting.log]):
            continue
        # In a CUDA build, `not implemented for GPU` is about one operator.
        if kind == gpu.CPU_ONLY_BUILD.id and not is_certain and gpu.is_cuda_build(facts):
            continue
        # A worker that can open no more files dies as one without shared memory does.
        if kind == memory.SHARED.id and not is_certain and evidence.of(box.OPEN_FILES.id):
            continue
        is_moot = kind == sizes.INT32_SIZES.id and has_int64(facts)
        groups.setdefault(sizes.OVERFLOW.id if is_moot else kind, []).append(sighting)
    return groups


def _settled(sighting: Sighting, evidence: Evidence, facts: Facts) -> Seen:
    """Some messages mean one thing beside a large or an empty shape, and another without."""
    seen = sighting.seen
    if seen.kind == arithmetic.NO_NUMBERS:
        # Titles, ranks and handlers repeat a failure in fewer words than it was raised in.
        with_numbers = (sizes.OVERFLOW, sizes.INT32_SIZES, faults.SHAPE_MISMATCH)
        if any(evidence.nearest(cause.id, sighting, NEAR_LINES) for cause in with_numbers):
            return seen
        if evidence.nearest(shapes.LARGE, sighting):
            return Seen(sizes.OVERFLOW.id, "likely", probe=arithmetic.COPY)
        return Seen(faults.SHAPE_MISMATCH.id, "likely", _MISMATCH_FIRST)
    if seen.kind == arithmetic.NOT_CONVERTED:
        if evidence.nearest(shapes.LARGE, sighting):
            return Seen(sizes.OVERFLOW.id, "likely", _SWALLOWED, probe=arithmetic.COPY, role="ending")
        detail = f"{_SWALLOWED} The text shows no size, and an array of dtype object fails in the same way."
        return seen if seen.value else Seen(sizes.OVERFLOW.id, "possible", detail, role="ending")
    if seen.kind == memories.NOT_ALLOCATED and not evidence.of(memory.GPU.id, memory.HOST.id):
        return Seen(memory.GPU.id, "possible", _WHICH_MEMORY)
    if seen.kind == installs.NUMPY_NOT_BUILT and evidence.nearest(installs.INSTALLING, sighting):
        return seen._replace(kind=install.NUMPY_INCOMPATIBLE.id)
    # A toolkit says that MXNet is missing when it only refuses the version.
    if seen.kind == install.NOT_FOUND.id and seen.confidence != "certain" and facts["mxnet"].get("version"):
        return seen._replace(kind=install.VERSION_MISMATCH.id, confidence="possible", advice=installs.TOOLKIT)
    is_a_division = seen.kind == faults.CRASH_NATIVE.id and seen.value.how == "division"
    is_empty = any(
        evidence.nearest(clue, sighting, NEAR_LINES) for clue in (shapes.EMPTY, crashes.SAID_EMPTY)
    )
    if is_a_division and seen.value.is_under_mxnet and is_empty:
        return Seen(faults.CRASH_ZERO_SIZE.id, "likely", role=seen.role)
    return seen


def _is_an_error(sighting: Sighting) -> bool:
    seen = sighting.seen
    return seen.kind != faults.SPARSE_DENSIFIED.id and (seen.role == "error" or seen.confidence == "certain")


def _is_an_echo(sighting: Sighting, errors: list[Sighting], evidence: Evidence) -> bool:
    """An uncaught error, known or not, ends in an abort, and a launcher then kills the other ranks."""
    if evidence.nearest(crashes.STOPPED, sighting, NEAR_LINES) and not evidence.of(memory.HOST.id)[1:]:
        return sighting.seen.kind == memory.HOST.id
    return any(
        _leads_up_to(error, sighting) if error.log is sighting.log else sighting.seen.kind == memory.HOST.id
        for error in errors
        if error.seen.kind != sighting.seen.kind
    )


def _leads_up_to(first: Sighting, second: Sighting) -> bool:
    return first.log is second.log and first.line <= second.line <= first.last_line + NEAR_LINES


def earlier(sighting: Sighting, among: Iterable[Sighting]) -> bool:
    """Whether a sighting of another cause, in the same log, could have led to this one."""
    return any(
        other.seen.kind not in (sighting.seen.kind, faults.SPARSE_DENSIFIED.id)
        and (_is_an_error(other) or (other.line < sighting.line and other.seen.role != "echo"))
        and _leads_up_to(other, sighting)
        for other in among
    )


def _in_order(sightings: list[Sighting]) -> list[Sighting]:
    """One log is in order. Several go by the clock where it is given; else errors precede endings."""
    if len({each.log for each in sightings}) < 2:
        return sightings
    # Ranks write alike, so the one that fails in an earlier line failed earlier.
    ordered = sorted(sightings, key=lambda each: (each.seen.role != "error", each.line))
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
