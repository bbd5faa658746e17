"""Asking workers to make a recording's calls, whichever of them ends a worker."""

from __future__ import annotations

from typing import Any, Collection, Dict, Mapping, cast

from ...engine import verdicts
from ...engine.session import Session
from ...patient.process import Reply
from ...worker.operators.replayable import Treatment, treatment
from ...worker.spec.recording import Recording, Replayed, call_of

_PATIENCE_SECONDS = 900


def fails(replayed: Replayed) -> bool:
    """Return whether the call cannot be made here as it was recorded, rather than only differs."""
    return bool(replayed.keys() - {"difference"})


class Runner:
    def __init__(self, session: Session, path: str, recording: Recording) -> None:
        self.session, self.recording, self._path = session, recording, path
        self.treatments = [treatment(call_of(recording, at)) for at in range(len(recording["calls"]))]
        self.replayed: dict[int, Replayed] = {}  # of each call that is not the same here
        self.unjudged: dict[int, str] = {}  # why each has no verdict
        self.rounding = 0.0  # the largest error of an output that counts as the same

    def ask(self, function: str, settings: Mapping[str, str] | None = None, **arguments: Any) -> Reply:
        pool = self.session.pool
        pool.use(settings or {}, _PATIENCE_SECONDS)
        request = {"path": self._path, "recording": self.recording, **arguments}
        return pool.ask(f"replay.requests.{function}", request, cap_bytes=pool.room_bytes(folded=False))

    def may_make(self, position: int) -> bool:
        """Return whether the call does nothing but compute, whether or not its results can be compared."""
        return self.treatments[position] in (Treatment.MADE, Treatment.RANDOM)

    def left_out(self) -> list[int]:
        """Return the calls that are cut out of the whole step, as far as is known by now."""
        failed = {at for at, each in self.replayed.items() if fails(each)}
        return [
            at
            for at, (call, kind) in enumerate(zip(self.recording["calls"], self.treatments))
            if kind is not Treatment.MADE or call["failure"] or at in failed or at in self.unjudged
        ]

    def run_whole(self, passes: int | None) -> Reply:
        return self.ask("run_whole", gpu=self.session.options.gpu, left_out=self.left_out(), passes=passes)

    def is_the_same(self, position: int, settings: Mapping[str, str]) -> bool:
        """Return whether the call gives its recorded results in a worker that starts with those variables."""
        reply = self.ask("replay_calls", settings, gpu=self.session.options.gpu, positions=[position])
        return reply.status == "returned" and f"call {position}" not in reply.notes

    def find_lacking(self, registered: Collection[str]) -> None:
        for at, call in enumerate(self.recording["calls"]):
            if call["operator"] not in registered:
                self.replayed[at] = {"lacks_operator": True}

    def replay_calls(self) -> None:
        """Make each call by itself. One that ends a worker counts only if it ends a fresh one too."""
        positions = [
            at
            for at, kind in enumerate(self.treatments)
            if kind is Treatment.MADE and at not in self.replayed
        ]
        while positions:
            was_fresh = self.session.pool.is_fresh
            reply = self.ask("replay_calls", gpu=self.session.options.gpu, positions=positions)
            notes = cast(Dict[str, Any], reply.notes)
            self.replayed.update((int(key[5:]), each) for key, each in notes.items() if key[:5] == "call ")
            self.rounding = max(self.rounding, notes.get("rounding", 0))
            if reply.status == "returned":
                return
            self.session.pool.retire()
            verdict = verdicts.verdict(reply)
            if "position" not in notes:
                self.unjudged.update(dict.fromkeys(positions, verdict.detail))
                return
            done = positions.index(notes["position"])
            if verdict.outcome != "crashed":
                self.unjudged[positions[done]] = verdict.detail
            elif done or not was_fresh:
                done -= 1
            else:
                self.replayed[positions[done]] = {"crashed": verdict.detail}
            positions = positions[done + 1 :]
