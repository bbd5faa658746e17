"""A job's own values against NumPy, and its whole step against its calls."""

import os
import subprocess
from pathlib import Path

import pytest

TRAINS = """
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Conv2D(4, 3), gluon.nn.BatchNorm(), gluon.nn.Dropout(0.5), gluon.nn.Dense(3))
    net.initialize()
    net.hybridize(static_alloc=True)
    x = nd.array(numpy.random.RandomState(0).rand(4, 2, 6, 6) + 7654.25)
    net(x)
    for _ in range(2):
        with autograd.record():
            y = net(x)
            loss = (y + nd.random.normal(shape=y.shape)).square()
        loss.backward()
    nd.waitall()
    folders = os.walk(os.environ["PYTHONPATH"].split(os.pathsep)[0])
    print([name for _, _, names in folders for name in names if name.endswith(".npz")])
"""


def steps(ran):
    return [each for each in ran.report["probes"] if each["call"]["operator"] == "graph"]


def test_a_healthy_step_is_compared_once_and_its_values_are_not_kept(job):
    first, second = (job("1.9.1", TRAINS) for _ in range(2))
    first.assert_clear()
    assert {each["detail"] for each in steps(first)} == {"right against the same step, call by call"}
    assert any(each["call"]["train"] for each in steps(first))
    assert first.report["workload"]["references"]["real_inputs"] >= 4
    assert all(each["cached"] for each in second.report["probes"])
    assert first.stdout == "[]\n"
    kept = [each for each in Path(os.environ["XDG_CACHE_HOME"]).rglob("*") if each.is_file()]
    assert not [each for each in kept if each.suffix == ".npz" or b"7654." in each.read_bytes()]


def test_what_the_job_does_with_a_call_decides_whether_it_is_a_fault(job):
    ran = job(
        "1.9.1",
        """
        nd.array(numpy.eye(40), dtype="uint8").sum().asnumpy()
        nd.array(numpy.full((20, 20), 9) + numpy.eye(20), dtype="uint8").sum().asnumpy()  # wraps
        mx.npx.set_np()
        x, w = mx.np.arange(12).reshape(3, 4), mx.np.ones((3, 4))
        w.attach_grad()
        with autograd.record():
            y = w * x.var()
        y.backward()
        with autograd.record():
            y = (w * x).std()  # needs a gradient
        y.backward()
        """,
        "--on-error=warn",
    )
    errors = [(each["id"], each["subject"], each["severity"]) for each in ran.report["findings"]]
    assert errors == [("precision.accumulation", "sum", "error"), ("result.wrong", "std", "error")]
    assert ran.blames("precision.accumulation", "# wraps") and ran.blames("result.wrong", "# needs")


@pytest.mark.slow
def test_a_sum_that_may_wrap_is_a_warning_where_its_values_are_too_large(job):
    ran = job("1.9.1", 'nd.zeros((3000, 3000), dtype="uint8").sum().asnumpy()')
    assert (ran.status, ran.finding("precision.accumulation")["severity"]) == (0, "warning")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "layer", "said"),
    [
        ("1.6.0", "gluon.nn.BatchNorm(); layer.collect_params().setattr('grad_req', 'add')", "gradient of"),
        ("1.9.1", "gluon.nn.BatchNorm(scale=False, center=False)", "never moves"),
    ],
)
def test_a_fault_of_the_whole_step_is_found(job, version, layer, said):
    ran = job(
        version,
        f"""
        layer = {layer}
        last, x = gluon.nn.Dense(2), nd.random.uniform(shape=(4, 3, 5, 5))
        layer.initialize(), last.initialize(), last(layer(x))
        with autograd.record():
            y = last(layer(x))
        y.backward()
        """,
    )
    assert ran.status == 1 and said in " ".join(ran.finding("result.wrong", "graph")["evidence"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("y.backward(nd.ones(2))", "shape.mismatch"),
        ("nd.pick(x, nd.array([]), axis=1).asnumpy()", "crash.zero-size"),
    ],
)
def test_misuse_that_mxnet_accepts_is_stopped(job, line, cause):
    code = f"x = nd.ones((3, 4))\nx.attach_grad()\nwith autograd.record():\n    y = x * 2\n{line}"
    ran = job("1.9.1", code)
    assert (ran.status, ran.ids) == (1, [cause])


@pytest.mark.slow
def test_a_gradient_that_is_wrong_only_outside_training_mode_is_found(job):
    ran = job(
        "1.7.0.post2",
        """
        x = nd.random.uniform(shape=(2, 8, 14, 14))
        x.attach_grad()
        with autograd.record(train_mode=False):
            y = nd.Pooling(x, kernel=(2, 2), stride=(2, 2), pool_type="max")
        y.backward(train_mode=False)
        """,
    )
    assert ran.status == 1 and ran.blames("result.wrong", "nd.Pooling")


@pytest.mark.slow
def test_guard_finds_a_fault_of_the_whole_step(mxnet, tool_path, script):
    code = """
        import lt_doctor
        from mxnet import autograd, gluon, nd
        layer, last = gluon.nn.BatchNorm(scale=False, center=False), gluon.nn.Dense(2)
        x = nd.random.uniform(shape=(4, 3, 5, 5))
        layer.initialize(), last.initialize(), last(layer(x))
        try:
            with lt_doctor.guard() as guard:
                with autograd.record():
                    y = last(layer(x))
                y.backward()
        except lt_doctor.PreflightError:
            print(guard.report.findings[0].subject, guard.report.workload["references"]["real_inputs"] > 0)
    """
    settings = {**os.environ, "PYTHONPATH": tool_path}
    done = subprocess.run([mxnet("1.9.1"), script(code)], env=settings, capture_output=True, text=True)
    assert done.stdout == "graph True\n", done.stderr


def test_a_gradient_that_is_just_the_heads_is_no_fault(job):
    code = """
        class Sum(gluon.HybridBlock):
            def hybrid_forward(self, F, a, b):
                return a + b

        net, a, b = Sum(), nd.arange(10), nd.arange(10)
        net.hybridize(inline_limit=0)
        a.attach_grad(), b.attach_grad()
        with autograd.record():
            y = net(a, b)
        y.backward(nd.ones(10) * 3)
        assert (a.grad.asnumpy() == 3).all()
    """
    job("1.9.1", code).assert_clear()
