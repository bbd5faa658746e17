"""Shorter forms of a report's JSON, for where space runs out. Each is still a valid report."""

from __future__ import annotations

from typing import Any, Iterator

from ..report import SEVERITIES
from ..report.values import FAULTS

_PROBE_CORE = ("id", "outcome", "skip_reason", "limit")
_FINDING_CORE = ("id", "subject", "severity", "basis", "summary", "fixed")


def abridgements(data: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield ever shorter forms of the JSON. The verdict survives, and findings outlast their wording."""
    yield data
    data = {**data, "abridged": True}
    data["probes"] = [_core(p, _PROBE_CORE) if p["outcome"] == "passed" else p for p in data["probes"]]
    yield data
    data = {**data, "probes": [_core(probe, _keys_of(probe)) for probe in data["probes"]]}
    yield data
    for characters, items in ((1000, 20), (300, 5), (100, 1)):
        words = {key: data[key] for key in ("notes", "workload", "job") if data.get(key)}
        data = {**data, **_clip(words, characters, 4 * items)}
        for key in ("findings", "ignored"):
            data[key] = [_clip(finding, characters, items) for finding in data.get(key, ())]
        yield data
    data = {**data, **{key: [_core(f, _FINDING_CORE) for f in data[key]] for key in ("findings", "ignored")}}
    yield data
    gravest = sorted(data["findings"], key=lambda f: [f["severity"] == s for s in SEVERITIES])
    for items in (300, 50, 10):
        yield _clip({**data, "findings": gravest}, 200, items)
    head = {
        key: _clip(data[key], 100, 1) for key in ("schema_version", "tool_version", "verdict", "complete")
    }
    yield {**head, "abridged": True, "facts": {}, "probes": [], "findings": []}


def _keys_of(probe: dict[str, Any]) -> tuple[str, ...]:
    """Return the keys to keep. A rehearsal that failed can be run again only from its call."""
    return (*_PROBE_CORE, "call") if probe["outcome"] in FAULTS else _PROBE_CORE


def _core(item: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: item[key] for key in keys if item.get(key) is not None}


def _clip(value: Any, characters: int, items: int, key: str = "") -> Any:
    if key == "commands":  # whole or not at all: half a command may still run
        return value if sum(map(len, value)) <= 4 * characters else []
    if key == "code":
        return value if len(value or "") <= 4 * characters else None
    if isinstance(value, dict):
        return {name: _clip(item, characters, items, name) for name, item in value.items()}
    if isinstance(value, list) and not key.endswith("shape"):
        return [_clip(item, characters, items) for item in value[:items]]
    if isinstance(value, str) and len(value) > characters:
        return value[:characters] + "..."
    return value
