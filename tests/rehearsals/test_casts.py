"""A cast that is applied, array by array, does what its code does when it is pasted."""

import json
import subprocess

import pytest

from lt_doctor.worker.spec import wire
from lt_doctor.worker.spec.cure import Cast

from ..cli.running import ROOT
from .conftest import completed

# It prints, for each output and gradient, the two dtypes and whether the values are the same.
BOTH_WAYS = """
import json, sys
import numpy
from worker.mxnet.rehearsal import inputs, requests
from worker.mxnet.rehearsal.running import Placement, Stage
from worker.spec import wire

def run(call, maker, site):
    with Stage(requests.named(call), inputs.POSITIVE, site) as stage:
        return stage.run_as(stage.call, maker)

answers = {}
for text, (call, cast) in wire.decode(json.load(sys.stdin)).items():
    applied = run(call, cast, Placement(fold=True))
    pasted = run(call, requests._pasted(cast.code(call)), Placement())
    # A layer has parameters of its own, so only its output and its input's gradient are the call's.
    pairs = list(zip(applied.parts, pasted.parts))[: 2 if cast.script else None]
    answers[text] = [
        (a.values.dtype.name, b.values.dtype.name, bool(numpy.allclose(a.values, b.values, 1e-6, 0)))
        for a, b in pairs
    ]
print(json.dumps(answers))
"""
LAYER = 'layer.cast("float64")\ny = layer(x.astype("float64")).astype("float32")'
CASES = {
    "softmax 4x3000:float16 train": (Cast("", "float32", (0,), "float16"), ["float16"] * 2),
    "LayerNorm 8x100 train": (Cast("", "float64", (0, 1, 2), "float32"), ["float32"] * 4),
    "take 50x8:float16 7": (Cast("", "float32", (0,), "float16"), ["float16"]),
    "argmax(axis=1) 3x4000:float16": (Cast("", "float32", (0,)), ["float32"]),
    "BatchNorm(fix_gamma=False) 4x2x8x8 train": (
        Cast("", "float64", (0, 1, 2, 3, 4), "float32", LAYER),
        ["float32"] * 2,
    ),
    # Large enough to be folded.
    "square 9x1000000 train": (Cast("", "float64", (0,), "float32"), ["float32"] * 2),
}


@pytest.mark.parametrize("version", ["1.9.1", "2.0.0b1"])
def test_its_code_gives_what_its_application_gives_in_the_calls_own_dtype(mxnet, session, version):
    cases = {text: (completed(session(version), text), cast) for text, (cast, _) in CASES.items()}
    printed = subprocess.check_output(
        [mxnet(version), "-c", BOTH_WAYS],
        cwd=ROOT / "lt_doctor",
        input=json.dumps(wire.encode(cases)),
        text=True,
    )
    assert json.loads(printed.splitlines()[-1]) == {
        text: [[dtype, dtype, True] for dtype in dtypes] for text, (_, dtypes) in CASES.items()
    }


def test_a_cast_whose_code_does_not_run_verifies_nothing(session):
    old = session("1.9.1")
    request = {
        "call": completed(old, "moments(axes=(1,)) 4x9"),
        "gpu": None,
        "fold": False,
        "real_output_bytes": 0,
    }
    reply = old.pool.ask(
        "rehearsal.requests.rehearse", {**request, "cure": Cast("", "float64", (0,), "float32")}
    )
    assert reply.status == "raised" and "astype" in reply.error  # it has two outputs
