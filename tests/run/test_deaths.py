"""What the report says of a job that has died."""

from types import SimpleNamespace

import pytest

from lt_doctor.commands.run import oom_killer
from lt_doctor.commands.run.oom_killer import Counts
from lt_doctor.units import GIB


def test_a_heap_that_batch_norm_has_damaged_is_traced_to_its_line(job):
    code = """
        x = nd.ones((2, 3000000))
        gamma, beta, mean, var = (nd.ones(2) for _ in range(4))
        with autograd.record():
            y = nd.BatchNorm(x, gamma, beta, mean, var)
        z = nd.ones(5) + 1
        print(y.asnumpy().sum())
    """
    ran = job("1.9.1", code, "--on-error", "warn")
    assert ran.status not in (0, 1) and ran.job["exit_status"] == ran.status
    assert ran.ids == ["shape.mismatch"] and ran.blames("shape.mismatch", "nd.BatchNorm")
    assert ran.line("nd.BatchNorm") in [call["where"] for call in ran.job["last_calls"]]
    assert ran.job["peak_bytes"] > 24_000_000


@pytest.mark.slow
def test_an_error_of_a_queued_call_is_traced_past_the_line_that_met_it(job):
    code = """
        x = nd.ones((2, 3), dtype="float16")
        y = nd.dot(x, x.T)
        z = nd.ones(5) + 1
        print(y.asnumpy())
    """
    ran = job("1.9.1", code, "--on-error", "warn")
    assert (ran.status, ran.ids) == (1, ["call.unsupported"]) and "MXNetError" in ran.job["ending"]
    assert ran.blames("call.unsupported", "nd.dot")


def test_an_uncaught_error_is_explained_as_its_log_would_be(job):
    ran = job("1.9.1", "nd.empty((2**16, 2**16))")
    assert (ran.status, ran.ids) == (1, ["build.int32-sizes"])


def test_a_crash_that_no_call_repeats_is_not_blamed_on_one(job):
    ran = job("1.9.1", "nd.ones(3).wait_to_read()\nos.abort()")
    assert (ran.status, ran.job["signal"], ran.ids) == (134, "SIGABRT", ["crash.native"])
    assert [(call["operator"], call["where"]) for call in ran.job["last_calls"]] == [("_ones", "train.py:3")]
    assert "NaiveEngine" in ran.finding("crash.native")["remedies"][0]["text"]


def test_a_kill_from_outside_is_no_lack_of_memory(job):
    ran = job("1.9.1", "nd.ones(3).wait_to_read()\nos.system(f'kill -9 {os.getpid()}')")
    assert (ran.status, ran.job["signal"], ran.ids) == (137, "SIGKILL", [])
    assert "from outside" in ran.job["ending"] and not ran.report["complete"]


@pytest.mark.parametrize(
    ("after", "held_gib", "words", "severity"),
    [
        (Counts(1, 1), 1, "by the kernel's OOM killer", "error"),
        (Counts(0, 1), 1, "from outside: ", None),
        (Counts(0, 0), 9, "from outside: ", "warning"),
        (Counts(None, 1), 9, "by the kernel's OOM killer", "error"),
        (Counts(None, 1), 1, "cannot be told", None),
        (Counts(None, None), 9, "cannot be told", "warning"),
    ],
)
def test_the_oom_killer_is_known_by_the_kernels_counts_and_the_memory(after, held_gib, words, severity):
    history = SimpleNamespace(last_bytes=held_gib * GIB, samples=[], limit_bytes=10 * GIB, bound_by="cgroup")
    killer = oom_killer.killer(Counts(0, 0), after, history)
    assert words in killer.words and (killer.finding and killer.finding.severity) == severity


def test_the_count_of_the_jobs_own_cgroup_is_read(tmp_path):
    files = {
        "proc/self/cgroup": "0::/job\n",
        "proc/self/mountinfo": "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n",
        "sys/fs/cgroup/job/memory.events": "low 0\noom 4\noom_kill 3\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert oom_killer.count(str(tmp_path)).in_cgroup == 3
