"""Recorded steps, replayed on real wheels."""

import os
import stat
import subprocess
import zipfile

import pytest

from ..cli.running import ROOT
from .conftest import FORMAT_1, Edited

slow = pytest.mark.slow


@pytest.mark.parametrize(
    "version", ["2.0.0b1", *(pytest.param(each, marks=slow) for each in ("1.5.1.post0", "1.6.0", "1.9.1"))]
)
def test_the_first_format_replays_as_the_same(replay, version):
    replayed = replay(FORMAT_1, version)
    replayed.assert_the_same()
    assert (replayed.step["same_calls"], replayed.step["differing_calls"]) == (12, 0)


def test_each_changed_call_is_one_finding_and_numpy_takes_a_side(replay, mxnet, tmp_path):
    edited = Edited()
    edited.scale(edited.call("sum")["outputs"][0], 2)
    edited.scale(edited.call("Convolution")["input_gradients"][1], 0.5)
    edited.call("softmax")["attributes"]["sharpness"] = "2"
    edited.call("square")["operator"] = "cube"
    edited.call("tanh").update(operator="_cvimread", attributes={"filename": str(tmp_path / "secret.png")})
    edited.description["recorded_on"]["box"] = "another"
    replayed = replay(edited.save(compression=zipfile.ZIP_DEFLATED), "1.9.1", "--repro", "repro.py")

    attribute, operator, output, gradient = (each["summary"] for each in replayed.findings)
    assert attribute == "softmax at mixed.py:43 is given sharpness=2, which this MXNet lacks"
    assert replayed.findings[0]["remedies"][0]["verified"]
    assert operator == "cube at mixed.py:43 is an operator that this MXNet lacks"
    assert output == "sum at mixed.py:43 is right here, and was 50% off where it was recorded"
    assert gradient.startswith("The gradient of Convolution at mixed.py:42, conv_fwd is right here")
    assert "Calls of _cvimread were not made" in replayed.notes
    assert "another box" in replayed.step["cost"]
    assert (replayed.status, replayed.report["complete"]) == (1, False)
    assert stat.S_IMODE(os.stat("repro.py").st_mode) == 0o600
    assert "sharpness" in subprocess.run([mxnet("1.9.1"), "repro.py"], capture_output=True, text=True).stderr


@slow
def test_an_up_convolution_with_a_bias_differs_on_1_7_at_that_layer(run, replay, mxnet):
    run(
        "--steps", 1, "--record", "step.npz", "--", mxnet("1.9.1"), ROOT / "docs/examples/unet.py"
    ).assert_clear()
    replayed = replay("step.npz", "1.7.0.post2", "--repro", "repro.py")
    (finding,) = replayed.findings
    assert (replayed.status, replayed.names) == (1, ["result.wrong:deconvolution"])
    assert finding["summary"].startswith("Deconvolution at unet.py:29, up_fwd is ")
    assert finding["summary"].endswith("off here, and was right where it was recorded")
    assert finding["remedies"][0]["verified"]
    assert "where it was recorded" in replayed.step["cost"]
    assert [subprocess.run([mxnet(each), "repro.py"]).returncode for each in ("1.7.0.post2", "1.9.1")] == [
        1,
        0,
    ]


@slow
def test_what_an_older_release_lacks_is_found(record, replay):
    record("2.0.0b1", "numpy_api.py").assert_clear()
    replay("step.npz", "2.0.0b1").assert_the_same()
    older = replay("step.npz", "1.5.1.post0")
    assert older.status == 1
    assert {each["id"] for each in older.findings} == {"call.unsupported"}
    assert all(" at train.py:" in each["summary"] for each in older.findings)


@slow
def test_a_call_that_ends_a_worker_is_one_finding_and_the_others_are_compared(replay):
    edited = Edited()
    edited.call("Convolution")["attributes"]["num_group"] = "0"  # MXNet divides by it
    replayed = replay(edited.save(), "1.9.1")
    (finding,) = replayed.findings
    assert finding["summary"].endswith("crashes here, and ran where it was recorded")
    assert (replayed.status, replayed.step["same_calls"]) == (1, 11)


@slow
def test_a_fault_that_only_the_whole_step_has_is_found(job, replay):
    code = """
        norm = gluon.nn.BatchNorm()
        norm.initialize()
        norm.collect_params(".*gamma|.*beta").setattr("grad_req", "add")
        with autograd.record():
            loss = norm(nd.random.normal(shape=(4, 3, 5, 5))) * nd.random.normal(shape=(4, 3, 5, 5))
        loss.backward()
    """
    job("1.9.1", code, "--record", "step.npz").assert_clear()
    replayed = replay("step.npz", "1.6.0")
    assert (replayed.status, replayed.names) == (1, ["result.wrong:graph"])
    assert replayed.step["differing_calls"] == 0


@slow
def test_a_wrong_gradient_is_found_by_the_slope_and_cured(job, replay, mxnet):
    code = """
        layer = gluon.nn.Conv2D(64, 3, strides=2, padding=1, groups=64, use_bias=False)
        layer.initialize()
        with autograd.record():
            y = layer(nd.random.normal(shape=(2, 64, 38, 38)))
        y.backward(nd.random.normal(shape=y.shape))
    """
    job("1.9.1", code, "--record", "step.npz").assert_clear()
    (finding,) = replay("step.npz", "1.7.0.post2", "--repro", "repro.py").findings
    assert finding["summary"].startswith("The gradient of Convolution at train.py:")
    assert finding["summary"].endswith("off here, and was right where it was recorded")
    assert finding["remedies"][0]["verified"]
    assert [subprocess.run([mxnet(each), "repro.py"]).returncode for each in ("1.7.0.post2", "1.9.1")] == [
        1,
        0,
    ]
