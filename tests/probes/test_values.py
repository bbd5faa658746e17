"""A probe is a value: one that is in no table is run like any other."""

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
from lt_doctor.worker.spec.oracle import last_odd, solve_control
from lt_doctor.worker.spec.probe import Arrays, ClosedForm, Pattern, Probe, Rehearsed
from lt_doctor.worker.spec.tensor import Tensor


def test_what_a_worker_is_sent_for_any_probe_and_cure_comes_back_whole_from_json():
    for probe in PROBES.values():
        for cure in (None, *probe.cures):
            sent = (
                probe.call_at(probe.size)
                if isinstance(probe.check, Rehearsed)
                else solve_control(probe, cure)
            )
            assert wire.decode(json.loads(json.dumps(wire.encode(sent)))) == sent, probe.id


def test_a_probe_built_at_run_time_gets_a_verdict_a_limit_cures_and_a_script(mxnet):
    """float16 holds every position only up to 2,048."""
    call = Call("argmin", {"axis": "1"}, (Tensor("x"),), spelling=Spelling("nd.argmin"))
    probe = Probe(
        "half_argmin",
        "precision",
        call,
        size=2**12,
        control_size=2**10,
        cause="precision.index",
        arrays=Arrays(lambda n: (1, n), "float16", {"x": Pattern()}, out=lambda r, c: (r,)),
        check=ClosedForm(
            lambda x, c, i: x[i, :].locate(-9, last_odd(c)),
            tolerance=0,
            cures=(
                Cast("Use float32.", "float32", (0,)),
                OtherAttributes("Keep the axis.", {"keepdims": "False"}),
            ),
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
