import json
import re
import textwrap

import jsonschema
import pytest

from ..cli.running import PATIENCE_SECONDS, ROOT, restore_signals

SCHEMA = json.loads((ROOT / "lt_doctor/report.schema.json").read_text("utf-8"))


class Ran:
    """A guarded job that has ended, and its report."""

    def __init__(self, done, folder):
        self.status, self.stdout = done.returncode, done.stdout
        # Whether this line comes depends on how busy the box is.
        self.stderr = re.sub(r"lt-doctor: The job has waited .*\n", "", done.stderr)
        assert (folder / "report.json").exists(), done.stderr
        self.report = json.loads((folder / "report.json").read_text("utf-8"))
        jsonschema.validate(self.report, SCHEMA)
        self.job, self.notes = self.report["job"], " ".join(self.report["notes"])
        self.ids = [finding["id"] for finding in self.report["findings"]]
        self._script = folder / "train.py"

    def finding(self, name, subject=None):
        found = [each for each in self.report["findings"] if each["id"] == name]
        (one,) = [each for each in found if subject in (None, each["subject"])]
        return one

    def said(self, name):
        """A finding's summary, its evidence, and where its calls were made."""
        finding = self.finding(name)
        places = [each["call"]["where"] for each in self.report["probes"] if each["id"] in finding["probes"]]
        return "\n".join([finding["summary"], *finding["evidence"], *places])

    def line(self, text):
        """Where the script has that text, as the report names it."""
        (number,) = [at for at, line in enumerate(self._script.read_text().splitlines(), 1) if text in line]
        return f"train.py:{number}"

    def blames(self, name, text):
        """Whether the finding names the line that has that text."""
        return self.line(text) in re.findall(r"train\.py:\d+", self.said(name))

    def assert_clear(self):
        assert (self.status, self.ids, self.report["complete"]) == (0, [], True), (self.notes, self.stderr)


@pytest.fixture(autouse=True)
def surroundings(tmp_path_factory, tmp_path, monkeypatch):
    """The tests share a cache, so that an install is examined once."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache-of-run"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def script(tmp_path):
    def write(code):
        (tmp_path / "train.py").write_text(textwrap.dedent(code))
        return "train.py"

    return write


@pytest.fixture
def run(cli, tmp_path):
    """run("--steps", 2, "--", python, "train.py")"""

    def guarded(*arguments, **options):
        options.setdefault("preexec_fn", restore_signals)
        done = cli("run", "--output", "report.json", *arguments, timeout=3 * PATIENCE_SECONDS, **options)
        return Ran(done, tmp_path)

    return guarded


@pytest.fixture
def job(run, script, mxnet):
    """job("1.9.1", code, "--on-error", "warn"). The code has `mx`, `nd`, `autograd`, `gluon` and `numpy`."""

    def guarded(version, code, *options, **more):
        imports = "import os, time, numpy, mxnet as mx\nfrom mxnet import autograd, gluon, nd\n"
        return run(*options, "--", mxnet(version), script(imports + textwrap.dedent(code)), **more)

    return guarded
