"""What differs between saved reports. One pass sorts each report's traits into groups of equals."""

from __future__ import annotations

import json
import os
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Iterable

from ...errors import InputError
from ...redact import redact_data
from ...report import SCHEMA_VERSION
from ...report.facts import HEADLINE_FEATURES
from .traits import traits

# Boxes of one model differ in what their firmware and kernel keep for themselves.
_SAME_SIZE_RATIO = 1.02
_APPROXIMATE = ("facts.memory.total_bytes", "facts.memory.swap_total_bytes", "facts.memory.shm_total_bytes")
_SECTIONS = ("facts.mxnet.version", "facts.mxnet", "facts", "level", "probes", "findings", "")


@dataclass(frozen=True)
class Group:
    value: Any
    reports: tuple[str, ...]


@dataclass(frozen=True)
class TraitDifference:
    key: str
    groups: tuple[Group, ...]  # the largest first

    @property
    def has_usual_value(self) -> bool:
        return len(self.groups[0].reports) > len(self.groups[1].reports)


@dataclass(frozen=True)
class ReportComparison:
    reports: tuple[str, ...]
    differences: tuple[TraitDifference, ...]
    verdicts: dict[str, int]  # how many reports have each
    notes: tuple[str, ...] = ()

    def odd_ones(self) -> list[tuple[str, int]]:
        """Return the reports that depart from a usual value, with how often: the oddest first."""
        unusual = (g for d in self.differences if d.has_usual_value for g in d.groups[1:])
        return Counter(name for group in unusual for name in group.reports).most_common()

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "reports": list(self.reports),
            "verdicts": self.verdicts,
            "odd": [{"report": name, "differences": count} for name, count in self.odd_ones()],
            "differences": [
                {"key": d.key, "groups": [{"value": g.value, "reports": list(g.reports)} for g in d.groups]}
                for d in self.differences
            ],
            "notes": list(self.notes),
        }


def compare(reports: Iterable[tuple[str, dict[str, Any]]], *, redact: bool = True) -> ReportComparison:
    """Compare reports, given as pairs of a path and its JSON. Only their traits are kept in memory."""
    paths: list[str] = []
    holders: dict[str, dict[str, list[int]]] = {}  # key, then value as JSON, then who has it
    verdicts: Counter[str] = Counter()
    releases, abridged = set(), 0
    for number, (path, data) in enumerate(reports):
        paths.append(path)
        verdicts[data["verdict"]] += 1
        releases.add(data.get("tool_version"))
        abridged += bool(data.get("abridged"))
        for key, value in dict(traits(data)).items():
            if value is not None:
                holders.setdefault(key, {}).setdefault(json.dumps(value), []).append(number)
    if len(paths) < 2:
        raise InputError("There is only one report to compare. Name two or more, or use `show`.")

    names = _names(paths, redact)
    keys = sorted(holders, key=lambda key: [not key.startswith(section) for section in _SECTIONS])
    found = (TraitDifference(key, _groups(key, holders[key], names)) for key in keys)
    differences = [difference for difference in found if _matters(difference)]
    notes = []
    if len(releases) > 1:
        notes.append("The reports come from different releases of lt-doctor, whose probes may differ.")
    if abridged:
        notes.append(
            f"Shortened to fit an issue, so some detail may be missing: {abridged:,} of the reports."
        )
    return ReportComparison(
        tuple(names), tuple(_redacted(differences) if redact else differences), dict(verdicts), tuple(notes)
    )


def _groups(key: str, holders: dict[str, list[int]], names: list[str]) -> tuple[Group, ...]:
    groups = [(json.loads(text), numbers) for text, numbers in holders.items()]
    if key in _APPROXIMATE and all(isinstance(size, int) and size < 2**80 for size, _ in groups):
        groups = _merge_near(groups)
    if key == "facts.cpu.flags":
        shared = set.intersection(*(set(flags) for flags, _ in groups))
        groups = [([flag for flag in flags if flag not in shared], numbers) for flags, numbers in groups]
    # A size or a limit that a report doesn't give is no news about its box.
    is_optional = key.startswith("probes.") and not key.endswith(".outcome")
    if not is_optional and sum(len(numbers) for _, numbers in groups) < len(names):
        known = {number for _, numbers in groups for number in numbers}
        groups.append((None, [number for number in range(len(names)) if number not in known]))
    groups.sort(key=lambda group: (-len(group[1]), min(group[1])))
    return tuple(Group(value, tuple(names[n] for n in sorted(numbers))) for value, numbers in groups)


def _merge_near(groups: list[tuple[Any, list[int]]]) -> list[tuple[Any, list[int]]]:
    merged: list[tuple[Any, list[int]]] = []
    for size, numbers in sorted(groups):
        if merged and size <= merged[-1][0] * _SAME_SIZE_RATIO:
            merged[-1][1].extend(numbers)
        else:
            merged.append((size, numbers))
    return merged


def _matters(difference: TraitDifference) -> bool:
    subject, _, name = difference.key.rpartition(".")
    is_minor_feature = subject == "facts.mxnet.features" and name not in HEADLINE_FEATURES
    # Each MXNet release lists other features, and one that is off differs little from one that is gone.
    if is_minor_feature and not any(group.value for group in difference.groups):
        return False
    return len(difference.groups) > 1


def _names(paths: list[str], redact: bool) -> list[str]:
    """Return the paths below the folder that all share. A file's own name tells its box, so it stays."""
    places = [os.path.split(os.path.normpath(path)) for path in paths]
    folders = sorted({folder for folder, _ in places})
    shown = redact_data({"folders": folders})["folders"] if redact else folders
    parts = [folder.split(os.sep) for folder in shown]
    shared = next((n for n, level in enumerate(zip(*parts)) if len(set(level)) > 1), min(map(len, parts)))
    below = {folder: os.sep.join(each[shared:]) for folder, each in zip(folders, parts)}
    names = [os.path.join(below[folder], file) for folder, file in places]
    seen: Counter[str] = Counter()
    for number, name in enumerate(names):
        seen[name] += 1
        names[number] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names


def _redacted(differences: list[TraitDifference]) -> Iterable[TraitDifference]:
    # Each value goes under its own name, by which a secret or a version is known.
    items = [{d.key.rpartition(".")[2]: [group.value for group in d.groups]} for d in differences]
    hidden = redact_data({"subject": [d.key for d in differences], "items": items})
    for difference, key, item in zip(differences, hidden["subject"], hidden["items"]):
        (values,) = item.values()
        yield TraitDifference(key, tuple(replace(g, value=v) for g, v in zip(difference.groups, values)))
