"""A rehearsed call in words, and as the arguments of `probe`."""

from __future__ import annotations

from ..report.values import CallJson, InputJson
from ..units import format_shape
from ..worker.spec.call import GRAPH, literal


def place(call: CallJson) -> str:
    """Return where the call is made, and on what, as in `train.py:88 (8, 32,000) float16`."""
    first = [f"{format_shape(it['shape'])} {' '.join(_kind(it))}" for it in call["inputs"][:1]]
    return " ".join(filter(None, (call.get("where"), *first)))


def arguments(call: CallJson) -> tuple[str, ...] | None:
    """Return the arguments with which `probe` rehearses this call again, or None for a whole model."""
    if call["operator"] == GRAPH:
        return None
    attributes = ", ".join(f"{name}={literal(value)}" for name, value in call["attributes"].items())
    words = ["--call", call["operator"] + (attributes and f"({attributes})")]
    for tensor in call["inputs"]:
        words += ["--input", ":".join(("x".join(map(str, tensor["shape"])) or "()", *_kind(tensor)))]
    return (*words, "--train") if call["train"] else tuple(words)


def _kind(tensor: InputJson) -> tuple[str, ...]:
    return (tensor["dtype"],) if tensor["storage"] == "default" else (tensor["dtype"], tensor["storage"])
