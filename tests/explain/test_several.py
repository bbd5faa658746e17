"""Several logs, or a folder of ranks, give one report."""

import gzip
import os

import pytest

from lt_doctor.commands.explain import explain
from lt_doctor.errors import InputError
from lt_doctor.render.text import plain

from .logs import TRAINING, ids

GPU = "cudaMalloc failed: out of memory\n"


@pytest.fixture
def folder(tmp_path):
    def fill(files):
        for name, content in files.items():
            path = tmp_path / "zq7" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / "zq7")

    return fill


def test_the_rank_that_failed_is_named_and_the_launchers_kills_are_no_cause(folder):
    ranks = {f"rank{n}.log": TRAINING + "exited on signal 9\n" for n in range(12)}
    report = explain(folder({**ranks, "rank7.log": gzip.compress((TRAINING + GPU).encode())}))
    assert ids(report) == ["memory.gpu"] and report.complete
    assert report.findings[0].evidence == (f"rank7.log, line 4: {GPU.strip()}",)
    assert "zq7" not in str(report.to_dict())


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("[10:00:01]", "[10:00:05]"),
        ("[23:59:58]", "[00:00:03]"),
        ("2021-03-04 18:00:00", "2021-03-05 09:00:00"),
    ],
)
def test_the_first_cause_by_the_clock_comes_first(folder, early, late):
    logs = {"a.log": f"{late} {GPU}", "b.log": f"{TRAINING}{early} Too many open files\n"}
    assert ids(explain(folder(logs))) == ["limit.open-files", "memory.gpu"]


def test_without_a_clock_an_error_comes_before_an_ending(folder):
    path = folder({"a.log": "Segmentation fault: 11\n", "b.log": TRAINING + GPU})
    assert ids(explain(f"{path}/a.log", f"{path}/b.log")) == ["memory.gpu", "crash.native"]


def test_one_message_in_many_logs_is_quoted_once(folder):
    path = folder({f"rank.{n}/stderr": GPU for n in (2, 10, 11)})
    (finding,) = explain(path, f"{path}/rank.2/stderr").findings
    assert finding.evidence == (f"stderr (rank 2), line 1 (and in 2 more of the logs): {GPU.strip()}",)


def test_what_is_no_log_is_passed_over_with_a_note(folder):
    saved = plain(explain(folder({"old.log": "Illegal instruction"})))
    others = {
        "net.params": bytes(range(256)),
        "train.py": "raise MemoryError",
        "empty": "",
        "said.txt": saved,
    }
    path = folder({"old.log": GPU, ".git/HEAD": "segfault", **others})
    os.mkfifo(f"{path}/pipe")
    report = explain(path)
    assert ids(report) == ["memory.gpu"] and report.complete
    assert all(name in report.notes[0] for name in (*others, "pipe"))


def test_a_log_that_cannot_be_read_leaves_the_report_incomplete(folder):
    report = explain(folder({"a.log": GPU, "b.log.gz": gzip.compress(GPU.encode())[:11]}))
    assert ids(report) == ["memory.gpu"] and not report.complete and "b.log.gz" in report.notes[0]


def test_a_misspelt_name_and_a_folder_without_a_log_are_refused(folder):
    path = folder({"net.params": bytes(range(256))})
    with pytest.raises(InputError, match="Cannot find a log"):
        explain(path)
    with pytest.raises(InputError, match="No such file"):
        explain(path, f"{path}/rank0.log")


def test_no_input_is_overwritten(cli, folder):
    path = folder({"a.log": GPU, "deep/b.log": GPU})
    for inputs in ([path], [f"{path}/a.log", f"{path}/deep/b.log"]):
        assert cli("explain", *inputs, "--output", f"{path}/deep/b.log").returncode == 2
    with open(f"{path}/deep/b.log") as log:
        assert log.read() == GPU
