"""From a value that a job has seen to its finding, by a replay of the step."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from ...engine import verdicts
from ...engine.session import Session
from ...report import Finding
from ...rules import bad_ids, non_finite
from ...worker.guard_messages import Message
from ...worker.spec.place import Place, of_a_layer, of_a_line
from ...worker.spec.step import Step
from . import steps
from .own_values import OwnValues


class _Replayed(NamedTuple):
    found: Any = None  # what the worker has found, if anything
    obstacle: str = ""  # why there was no replay
    step: Step = Step((), ())


def findings(session: Session | str, message: Message, values: OwnValues) -> list[Finding]:
    """Return them uncached, since they quote the job's values. `session` may say why there is none."""
    places = _name_the_places(message)
    if message["about"] == "bad_id":
        return _of_an_id(session, message, values, places)
    update = message.get("update")
    replayed = (
        _Replayed()  # the step has nothing to show
        if update and update["optimizer"] and update["is_gradient_finite"]
        else _replay(session, message, values, "non_finite", weight=update and update["weight"])
    )
    origin = replayed.found
    if origin:
        for call in filter(None, (origin.get("call"), origin.get("spread_by"))):
            call["place"] = places.get(call["place"]["name"], call["place"])
    entering = None
    if origin and origin["kind"] == "input":
        tensor = replayed.step.inputs[origin["input"]].tensor
        entering = non_finite.Entering(tensor, message["inputs"][origin["input"]].get("made_at", ""))
    seen = non_finite.Seen(message["where"], message["step"], origin, entering, replayed.obstacle)
    if update:
        return [non_finite.in_an_update(seen, update)]
    return list(non_finite.in_a_read(seen, message["value"], message["is_a_loss"]))


def _of_an_id(
    session: Session | str, message: Message, values: OwnValues, places: dict[str, Place]
) -> list[Finding]:
    step, where = message["step"], message["where"]
    replayed = (
        _Replayed(obstacle="an array that it was computed from has been written into since")
        if message["is_stale"]
        else _replay(session, message, values, "bad_ids")
    )
    if replayed.obstacle:
        return [bad_ids.unproven(message["bad_id"], step, replayed.obstacle)]
    if not (found := replayed.found):
        return []
    found["place"] = places.get(found["place"]["name"], found["place"])
    return [bad_ids.proven(found, step, read_at=None if message["has_backward"] else where)]


def _replay(
    session: Session | str, message: Message, values: OwnValues, module: str, **more: Any
) -> _Replayed:
    if isinstance(session, str):
        return _Replayed(obstacle=session)
    if not message["calls"]:
        return _Replayed(obstacle="the calls that led to it were not seen")
    try:
        step = steps.of_tape(session, message)
    except steps.NotAStepError as error:
        return _Replayed(obstacle=str(error))
    if not (path := values.file()):
        return _Replayed(obstacle="its arrays are too large to save")
    session.pool.use({})
    request = {"step": step, "values_file": path, "gpu": session.options.gpu, **more}
    reply = session.pool.ask(f"steps.{module}.find", request)
    if reply.status != "returned":
        return _Replayed(obstacle=f"its replay failed ({verdicts.verdict(reply).detail.rstrip('.')})")
    return _Replayed(reply.value, step=step)


def _name_the_places(message: Message) -> dict[str, Place]:
    """Add a library's line to each call's `where`. Return the whole places, by their names in a worker."""
    places: dict[str, Place] = {}
    for said in (each["message"] for each in message["calls"] if "where" in each["message"]):
        called = of_a_line(said["where"], said["library"])
        where = said["where"] = called["name"]
        places[where] = called
        for layer in (
            (node["name"] for node in json.loads(said["symbol"])["nodes"]) if "symbol" in said else ()
        ):
            places[f"{where}, {layer}"] = of_a_layer(called, layer, said.get("built_at"))
    return places
