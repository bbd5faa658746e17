"""Running the collectors side by side, so that one that fails or hangs costs only its own facts."""

from __future__ import annotations

import logging
import threading
import time
from typing import Callable, Mapping, cast

from ..errors import InputError
from ..patient.locate import Patient
from ..report import Facts
from ..report.facts import gpu_at, normalise_features
from . import arrays, cpu, gpu, gpu_code, install, memory, nvrtc, settings

_log = logging.getLogger(__name__)

_DEADLINE_SECONDS = 10.0
_WIND_DOWN_SECONDS = 1.0
_NO_MEMORY: Facts = {"memory": {"total_bytes": None, "usable_bytes": None}}


class _Collector:
    """A reader of facts in a daemon thread, so that a read which never returns holds nobody up."""

    def __init__(self, blank: Facts, collect: Callable[[], Facts], extra_seconds: float = 0) -> None:
        self._blank, self._collect = blank, collect
        self._seconds = _DEADLINE_SECONDS + extra_seconds
        self._deadline = time.monotonic() + self._seconds
        self._facts: Facts | None = None
        self._done = threading.Event()
        try:
            threading.Thread(target=self._run, daemon=True).start()
        except RuntimeError:  # a tight ulimit leaves no room for a thread, and these facts say so
            self._run()

    def result(self) -> Facts:
        self.wait(self._deadline)
        return self._facts or _unknown(self._blank, f"no answer in {self._seconds:g} s")

    def wait(self, deadline: float) -> None:
        self._done.wait(max(0, deadline - time.monotonic()))

    def _run(self) -> None:
        try:
            self._facts = self._collect()
        except Exception as error:
            _log.debug("a collector failed", exc_info=True)
            self._facts = _unknown(self._blank, f"{type(error).__name__}: {error}")
        self._done.set()


def gather(patient: Patient, *, with_gpus: bool = False, has_imported: bool = False) -> Facts:
    """Return the facts of the install and the box. `with_gpus` adds every GPU's, and may open each.

    It raises only InputError, for a patient that is no Python, and KeyboardInterrupt.
    """
    stop = threading.Event()
    collectors: list[_Collector] = []

    def start(blank: Facts, collect: Callable[[], Facts], extra_seconds: float = 0) -> None:
        collectors.append(_Collector(blank, collect, extra_seconds))

    try:
        # Memory goes first, before our own threads and workers take any.
        start(_NO_MEMORY, lambda: {"memory": memory.collect()})
        start({"cpu": {"model": None, "threads": None, "flags": None}}, lambda: {"cpu": cpu.collect()})
        start({"settings": None}, lambda: {"settings": settings.collect()})
        if with_gpus:
            start({"gpus": None, "gpu_driver": None}, lambda: gpu.collect(stop.is_set), gpu.TIMEOUT_SECONDS)
        installed = _install(patient, has_imported)
        start({"gpu_code": None}, lambda: {"gpu_code": gpu_code.collect(installed.get("mxnet", {}))})
        if "mapped" in installed["mxnet"]:  # a ulimit's room is what MXNet leaves of it
            start(_NO_MEMORY, lambda: {"memory": memory.for_the_job(installed, patient)})
        parts = [installed, *(collector.result() for collector in collectors)]
        if with_gpus and installed["mxnet"].get("nvrtc_library"):
            known = cast(Facts, {key: value for part in parts for key, value in part.items()})
            start({"nvrtc": None}, lambda: nvrtc.collect(known, patient, stop.is_set), nvrtc.TIMEOUT_SECONDS)
            parts.append(collectors[-1].result())
    finally:
        stop.set()
        deadline = time.monotonic() + _WIND_DOWN_SECONDS
        for collector in collectors:
            collector.wait(deadline)
    facts: Facts = {}
    unknown: dict[str, str] = {}
    for part in parts:
        unknown.update(part.pop("unknown", {}))
        facts.update(part)
    code = facts["gpu_code"]
    if code and code["present"]:  # a CUDA build that cannot be loaded cannot say so itself
        facts["mxnet"]["features"]["CUDA"] = True
    return {**facts, "largest_arrays": arrays.largest(facts), "unknown": unknown}


def add_one_gpu(
    facts: Facts, patient: Patient, index: int, variables: Mapping[str, str | None], beside_a_job: bool
) -> Facts:
    """Return the facts with the GPUs', opening none but this one, and that only if a job can share it."""
    unknown = {subject: reason for subject, reason in facts["unknown"].items() if subject != "gpus"}
    facts = {**facts, **gpu.collect(only=index, variables=variables)}
    unknown.update(facts.pop("unknown"))
    if not (beside_a_job and gpu_at(facts, index).get("compute_mode")):
        facts.update(nvrtc.collect(facts, patient, only=index, variables=variables))
        unknown.update(facts.pop("unknown", {}))
    return {**facts, "unknown": unknown}


def _install(patient: Patient, has_imported: bool) -> Facts:
    """Collect the install's facts in this thread, so that Ctrl-C unwinds it. Its workers have time limits."""
    try:
        return install.collect(patient, has_imported)
    except InputError:
        raise
    except Exception as error:
        _log.debug("the survey of the install failed", exc_info=True)
        blank: Facts = {
            "mxnet": {"version": None, "imports": None, "features": normalise_features({})},
            "python": {"version": None, "executable": patient.python},
            "numpy": {"version": None},
        }
        return _unknown(blank, f"{type(error).__name__}: {error}")


def _unknown(blank: Facts, reason: str) -> Facts:
    """Return the blank facts, with the reason that their first key is unknown."""
    return {**blank, "unknown": {next(iter(blank)): reason}}
