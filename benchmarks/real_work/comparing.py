"""The list of jobs, and running one of them bare and guarded."""

from __future__ import annotations

import json
import os
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

from .. import measure

_ENVIRONMENTS = measure.environments()
_GLUON = ("layers", "recurrent", "losses", "optimizers")
# Several threads may sum in another order at each run, and then even two bare runs would differ.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class Job(NamedTuple):
    """A module of `jobs/` with its arguments, and a function that returns the interpreter for it."""

    python: Callable[[], str]
    module: str
    arguments: tuple[str, ...] = ()


JOBS = {
    **{
        f"{module}-{version}": Job(partial(measure.mxnet_python, version), module)
        for module in _GLUON
        for version in ("1.9.1", "2.0.0b1")
    },
    **{name: Job(_ENVIRONMENTS.gluonts_python, "forecasting", (name,)) for name in ("DeepAR", "MQCNN")},
    **{name: Job(_ENVIRONMENTS.toolkits_python, "vision", (name,)) for name in ("SSD", "YOLO3", "FastSCNN")},
    "many-classes": Job(partial(measure.mxnet_python, "1.9.1"), "many_classes"),
    "recommender": Job(partial(measure.mxnet_python, "1.9.1"), "recommender"),
}


class Run(NamedTuple):
    """A command that has ended. Its processor time includes that of the processes that it waited for."""

    status: int
    results: list[str]
    stderr: str
    processor_seconds: float


class Comparison(NamedTuple):
    """A job's run without the guard, its run with the guard, and the guard's report."""

    bare: Run
    guarded: Run
    report: dict[str, Any]

    @property
    def is_harmless(self) -> bool:
        """Whether the guarded job ended well, with the bare job's results and a clear verdict."""
        outcome = (self.guarded.status, self.guarded.results, self.report["verdict"])
        return outcome == (0, self.bare.results, "clear")


def run(command: Sequence[str]) -> Run:
    """Run a command on one thread, in the folder from which `jobs` can be imported."""
    before = _seconds_of_children()
    done = subprocess.run(
        command,
        cwd=Path(__file__).parent,
        env={**os.environ, **_ONE_THREAD},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    return Run(done.returncode, done.stdout.splitlines(), done.stderr, _seconds_of_children() - before)


def compare(job: Job) -> Comparison:
    """Run the job bare, and then under `lt-doctor run` with its defaults."""
    command = [job.python(), "-m", f"jobs.{job.module}", *job.arguments]
    bare = run(command)
    if bare.status or not bare.results:
        raise RuntimeError(f"{' '.join(command)} fails without the guard:\n{bare.stderr}")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        guarded = run([sys.executable, "-m", "lt_doctor", "run", "--output", str(report), "--", *command])
        return Comparison(bare, guarded, json.loads(report.read_text("utf-8")))


def _seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
