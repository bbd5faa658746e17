"""Workers in a container that the kernel kills as a whole. The cgroup's files are made up; MXNet is real."""

import os
import signal
from pathlib import Path

import pytest

import lt_doctor
from lt_doctor.engine.verdicts import verdict
from lt_doctor.patient import watchdog
from lt_doctor.patient.locate import Patient
from lt_doctor.patient.process import Worker
from lt_doctor.units import GIB, MIB

from ..cli.running import PATIENCE_SECONDS, is_gone, wait_for
from .test_memory import MEMINFO, v2

LOAD = "mxnet.survey.imports.load"


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Return a function that sets how much room is left in the cgroup above ours."""
    monkeypatch.setattr(watchdog, "_ROOT", str(tmp_path))

    def leave(room_bytes, oom_group=1):
        pod = {"memory.max": 4 * GIB, "memory.current": 4 * GIB - room_bytes, "memory.oom.group": oom_group}
        files = v2("/pod/job", **{f"pod/{name}": value for name, value in pod.items()})
        for name, content in {"proc/meminfo": MEMINFO, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "draft").write_text(f"{content}\n")
            (tmp_path / "draft").replace(tmp_path / name)

    return leave


def test_a_worker_that_nobody_waits_for_is_ended_when_the_job_takes_the_room(container, mxnet):
    container(3 * GIB)
    with Worker(Patient(mxnet("1.9.1"))) as worker:
        assert worker.ask(LOAD, timeout=PATIENCE_SECONDS).status == "returned"
        score = Path(f"/proc/{worker._process.pid}/oom_score_adj").read_text()
        assert score == Path("/proc/self/oom_score_adj").read_text()
        container(200 * MIB)
        wait_for(lambda: is_gone(worker._process.pid), "the worker to be ended")
        found = verdict(worker.ask(LOAD, timeout=PATIENCE_SECONDS))
    assert (found.outcome, found.skip_reason) == ("skipped", "memory")


def test_another_death_is_not_put_down_to_memory(container, mxnet):
    container(3 * GIB)
    with Worker(Patient(mxnet("1.9.1"))) as worker:
        os.kill(worker._process.pid, signal.SIGSEGV)
        assert worker.wait(timeout=PATIENCE_SECONDS).returncode == -signal.SIGSEGV


def test_without_an_oom_group_a_worker_may_use_the_margin(container, mxnet):
    container(200 * MIB, oom_group=0)
    with Worker(Patient(mxnet("1.9.1"))) as worker:
        assert worker.ask(LOAD, timeout=PATIENCE_SECONDS).status == "returned"


def test_where_the_import_does_not_fit_the_install_is_not_blamed(container):
    container(100 * MIB)
    report = lt_doctor.check(level="quick")
    assert report.verdict == "inconclusive" and report.facts["mxnet"]["imports"] is None
    assert "lack of memory" in report.notes[0]
