"""Which arrays a job's call or graph uses as ids, so that the job can look at them at every step."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any, Iterator, Sequence

from ...engine.session import Session
from ...report import Finding
from ...rules.faults import PRECISION_INDEX
from ...worker.guard_messages import Message
from ...worker.operators import table
from ...worker.operators.entry import Trait
from ...worker.operators.ids import IdInput, id_inputs
from ...worker.spec.call import Call, Spelling
from ...worker.spec.sizing import SizedCall, Sizing
from ...worker.spec.values import IdUse, IdUses
from . import decoding
from .sessions import size_of

_MOST_CALLS = 32  # that compute one array of ids: the job makes them once more


def of_call(call: Message, message: Message) -> IdUses:
    """Return those of a call, by the inputs of the message that it was traced from."""
    made, slots = decoding.as_made(call), decoding.slots_of(call, message)
    uses = [_use(each, slots[each.slot], made, [made.inputs[each.slot].dtype]) for each in id_inputs(made)]
    return {"uses": uses, "symbol": "", "symbol_slots": []}


def may_have_any(message: Message) -> bool:
    return any(table.lookup(node["op"]).domains for node in json.loads(message["symbol"])["nodes"])


def of_graph(session: Session, message: Message) -> IdUses:
    """Return those that come from the graph's inputs. Ids that its layers compute are left out."""
    graph, sizing = json.loads(message["symbol"]), size_of(session, decoding.graph_of(message))
    nodes, count = graph["nodes"], len(message["inputs"])
    slots = {name: slot for slot, name in enumerate(message["names"])}
    positions = [at for at, node in enumerate(nodes) if node["op"] != "null"]
    calls = {at: _call(sizing, each, message) for at, each in zip(positions, sizing.steps)}
    is_whole = all(nodes[at]["op"] == call.operator for at, call in calls.items())
    uses: list[IdUse] = []
    heads: list[list[int]] = []
    needed: set[int] = set()
    for position, call in calls.items() if is_whole else ():
        for each in id_inputs(call):
            entry = nodes[position]["inputs"][each.slot]
            upstream = _upstream(nodes, entry[0])
            variables = [slots[nodes[at]["name"]] for at in upstream if at not in calls]
            between = [calls[at] for at in sorted(upstream) if at in calls]
            if not _can_be_repeated(between, [message["inputs"][slot] for slot in variables]):
                continue
            dtypes = [call.inputs[each.slot].dtype, *_dtypes_before(nodes, calls, entry[0])]
            if len(variables) == 1 and len(each.limits) == 1 and all(map(_only_rearranges, between)):
                slot = variables[0]
            else:
                slot = count + len(heads)
                heads.append(entry)
                needed |= upstream
            uses.append(_use(each, slot, call, dtypes, nodes[position]["name"]))
    variables = sorted({slots[nodes[at]["name"]] for at in needed if at not in calls})
    symbol = _part(graph, sorted(needed), heads, slots) if heads else ""
    return {"uses": uses, "symbol": symbol, "symbol_slots": variables}


def left_to_the_job(findings: list[Finding], ids: IdUses) -> list[Finding]:
    """Return the findings. That a float rounds made-up ids is only a warning: the job looks at its own."""
    watched = {table.subject(use["operator"]) for use in ids["uses"] if use["float_dtype"]}
    return [
        replace(each, severity="warning")
        if each.id == PRECISION_INDEX.id and each.subject in watched
        else each
        for each in findings
    ]


def _use(found: IdInput, slot: int, call: Call, dtypes: Sequence[str], layer: str = "") -> IdUse:
    return {
        "slot": slot,
        "limits": list(found.limits),
        "is_bounded": found.is_bounded and bool(found.limits),
        "ignored": found.ignored,
        "float_dtype": next((each for each in ("float16", "float32") if each in dtypes), ""),
        "layer": layer,
        "operator": call.operator,
    }


def _call(sizing: Sizing, step: SizedCall, message: Message) -> Call:
    """Return the call, with no inputs if the shape of one is unknown."""
    call = sizing.call_of(step)
    return call._replace(
        inputs=() if None in step.inputs else call.inputs,
        train=message["train_mode"],
        spelling=Spelling(numpy_mode=message["numpy"]),
    )


def _upstream(nodes: list[Any], position: int) -> set[int]:
    """Return the node and those that it depends on, or as many of them as shows that they are too many."""
    found: set[int] = set()
    waiting = [position]
    while waiting and len(found) <= 4 * _MOST_CALLS:
        if (at := waiting.pop()) not in found:
            found.add(at)
            waiting += (entry[0] for entry in nodes[at]["inputs"])
    return found


def _can_be_repeated(calls: Sequence[Call], variables: Sequence[Any]) -> bool:
    """Return whether the calls are few and light, and whether to make them again changes nothing."""
    if not variables or len(calls) > _MOST_CALLS or any("gradient" in each for each in variables):
        return False
    entries = [(table.lookup(call.operator), call) for call in calls]
    heavy = Trait.WEIGHTED | Trait.RUNNING_STATISTICS | Trait.IN_PLACE | Trait.UPDATES
    return all(
        entry.names and not (entry.traits & heavy or entry.positions or entry.is_random(call))
        for entry, call in entries
    )


def _only_rearranges(call: Call) -> bool:
    return table.has(call.operator, Trait.RESHAPES) and len(call.inputs) == 1


def _dtypes_before(nodes: list[Any], calls: dict[int, Call], position: int) -> Iterator[str]:
    """Yield the dtypes that a node's values have had, for as long as they were only handed on."""
    while (call := calls.get(position)) and call.inputs and table.has(call.operator, Trait.KEEPS_VALUES):
        yield call.inputs[0].dtype
        position = nodes[position]["inputs"][0][0]


def _part(graph: Any, positions: list[int], heads: list[list[int]], slots: dict[str, int]) -> str:
    places = {old: new for new, old in enumerate(positions)}

    def moved(entries: list[list[int]]) -> list[list[int]]:
        return [[places[at], output, 0] for at, output, *_ in entries]

    nodes = [
        {"op": "null", "name": str(slots[node["name"]]), "inputs": []}
        if node["op"] == "null"
        else {**node, "inputs": moved(node["inputs"])}
        for node in map(graph["nodes"].__getitem__, positions)
    ]
    variables = [at for at, node in enumerate(nodes) if node["op"] == "null"]
    part = {"nodes": nodes, "arg_nodes": variables, "heads": moved(heads), "attrs": graph.get("attrs", {})}
    return json.dumps(part)
