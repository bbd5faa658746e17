"""What a rehearsal is called."""

from __future__ import annotations

import hashlib
import json

from ..report.values import CallJson
from ..worker.operators import table
from ..worker.spec.call import Call
from ..worker.spec.probe import Probe
from ..worker.spec.tensor import Tensor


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
    return Call(
        call.operator,
        dict(sorted(call.attributes.items())),
        inputs,
        call.train,
        predicts=call.train and call.predicts,
    )


def probe_of(call: Call) -> Probe:
    """Return the call as a probe, whose id is the same on every box."""
    bare = without_names(call)
    inputs = [
        (each.shape, each.dtype, each.storage, each.stored_values, each.gradient) for each in bare.inputs
    ]
    mode = "predicts" if bare.predicts else bare.train
    digest = hashlib.sha256(json.dumps([bare.operator, bare.attributes, inputs, mode]).encode())
    return Probe(table.subject(call.operator), "call", call, digest.hexdigest()[:10])


def as_json(call: Call) -> CallJson:
    return {
        "operator": call.operator,
        "attributes": dict(call.attributes),
        "inputs": [{"shape": list(t.shape), "dtype": t.dtype, "storage": t.storage} for t in call.inputs],
        "train": call.train,
        "where": call.where,
    }
