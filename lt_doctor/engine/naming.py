"""What a rehearsal is called."""

from __future__ import annotations

import hashlib
import json
import re

from ..report.values import CallJson
from ..worker.spec.call import Call
from ..worker.spec.probe import Probe
from ..worker.spec.tensor import Tensor

# Where the catalogue goes by a function's name, and not by the registered one.
_SUBJECTS = {"SliceChannel": "split", "SwapAxis": "swapaxes", "reverse": "flip", "_split_v2": "split"}
_PREFIX = re.compile(r"^_(np[ix]?_|contrib_)?")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-zA-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def without_names(call: Call) -> Call:
    """Return the call without the names and the place, which change no verdict."""
    inputs = tuple(
        Tensor(
            "",
            each.shape,
            each.dtype,
            each.storage,
            each.stored_values,
            gradient=each.gradient if call.train else None,
        )
        for each in call.inputs
    )
    return Call(call.operator, dict(sorted(call.attributes.items())), inputs, call.train)


def probe_of(call: Call) -> Probe:
    """Return the call as a probe, whose id is the same on every box."""
    bare = without_names(call)
    inputs = [
        (each.shape, each.dtype, each.storage, each.stored_values, each.gradient) for each in bare.inputs
    ]
    digest = hashlib.sha256(json.dumps([bare.operator, bare.attributes, inputs, bare.train]).encode())
    return Probe(subject(call.operator), "call", call, digest.hexdigest()[:10])


def subject(operator: str) -> str:
    """batch_norm for BatchNorm, and argmax for _npi_argmax."""
    name = _SUBJECTS.get(operator) or _PREFIX.sub("", operator).replace("ReLU", "Relu")
    return _WORD_START.sub("_", name).lower()


def as_json(call: Call) -> CallJson:
    return {
        "operator": call.operator,
        "attributes": dict(call.attributes),
        "inputs": [{"shape": list(t.shape), "dtype": t.dtype, "storage": t.storage} for t in call.inputs],
        "train": call.train,
        "where": call.where,
    }
