"""`check --time-limit` and `--resume`."""

import fcntl
import json
import signal

import click
import pytest

from lt_doctor.cli.values import DURATION

from .running import is_gone, started, wait_for, with_startup_code

QUICK, HELD = "split_and_load.sparse", "argmax.precision"


def by_id(report):
    return {probe["id"]: probe for probe in report["probes"]}


@pytest.fixture(scope="module")
def finished(cli, stock):
    return cli("check", *stock, "--only", QUICK, "--format=json").stdout


@pytest.fixture
def saved(finished, tmp_path):
    """A report with one verdict, marked so that a second run would show, and one probe left."""
    report = json.loads(finished)
    report["probes"][0]["seconds"] = 123.0
    report["probes"].append(
        {"id": "batch_norm.allocation", "outcome": "skipped", "skip_reason": "not_reached"}
    )
    path = tmp_path / "report.json"
    path.write_text(json.dumps({**report, "complete": False, "verdict": "inconclusive"}))
    return path


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), ("90s", 90), ("5m", 300), ("5 Min", 300), ("1.5h", 5400), ("1h30m", 5400)],
)
def test_a_time_is_read_as_people_type_it(text, seconds):
    assert DURATION.convert(text, None, None) == seconds


@pytest.mark.parametrize("text", ["", "0", "-5m", "5ms", "m", "1h30", "5:00", "nan"])
def test_what_is_no_length_of_time_is_refused(text):
    with pytest.raises(click.BadParameter, match="like 90s, 5m"):
        DURATION.convert(text, None, None)


def test_the_time_limit_ends_a_running_probe_and_says_what_is_left(cli, stock, pause):
    done = cli("check", *stock, "--only", HELD, "--time-limit=10s", "--format=json", env=pause.env)
    report = json.loads(done.stdout)
    assert (done.returncode, by_id(report)[HELD]["skip_reason"]) == (3, "not_reached")
    assert "1 probe left" in report["notes"][0]
    assert all(map(is_gone, pause.workers()))


def test_the_time_limit_ends_the_wait_for_another_doctor(cli, stock, lock):
    with lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        done = cli("check", *stock, "--only=numpy_copy.elements", "--time-limit=1s", timeout=120)
    assert done.returncode == 3 and "the time limit ran out first" in done.stdout


def test_resume_runs_only_what_is_left_and_may_replace_its_report(cli, stock, saved):
    done = cli("check", *stock, "--resume", saved, "--output", saved)
    report = json.loads(saved.read_text())
    assert (done.returncode, report["complete"], by_id(report)[QUICK]["seconds"]) == (0, True, 123)
    assert [probe["outcome"] for probe in report["probes"]] == ["passed", "passed"]


def test_resume_gets_one_verdict_further_however_short_its_time_limit(cli, stock, saved):
    done = cli("check", *stock, "--resume", saved, "--time-limit=0.01s", "--format=json")
    assert by_id(json.loads(done.stdout))["batch_norm.allocation"]["outcome"] == "passed"


def test_a_saved_fault_is_kept_and_its_untried_cure_is_tried(cli, stock, saved):
    report = json.loads(saved.read_text())
    report["probes"][1:] = []
    report["probes"][0].update(outcome="wrong_result", detail="as saved")
    saved.write_text(json.dumps(report))
    findings = json.loads(cli("check", *stock, "--resume", saved, "--format=json").stdout)["findings"]
    (found,) = (finding for finding in findings if finding["id"] == "sparse.densified")
    assert "as saved" in found["evidence"][0] and found["remedies"][0]["verified"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda report: report["facts"]["mxnet"].update(version="1.8.0"), "was 1.8.0, is 1.9.1"),
        (lambda report: report["facts"]["cpu"].update(model="Other"), "the processor"),
        (lambda report: report.update(command="preflight"), "a report of `check`"),
        (lambda report: report.update(level="quick"), "quick level"),
        (lambda report: report.update(level="other"), "no level 'other'"),
        (lambda report: report.update(tool_version="0.0.0"), "lt-doctor 0.0.0"),
        (lambda report: report["probes"][0].update(id="a.b"), "no probe 'a.b'"),
    ],
)
def test_a_report_of_something_else_is_refused_and_left_as_it_is(cli, stock, saved, change, said):
    report = json.loads(saved.read_text())
    change(report)
    saved.write_text(json.dumps(report))
    done = cli("check", *stock, "--resume", saved, "--output", saved)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and said in done.stderr
    assert json.loads(saved.read_text()) == report


def test_verdicts_of_the_cpu_do_not_stand_for_a_gpu(cli, stock, saved):
    done = cli("check", *stock, "--resume", saved, "--device=gpu")
    assert done.returncode == 2 and "--device cpu" in done.stderr


def test_an_early_interrupt_loses_none_of_the_saved_verdicts(stock, saved, tmp_path):
    begun = tmp_path / "begun"
    hang = f"import sys, time\nif 'mxnet-' in sys.prefix: open({str(begun)!r}, 'w'); time.sleep(300)"
    env = with_startup_code(tmp_path, hang)
    with started("check", *stock, "--resume", saved, "--output", saved, env=env) as doctor:
        wait_for(begun.exists, "the patient to start")
        doctor.send_signal(signal.SIGINT)
        doctor.communicate()
    assert by_id(json.loads(saved.read_text()))[QUICK]["seconds"] == 123
