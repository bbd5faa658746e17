"""Memory over time. No job here holds more than about 600 MiB."""

import pytest

from lt_doctor.commands.run import growth, memory_history
from lt_doctor.render.job import chart
from lt_doctor.units import GIB, MIB

from ..cli.running import with_startup_code
from ..marks import slow


def history_of(mib_at, seconds=100, **per_second):
    """Sampled once a second. Its counters rise evenly."""
    history, rates = (
        memory_history.MemoryHistory("nowhere"),
        {"calls": 100, "waits": 1, "backward_passes": 1, **per_second},
    )
    history.limit_bytes, history.bound_by = 2 * GIB, "cgroup"
    for second in range(seconds):
        counts = {name: rate * second for name, rate in rates.items()}
        counters = {"new_calls": 0, "new_parameters": 0, "calls_since_wait": 0, "kept": {}, **counts}
        history._add(memory_history.Sample(second, *[int(mib_at(second) * MIB)] * 2, counters))
    return history


@pytest.mark.parametrize(
    "mib_at",
    [
        lambda second: 500,
        lambda second: 200 + 30 * min(second, 25),
        lambda second: 1000 - 800 * 0.9**second,
        lambda second: 200 + 50 * (second % 10),
        lambda second: 200 if second < 70 else 900 + second / 100,
    ],
    ids=["flat", "warm-up", "levelling off", "sawtooth", "one jump"],
)
def test_what_is_no_growth(mib_at):
    assert growth.find(history_of(mib_at)) is None


def test_a_model_that_is_still_being_built_is_no_growth():
    assert growth.find(history_of(lambda second: 200 + 4 * second, new_parameters=3)) is None


@pytest.mark.slow
def test_growth_that_was_said_while_the_job_ran_is_in_its_report_though_it_has_ended(job, tmp_path):
    said_early = "import lt_doctor.commands.run.supervisor as s; s._GROWTH_SAID_AFTER_SECONDS = 1"
    code = (
        LEAKS["arrays"]
        + "\n        del history\n        for _ in range(300): nd.ones(1).asnumpy(); time.sleep(0.02)"
    )
    ran = job(
        "1.9.1", code, env=with_startup_code(tmp_path, f"import sys\nif sys.argv[0] == '-m': {said_early}")
    )
    assert "[memory.growth]" in ran.stderr and ran.ids == ["memory.growth"]


def test_growth_has_its_rate_and_the_time_until_the_limit():
    found = growth.find(history_of(lambda second: 200 + 4 * second))
    assert "4 MiB a second" in found.summary.replace(".0", "") and found.subject == "other"
    assert "(cgroup) in 6 min" in found.evidence[-1]


@pytest.mark.parametrize(
    ("kind", "counts"), [("pool", {"new_calls": 30}), ("queue", {"waits": 0, "calls_since_wait": 100})]
)
def test_the_kind_follows_from_what_the_job_did_meanwhile(kind, counts):
    assert growth.find(history_of(lambda second: 200 + 4 * second, **counts)).subject == kind


def test_a_history_of_days_is_kept_in_a_few_samples_with_its_peak():
    history = history_of(lambda second: 1500 if second == 100_000 else 500, seconds=200_000)
    assert len(history.samples) <= 512 and max(history.chart()["samples"]) == 1500 * MIB
    assert "limit" in chart({"memory": history.chart()})[0]


# Each is paced by the clock, and keeps its memory until the end.
LEAKS = {
    "arrays": """
        history = []
        for step in range(150):
            history.append(nd.ones(2**19))
            nd.waitall()
            time.sleep(0.02)
    """,
    "queue": """
        x = nd.ones((1000, 1000))
        for _ in range(1500):
            nd.dot(x, x, out=x)
        for step in range(150):
            nd.array(numpy.ones(2**19, "float32")) + x[0, :1]
            time.sleep(0.02)
        os._exit(0)
    """,
    "pool": """
        for step in range(150):
            nd.ones(2**18 + 1024 * step).wait_to_read()  # past 2 MiB, the pool rounds sizes up
            time.sleep(0.02)
    """,
}


@pytest.mark.parametrize(
    ("kind", "version"), [("arrays", "1.9.1"), slow("queue", "1.9.1"), slow("pool", "2.0.0b1")]
)
def test_a_real_job_that_grows(job, cli, kind, version):
    ran = job(version, LEAKS[kind])
    assert (ran.status, ran.ids) == (0, ["memory.growth"]) and ran.finding("memory.growth", kind)
    if kind == "arrays":
        assert ran.blames("memory.growth", "history.append")
        for form in ("text", "markdown"):
            assert " limit " in cli("show", "report.json", "--format", form).stdout
