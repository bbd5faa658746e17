"""However a worker ends, that is an outcome."""

import pytest

from lt_doctor.engine import plan
from lt_doctor.engine.trial import Trial
from lt_doctor.report import Measured
from lt_doctor.rules.outcomes import from_probes
from lt_doctor.units import GIB, MIB

from ..cli.running import with_startup_code
from ..marks import slow

SIZE = 2**22


@pytest.mark.parametrize(
    ("fault", "outcome", "said"),
    [
        ("ctypes.string_at(0)", "crashed", "SIGSEGV"),
        slow("os.abort()", "crashed", "SIGABRT"),
        slow("os._exit(0)", "crashed", "status 0"),
        ("time.sleep(600)", "timed_out", "10 s"),
        (
            "os.write(2, b'\\nSegmentation fault: 11\\n\\n') and time.sleep(600)",
            "crashed",
            "hung after a crash",
        ),
        (
            "[kept.append(numpy.ones(2**22)) or time.sleep(0.01) for _ in range(40)] and time.sleep(600)",
            "skipped",
            "workspace",
        ),
        ("{}['oops']", "raised", "KeyError"),
        ("k['out']", "wrong_result", "nothing written"),
    ],
)
def test_a_fault_in_the_large_case_is_an_outcome(probe, put_fault, fault, outcome, said):
    put_fault("nd.relu", fault)
    timeout = 10 if outcome == "timed_out" else None
    result = probe("2.0.0b1", "relu.elements", SIZE, timeout=timeout, max_memory=600 * MIB)
    assert result.outcome == outcome and said in result.detail


def test_a_failed_control_is_no_verdict_on_large_tensors(probe, put_fault):
    put_fault("nd.relu", "nd.negative(*a, **k)", above=0)
    result = probe("1.9.1", "relu.elements", SIZE)
    assert result.outcome == "broken" and not result.is_conclusive


def test_an_index_that_wraps_at_2_to_the_31_cannot_pass(probe, put_fault):
    wrapped = (
        "(real(a[0][0][: 2**31], out=k['out'][0][: 2**31]), real(a[0][0][: 2**22], out=k['out'][0][2**31 :]))"
    )
    put_fault("nd.abs", f"{wrapped} and k['out']")
    result = probe("2.0.0b1", "abs.axis")
    assert (result.outcome, result.memory) == ("wrong_result", "folded") and "at [0, 21" in result.detail


def test_an_operator_that_folding_would_make_wrong_gets_real_memory(probe, put_fault):
    # It adds 1 in place, and takes away what that made of a zero: an alias has had 1 added many times.
    fault = "real(*a, **k).__iadd__(1).__isub__(k['out'][300][0].copy())"
    put_fault("nd.relu", fault, above=0)
    result = probe("1.9.1", "relu.elements", SIZE)
    assert (result.outcome, result.memory) == ("passed", "real")


def test_real_memory_that_does_not_fit_is_skipped_with_the_amount(probe):
    result = probe("2.0.0b1", "relu.elements", real_memory=True, max_memory=GIB)
    assert (result.outcome, result.is_conclusive) == ("skipped", False)
    assert result.needs_bytes > 16 * GIB and "16.2 GiB" in result.detail


def test_on_a_device_arrays_are_real_and_filled_by_mxnet(probe, tmp_path, monkeypatch):
    """The CPU stands in for the GPU that this machine lacks."""
    monkeypatch.setenv(
        "PYTHONPATH", with_startup_code(tmp_path, "import mxnet; mxnet.gpu = mxnet.cpu")["PYTHONPATH"]
    )
    results = [
        probe("1.9.1", probe_id, 2**25, gpu=0) for probe_id in ("relu.axis_backward", "argmax.precision")
    ]
    assert [(result.outcome, result.memory) for result in results] == [
        ("passed", "real"),
        ("wrong_result", "real"),
    ]


@pytest.mark.slow
def test_an_api_that_the_build_lacks_does_not_count_against_it(probe):
    result = probe("1.5.1.post0", "dot.np_axis")
    assert (result.outcome, result.is_conclusive) == ("skipped", True)


@pytest.mark.parametrize(
    ("probe_id", "measured_gib"), [("topk.axis", 24), ("softmax_cross_entropy.axis_backward", 16)]
)
def test_a_known_workspace_is_skipped_with_the_amount_that_mxnet_takes(probe, probe_id, measured_gib):
    result = probe("2.0.0b1", probe_id, None, max_memory=2 * GIB)
    assert (result.outcome, result.skip_reason) == ("skipped", "memory")
    assert result.needs_bytes // GIB == measured_gib


@pytest.mark.parametrize("operator", ["relu", "argmax"])
def test_a_hidden_workspace_is_skipped_with_the_amount_in_real_memory_too(probe, put_fault, operator):
    put_fault(f"nd.{operator}", "kept.append(numpy.ones(2**27)) or time.sleep(600)")
    result = probe("2.0.0b1", f"{operator}.elements", SIZE, real_memory=True, max_memory=600 * MIB)
    assert (result.outcome, result.skip_reason) == ("skipped", "memory")
    assert GIB < result.needs_bytes < GIB + 600 * MIB


@pytest.mark.parametrize("outcome", ["crashed", "raised", "wrong_result"])
def test_a_case_that_is_under_2_to_the_31_already_is_not_told_to_stay_so(outcome):
    def remedies(name):
        probe = plan.find(name)
        measured = Measured(probe, Trial(probe, probe.size).result(outcome, ""))
        return from_probes([measured], {"mxnet": {"features": {"INT64_TENSOR_SIZE": True}}})[0].remedies

    assert "under 2^31" in remedies("one_hot.elements")[0].text
    assert [remedy.commands for remedy in remedies("one_hot.under_limit")] == [
        (("lt-doctor", "probe", "one_hot.under_limit", "--find-limit"),)
    ]
