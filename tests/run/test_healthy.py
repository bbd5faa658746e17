"""A healthy job comes out clear, with the results that it has alone."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from .. import environments
from ..cli.running import DOCTOR, MPI_SETTINGS, PATIENCE_SECONDS
from ..installs import patients
from ..marks import slow

HEALTHY = Path(__file__).with_name("jobs") / "healthy.py"


@pytest.mark.parametrize("version", [slow("1.5.1.post0"), "1.9.1", slow("2.0.0b1")])
def test_results_and_random_numbers_are_the_same_bit_for_bit(run, mxnet, version):
    alone = subprocess.run([mxnet(version), HEALTHY], capture_output=True, text=True, check=True)
    ran = run("--fail-on", "warning", "--", mxnet(version), HEALTHY)
    ran.assert_clear()
    assert ran.stdout == alone.stdout and "in place" in alone.stdout
    assert ran.job["backward_passes"] == (4 if version == "2.0.0b1" else 6)
    assert ran.report["workload"]["calls"]["small"] > 20


def test_steps_end_a_module_that_a_shell_script_has_started(run, script, mxnet):
    script("""
        from mxnet import autograd, nd
        w = nd.ones(3)
        w.attach_grad()
        try:
            for step in range(10**6):
                with autograd.record():
                    y = (w * w).sum()
                y.backward()
                print("updated", step)
        finally:
            print("cleaned up")
    """)
    ran = run("--steps", 2, "--", "sh", "-c", f"{mxnet('1.9.1')} -m train; echo the next command")
    ran.assert_clear()
    assert ran.stdout.splitlines() == ["updated 0", "updated 1", "cleaned up"]
    assert ran.job["backward_passes"] == 2


def test_a_job_on_python_3_6_is_guarded_where_the_tool_is_not_installed(run, script):
    python = patients.download("3.6")
    wheels = ["--no-index", "--find-links", str(patients.WHEELS)]
    python = environments.environment(
        "python-3.6-mxnet", python, [*wheels, "--upgrade", "pip"], [*wheels, "mxnet"]
    )
    script("""
        import importlib.util, sys, numpy
        from mxnet import nd
        print(sys.version_info[:2], importlib.util.find_spec("lt_doctor"), (nd.ones(2) + 1).asnumpy())
        nd.argmax(nd.ones((1, 4096), dtype="float16"), axis=1)
    """)
    ran = run("--", python, "train.py")
    assert (ran.status, ran.stdout, ran.ids) == (1, "(3, 6) None [2. 2.]\n", ["precision.index"])
    assert [probe["outcome"] for probe in ran.report["probes"]] == ["passed"] * 3 + ["wrong_result"]


@pytest.mark.skipif(not shutil.which("mpirun"), reason="Open MPI is not installed")
def test_each_rank_has_its_own_report(script, mxnet):
    script("""
        import os, numpy
        from mxnet import nd
        nd.array(numpy.array([2**24 + int(os.environ["OMPI_COMM_WORLD_RANK"])]))
    """)
    guarded = [*DOCTOR, "run", "--on-error", "warn", "--output", "{rank}.json", "--"]
    subprocess.run(
        ["mpirun", "--bind-to", "none", "-n", "2", *guarded, mxnet("1.9.1"), "train.py"],
        env={**os.environ, **MPI_SETTINGS},
        stdin=subprocess.DEVNULL,
        timeout=PATIENCE_SECONDS,
        check=True,
    )
    reports = [json.loads(Path(f"{rank}.json").read_text()) for rank in (0, 1)]
    assert [[each["id"] for each in report["findings"]] for report in reports] == [[], ["precision.index"]]
    assert reports[0]["complete"]


def test_an_executor_may_convert_its_head_gradient_and_have_one_array_under_two_names(job):
    code = """
        x, first, second = map(mx.sym.var, ("x", "first", "second"))
        weight = nd.array([1, 2, 3], dtype="float64")
        arguments = {"x": weight + 1, "first": weight, "second": weight}
        gradients = {name: nd.zeros_like(weight) for name in arguments}
        executor = (x * first * second).bind(mx.cpu(), arguments, gradients)
        for head in (nd.ones(3, dtype="float64"), nd.ones(3)):
            executor.forward(is_train=True)
            executor.backward(head)
            print(gradients["first"].asnumpy())
    """
    ran = job("1.9.1", code)
    ran.assert_clear()
    assert ran.stdout == "[ 2.  6. 12.]\n" * 2


def test_a_graph_with_a_numpy_operator_is_left_to_the_job(job):
    code = """
        operator = mx.operator.NumpyOp()
        executor = operator.get_symbol(mx.sym.var("x")).bind(mx.cpu(), [nd.ones(2)])
        print(executor.forward()[0].asnumpy())
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.stdout, ran.ids, ran.report["complete"]) == (0, "[1. 1.]\n", [], False)
