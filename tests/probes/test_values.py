"""A probe is plain data: one that is in no table is run like any other."""

import json
import subprocess

from lt_doctor.commands import check
from lt_doctor.engine.options import RunOptions
from lt_doctor.engine.repro import script
from lt_doctor.engine.session import Session
from lt_doctor.patient.locate import Patient
from lt_doctor.worker.operators.catalogue import PROBES
from lt_doctor.worker.spec import wire
from lt_doctor.worker.spec.call import Call, Spelling, source
from lt_doctor.worker.spec.cure import Cast, OtherAttributes, SliceBatch
from lt_doctor.worker.spec.probe import Pattern, Probe
from lt_doctor.worker.spec.tensor import Tensor


def test_every_probe_comes_back_whole_from_json():
    assert [
        name for name, p in PROBES.items() if wire.decode(json.loads(json.dumps(wire.encode(p)))) != p
    ] == []


def test_a_probe_built_at_run_time_gets_a_verdict_a_limit_cures_and_a_script(mxnet):
    """float16 holds every position only up to 2,048."""
    call = Call("argmin", {"axis": "1"}, (Tensor("x"),), spelling=Spelling("nd.argmin"))
    probe = Probe(
        "half_argmin",
        "precision",
        call,
        size=2**12,
        control_size=2**10,
        layout="1, n",
        dtype="float16",
        inputs={"x": Pattern("r, c")},
        out="r,",
        expect="x[i, :].locate(-9, last_odd(c))",
        tolerance=0,
        cause="precision.index",
        cures=(
            Cast("Use float32.", "float32", (0,)),
            OtherAttributes("Keep the axis.", {"keepdims": "False"}),
        ),
    )
    session = Session(Patient(mxnet("1.9.1")), RunOptions())
    report = check.probe(session, [probe], find_limit=True)
    (result,), (finding,) = report.probes, report.findings
    assert (result.id, result.outcome, finding.subject) == (
        "half_argmin.precision",
        "wrong_result",
        "half_argmin",
    )
    assert (result.limit.last_good, result.limit.first_bad) == (2049, 2050)
    assert [cure.verified for cure in result.cures] == [True, False]
    for size, code in ((None, 1), (2049, 0)):
        assert subprocess.run([mxnet("1.9.1"), "-"], input=script(probe, size), text=True).returncode == code


def test_one_cure_applies_to_any_call():
    slices = SliceBatch("Slice it.", 4, (0,))
    for name in ("relu.elements", "fully_connected.elements"):
        assert "x[part]" in source(slices.apply(PROBES[name].call))
    assert "w[part]" not in source(slices.apply(PROBES["fully_connected.elements"].call))


def test_an_attribute_stays_text_in_the_code():
    call = Call(
        "Activation", {"act_type": "__import__('os')"}, (Tensor("x"),), spelling=Spelling("nd.Activation")
    )
    assert source(call) == """y = nd.Activation(x, act_type="__import__('os')")"""
