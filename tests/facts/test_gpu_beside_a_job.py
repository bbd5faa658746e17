"""Workers and a job on one GPU. A CPU wheel and a stand-in driver take its place: no real GPU is used."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pynvml
import pytest

from lt_doctor.facts import gpu

PRELUDE = """
import json, os, warnings, mxnet as mx, lt_doctor
warnings.simplefilter("ignore")

def opened():
    with open(os.environ["STAND_IN_OPENED"]) as log:
        return [tuple(map(int, line.split())) for line in log]

def by_workers():
    return sorted({gpu for pid, gpu in opened() if pid != os.getpid()})

def is_held_by_a_worker():
    return any(pid != os.getpid() and os.path.exists(f"/proc/{pid}") for pid, _ in opened())
"""


@pytest.fixture
def script(plug_in, mxnet, tool_path, tmp_path, monkeypatch):
    """script("hx", code) runs the code on those GPUs, and returns its `result`."""

    def run(gpus, code, *launcher):
        (tmp_path / "opened").touch()
        (tmp_path / "pynvml.py").symlink_to(pynvml.__file__)
        plug_in(gpus, STAND_IN_OPENED=tmp_path / "opened", STAND_IN_ONE_VISIBLE=1, OMP_NUM_THREADS=1)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("PYTHONPATH", f"{Path(__file__).with_name('cpu_as_gpu')}{os.pathsep}{tool_path}")
        (tmp_path / "job.py").write_text(f"{PRELUDE}\n{textwrap.dedent(code)}\nprint(json.dumps(result))\n")
        done = subprocess.run(
            [*launcher, mxnet("1.9.1"), "job.py"], capture_output=True, text=True, cwd=tmp_path
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.mark.parametrize("library", ["nvml", "cuda"])
def test_either_library_tells_the_compute_mode(driver, library):
    assert [each.get("compute_mode") for each in driver("hx", [library])["gpus"]] == [None, "exclusive"]


@pytest.mark.parametrize(("only", "opened"), [(None, ["0", "2"]), (1, []), (2, ["2"])])
def test_free_memory_is_read_only_on_the_jobs_gpu_and_only_if_that_is_shared(plug_in, tmp_path, only, opened):
    (log := tmp_path / "opened").touch()
    plug_in("hxa", ["cuda"], STAND_IN_OPENED=log)
    gpu.collect(only=only)
    assert log.read_text().split()[1::2] == opened


def test_an_exclusive_gpu_is_left_to_the_job_and_the_report_says_what_went_unchecked(script):
    by_workers, total, report = script(
        "x",
        """
        with lt_doctor.guard() as guard:
            total = mx.nd.ones((4, 4), ctx=mx.gpu()).sum().asscalar()
        result = by_workers(), float(total), guard.report.to_dict()
        """,
    )
    assert (by_workers, total, report["findings"], report["complete"]) == ([], 16, [], False)
    assert "sum at job.py" in report["notes"][-1] and "gpu:0 is in exclusive mode" in report["notes"][-1]


def test_each_call_is_rehearsed_on_its_own_gpu_by_a_worker_that_then_ends(script):
    states, verdict = script(
        "haa",
        """
        with lt_doctor.guard() as guard:
            mx.nd.ones((4, 4), ctx=mx.gpu(1))
            states = [(by_workers(), is_held_by_a_worker())]
            mx.nd.zeros((4, 4), ctx=mx.gpu(2))
            states.append((by_workers(), is_held_by_a_worker()))
        result = states, guard.report.verdict
        """,
    )
    assert (states, verdict) == ([[[1], False], [[1, 2], False]], "clear")


@pytest.mark.slow
def test_visible_devices_count_as_they_were_when_the_job_first_used_a_gpu(script):
    assert script(
        "xhx",
        """
        with lt_doctor.guard() as guard:
            os.environ["CUDA_VISIBLE_DEVICES"] = "1"
            x = mx.nd.ones((4, 4), ctx=mx.gpu())
            os.environ["CUDA_VISIBLE_DEVICES"] = "2"
            os.environ["MXNET_SAFE_ACCUMULATION"] = "1"
            x.sum()
        result = by_workers(), guard.report.verdict
        """,
    ) == [[1], "clear"]


def test_run_follows_visible_devices_that_are_set_after_the_import(script):
    code = """
        os.environ["CUDA_VISIBLE_DEVICES"] = "1"
        mx.nd.ones((4, 4), ctx=mx.gpu())
        result = by_workers(), is_held_by_a_worker()
        """
    assert script("xh", code, sys.executable, "-m", "lt_doctor", "run", "--") == [[1], False]


def test_a_preflight_in_a_script_checks_sizes_and_memory_without_opening_an_exclusive_gpu(script):
    by_workers, report = script(
        "x",
        """
        net = mx.gluon.nn.Dense(4)
        net.initialize(ctx=mx.gpu())
        report = lt_doctor.preflight(model=net, inputs=[(8, 4)], train=True, device="gpu")
        result = by_workers(), report.to_dict()
        """,
    )
    assert (by_workers, report["findings"], report["complete"]) == ([], [], False)
    assert "No call was rehearsed" in report["notes"][0] and "exclusive mode" in report["notes"][0]
    assert report["workload"]["max_batch_by_index"] and report["facts"]["gpus"][0]["free_bytes"]


@pytest.mark.slow
def test_a_block_is_judged_where_its_parameters_are_unless_a_device_is_named(script):
    assert script(
        "ha",
        """
        def device(context, in_units=0, **named):
            net = mx.gluon.nn.Dense(4, in_units=in_units)
            if context:
                net.initialize(ctx=context)
            return lt_doctor.preflight(model=net, inputs=[(8, 4)], **named).workload["device"]

        result = [device(mx.gpu(1)), device(mx.gpu(1), 4), device(mx.gpu(1), device="cpu")]
        result += [device(mx.cpu()), device(None), by_workers()]
        """,
    ) == ["gpu:1", "gpu:1", "cpu", "cpu", "cpu", [1]]
