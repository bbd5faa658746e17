"""Rehearsing many calls: which need a run at their own size, which only a tiny one, and which are known."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import Any, Callable, ContextManager, Mapping, Protocol, TypeVar

from ...report import Facts, Measured, ProbeResult, Remedy, to_json
from ...report.loading import probe_from_dict
from ...worker.operators import small
from ...worker.spec.call import Call
from .. import naming
from ..box_lock import BoxLock
from ..cost import GIANT_ELEMENTS
from ..options import RunOptions
from ..rehearsal import Rehearsal, Rehearser, unjudged
from .bench import Bench

T = TypeVar("T")
_SMALL = "small, so spared a run at its own size; run tiny, it is "


class Remember(Protocol):
    def __call__(self, kind: str, key: object, compute: Callable[[], T], keep: Callable[[T], bool]) -> T: ...


class Calls:
    """`remember` is the cache, whose keys already hold the install and the device."""

    def __init__(
        self, bench: Bench, options: RunOptions, facts: Facts, remember: Remember, lock: BoxLock
    ) -> None:
        self.bench, self.gpu = bench, options.gpu
        self._rehearser, self._remember, self._lock = Rehearser(bench, options, facts), remember, lock
        self._known: dict[str, Rehearsal] = {}

    def measure(
        self, call: Call, *, cures: bool = True, quick: bool = False, whole: bool = False
    ) -> Measured:
        """`whole` runs even a small call at its own size."""
        bare = naming.without_names(call)
        found = None
        if small.is_small(call, on_gpu=self.gpu is not None) and not whole:
            tiny = self.recall(
                "kind", small.kind(bare), lambda: self._rehearser.rehearse(bare, tiny=True, quick=True)
            )
            # Shrinking may itself be what a kernel takes amiss, so only a pass speaks for the call.
            if tiny.result.outcome == "passed":
                own = unjudged(call, _SMALL + tiny.result.detail)
                found = Rehearsal(replace(own, outcome="passed", skip_reason=None, cached=tiny.result.cached))
        found = found or self._at_its_size(bare, quick)
        if cures and found.result.is_fault:
            found = found._replace(result=replace(found.result, cures=self._cures(bare, found)))
        probe = naming.probe_of(call, found.cause)
        return Measured(probe, replace(found.result, id=probe.id, call=naming.as_json(call)))

    def passes(self, call: Call, environment: Mapping[str, str]) -> bool | None:
        """With these settings. None if it gives no verdict."""
        with self._turn(call) as has_turn:
            result = (
                self._rehearser.rehearse(call, environment=environment, quick=True).result
                if has_turn
                else None
            )
        if result is None or not (result.is_conclusive or result.outcome == "out_of_memory"):
            return None
        return result.outcome == "passed"

    def _at_its_size(self, call: Call, quick: bool) -> Rehearsal:
        def rehearse() -> Rehearsal:
            with self._turn(call) as has_turn:
                if has_turn:
                    return self._rehearser.rehearse(call, quick=quick)
            return Rehearsal(unjudged(call, "another lt-doctor held this box's lock for too long"))

        if not quick:
            return self.recall("call", call, rehearse)
        # A pass is the same either way. A fault that was found quickly lacks its cause, so it is kept apart.
        return self.recall("quick", call, lambda: self.recall("call", call, rehearse, passes_only=True))

    def _cures(self, call: Call, found: Rehearsal) -> tuple[Remedy, ...]:
        def attempt() -> Rehearsal:
            with self._turn(call) as has_turn:
                if has_turn:
                    return Rehearsal(replace(found.result, cures=self._rehearser.cured(call, found)))
            return Rehearsal(unjudged(call, ""))

        return self.recall("cures", call, attempt).result.cures

    def recall(
        self, kind: str, key: object, compute: Callable[[], Rehearsal], passes_only: bool = False
    ) -> Rehearsal:
        def keep(result: ProbeResult) -> bool:
            return result.outcome == "passed" if passes_only else result.is_conclusive

        computed = []

        def as_json() -> list[Any]:
            computed.append(found := compute())
            return [to_json(found.result), found.cause]

        name = repr((kind, key))
        if name not in self._known:
            value, cause = self._remember(kind, key, as_json, lambda it: keep(probe_from_dict(it[0])))
            self._known[name] = computed[0] if computed else Rehearsal(_cached(value), cause)
        found = self._known[name]
        if not keep(found.result):  # there may be room for it next time
            del self._known[name]
        return found

    def _turn(self, call: Call) -> ContextManager[bool]:
        is_giant = any(each.elements >= GIANT_ELEMENTS and each.storage == "default" for each in call.inputs)
        return self._lock.turn() if is_giant else contextlib.nullcontext(True)


def left_out(call: Call, why: str) -> Measured:
    return Measured(naming.probe_of(call), replace(unjudged(call, why), call=naming.as_json(call)))


def was_small(result: ProbeResult) -> bool:
    return result.outcome == "passed" and result.memory is None


def _cached(value: dict[str, Any]) -> ProbeResult:
    return replace(probe_from_dict(value), cached=True)
