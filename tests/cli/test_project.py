"""[tool.lt-doctor] in pyproject.toml."""

import sys

import click
import pytest

from lt_doctor.cli import options
from lt_doctor.errors import InputError

TABLE = '[tool.lt-doctor]\nignore = ["precision.index@a.py"]\non-error = "warn"\nfail-on = "warning"\n'


@click.command()
@options.on_error
@options.report_options()
def command(on_error, output):
    return on_error, output.fail_on, output.ignore


def chosen(*words):
    return command.main(list(words), standalone_mode=False)


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "repository/src").mkdir(parents=True)
    (tmp_path / "repository/.git").mkdir()
    monkeypatch.chdir(tmp_path / "repository/src")
    return tmp_path / "repository/pyproject.toml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_table_is_found_from_a_folder_below_it_however_it_was_saved(project, encoding):
    project.write_bytes(TABLE.replace("\n", "\r\n").encode(encoding))
    (project.parent / "src/pyproject.toml").write_text("[project]\ndependencies = ['lt-doctor']\n")
    assert chosen() == ("warn", "warning", ("precision.index@a.py",))


def test_flags_win_and_their_patterns_are_added(project):
    project.write_text(TABLE)
    given = chosen("--on-error=stop", "--fail-on=error", "--ignore=memory.growth")
    assert given == ("stop", "error", ("memory.growth", "precision.index@a.py"))


def test_a_table_above_the_repository_and_a_damaged_file_about_others_are_passed_over(project):
    (project.parent.parent / "pyproject.toml").write_text(TABLE)
    project.write_text("[tool.other\n")
    assert chosen() == ("stop", "error", ())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[tool.lt-doctor]\non_error = "warn"', "no key 'on_error'. Did you mean on-error?"),
        ("[tool.lt-doctor]\nzzz = 1", "The keys are ignore, on-error, fail-on"),
        ('[tool.lt-doctor]\nfail-on = ["error"]', "is not one of 'warning', 'error'"),
        ('[tool.lt-doctor]\nignore = "memory.growth"', "a list of strings"),
        ('[tool.lt-doctor]\nignore = ["memory.grwth"]', "Did you mean memory.growth?"),
        ("[tool.lt-doctor]\nignore = [memory.growth]", "line 2"),
        ("[tool.lt_doctor]", "not [tool.lt_doctor]"),
        ("[[tool.lt-doctor]]", "one table"),
    ],
)
def test_a_mistake_is_named_with_its_file(project, text, said):
    project.write_text(text)
    with pytest.raises(InputError) as raised:
        chosen()
    assert said in str(raised.value) and str(project) in str(raised.value)


def test_a_projects_fail_on_makes_a_gate_of_run(project, cli):
    project.write_text(TABLE)
    assert cli("run", "--", sys.executable, "-c", "pass").returncode == 3


def test_the_help_of_run_names_standard_error_whatever_the_project_says(project, cli):
    project.write_text("[tool.lt-doctor]\nzzz = 1")
    assert "not standard error" in " ".join(cli("run", "--help").stdout.split())
