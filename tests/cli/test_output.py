import json
import os
import resource
import socket
import subprocess

import pytest

from lt_doctor.cli import destinations, output
from lt_doctor.errors import InputError
from lt_doctor.report import Finding, Report

WARNED = Report(findings=(Finding("precision.index", "warning", "measured", "argmax is off by one"),))


@pytest.mark.parametrize(
    ("name", "format", "expected"),
    [("r.json", None, "json"), ("R.MD", None, "markdown"), ("r.log", None, "text"), ("r.md", "json", "json")],
)
def test_the_extension_sets_the_format_unless_one_is_named(tmp_path, name, format, expected):
    assert output.choose(format, str(tmp_path / name)).format == expected
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("chosen", "code"),
    [({}, 0), ({"fail_on": "warning"}, 1), ({"fail_on": "warning", "ignore": ("precision.index",)}, 0)],
)
def test_fail_on_and_ignore_set_the_exit_code(tmp_path, chosen, code):
    assert output.Output("json", str(tmp_path / "r.json"), **chosen).deliver(WARNED) == code
    assert "precision.index" in (tmp_path / "r.json").read_text()


def test_a_report_is_redacted_unless_the_user_says_not_to(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    report = Report(facts={"python": {"executable": "/home/someone/venv/bin/python"}})
    for redact in (True, False):
        output.Output("json", str(tmp_path / "r.json"), redact=redact).deliver(report)
        assert ("someone" in (tmp_path / "r.json").read_text()) is not redact


@pytest.mark.parametrize("name", ["missing/r.json", ".", "new/", "x" * 300, "/proc/r.json"])
def test_an_unwritable_file_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="Cannot write --output"):
        output.choose(None, os.path.join(tmp_path, name))


def test_an_unwritable_file_is_found_before_any_worker_starts(cli, tmp_path):
    python = tmp_path / "python"
    python.write_text('#!/bin/sh\ntouch "$0.started"\n')
    python.chmod(0o755)
    done = cli("check", "--python", python, "--output", tmp_path / "missing/r.json")
    assert done.returncode == 2
    assert "its folder does not exist" in done.stderr
    assert list(tmp_path.iterdir()) == [python]


def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    target, link = tmp_path / "r.json", tmp_path / "latest.json"
    target.write_text("old")
    target.chmod(0o600)
    link.symlink_to(target)
    destinations.replace(str(link), "new")
    assert (target.read_text(), target.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


def test_a_log_that_the_shell_appends_to_is_not_replaced(cli, tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as stream:
        cli("list", "argmax.precision", "--output", "/dev/stdout", capture_output=False, stdout=stream)
    assert log.read_text().startswith("earlier\nprobe")


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        ({}, 0),
        ({"SLURM_PROCID": "12"}, 12),
        ({"PMI_RANK": "3", "SLURM_PROCID": "0"}, 3),
        ({"PMIX_RANK": "4"}, 4),
        ({"OMPI_COMM_WORLD_RANK": "7", "SLURM_PROCID": "1"}, 7),
        ({"PMI_RANK": "", "SLURM_PROCID": "2"}, 2),
    ],
)
def test_host_and_rank_are_filled_in_and_their_folder_made(tmp_path, monkeypatch, variables, rank):
    for name in destinations.RANK_VARIABLES:
        monkeypatch.setenv(name, variables.get(name, ""))
    path = destinations.prepare("--output", str(tmp_path / "reports/{host}-{rank}-{other}.json"))
    assert path == str(tmp_path / f"reports/{socket.gethostname()}-{rank}-{{other}}.json")
    assert (tmp_path / "reports").is_dir()


def test_when_the_disk_fills_the_old_file_stays_and_the_report_goes_to_stdout(cli, stock, tmp_path):
    old = tmp_path / "r.json"
    old.write_text("old")
    done = cli(
        *("check", "--level", "quick", *stock, "--output", old),
        env={"PYTHONDONTWRITEBYTECODE": "1"},  # Python would cache cut-off bytecode
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert json.loads(done.stdout)["facts"]["mxnet"]["version"] == "1.9.1"
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "old")


def test_a_full_stdout_is_one_line_and_exit_2(cli):
    with open("/dev/full", "w") as full:
        done = cli("list", capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "No space left" in done.stderr


def test_a_closed_pipe_is_silent_and_keeps_the_verdict(cli, stock):
    reading, writing = os.pipe()
    os.close(reading)
    arguments = ("check", "--level", "quick", *stock, "--require", "INT64_TENSOR_SIZE")
    done = cli(*arguments, capture_output=False, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, "")


@pytest.mark.parametrize("arguments", [("--help",), ("--version",), ("check", "-h")])
def test_help_on_a_full_disk_is_one_line_and_exit_2(cli, arguments):
    with open("/dev/full", "w") as full:
        done = cli(*arguments, capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


@pytest.mark.parametrize(
    "arguments",
    [
        ("explain", "in/x.json", "-o", "in/x.json"),
        ("explain", "in/x.json", "-o", "link"),
        ("explain", "-o", "hard"),
        ("compare", "other", "in/x.json", "-o", "./in/../in/x.json"),
        ("show", "in/x.json", "-o", "link"),
        ("compare", "in", "-o", "in/x.json"),
        ("preflight", "--model", "in/x.json", "-o", "in/x.json"),
        ("preflight", "--data", "link", "-o", "in/x.json"),
    ],
)
def test_an_input_is_never_overwritten(cli, tmp_path, arguments):
    (tmp_path / "in").mkdir()
    precious = tmp_path / "in/x.json"
    precious.write_text("Segmentation fault")
    (tmp_path / "link").symlink_to(precious)
    os.link(precious, tmp_path / "hard")
    with precious.open() as stdin:
        done = cli(*arguments, cwd=tmp_path, stdin=stdin)
    assert (done.returncode, precious.read_text()) == (2, "Segmentation fault")
    assert "is also an input" in done.stderr
