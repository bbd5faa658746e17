"""The job's own values. Each job holds many cases, since a start of MXNet takes longer than any of them."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from ..marks import slow
from ..run.test_healthy import HEALTHY

JOBS = Path(__file__).with_name("jobs")


def marks_in(path):
    """Return the number of each line that ends in a comment, by that comment."""
    lines = enumerate(path.read_text().splitlines(), 1)
    return {found[1]: number for number, line in lines if (found := re.search(r"  # (\S+)$", line))}


def words_of(finding):
    return "\n".join(
        [finding["summary"], *finding["evidence"], *(each["text"] for each in finding["remedies"])]
    )


@pytest.mark.parametrize(("version", "count"), [("1.9.1", 17), slow("2.0.0b1", 8), slow("1.6.0", 17)])
def test_each_way_to_spoil_the_weights_is_stopped_and_traced_to_its_line(mxnet, tool_path, version, count):
    path = Path(shutil.copy(JOBS / "spoilt.py", "."))
    environment = {**os.environ, "PYTHONPATH": tool_path}
    done = subprocess.run([mxnet(version), path], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    said = json.loads(done.stdout)
    assert list(said["outcomes"].values()) == ["stopped"] * count, said
    found = {each["subject"]: words_of(each) for each in said["report"]["findings"]}
    lines = dict(list(marks_in(path).items())[:count])
    assert found.keys() == lines.keys(), found
    for subject, line in lines.items():
        assert re.search(rf"spoilt\.py:{line}\b", found[subject]), found[subject]
        assert "are still finite" in found[subject], found[subject]
    assert "log made an infinity at step 2" in found["log"] and "Its input there is 0." in found["log"]
    assert "in the backward pass" in found["sqrt"] and "The loss is finite" in found["sqrt"]
    assert "NaN came in with the batch" in found["batch"] and "at [1, 0], in 3 of 12" in found["batch"]
    assert "Lower the learning rate" in found["divergence"]
    assert "A stop puts back" in found["log1p"] and "the old values" in found["arccosh"]
    assert "just above 1" in found["arccosh"] and "log(x + 1e-12)" in found["log"]
    if "exp" in lines:
        assert "overflowed float16" in found["exp"] and "wholly masked" in found["softmax"]
        assert "origin is unknown" in found["unknown"] and "epsilon" in found["optimizer"]


def test_bad_ids_and_what_is_read_are_traced_to_their_lines(run, mxnet):
    path = Path(shutil.copy(JOBS / "bad_ids.py", "train.py"))
    ran = run("--on-error", "warn", "--", mxnet("1.9.1"), path)
    found = {f"{each['id']}:{each['subject']}": each for each in ran.report["findings"]}
    lines = marks_in(path)
    assert (ran.status, found.keys()) == (0, lines.keys()), ran.stderr
    for name, line in lines.items():
        assert re.search(rf"train\.py:{line}\b", words_of(found[name])), found[name]
        assert found[name]["severity"] == ("warning" if "non-finite" in name else "error"), found[name]
    assert "the id 10 at step 7, for an axis of 10" in found["value.index:embedding"]["summary"]
    assert "count from 1" in words_of(found["value.index:pick"])
    assert "count from 1" not in words_of(found["value.index:take"])


def test_values_that_are_meant_give_no_finding_and_stay_the_same_bit_for_bit(run, mxnet):
    command = mxnet("1.9.1"), JOBS / "meant.py"
    ran = run("--", *command)
    assert ran.report["findings"] == []
    ran.assert_clear()
    assert ran.stdout == subprocess.check_output(command, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("is_hybrid", [False, True])
def test_on_mxnet_2_a_bad_label_is_found_and_one_that_is_ignored_is_not(job, is_hybrid):
    code = f"""
        class Net(gluon.HybridBlock):
            def __init__(self):
                super().__init__()
                self.words, self.loss = gluon.nn.Embedding(9, 3), gluon.loss.SoftmaxCrossEntropyLoss()
            def forward(self, words, labels):
                scores = self.words(words.reshape((-1,)))
                return self.loss(scores, labels, (labels >= 0).astype("float32").reshape((-1, 1)))
        net = Net()
        net.initialize()
        net.hybridize({is_hybrid})
        for step in range(4):
            with autograd.record():
                loss = net(mx.np.array([[1, 2]]), mx.np.array([-1, step]))
            loss.backward()
            print(step)
    """
    ran = job("2.0.0b1", code)
    assert (ran.status, ran.stdout, ran.ids) == (1, "0\n1\n2\n", ["value.index"]), ran.report["findings"]
    assert ran.blames("value.index", "return self.loss")


@pytest.mark.slow
def test_ids_that_a_library_has_rounded_name_its_line_and_the_cure_holds_for_a_module(job, tmp_path):
    library = tmp_path / "site-packages"
    library.mkdir()
    (library / "batching.py").write_text("import mxnet\ndef stack(rows): return mxnet.nd.array(rows)\n")
    code = """
        import batching
        ids, rows = numpy.array([2**24 + 1, 2**24 + 3]), 2**24 + 9
        def look_up(given):
            table = mx.sym.Embedding(mx.sym.var("data"), input_dim=rows, output_dim=1)
            module, batches = mx.mod.Module(table, label_names=[]), mx.io.NDArrayIter(given, batch_size=2)
            module.bind(batches.provide_data, for_training=False)
            module.init_params()
            module.predict(batches).asnumpy()
            print("looked up")
        look_up(nd.array(ids, dtype="int32"))
        look_up(batching.stack(ids))
    """
    ran = job("1.9.1", code, env={**os.environ, "PYTHONPATH": str(library)})
    finding = ran.finding("precision.index", "array")
    assert (ran.status, ran.stdout, finding["severity"]) == (1, "looked up\n", "error")
    assert f"batching.py:2, called from {ran.line('batching.stack')}" in words_of(finding)
    assert ran.line("sym.Embedding") in words_of(finding)


@pytest.mark.slow
def test_a_loop_that_never_waits_is_warned_of_the_queue_that_the_guard_hides(job):
    code = """
        weight, batch = nd.ones((1024, 1024)), numpy.ones((1024, 1024), "float32")
        weight.attach_grad()
        for _ in range(40):
            with autograd.record():
                loss = nd.dot(nd.array(batch), weight)
            loss.backward()
            weight -= 1e-6 * weight.grad
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.ids) == (0, ["memory.growth"]) and ran.finding("memory.growth", "queue")


