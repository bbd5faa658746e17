"""From a packed function of MXNet 2, as a job tells of it, to the call of an operator."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from ...engine import verdicts
from ...engine.session import Session
from ...report import Finding, Remedy
from ...rules.faults import CALL_UNSUPPORTED
from ...worker.guard_messages import Message
from ...worker.spec.tensor import Tensor
from . import decoding


class Untraced(NamedTuple):
    """No operator was found. `crash` says how the worker ended, if the call kills a process."""

    crash: str = ""


def device_of(message: Message) -> str | None:
    """Return the GPU that the arguments name, as in "gpu(0)"."""
    texts = (each for each in message.get("arguments", ()) if isinstance(each, str))
    return next((each for each in texts if re.fullmatch(r"gpu\(\d+\)", each)), None)


def as_call(session: Session, message: Message) -> Message | Untraced:
    inputs = tuple(map(decoding.tensor_of, message["inputs"]))
    request = {"name": message["operator"], "arguments": message["arguments"], "inputs": inputs}

    def trace() -> dict[str, Any]:
        session.pool.use({})
        reply = session.pool.ask("rehearsal.packed.trace", request)
        if reply.status == "returned":
            return {"traced": reply.value}
        verdict = verdicts.verdict(session.pool.ask("rehearsal.packed.attempt", request))
        return {"crash": verdict.detail} if verdict.outcome == "crashed" else {}

    found = session.remember("function", request, trace, bool)
    # Some functions leave no attributes on their node. With no input either, nothing can be made of it.
    if not (found.get("traced") and (found["traced"]["attributes"] or found["traced"]["inputs"])):
        return Untraced(found.get("crash", ""))
    call, traced = message.copy(), found["traced"]
    del call["arguments"]
    call["about"], call["operator"], call["attributes"] = "call", traced["operator"], {**traced["attributes"]}
    call["inputs"] = [message["inputs"][slot] for slot in traced["inputs"]]
    if device := device_of(message):
        call["attributes"]["ctx"] = device
    return call


def tensors_of(message: Message) -> list[Tensor]:
    """Return its inputs, or for a function that makes an array the largest that its numbers could mean."""
    if message.get("inputs") or "arguments" not in message:
        return [decoding.tensor_of(each) for each in message.get("inputs", ())]
    numbers = re.findall(r"(?<![\w.])\d+(?![\w.])", json.dumps(message["arguments"]))
    return [Tensor(shape=tuple(max(1, int(each)) for each in numbers))]


def crash_finding(message: Message, untraced: Untraced) -> Finding:
    name = message["operator"]
    return CALL_UNSUPPORTED.finding(
        severity="error",
        basis="measured",
        subject=name.partition(".")[2],
        summary=f"{name} crashes the process, on small tensors too",
        evidence=[f"{message['where']}: a worker that made this call was {untraced.crash}"],
        remedies=[Remedy("Compute it in NumPy, on x.asnumpy(), or reach the result by another operator.")],
    )
