"""The faults that `check` measured, as one table: the kind of call, the size, and the cure."""

from __future__ import annotations

from itertools import zip_longest
from typing import Literal, NamedTuple, Sequence

from ..report import Finding, ProbeResult, Report
from ..units import INT32_MAX_ELEMENTS
from . import layout, wording
from .screen import Line, Screen, length

_TITLE = "Where this install stops being right"
_HEADER = ("call", "size", "cure")
_CAVEAT = "A fault may begin below the size it was seen at: `probe ID --find-limit` tells."
_FROM_COLUMNS = 72  # on a narrower screen a row's cells go one under another
_MARK_COLUMNS, _SIZE_COLUMNS, _GAP_COLUMNS = 2, 17, 2
_CALL_SHARE = 0.44  # of what the size leaves; the cure has the rest


class _Size(NamedTuple):
    relation: Literal["turns past", "seen at", "not recorded"]
    amount: str = ""


def holds(finding: Finding, report: Report) -> bool:
    return report.command == "check" and bool(wording.faults(finding, report))


def lines(screen: Screen, findings: Sequence[Finding], report: Report) -> list[Line]:
    sizes = [_sizes(finding, wording.faults(finding, report)) for finding in findings]
    found = [[], *screen.wrap(_TITLE, "bold underline")]
    if screen.width >= _FROM_COLUMNS:
        header = [[[(word, "dim")]] for word in _HEADER]
        found += _side_by_side(screen, layout.indent(_MARK_COLUMNS), *header)
    row = _row if screen.width >= _FROM_COLUMNS else _stacked
    for n, (finding, own) in enumerate(zip(findings, sizes)):
        size = [words for each in own for words in each if words]
        found += [[], *row(screen, finding, size)] if n else row(screen, finding, size)
    if any(each.relation == "seen at" for own in sizes for each in own):
        found += [[], *screen.wrap(_CAVEAT, "dim")]
    return found


def _sizes(finding: Finding, faults: Sequence[ProbeResult]) -> list[_Size]:
    """Return the size of the smallest fault, and of each other dtype's, since float16 fails far sooner."""
    if finding.id == "build.int32-sizes":
        return [_Size("turns past", f"{INT32_MAX_ELEMENTS:,} elements")]
    shown: dict[str | None, ProbeResult] = {}
    for fault in sorted(faults, key=lambda probe: probe.elements or 0):
        if fault.limit or not shown:
            shown.setdefault(fault.dtype, fault)
    return [_turn(fault, names_dtype=len(shown) > 1) for fault in shown.values()]


def _turn(fault: ProbeResult, *, names_dtype: bool) -> _Size:
    """Return the size from which the probe fails, if that is known, or else the case that failed."""
    if fault.limit and fault.limit.last_good is not None:
        dtype = f" in {fault.dtype}" if names_dtype and fault.dtype else ""
        return _Size("turns past", f"{fault.limit.last_good:,} elements{dtype}")
    if not fault.shape:
        return _Size("not recorded")
    return _Size("seen at", " × ".join(f"{axis:,}" for axis in fault.shape) + f" {fault.dtype or ''}")


def _row(screen: Screen, finding: Finding, size: list[str]) -> list[Line]:
    call_columns, cure_columns = _columns(screen)
    call = screen.narrowed(call_columns).wrap(finding.summary, "bold")
    if finding.usual is False:
        call += screen.narrowed(call_columns).wrap(f"Unusual: {wording.UNUSUAL}.", "magenta")
    sized = screen.narrowed(_SIZE_COLUMNS).wrap("\n".join(size))
    # The name is often wider than its column, so it goes below the size, and takes that column too.
    call += [[] for _ in sized[len(call) :]]
    call += screen.wrap(wording.name(finding), "dim")
    cure, to_paste = _cure(screen.narrowed(cure_columns), finding)
    mark = layout.mark(finding.severity).on(screen)
    # What is to be pasted stays whole: in the cure's column if it fits there, else as near to it as it can.
    widest = max(map(length, to_paste), default=0)
    if widest <= cure_columns:
        return _side_by_side(screen, mark, call, sized, cure + to_paste)
    indent = layout.indent(max(4, screen.width - widest))
    return _side_by_side(screen, mark, call, sized, cure) + [indent + line for line in to_paste]


def _stacked(screen: Screen, finding: Finding, size: list[str]) -> list[Line]:
    indent = layout.indent(_MARK_COLUMNS)
    cure, to_paste = _cure(screen.narrowed(screen.width - _MARK_COLUMNS), finding)
    said = " ".join(size) + (f"\nUnusual: {wording.UNUSUAL}." if finding.usual is False else "")
    return [
        *screen.wrap(finding.summary, "bold", lead=layout.mark(finding.severity).on(screen)),
        *screen.wrap(wording.name(finding), "dim", lead=indent),
        *screen.wrap(said, lead=indent),
        *(indent + line for line in cure),
        *(layout.indent(4) + line for line in to_paste),
    ]


def _cure(screen: Screen, finding: Finding) -> tuple[list[Line], list[Line]]:
    """Return the best remedy's words and commands. Its code is too long for the table: `--verbose` has it."""
    remedy = wording.best_remedy(finding)
    if remedy is None:
        return screen.wrap("None that was tried here helped." if finding.remedies else "None is known."), []
    said = screen.wrap(remedy.text)
    if remedy.verified:
        said[-1:] = screen.tag(said[-1:], wording.verification(remedy), "green")
    return said, layout.to_paste(screen, remedy.commands)


def _columns(screen: Screen) -> tuple[int, int]:
    """Return the widths of the call and of the cure."""
    left = screen.width - _MARK_COLUMNS - _SIZE_COLUMNS - 2 * _GAP_COLUMNS
    return int(left * _CALL_SHARE), left - int(left * _CALL_SHARE)


def _side_by_side(screen: Screen, lead: Line, *cells: list[Line]) -> list[Line]:
    call_columns, cure_columns = _columns(screen)
    starts = (_MARK_COLUMNS, _MARK_COLUMNS + call_columns + _GAP_COLUMNS, screen.width - cure_columns)
    found: list[Line] = []
    for parts in zip_longest(*cells):
        found.append([] if found else list(lead))
        for start, part in zip(starts, parts):
            if not part:
                continue
            if start > _MARK_COLUMNS and length(found[-1]) >= start:  # a long word has run into this cell
                found.append([])
            found[-1] += layout.indent(start - length(found[-1])) + part
    return found
