"""A comparison, rendered three ways. Differences are listed under the reports that have them."""

from __future__ import annotations

import json
from typing import IO, Any, NamedTuple, Sequence

from ...render import facts, literal, markup
from ...render.markdown import MAX_CHARACTERS
from ...render.screen import Line, Screen
from ...units import plural, some_of
from .comparing import ReportComparison, TraitDifference

_MOST_SECTIONS, _MOST_ROWS, _MOST_NAMES, _LONGEST_CELL = 20, 60, 6, 200
_WHEN_ABSENT = {
    "probes.": "not run",
    "findings.": "not found",
    "facts.settings.": "unset",
    "facts.memory.limits.": "no limit",
    "facts.mxnet.loader.missing": "none",
}
_THE_REST = "--format json has them all"


class _Section(NamedTuple):
    """How some reports differ from the usual value or, where none is usual, from some other reports."""

    reports: tuple[str, ...]
    against: tuple[str, ...] | None
    rows: list[tuple[str, str, str]]  # the key, their value, the others' value

    @property
    def title(self) -> str:
        others = "most" if self.against is None else _listed(self.against)
        return f"{_listed(self.reports)} {'differs' if len(self.reports) == 1 else 'differ'} from {others}"

    @property
    def header(self) -> tuple[str, str, str]:
        if self.against is not None and len(self.against) == len(self.reports) == 1:
            return ("", _clip(self.reports[0]), _clip(self.against[0]))
        return ("", "here", "most" if self.against is None else "there")


def render(comparison: ReportComparison, format: str, *, stream: IO[str] | None = None) -> str:
    if format == "json":
        return json.dumps(comparison.to_dict(), indent=2) + "\n"
    sections = _sections(comparison.differences)
    screen = Screen.of(stream)
    if format == "text":
        return _text(comparison, sections, screen)
    for shown in range(_MOST_SECTIONS, -1, -1):
        text = _markdown(comparison, sections, shown)
        text = literal.in_ascii(text) if screen.ascii_only else text
        if len(text) <= MAX_CHARACTERS:
            break
    return text


def _headline(comparison: ReportComparison) -> str:
    count = len(comparison.differences)
    return (
        f"{plural(count, 'difference') if count else 'No differences'} in {len(comparison.reports):,} reports"
    )


def _summary(comparison: ReportComparison) -> list[str]:
    # Boxes that agree may all be broken, so the verdicts are always given.
    lines = ["Verdicts: " + ", ".join(f"{count:,} {name}" for name, count in comparison.verdicts.items())]
    if odd := comparison.odd_ones():
        lines.append("Odd ones: " + _listed([f"{name} ({count:,})" for name, count in odd]))
    return [*lines, *comparison.notes]


def _sections(differences: Sequence[TraitDifference]) -> list[_Section]:
    """Return the sections, with those of the fewest reports first, since they are the odd ones."""
    sections: dict[object, _Section] = {}
    for difference in differences:
        usual, *others = difference.groups
        against = None if difference.has_usual_value else usual.reports
        for group in others:
            section = sections.setdefault((group.reports, against), _Section(group.reports, against, []))
            values = (_value(difference.key, group.value), _value(difference.key, usual.value))
            section.rows.append((_clip(difference.key), *values))
    ordered = sorted(sections.values(), key=lambda section: (len(section.reports), -len(section.rows)))
    return [section._replace(rows=_condensed(section.rows)) for section in ordered]


def _condensed(rows: list[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    """Return the rows, with one in the place of the many probes that a run at another level lacks."""
    for column, cells in ((1, ("not run", "run")), (2, ("run", "not run"))):
        lacking = [row for row in rows if row[0].startswith("probes.") and row[column] == "not run"]
        if len(lacking) > 3:
            gone = set(lacking)
            rows = [*(row for row in rows if row not in gone), (plural(len(lacking), "probe"), *cells)]
    if len(rows) > _MOST_ROWS:
        rows = [*rows[:_MOST_ROWS], (f"and {len(rows) - _MOST_ROWS:,} more", _THE_REST, "")]
    return rows


def _value(key: str, value: Any) -> str:
    if value is None:
        return next((word for start, word in _WHEN_ABSENT.items() if key.startswith(start)), "unknown")
    if key.startswith("facts.mxnet.features."):
        return facts.switch(value)
    if key == "facts.gpus":
        return _clip("; ".join(facts.gpu_list(value))) or "none"
    text = facts.describe("bytes" if key.startswith("facts.memory.limits.") else key, value)
    return _clip(text) or ("empty" if value == "" else "none")


def _clip(text: str) -> str:
    text = literal.line(text)
    return text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "..."


def _listed(names: Sequence[str]) -> str:
    return some_of([_clip(name) for name in names], _MOST_NAMES)


def _left_out(sections: Sequence[_Section], shown: int) -> str:
    count = len(sections) - shown
    return f"And {plural(count, 'more group')} of reports: {_THE_REST}." if count > 0 else ""


def _markdown(comparison: ReportComparison, sections: Sequence[_Section], shown: int) -> str:
    blocks = [f"### lt-doctor compare: {_headline(comparison)}", *map(markup.prose, _summary(comparison))]
    for section in sections[:shown]:
        rows = ((markup.code(key), *map(markup.prose, values)) for key, *values in section.rows)
        header = [markup.prose(cell) for cell in section.header]
        blocks += [f"#### {markup.prose(section.title)}", markup.table(header, rows)]
    return "\n\n".join(filter(None, (*blocks, _left_out(sections, shown)))) + "\n"


def _text(comparison: ReportComparison, sections: Sequence[_Section], screen: Screen) -> str:
    lines = screen.wrap(_headline(comparison), "bold yellow" if sections else "bold green")
    lines += [line for text in _summary(comparison) for line in screen.wrap(text, lead=[("  ", "")])]
    for section in sections[:_MOST_SECTIONS]:
        lines += [[], *screen.wrap(section.title, "bold"), *_columns(section, screen)]
    if left_out := _left_out(sections, _MOST_SECTIONS):
        lines += [[], *screen.wrap(left_out, "dim")]
    return screen.join(lines)


def _columns(section: _Section, screen: Screen) -> list[Line]:
    """Return the section in three columns. A row that is too wide for them takes a line for each cell."""
    header, *rows = ([screen.fit(cell) for cell in row] for row in (section.header, *section.rows))
    room = screen.width - 6
    key_width = min(max(len(row[0]) for row in rows), room * 3 // 5)
    here_width = min(max(len(row[1]) for row in (header, *rows)), (room - key_width) // 2)
    widths = (key_width, here_width, room - key_width - here_width)

    def fits(row: list[str]) -> bool:
        return all(len(cell) <= width for cell, width in zip(row, widths))

    def aligned(row: list[str], styles: Sequence[str]) -> Line:
        return [(f"  {cell:{width}}", style) for cell, width, style in zip(row, (*widths[:2], 1), styles)]

    if not fits(header):
        header = ["", "here", "there" if section.against else "most"]
    lines = [aligned(header, ["dim"] * 3)] if any(map(fits, rows)) else []
    for row in rows:
        if fits(row):
            lines.append(aligned(row, ("", "yellow", "")))
            continue
        lines += screen.wrap(row[0], lead=[("  ", "")])
        for label, cell, style in zip(header[1:], row[1:], ("yellow", "")):
            lines += screen.wrap(cell, style, lead=[(f"    {label}: ", "dim")]) if cell else []
    return lines
