"""A pre-flight's workload as labelled rows. Any key may be missing."""

from __future__ import annotations

from typing import Any, Callable

from ..report.lookup import described
from ..units import byte_range, format_bytes, format_shape, plural

_MOST_DECLARED_LINES = 10


def rows(workload: dict[str, Any] | None) -> list[tuple[str, str]]:
    return described(workload, _ROWS)


def _model(workload: dict[str, Any]) -> str:
    optimizer = f" with {workload['optimizer']}" if workload.get("optimizer") else ""
    mode = f"training{optimizer}" if workload["train"] else "inference"
    return f"{workload['model']}, {mode} on {workload['device']}" if workload["model"] else ""


def _tensor(tensor: dict[str, Any]) -> str:
    storage = "" if tensor.get("storage", "default") == "default" else f" {tensor['storage']}"
    return f"{tensor['name']} {format_shape(tensor['shape'])} {tensor['dtype']}{storage}"


def _declared(workload: dict[str, Any]) -> str:
    """Return a line for each declared tensor. Where there are many, equal ones share a line."""
    tensors = workload["declared"]
    if len(tensors) <= _MOST_DECLARED_LINES:
        return "\n".join(map(_tensor, tensors))
    kinds: dict[str, list[dict[str, Any]]] = {}
    for tensor in tensors:
        kinds.setdefault(_tensor({**tensor, "name": ""}), []).append(tensor)
    shown = list(kinds.values())[:_MOST_DECLARED_LINES]
    lines = [_tensor(first) + (f", and {len(rest):,} like it" if rest else "") for first, *rest in shown]
    left = len(tensors) - sum(map(len, shown))
    return "\n".join([*lines, f"and {left:,} more, which the JSON report lists"] if left else lines)


def _calls(workload: dict[str, Any]) -> str:
    calls = workload["calls"]
    words = {"rehearsed": "rehearsed", "small": "small", "unjudged": "with no verdict"}
    return ", ".join(f"{calls[key]:,} {text}" for key, text in words.items() if calls[key])


def _references(workload: dict[str, Any]) -> str:
    counts = workload["references"]
    real = f" ({counts['real_inputs']:,} on the job's own values)" if counts.get("real_inputs") else ""
    parts = [
        f"{plural(counts['numpy'], 'call')} against NumPy{real}",
        f"{counts['mxnet']:,} only against MXNet",
    ]
    if counts.get("too_large"):
        parts.append(f"{counts['too_large']:,} too large to copy, so only rehearsed")
    return ", ".join(parts) if counts["numpy"] or counts["mxnet"] else ""


def _largest(workload: dict[str, Any]) -> str:
    return f"{_tensor(workload['largest_tensor'])}: {workload['largest_tensor']['elements']:,} elements"


def _memory(workload: dict[str, Any]) -> str:
    memory = workload["memory"]
    needed = byte_range(memory["low_bytes"], memory["high_bytes"])
    if memory["usable_bytes"] is None:
        return needed
    return f"{needed}, of {format_bytes(memory['usable_bytes'])} usable ({memory['bound_by']})"


def _batches(workload: dict[str, Any]) -> str:
    lines = []
    for kind in ("index", "memory"):
        most, reason = workload.get(f"max_batch_by_{kind}"), workload.get(f"max_batch_by_{kind}_reason")
        at_best = workload.get(f"max_batch_by_{kind}_at_best")
        if most is not None:
            remark = reason if at_best is None else at_best > most and f"{at_best:,} at best"
            lines.append(f"{most:,} by {kind}" + (f" ({remark})" if remark else ""))
        elif reason:
            lines.append(f"none by {kind}: {reason}")
    return "\n".join(lines)


_ROWS: dict[str, Callable[[dict[str, Any]], str]] = {
    "model": _model,
    "declared": _declared,
    "largest": _largest,
    "memory": _memory,
    "calls": _calls,
    "judged": _references,
    "max batch": _batches,
    "use batch": lambda workload: f"{workload['safe_batch']:,}, which clears every finding",
    "step": lambda workload: workload["replay"]["step"],
    "compared": lambda workload: workload["replay"]["compared"],
    "cost": lambda workload: workload["replay"]["cost"],
}
