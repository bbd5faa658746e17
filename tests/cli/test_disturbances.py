"""What happens to a run from outside says nothing about MXNet."""

import fcntl
import json
import os
import signal
import subprocess
import time

import pytest

from lt_doctor.engine.verdicts import verdict
from lt_doctor.patient import deaths
from lt_doctor.patient.locate import Patient
from lt_doctor.patient.process import Worker

from ..marks import slow
from .running import is_gone, started, wait_for, with_startup_code

CHECK = ("check", "--only", "argmax.precision", "--format", "json")


def skipped(doctor):
    report = json.loads(doctor.communicate()[0])
    assert (doctor.returncode, report["complete"]) == (3, False)
    assert [finding["id"] for finding in report["findings"] if finding["basis"] == "measured"] == []
    (probe,) = report["probes"]
    return probe["outcome"], probe["skip_reason"], probe["detail"]


@pytest.mark.parametrize(
    "number", [signal.SIGTERM, signal.SIGKILL, slow(signal.SIGINT), slow(signal.SIGUSR1)]
)
def test_a_worker_that_is_ended_from_outside_is_a_skipped_probe(stock, pause, number):
    with started(*CHECK, *stock, env=pause.env) as doctor:
        os.kill(pause.wait(), number)
        outcome, reason, detail = skipped(doctor)
    assert (outcome, reason) == ("skipped", "ended_from_outside") and number.name in detail


def test_sigkill_is_a_lack_of_memory_where_the_kernel_has_counted_a_kill(mxnet, monkeypatch):
    """The counter stands in for an OOM killer, which no test may call up."""
    monkeypatch.setattr(deaths, "oom_kills", iter([7, 8]).__next__)
    with Worker(Patient(mxnet("1.9.1"))) as worker:
        os.kill(worker._process.pid, signal.SIGKILL)
        assert verdict(worker.ask("mxnet.survey.imports.load", timeout=60)).outcome == "out_of_memory"


def test_an_import_that_is_ended_from_outside_is_no_broken_install(cli, stock, tmp_path):
    hook = "lambda event, args: event == 'import' and args[0] == 'mxnet.base' and os.kill(os.getpid(), 15)"
    env = with_startup_code(tmp_path, f"import os, sys; sys.addaudithook({hook})")
    done = cli("check", "--level=quick", "--format=json", *stock, env=env)
    report = json.loads(done.stdout)
    assert (done.returncode, report["findings"], report["facts"]["mxnet"]["imports"]) == (3, [], None)
    assert "SIGTERM from outside" in report["notes"][0]


@pytest.mark.parametrize("whole_job", [True, slow(False)])
def test_a_suspended_job_has_not_timed_out(stock, pause, whole_job):
    with started(*CHECK, *stock, "--timeout=4", env=pause.env) as doctor:
        os.kill(pause.wait(), signal.SIGSTOP)
        if whole_job:
            doctor.send_signal(signal.SIGSTOP)
            time.sleep(4.5)
            doctor.send_signal(signal.SIGCONT)
        assert skipped(doctor)[:2] == ("skipped", "suspended")


def test_a_preflight_keeps_nothing_of_a_worker_that_was_ended(cli, stock, tmp_path):
    kill = tmp_path / "kill"
    code = f"""
import os, mxnet
if os.path.exists({str(kill)!r}):
    mxnet.gluon.utils.split_and_load = lambda *a, **k: os.kill(os.getpid(), 15)
"""
    env = {**with_startup_code(tmp_path, code), "XDG_CACHE_HOME": str(tmp_path)}
    kill.touch()
    assert cli("preflight", "--shape=8x8:csr", *stock, env=env).returncode == 3
    kill.unlink()
    assert cli("preflight", "--shape=8x8:csr", *stock, env=env).returncode == 0


def test_the_wait_for_the_lock_is_said_once_and_bounded_and_small_probes_still_run(cli, stock, lock):
    with lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        done = cli(*CHECK, "--only=broadcast_add.output", "--lock-timeout=0.5", *stock)
    outcomes = [probe["skip_reason"] or probe["outcome"] for probe in json.loads(done.stdout)["probes"]]
    assert (done.returncode, outcomes) == (3, ["not_reached", "wrong_result"])
    assert done.stderr.count("\n") == done.stderr.count("Waiting for another lt-doctor") == 1


def test_from_a_program_ctrl_c_ends_the_workers_and_reaches_the_caller(mxnet, tool_path, pause):
    code = """
import signal, lt_doctor
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    lt_doctor.check(only="argmax.precision")
except KeyboardInterrupt:
    input("interrupted\\n")
"""
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([tool_path, pause.env["PYTHONPATH"]])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([mxnet("1.9.1"), "-c", code], env=env, **pipes) as caller:
        worker = pause.wait()
        caller.send_signal(signal.SIGINT)
        assert caller.stdout.readline() == "interrupted\n"
        wait_for(lambda: is_gone(worker), "the worker to be ended")
        caller.communicate("\n")


@pytest.mark.parametrize("module", ["lt_doctor.cli.signals", "click", "lt_doctor.engine.session"])
def test_ctrl_c_during_our_imports_is_no_traceback(tmp_path, module):
    finder = f"""
import os, sys
class Finder:
    def find_spec(name, *_):
        if name == {module!r}:
            os.kill(os.getpid(), 2)
sys.meta_path.insert(0, Finder)
"""
    with started("check", env=with_startup_code(tmp_path, finder)) as doctor:
        assert (doctor.communicate()[1].strip(), doctor.returncode) == ("", 130)
