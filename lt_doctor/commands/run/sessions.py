"""A session for each MXNet that a job uses, with that job's interpreter, path and settings."""

from __future__ import annotations

import contextlib
import os
from dataclasses import replace
from typing import Callable, Hashable, TypeVar

from ...engine.options import RunOptions
from ...engine.pool import UNLIMITED, free_memory
from ...engine.session import Neighbour, Session
from ...engine.settings_replay import SettingsReplay
from ...patient.environment import without_the_guard
from ...patient.locate import Patient
from ...units import MIB
from ...worker.guard_messages import Message
from ...worker.spec.call import Call
from ...worker.spec.sizing import Graph, Sizing
from ..preflight.calls import of_model
from . import decoding
from .job_results import JobResults
from .settings_history import DEVICE_VARIABLES, SettingsHistory

T = TypeVar("T")
_SHARE_OF_THE_ROOM = 0.5  # the job's engine and its other processes work on beside a worker
_MOST_REMEMBERED = 256
_MOST_WORKERS = 3  # a job that keeps changing its settings would leave one behind for each
# With less room than the first, no worker is started. With less than the second, none is kept waiting.
_LEAST_ROOM_BYTES, _EASY_ROOM_BYTES = 512 * MIB, 1024 * MIB
# MXNet does not read a setting again for each `guard()` block, so what one has seen holds for the next.
_OWN_HISTORIES: dict[int, SettingsHistory] = {}


class Sessions:
    """A job's sessions. Use them from one thread, since workers die with the thread that started them."""

    def __init__(
        self, options: RunOptions, results: JobResults, say: Callable[[str], None], folder: str | None
    ) -> None:
        """`folder` is the one on the job's PYTHONPATH. It is None where the job is this very process."""
        self._options, self._results, self._say, self._folder = options, results, say, folder
        self._starts: dict[int, Message] = {}
        self._sessions: dict[Hashable, Session] = {}
        self._histories: dict[int, SettingsHistory] = _OWN_HISTORIES if folder is None else {}
        self._working: list[Session] = []
        self._current: Hashable = None

    def meet(self, start: Message) -> None:
        _keep(self._starts, start["pid"], start)
        if self._folder is not None or start["pid"] not in self._histories:
            _keep(self._histories, start["pid"], SettingsHistory(start["settings"]))

    def of(self, message: Message, gpu: int | None = None) -> Session | str:
        """Return the session in which the message's calls are rehearsed, or why there can be none."""
        start = self._starts.get(message["origin"]) or next(iter(self._starts.values()))
        if message["pid"] not in self._histories:
            parent = self._histories.get(start["pid"]) or SettingsHistory(start["settings"])
            _keep(self._histories, message["pid"], parent.forked())
        history = self._histories[message["pid"]]
        session = self._session(start, message["settings"], history.replay(message), gpu)
        history.record(message, lambda: _calls_of(message, session))
        return session

    def forget(self, message: Message) -> None:
        """Note that the job was stopped before the message's calls, which have thus read no setting."""
        if history := self._histories.get(message["pid"]):
            history.forget(message)

    def make_room(self) -> None:
        """End the workers that hold what the job needs, before it goes on."""
        # Emptying the pool would not do: a CUDA context takes GPU memory for as long as its process lives.
        for session in self._working:
            if session.options.gpu is not None:
                session.pool.retire()
        if self._working and _room_bytes() < _EASY_ROOM_BYTES:
            self.rest()

    def rest(self) -> None:
        """End the workers, which hold memory that the job may want."""
        while self._working:
            self._working.pop().pool.retire()

    def _session(
        self, start: Message, settings: dict[str, str], replay: SettingsReplay, gpu: int | None
    ) -> Session | str:
        if _room_bytes() < _LEAST_ROOM_BYTES:
            return "there is no room for a worker beside the job"
        patient = Patient(start["python"], tuple(start["path"]))
        key = patient, gpu, repr(replay)
        if key != self._current:
            self._current = key
            self._adopt(start, settings)
        if key not in self._sessions:
            if len(self._sessions) >= _MOST_REMEMBERED:
                self._sessions.clear()
            self._sessions[key] = self._examine(patient, gpu, replay)
        session = self._sessions[key]
        if session not in self._working:
            if len(self._working) >= _MOST_WORKERS:
                self._working.pop(0).pool.retire()
            self._working.append(session)
        if not session.imports:
            return "MXNet cannot be imported in a worker"
        if not session.check_device():
            return f"gpu:{gpu} cannot be used in a worker"
        return session.why_no_worker_on_the_gpu or session

    def _examine(self, patient: Patient, gpu: int | None, replay: SettingsReplay) -> Session:
        options = replace(self._options, gpu=gpu)
        session = Session(patient, options, say=self._say, neighbour=Neighbour(replay, _SHARE_OF_THE_ROOM))
        facts = session.examine(cached=True, errors_only=True)
        if gpu is not None or not self._results.facts:
            self._results.facts = facts
        self._results.add(session.findings if gpu is None else ())
        return session

    def _adopt(self, start: Message, settings: dict[str, str]) -> None:
        """Take on the job's environment, since workers and the cache's keys follow this process's."""
        if self._folder is None:
            return
        others = {
            name: value
            for name, value in start["environment"].items()
            if not name.startswith(("MXNET_", *DEVICE_VARIABLES))
        }
        wanted = without_the_guard({**others, **settings}, self._folder)
        for name in set(os.environ) - set(wanted):
            del os.environ[name]
        os.environ.update(wanted)
        with contextlib.suppress(OSError):
            os.chdir(start["folder"])


def size_of(session: Session, graph: Graph) -> Sizing:
    sized = session.size(graph)
    return (
        Sizing(None, (), obstacle=f"a worker could not size it: {sized}") if isinstance(sized, str) else sized
    )


def _keep(by_pid: dict[int, T], pid: int, value: T) -> None:
    by_pid[pid] = value
    if len(by_pid) > _MOST_REMEMBERED:
        del by_pid[list(by_pid)[1]]  # the first is the job's main process


def _calls_of(message: Message, session: Session | str) -> list[Call]:
    """Return the message's calls. Those of a graph are known only where a worker can size it."""
    if message["about"] == "call" and decoding.computes(message):
        return [decoding.call_of(message)]
    if message["about"] == "graph" and not isinstance(session, str):
        return of_model(size_of(session, decoding.graph_of(message)), message["train"])
    return []


def _room_bytes() -> int:
    free_bytes = free_memory("usable_bytes")
    return UNLIMITED if free_bytes is None else free_bytes
