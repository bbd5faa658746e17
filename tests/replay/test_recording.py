"""`run --record`: which step is saved, and that the job is none the worse for it."""

import os
import stat
import subprocess

import pytest

from .conftest import Edited

slow = pytest.mark.slow
_OPENS = (
    "import json, numpy; f = numpy.load('step.npz'); [f[k] for k in f]; json.loads(f['description'].item())"
)


def operators(path="step.npz"):
    return [each["operator"] for each in Edited(path).description["calls"]]


def test_a_step_is_saved_whole_and_for_its_owner_alone(record, replay, mxnet):
    ran = record("1.9.1", "mixed.py")
    ran.assert_clear()
    assert "It holds your weights, a batch of your data" in ran.stderr
    assert sorted(os.listdir()) == ["report.json", "step.npz", "train.py"]
    assert stat.S_IMODE(os.stat("step.npz").st_mode) == 0o600
    assert subprocess.run([mxnet("1.9.1"), "-c", _OPENS]).returncode == 0
    assert operators() == [each["operator"] for each in Edited().description["calls"]]
    step = Edited("step.npz")
    # The results of the Custom calls are the job's, and each call before one has a gradient.
    for source in (step.call("FullyConnected")["inputs"][0], step.call("broadcast_add")["inputs"][1]):
        assert any(step.members[f"{step.description['inputs'][source[1]]['array']}.npy"].partition(b"\n")[2])
    assert None not in [step.call(name)["input_gradients"][1] for name in ("Convolution", "Embedding")]


@pytest.mark.parametrize("is_relative", [False, pytest.param(True, marks=slow)])
def test_a_recording_names_no_folder_outside_the_jobs(run, mxnet, tmp_path_factory, is_relative):
    script = tmp_path_factory.mktemp("Ann Lee, private") / "my train.py"
    script.write_text("from mxnet import nd\nnd.softmax(nd.ones((8, 32000), dtype='float16')).asnumpy()")
    run("--record", "step.npz", "--", mxnet("1.9.1"), os.path.relpath(script) if is_relative else script)
    assert {each["where"] for each in Edited("step.npz").description["calls"]} == {"my train.py:2"}


@slow
@pytest.mark.parametrize("arguments", [(), ("predict",)])
def test_a_module_is_recorded_whether_or_not_it_trains(record, replay, arguments):
    record("1.9.1", "module.py", *arguments).assert_clear()
    assert operators().count("FullyConnected") >= 2
    assert bool(Edited("step.npz").description["heads"]) == (not arguments)
    replay("step.npz", "1.6.0").assert_the_same()


@slow
def test_the_step_with_a_fault_takes_the_place_of_a_healthy_one(job, replay, mxnet):
    code = """
        x = nd.ones((2, 3))
        x.attach_grad()
        with autograd.record():
            y = x * 2
        y.backward()
        words = nd.array(numpy.random.RandomState(0).randn(8, 32000), dtype="float16")
        nd.softmax(words / 4).asnumpy()
    """
    ran = job("1.9.1", code, "--record", "step.npz")
    assert (ran.status, operators()[-1]) == (1, "softmax")
    replayed = replay("step.npz", "1.9.1", "--repro", "repro.py")
    assert (replayed.status, replayed.names) == (1, ["precision.accumulation:softmax"])
    assert ran.line("softmax") in replayed.findings[0]["summary"]
    assert subprocess.run([mxnet("1.9.1"), "repro.py"]).returncode == 1


@slow
def test_a_call_that_fails_ends_the_recording(job, replay):
    code = """
        x = nd.relu(nd.ones((2, 3, 4, 4), dtype="float16"))
        weight = nd.ones((2, 3, 1, 1), dtype="float16")
        nd.Convolution(x, weight, kernel=(1, 1), num_filter=2, no_bias=True).asnumpy()
    """
    ran = job("1.9.1", code, "--record", "step.npz")
    assert (ran.status, operators()) == (1, ["relu", "Convolution"])
    (finding,) = replay("step.npz", "1.9.1").findings
    assert finding["summary"].endswith("raises an error here, as it did where it was recorded")


@slow
def test_a_step_that_is_too_large_is_refused_and_the_job_goes_on(job, tmp_path):
    (tmp_path / "step-3.npz").write_text("the last one")
    code = """
        (nd.ones(2) + 1).asnumpy()
        x = nd.ones((1024, 1024))
        x.attach_grad()
        with autograd.record():
            y = x
            for _ in range(200):
                y = y + 1
        y.backward()
        print("done", x.grad[0, 0].asscalar())
    """
    ran = job("1.9.1", code, "--record", "step-{rank}.npz", "--max-memory", "1G", env={"RANK": "3"})
    assert (ran.status, ran.stdout, ran.report["complete"]) == (0, "done 1.0\n", False)
    assert "too large: its arrays take about 1.6 GiB" in ran.notes
    assert (tmp_path / "step-3.npz").read_text() == "the last one"
    assert sorted(os.listdir()) == ["report.json", "step-3.npz", "train.py"]


@pytest.mark.parametrize("name", ["train.py", "report.json", "/dev/stdout", "nowhere/step.npz"])
def test_a_file_that_cannot_be_a_recording_is_refused_before_the_job_starts(cli, script, name):
    done = cli("run", "--record", name, "-o", "report.json", "--", "cat", script("print(1)"))
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert "--record" in done.stderr


@slow
def test_a_late_step_that_makes_a_nan_is_the_one_that_is_saved(job, replay):
    code = """
        net = gluon.nn.Dense(1, in_units=2)
        net.initialize()
        trainer = gluon.Trainer(net.collect_params(), "sgd")
        for step in range(9):
            with autograd.record():
                loss = nd.sqrt(net(nd.ones((2, 2))).abs() * nd.full((2, 1), 8 - step))
            loss.backward()
            trainer.step(2)
    """
    ran = job("1.9.1", code, "--record", "step.npz")
    assert (ran.ids, "the step with the fault" in ran.notes) == (["value.non-finite"], True)
    assert [each["id"] for each in replay("step.npz", "1.9.1").findings] == ["value.non-finite"]