@pytest.mark.slow
def test_a_job_with_a_custom_operator_ends_as_it_would_by_itself(job):
    shutil.copy(HEALTHY, ".")
    code = """
        import healthy  # which registers "double"
        def train(weight):
            weight.attach_grad()
            with autograd.record():
                loss = nd.Custom(weight + 1, op_type="double").square()
            loss.backward()
            print(weight.grad.asscalar())
        train(nd.ones(1))
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.stdout) == (0, "16.0\n")


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ("drawn.astype('float32').astype('int64')", ["precision.index"]),
        slow("drawn", []),
        slow("drawn // 2 * 2", []),
    ],
)
def test_ids_that_numpy_has_rounded_and_cast_back_show_by_their_gaps(job, ids, expected):
    code = f"""
        table = nd.zeros((2**24 + 2**22, 1), dtype="int8")
        for seed in range(8):
            drawn = numpy.random.RandomState(seed).randint(len(table) - 2, size=64)
            nd.take(table, nd.array({ids}, dtype="int64")).asnumpy()
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.ids) == (0, expected), ran.report["findings"]


@pytest.mark.parametrize("version", [slow("1.9.1"), slow("2.0.0b1")])
def test_the_steps_that_amp_skips_are_no_finding(job, version):
    code = """
        import importlib
        amp = importlib.import_module("mxnet.amp" if mx.__version__ >= "2" else "mxnet.contrib.amp")
        amp.init()
        F, net = mx.np if mx.__version__ >= "2" else nd, gluon.nn.Dense(1)
        net.initialize()
        trainer = gluon.Trainer(net.collect_params(), "sgd")
        amp.init_trainer(trainer)
        for _ in range(12):
            with autograd.record():
                with amp.scale_loss((net(F.ones((8, 4))) - 9) ** 2, trainer) as scaled:
                    autograd.backward(scaled)
            trainer.step(8)
        print(trainer._amp_loss_scaler.loss_scale < 2**12)
    """
    ran = job(version, code, "--on-error", "fix")  # the CPU has no dense layer in float16
    assert (ran.status, ran.stdout, ran.ids) == (0, "True\n", ["call.unsupported"]), ran.stderr
    assert ran.report["complete"], ran.notes
