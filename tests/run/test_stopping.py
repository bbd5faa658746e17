"""A stop loses no work, and is never half made."""

import fcntl
import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from ..cli.running import PATIENCE_SECONDS, started
from ..marks import slow

PRELUDE = """
        def wrong():
            return nd.softmax(nd.ones((8, 32000), dtype="float16"))
        weight = nd.ones(3)
        weight.attach_grad()
        def step():
            with autograd.record():
                loss = (weight * weight).sum()
            loss.backward()
"""
LEFT_TO_FINISH = {
    "it has trained": "for _ in range(6): step()\n        wrong()",
    "it has read results": "for _ in range(11): (weight + 1).asnumpy()\n        wrong()",
    "it has repeated a call": "for _ in range(200): weight += 1\n        wrong()",
    "it writes a file": "with open('checkpoint', 'wb') as file: wrong()",
    "its parent has trained": (
        "for _ in range(6): step()\n        nd.waitall()\n"
        "        if os.fork() == 0: wrong(); os._exit(0)\n        os.wait()"
    ),
}
STOPPED = {
    "it is in its first steps": "for _ in range(5): step()\n        wrong()",
    "it has only loaded data": (
        "for _ in range(300): (nd.array([1]) / 255).asnumpy()\n        step()\n        wrong()"
    ),
    "its files are logs and streams": (
        "import sys, tempfile\n"
        "        log, sys.stderr, scratch = open('log', 'a'), open('err', 'w'), tempfile.TemporaryFile()\n"
        "        wrong()"
    ),
    "a handler passes the stop on": (
        "try: wrong()\n        except BaseException:\n            step()\n            raise"
    ),
}


@pytest.mark.parametrize("why", LEFT_TO_FINISH)
def test_a_job_with_work_to_lose_is_told_at_once_finishes_and_exits_1(job, why):
    ran = job("1.9.1", f"{PRELUDE}        {LEFT_TO_FINISH[why]}\n        print('saved')")
    assert (ran.status, ran.stdout, ran.ids) == (1, "saved\n", ["precision.accumulation"])
    assert "[precision.accumulation]. The job " in ran.stderr and "left to finish" in ran.notes
    assert (ran.job["stopped"], ran.job["exit_status"], ran.report["complete"]) == (False, 0, True)


@pytest.mark.parametrize("why", STOPPED)
def test_a_job_with_nothing_to_lose_is_stopped(job, why):
    ran = job("1.9.1", f"{PRELUDE}        {STOPPED[why]}\n        print('went on')")
    assert (ran.status, ran.stdout, ran.job["stopped"]) == (1, "", True)


def test_a_dry_run_is_stopped_at_any_step(job):
    ran = job(
        "1.9.1", f"{PRELUDE}        {LEFT_TO_FINISH['it has trained']}\n        print(1)", "--steps", 99
    )
    assert (ran.status, ran.stdout) == (1, "")


def test_a_crash_is_stopped_however_long_the_job_has_worked(job):
    code = """
        for _ in range(9): step()
        try:
            with autograd.record():
                nd.BatchNorm(nd.ones((2, 3000000)), *(nd.ones(2) for _ in range(4))).wait_to_read()
        finally:
            print("saved")
    """
    ran = job("1.9.1", PRELUDE + code)
    assert (ran.status, ran.stdout, ran.ids) == (1, "saved\n", ["shape.mismatch"])


SWALLOWERS = {
    "a bare except": """
        for batch in range(3):
            try:
                wrong()
                print("done")
            except:
                continue
    """,
    "a callback of MXNet's": """
        def update(key, gradient, stored):
            wrong()
            print("done")
        store = mx.kv.create("local")
        store.init(0, weight)
        store._set_updater(update)
        store.push(0, weight)
    """,
    "a handler that raises another error": """
        try:
            wrong()
            print("done")
        except:
            raise TypeError("Invalid type")
    """,
    "a clean-up": """
        try:
            pass
        finally:
            wrong()
            print("done")
    """,
    "suppress": """
        import contextlib
        with contextlib.suppress(BaseException):
            wrong()
            print("done")
    """,
}


@pytest.mark.parametrize("swallower", SWALLOWERS)
def test_where_a_stop_would_be_swallowed_nothing_is_skipped_and_it_comes_at_the_next_line(job, swallower):
    ran = job("1.9.1", f"{PRELUDE}{SWALLOWERS[swallower]}\n        print('checkpoint')")
    assert (ran.status, ran.stdout, ran.ids) == (1, "done\n", ["precision.accumulation"])
    assert ran.job["stopped"] and "Traceback" not in ran.stderr


def test_a_stop_that_was_swallowed_unforeseen_is_made_again(job):
    code = """
        exec("def quietly(work):\\n try: work()\\n except: pass")
        quietly(wrong)
        print("checkpoint")
    """
    ran = job("1.9.1", PRELUDE + code)
    assert (ran.status, ran.stdout) == (1, "")


@pytest.mark.parametrize("before", ["", "signal.signal(signal.SIGINT, signal.SIG_IGN)"])
def test_a_fault_in_a_thread_stops_the_job_and_the_main_thread_cleans_up(run, script, mxnet, before):
    script(f"""
        import signal, threading, time
        {before}
        from mxnet import nd
        def wrong():
            nd.softmax(nd.ones((8, 32000), dtype="float16"))
        try:
            threading.Thread(target=wrong).start()
            time.sleep(100)
        finally:
            wrong()
            print("cleaned up")
    """)
    ran = run("--", mxnet("1.9.1"), "train.py")
    assert (ran.status, ran.stdout) == (1, "cleaned up\n")


