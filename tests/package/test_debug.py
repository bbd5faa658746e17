"""The debug trace tells what the tool did, keeps a user's values out, and is silent unless asked for."""

import os
import subprocess
import sys

import pytest

HOST = """
import logging, lt_doctor
logging.basicConfig(level=logging.DEBUG, format="host: %(name)s")
lt_doctor.check("quick")
"""
FAULTY = "from lt_doctor.cli import listing, main; listing.listing = lambda: 1 / 0; main()"


def python(code, *arguments, trace):
    env = {**os.environ, "LT_DOCTOR_DEBUG": str(trace)}
    return subprocess.run([sys.executable, "-c", code, *arguments], env=env, capture_output=True, text=True)


def test_the_trace_follows_the_workers_and_the_cache_and_holds_no_value_of_the_users(cli, mxnet, tmp_path):
    env = {"LT_DOCTOR_DEBUG": str(tmp_path / "trace"), "XDG_CACHE_HOME": str(tmp_path), "MXNET_ZQ7": "zq7"}
    for _ in range(2):
        done = cli("preflight", "--shape=zq7=8x8", "--python", mxnet("1.9.1"), env=env)
        assert (done.returncode, done.stderr) == (0, "")
    trace = (tmp_path / "trace").read_text()
    for event in (
        "started",
        "is asked for",
        "returned after",
        "ended",
        "waited",
        "miss: facts",
        "hit: facts",
    ):
        assert event in trace
    assert "zq7" not in trace.lower()


@pytest.mark.parametrize("trace", ["", "0", "1"])
def test_a_host_applications_logging_gets_nothing(trace):
    said = python(HOST, trace=trace).stderr
    assert "host: lt_doctor" not in said and bool(said) == (trace == "1")
    assert ("raised ModuleNotFoundError at main.py" in said) == (trace == "1")


def test_a_bug_of_ours_names_the_trace_and_leaves_its_traceback_there(tmp_path):
    done = python(FAULTY, "list", trace=tmp_path / "trace")
    assert done.returncode == 4 and "LT_DOCTOR_DEBUG" in done.stderr
    assert "ZeroDivisionError" in (tmp_path / "trace").read_text()


def test_a_trace_that_cannot_be_written_is_bad_input(cli, tmp_path):
    done = cli("list", env={"LT_DOCTOR_DEBUG": str(tmp_path / "no/trace")})
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "LT_DOCTOR_DEBUG" in done.stderr
