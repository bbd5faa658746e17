"""A guarded job as labelled rows, and its memory as a chart. Any key may be missing."""

from __future__ import annotations

from typing import Any

from ..report.lookup import DAMAGED, described
from ..units import format_bytes, format_shape, plural

_CHART_ROWS, _LABEL_COLUMNS, _LEAST_COLUMNS = 4, 9, 8
_BARS, _ASCII_BARS = " ▁▂▃▄▅▆▇█", " ...:::##"
_MOST_INPUTS_SHOWN = 3


def rows(job: dict[str, Any] | None) -> list[tuple[str, str]]:
    return described(job, _ROWS)


def in_brief(job: dict[str, Any] | None) -> list[str]:
    """Return how the job ended, and the most memory that it held."""
    return [text for _, text in described(job, {"ended": _ROWS["ended"], "peak": _peak})]


def work(job: dict[str, Any] | None) -> str:
    """Return how many calls and backward passes the job made, or "" if that is unknown."""
    try:
        calls, passes = (job or {})["calls"], (job or {})["backward_passes"]
        return plural(calls, "call") + (f" and {_passes(passes)}" if passes else "")
    except DAMAGED:
        return ""


def chart(job: dict[str, Any] | None, width: int = 72, *, ascii_only: bool = False) -> list[str]:
    """Return the chart in lines of at most `width` columns. There are none for too few samples."""
    try:
        return _chart((job or {})["memory"], width, ascii_only)
    except DAMAGED:
        return []


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"


def _chart(memory: dict[str, Any], width: int, ascii_only: bool) -> list[str]:
    samples, limit_bytes = (
        [max(0, int(sample)) for sample in memory["samples"]],
        memory.get("limit_bytes") or 0,
    )
    columns = min(len(samples), width - _LABEL_COLUMNS - 2)
    if columns < _LEAST_COLUMNS:
        return []
    ends = [len(samples) * column // columns for column in range(columns + 1)]
    heights = [max(samples[start:end]) for start, end in zip(ends, ends[1:])]
    # Against a limit that is far above, the course would be a flat line. The axis is then broken.
    is_to_scale = bool(limit_bytes) and limit_bytes <= 2 * max(heights)
    top = max(limit_bytes if is_to_scale else 0, *heights)
    bars, (axis, broken, dash) = (_ASCII_BARS, "|:-") if ascii_only else (_BARS, "│┊╌")
    lines = []
    if limit_bytes:
        rule = f"{dash * 2} limit ".ljust(columns, dash)[:columns]
        lines.append(f"{format_bytes(limit_bytes):>{_LABEL_COLUMNS}} {axis if is_to_scale else broken}{rule}")
    for row in reversed(range(_CHART_ROWS)):
        eighths = (max(1, round(8 * _CHART_ROWS * height / top)) - 8 * row for height in heights)
        is_labelled = row == _CHART_ROWS - 1 and not is_to_scale
        label = format_bytes(top) if is_labelled else "" if row else "0"
        drawn = "".join(bars[min(max(eighth, 0), 8)] for eighth in eighths)
        lines.append(f"{label:>{_LABEL_COLUMNS}} {axis}{drawn}".rstrip())
    lines.append(" " * (_LABEL_COLUMNS + 2) + "0" + duration(memory["seconds"]).rjust(columns - 1))
    return lines


def _peak(job: dict[str, Any]) -> str:
    return f"{format_bytes(job['peak_bytes'])} at its peak"


def _memory(job: dict[str, Any]) -> str:
    peak, memory = _peak(job), job.get("memory") or {}
    if not memory.get("limit_bytes"):
        return peak
    return f"{peak}, of {format_bytes(memory['limit_bytes'])} ({memory['bound_by']})"


def _passes(count: int) -> str:
    return f"{count:,} backward pass{'' if count == 1 else 'es'}"


def _seen(job: dict[str, Any]) -> str:
    seen = f"{plural(job['calls'], 'call')}, {_passes(job['backward_passes'])}"
    if spared := job.get("spared_calls"):
        seen += f"; {spared:,} at new sizes near a rehearsed one"
    return seen


def _last_calls(job: dict[str, Any]) -> str:
    """Return the job's last calls, if it did not end well."""
    if not (job.get("exit_status") or job.get("died")) or job.get("stopped"):
        return ""
    return "\n".join(f"{call['where']}: {call['operator']}{_inputs(call)}" for call in job["last_calls"])


def _inputs(call: dict[str, Any]) -> str:
    inputs = call.get("inputs") or []
    shown = [f"{format_shape(each['shape'])} {each['dtype']}" for each in inputs[:_MOST_INPUTS_SHOWN]]
    more = [f"{len(inputs) - len(shown)} more"] if len(inputs) > len(shown) else []
    return f" on {', '.join(shown + more)}" if shown else ""


_ROWS = {
    "ended": lambda job: ": ".join(map(str, filter(None, (job["ending"], job.get("exception_text"))))),
    "seen": _seen,
    "last calls": _last_calls,
    "memory": _memory,
}
