import json
import re

import pytest

from lt_doctor import __version__
from lt_doctor.cli.root import COMMANDS, root

from .running import ROOT, with_startup_code


def test_the_version_is_printed(cli):
    done = cli("--version")
    assert (done.returncode, done.stdout) == (0, f"lt-doctor {__version__}\n")


def test_no_command_shows_the_help_and_does_not_pass(cli):
    done = cli()
    assert done.returncode == 2
    assert all(f"\n  {name} " in done.stderr for name in COMMANDS)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["chek"], "Did you mean check?"),
        (["--nonsense"], "--nonsense"),
        (["check", "--level", "thorough"], "'quick'"),
        (["check", "--max-memory", "lots"], "--max-memory"),
        (["check", "--timeout", "nan"], "positive number of seconds"),
        (["check", "--device", "tpu"], "gpu:N"),
        (["check", "--python", "/no/such\npython"], "/no/such\\npython: no such file"),
        (["check", "--python", "/bin/false"], "not a working Python"),
        (["check", "--ignore", "build.int32"], "build.int32-sizes"),
        (["check", "--only", "nothing.*"], "nothing.*"),
        (["check", "--output", ""], "empty"),
        (["probe"], "Name probes, or give --call"),
        (["probe", "argmax.precison"], "Did you mean argmax.precision?"),
        (["probe", "argmax.precision", "--size", "-5"], "positive whole number"),
        (["probe", "argmax.precision", "batch_norm.params", "--repro", "r.py"], "one probe"),
        (["probe", "argmax.precision", "--repro", "r.py", "--output", "./r.py"], "both name"),
        (["list", "nothing.*"], "No probe matches"),
        (["completion"], "bash"),
    ],
)
def test_bad_usage_is_one_clear_line_and_exit_2(cli, tmp_path, arguments, said):
    done = cli(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1), done.stderr
    assert said in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_bug_of_ours_exits_4_with_its_traceback(cli, tmp_path):
    done = cli("list", "--format", "json", env=with_startup_code(tmp_path, "import json; del json.dumps"))
    assert done.returncode == 4
    assert "AttributeError" in done.stderr
    assert "a bug in lt-doctor" in done.stderr.splitlines()[-1]


@pytest.mark.slow
def test_a_fault_fails_probe_and_not_check(cli, stock):
    assert cli("probe", "argmax.precision", *stock, "--size", "2^24+1024").returncode == 1
    assert cli("check", "--only", "argmax.precision", *stock).returncode == 0


def test_a_repro_script_is_written_beside_the_report(cli, stock, tmp_path):
    done = cli(
        "probe",
        "argmax.precision",
        *stock,
        "--size",
        "1e5",
        "--repro",
        "r.py",
        "--format",
        "json",
        cwd=tmp_path,
    )
    (probe,) = json.loads(done.stdout)["probes"]
    assert (done.returncode, probe["outcome"], probe["elements"]) == (0, "passed", 100_000)
    assert "argmax" in (tmp_path / "r.py").read_text()


def test_list_has_the_same_probes_in_every_format(cli):
    listed = json.loads(cli("list", "batch_norm.*", "--level", "standard", "--format", "json").stdout)
    ids = [probe["id"] for probe in listed["probes"]]
    assert listed["schema_version"] == 1
    assert "batch_norm.training" in ids
    for format in ("text", "markdown"):
        shown = cli("list", "batch_norm.*", "--level", "standard", "--format", format).stdout
        assert re.findall(r"^(?:\| )?(\w+\.\w+) ", shown, re.MULTILINE) == ids


def test_a_json_check_imports_no_rich_and_no_other_command(cli, stock, tmp_path):
    tell = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    done = cli("check", "--level", "quick", *stock, "--format", "json", env=with_startup_code(tmp_path, tell))
    imported = set(done.stderr.split())
    assert "lt_doctor.commands.check" in imported
    assert not imported & {
        "mxnet",
        "numpy",
        "rich",
        "lt_doctor.commands.explain",
        "lt_doctor.commands.preflight",
    }


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_has_every_option(name):
    manual = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    flags = [flag for param in root.get_command(None, name).params for flag in param.opts if flag[:2] == "--"]
    assert f"`{name}" in manual
    assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", manual)] == []
