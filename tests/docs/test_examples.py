"""The manual's `console` and `python` blocks run, on MXNet 1.9.1, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from ..cli.running import MPI_SETTINGS, PATH_WITH_DOCTOR, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    found = (
        (page, re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))) for page in PAGES
    )
    return [
        pytest.param(text, id=f"{page.name}-{n}") for page, texts in found for n, text in enumerate(texts)
    ]


def steps(block):
    """Each command, some lines that it prints, and its exit code: 0, unless `echo $?` shows another."""
    for step in re.split(r"(?m)^\$ (?!echo \$\?)", block)[1:]:
        text, _, exit_code = step.partition("$ echo $?\n")
        command, *shown = text.splitlines()
        yield command, [line for line in shown if line != "…"], int(exit_code or 0)


@pytest.fixture
def run(mxnet, tmp_path):
    """In a shell in which the MXNet environment is active."""
    environment = Path(mxnet("1.9.1")).parents[1]
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    variables = {
        "VIRTUAL_ENV": str(environment),
        "PATH": f"{environment}/bin{os.pathsep}{PATH_WITH_DOCTOR}",
        "XDG_CACHE_HOME": str(tmp_path),
        "LC_ALL": "C.UTF-8",
        "COLUMNS": "100",
    }

    def in_a_shell(command, **more):
        env = {**os.environ, **MPI_SETTINGS, **variables, **more}
        env.pop("OMP_NUM_THREADS", None)  # an example shows what setting it changes
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "encoding": "utf-8"}
        return subprocess.run(["sh", "-c", command], cwd=tmp_path, env=env, **options)

    return in_a_shell


@pytest.mark.parametrize("block", blocks("console"))
def test_commands_run_and_print_what_is_shown(run, block):
    if "mpirun" in block and not shutil.which("mpirun"):
        pytest.skip("Open MPI is not installed")
    for command, shown, exit_code in steps(block):
        done = run(command)
        assert done.returncode == exit_code, (command, done.stdout, done.stderr)
        # `run` leaves standard output to the job.
        assert command.count("lt-doctor run") or done.stderr == "", (command, done.stderr)
        assert set(shown) <= set((done.stdout + done.stderr).splitlines()), done.stdout + done.stderr


@pytest.mark.parametrize("block", blocks("python"))
def test_programs_run(run, tool_path, block):
    done = run('python -c "$PROGRAM"', PROGRAM=block, PYTHONPATH=tool_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
