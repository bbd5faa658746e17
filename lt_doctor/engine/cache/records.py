"""A patient's facts, from the cache where they still hold, and the key under which all else is kept."""

from __future__ import annotations

import os
from typing import TypedDict, cast

from ...facts import memory, settings
from ...facts.gather import gather
from ...patient.locate import Patient
from ...patient.process import Worker
from ...report import Facts
from ...worker.memory import cgroups
from . import fingerprint, store
from .locks import Wait

_NEVER_KEPT = ("memory", "largest_arrays", "settings")
_START_SECONDS = 60


class _StoredFacts(TypedDict):
    facts: Facts
    own_path: list[str]  # where the interpreter looks for packages; empty if it did not say
    files: str  # the digest of their stamps


class CachedFacts:
    def __init__(self, patient: Patient, wait: Wait, has_imported: bool = False) -> None:
        self._patient, self._has_imported = patient, has_imported
        before_start = fingerprint.before_start(patient)
        entry = store.remember(
            "facts",
            before_start,
            self._examine,
            keep=self._can_be_kept,
            wait=wait,
            is_current=self._is_current,
        )
        self.key = store.digest([before_start, entry["files"]])
        self.facts = _with_present_state(entry["facts"], patient)

    def _examine(self) -> _StoredFacts:
        with Worker(self._patient._replace(search_path=())) as worker:
            own_path = worker.ask("mxnet.survey.interpreter.import_path", timeout=_START_SECONDS).value or []
        found = gather(self._patient, has_imported=self._has_imported)
        lasting = cast(Facts, {key: value for key, value in found.items() if key not in _NEVER_KEPT})
        lasting["unknown"] = {
            subject: reason
            for subject, reason in found["unknown"].items()
            if subject.partition(".")[0] not in _NEVER_KEPT
        }
        files = store.digest(fingerprint.files(self._patient, own_path, lasting))
        return {"facts": lasting, "own_path": own_path, "files": files}

    def _can_be_kept(self, entry: _StoredFacts) -> bool:
        facts = entry["facts"]
        # A version manager's shim may run another interpreter next time, with nothing here changed.
        is_shim = os.path.basename(os.path.dirname(self._patient.python)) == "shims"
        # A build that is too old to list its features will never know them. All else may be a hiccup.
        failed = [subject for subject in facts["unknown"] if not subject.startswith("mxnet.features")]
        return bool(facts["mxnet"].get("imports") and entry["own_path"] and not failed and not is_shim)

    def _is_current(self, entry: _StoredFacts) -> bool:
        files = fingerprint.files(self._patient, entry["own_path"], entry["facts"])
        return entry["files"] == store.digest(files)


def _with_present_state(lasting: Facts, patient: Patient) -> Facts:
    facts: Facts = {**lasting, "settings": settings.collect(), "gpus": None}
    facts["cpu"] = {**lasting["cpu"], "quota": cgroups.cpu_quota()}
    unknown = dict(facts.pop("unknown"))
    try:
        facts["memory"] = memory.for_the_job(facts, patient)
    except (OSError, ImportError) as error:
        facts["memory"], unknown["memory"] = {"total_bytes": None, "usable_bytes": None}, str(error)
    unknown["gpus"] = "not read: the workload runs on the CPU"
    return {**facts, "unknown": unknown}
