"""The doctor on a box that is not a developer's. Signals and broken outputs have files of their own."""

import json
import os
import resource
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from ..installs.patients import link, site_packages
from .running import ROOT, Terminal, started, wait_for

GIANT = "broadcast_add.output"
NOBODY = 65534


def outcomes(report):
    return {probe["id"]: probe["outcome"] for probe in report["probes"]}


@pytest.fixture
def public_python(mxnet):
    """The system's Python, with the tool and MXNet, in a folder that any user can read but not write."""
    patient = site_packages(mxnet("1.9.1"))
    system = shutil.which(patient.parent.name, path=os.defpath)
    if system is None:
        pytest.skip(f"the system has no {patient.parent.name} that another user could run")
    ours = Path(sysconfig.get_path("purelib"))
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        subprocess.run([system, "-m", "venv", "--without-pip", folder], check=True)
        target = site_packages(f"{folder}/bin/python")
        packages = ("click", "cpuinfo", "packaging", "platformdirs", "psutil")
        needed = [ROOT / "lt_doctor", *(ours / name for name in packages)]
        unused = shutil.ignore_patterns("include", "pip", "scipy*", "setuptools", "tests", "*.pth")
        for source, name in [(patient, ""), *((path, path.name) for path in needed)]:
            shutil.copytree(source, target / name, ignore=unused, copy_function=link, dirs_exist_ok=True)
        yield f"{folder}/bin/python"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user; all tests run without it")
def test_a_user_without_root_or_a_home_folds_a_giant_under_a_lock_that_root_made(public_python):
    folder = Path(public_python).parents[1]
    (folder / "lock").touch(0o644)

    def as_nobody(*arguments):
        return subprocess.run(
            [public_python, "-m", "lt_doctor", *arguments],
            cwd=folder,
            env={"HOME": "/nonexistent", "PATH": os.defpath, "LT_DOCTOR_LOCK": str(folder / "lock")},
            preexec_fn=lambda: (os.setgroups([]), os.setgid(NOBODY), os.setuid(NOBODY)),
            capture_output=True,
            encoding="utf-8",
        )

    done = as_nobody("check", "--only", GIANT, "--format", "json")
    assert (done.returncode, done.stderr) == (0, "")
    report = json.loads(done.stdout)
    assert [(probe["outcome"], probe["memory"]) for probe in report["probes"]] == [("refused", "folded")]
    assert report["facts"]["unknown"] == {}

    done = as_nobody("check", "--output", "report.json")
    assert done.returncode == 2
    assert done.stderr == "lt-doctor: Cannot write --output report.json: Permission denied.\n"


def limited_to(gib):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (int(gib * 2**30),) * 2)


@pytest.mark.slow
def test_ulimit_v_skips_the_giant_runs_the_rest_and_blames_no_operator(cli, stock):
    arguments = ("check", "--only", GIANT, "--only", "split_and_load.sparse", *stock, "--format", "json")
    done = cli(*arguments, preexec_fn=limited_to(8))
    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr, report["verdict"]) == (3, "", "inconclusive")
    assert outcomes(report) == {GIANT: "skipped", "split_and_load.sparse": "passed"}
    assert 0 < report["facts"]["memory"]["address_space_bytes"] < 8 * 2**30


def test_a_ulimit_v_too_tight_to_import_mxnet_is_named_and_is_no_all_clear(cli, stock):
    done = cli("check", "--only", "argmax.precision", *stock, preexec_fn=limited_to(0.25))
    assert done.returncode in (1, 3), done.stderr
    assert "ulimit -v" in done.stdout
    assert done.stderr == ""


@pytest.mark.slow
def test_a_full_disk_refuses_the_output_early_and_does_not_stop_the_probes(stock, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("no mount namespace to make a small disk in")
    script = """
        mount -t tmpfs -o size=16k tmpfs "$PWD" && cd "$PWD" || exit 77
        echo old > report.json; cat /dev/zero > filler 2>/dev/null
        export HOME=$PWD TMPDIR=$PWD XDG_CACHE_HOME=$PWD LT_DOCTOR_LOCK=$PWD/lock
        "$@" --output report.json; echo "exit $?:" $(ls -A) $(cat report.json) >&2
        "$@" --format json
    """
    check = [sys.executable, "-m", "lt_doctor", "check", "--only", GIANT, *stock]
    command = ["unshare", "-rm", "sh", "-c", script, "sh", *check]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    if done.returncode == 77:
        pytest.skip("a small disk could not be mounted")
    assert done.stderr.splitlines() == [
        "lt-doctor: Cannot write --output report.json: No space left on device.",
        "exit 2: filler report.json old",
    ]
    assert (done.returncode, outcomes(json.loads(done.stdout))) == (0, {GIANT: "refused"})


@pytest.mark.slow
def test_two_doctors_take_turns_at_a_giant_and_a_killed_one_gives_its_turn_up(stock, pause):
    arguments = ("check", "--only", GIANT, *stock, "--format", "json")
    env = {**pause.env, "TERM": "xterm"}
    with started(*arguments, env=env) as first, Terminal() as terminal:
        worker = pause.wait()
        with started(*arguments, env=env, stderr=terminal.device) as second:
            wait_for(lambda: "waiting for another" in terminal.shown().lower(), "the second doctor to wait")
            assert list(pause.workers()) == [worker]
            first.kill()
            pause.release()
            terminal.shown_by(second)
            assert (second.returncode, outcomes(json.load(second.stdout))) == (0, {GIANT: "refused"})


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_paths_with_spaces_accents_and_quotes_work_in_any_locale(cli, mxnet, tmp_path, locale):
    folder = tmp_path / "Zoë's données $HOME"
    folder.mkdir()
    (folder / "mon env").symlink_to(Path(mxnet("1.9.1")).parents[1])
    env = {"LC_ALL": locale, "PYTHONUTF8": "0", "HOME": str(folder)}
    probe = ("probe", "argmax.precision", "--size", "1e5", "--repro", "~/répro 1.py", "--no-redact")
    done = cli(*probe, "--python", folder / "mon env", "--output", "résumé 1.json", cwd=folder, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(os.listdir(folder)) == ["mon env", "répro 1.py", "résumé 1.json"]
    report = json.loads((folder / "résumé 1.json").read_text(encoding="utf-8"))
    assert outcomes(report) == {"argmax.precision": "passed"}
    assert "'s donn" in report["facts"]["mxnet"]["path"]

    shown = cli("show", "résumé 1.json", cwd=folder, env=env)
    assert (shown.returncode, shown.stderr) == (0, "")
    assert shown.stdout.isascii() is (locale == "C")