@pytest.mark.parametrize("seconds", [1, slow(35)])
def test_a_clean_up_takes_its_time_and_the_launcher_is_ended_only_after_it(run, script, mxnet, seconds):
    script(f"""
        import time
        from mxnet import nd
        try:
            nd.softmax(nd.ones((8, 32000), dtype="float16"))
        finally:
            time.sleep({seconds})
            nd.softmax(nd.ones((8, 32000), dtype="float16"))
            print("saved")
    """)
    ran = run("--", "timeout", "999", "sh", "-c", f"{mxnet('1.9.1')} train.py; echo the next command")
    assert (ran.status, ran.stdout) == (1, "saved\n")


@pytest.mark.parametrize(
    "handler",
    ["save(); os._exit(0)", "raise SystemExit", "asked.append(1)"],
    ids=["saves", "exits", "sets a flag"],
)
def test_a_job_that_is_told_to_end_does_not_wait_for_the_lock_of_the_box(script, mxnet, lock, handler):
    script(f"""
        import os, signal
        from mxnet import nd
        asked = []
        def save():
            print("saved", (nd.ones(7) * 3).asnumpy().sum(), flush=True)
        def on_term(*_):
            {handler}
        signal.signal(signal.SIGTERM, on_term)
        print(os.getpid(), flush=True)
        try:
            nd.empty(2**28 + 1, dtype="int8").max()
        finally:
            save()
    """)
    with open(lock, "w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with started("run", "--", mxnet("1.9.1"), "train.py") as doctor:
            pid = int(doctor.stdout.readline())
            assert any("Waiting for another lt-doctor" in line for line in doctor.stderr)
            os.kill(pid, signal.SIGTERM)
            assert doctor.communicate(timeout=PATIENCE_SECONDS)[0] == "saved 21.0\n"


def test_after_ctrl_c_the_command_dies_of_it_so_that_a_shell_loop_ends():
    with started("run", "--", "sh", "-c", "echo ready; exec sleep 100", start_new_session=True) as doctor:
        doctor.stdout.readline()
        os.killpg(doctor.pid, signal.SIGINT)
        assert "SIGINT" in doctor.communicate(timeout=PATIENCE_SECONDS)[1]
        assert doctor.returncode == -signal.SIGINT


@pytest.mark.parametrize(("death", "lives_on"), [(signal.SIGKILL, False), (signal.SIGSEGV, True)])
def test_a_job_ends_with_a_command_that_is_killed_but_not_with_one_that_crashes(tmp_path, death, lives_on):
    job = "trap '' TERM; sleep 1; echo $$; sleep 6; touch finished"
    with started("run", "--", "sh", "-c", job, env={"TMPDIR": str(tmp_path)}) as doctor:
        process = psutil.Process(int(doctor.stdout.readline()))
        doctor.send_signal(death)
        doctor.communicate(timeout=PATIENCE_SECONDS)
    while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.05)
    assert Path("finished").exists() == lives_on


GUARDED = """
import warnings, lt_doctor
from mxnet import nd
warnings.simplefilter("ignore")
def wrong():
    return nd.softmax(nd.ones((8, 32000), dtype="float16"))
def attempt(block):
    done = []
    try:
        with lt_doctor.guard():
            block(done)
            done.append("end")
        print("silent", done)
    except lt_doctor.PreflightError:
        print("raised", done)
def swallows(done):
    for batch in range(3):
        try:
            wrong()
            done.append(batch)
        except Exception:
            continue
def has_worked(done):
    for _ in range(20):
        (nd.ones(2) + 1).asnumpy()
    wrong()
def expects_it(done):
    try:
        wrong()
    except lt_doctor.PreflightError:
        done.append("caught")
for block in (swallows, has_worked, expects_it):
    attempt(block)
try:
    with lt_doctor.guard():
        try:
            wrong()
        except Exception:
            print("skipped")
except lt_doctor.PreflightError:
    print("raised at the end")
"""


def test_a_guarded_block_skips_nothing_and_never_ends_in_silence(script, mxnet, tool_path):
    environment = {**os.environ, "PYTHONPATH": tool_path}
    done = subprocess.run([mxnet("1.9.1"), script(GUARDED)], env=environment, capture_output=True, text=True)
    said = ["raised [0]", "raised ['end']", "silent ['caught', 'end']", "raised at the end"]
    assert done.stdout.splitlines() == said, done.stderr


TWO_FAULTS = """
        class Net(gluon.HybridBlock):
            def hybrid_forward(self, F, x):
                return F.softmax(x), F.log_softmax(x)
        net = Net()
        net.hybridize()
        for _ in range({steps}): step()
        net(nd.ones((8, 32000), dtype="float16"))
"""


@pytest.mark.parametrize(("steps", "subjects"), [(0, ["softmax"]), (6, ["softmax", "log_softmax"])])
def test_a_graph_is_judged_up_to_its_first_fault_only_if_that_stops_the_job(job, steps, subjects):
    ran = job("1.9.1", PRELUDE + TWO_FAULTS.format(steps=steps))
    assert [each["subject"] for each in ran.report["findings"]] == subjects
    assert ("only up to its first fault" in ran.notes) == ran.job["stopped"] == (not steps)
