"""What `--on-error fix` costs, and whether real models learn with it. `python -m benchmarks.fix [MODEL...]`

With no model it times a first fault, and a fixed step. A model is FastSCNN or BERT.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import measure
from .real_work.comparing import run
from .run import compare_steps, timed

_FIXING = (*measure.DOCTOR, "run", "--on-error", "fix", "--fail-on", "error", "--")
_LANGUAGE_MODEL = """\
class Model(mx.gluon.HybridBlock):
    def hybrid_forward(self, F, x, w):
        return F.log_softmax({scores}){back}
net, x, w = Model(), *(F.random.normal(shape=(n, 256)).astype("float16") / 16 for n in (32, 10000))
net.hybridize({hybridize})
w.attach_grad()
def step():
    with mx.autograd.record():
        y = net(x, w)
    y.backward()"""
_SCORES = "F.FullyConnected(x{0}, w{0}, num_hidden=10000, no_bias=True)"
_WIDE, _NARROW = '.astype("float32")', '.astype("float16")'


def _cost(python: str, folder: str) -> None:
    for hybridize in (True, False):
        unedited = _LANGUAGE_MODEL.format(scores=_SCORES.format(""), back="", hybridize=hybridize)
        scores = _SCORES.format(_WIDE) + _NARROW + _WIDE
        by_hand = _LANGUAGE_MODEL.format(scores=scores, back=_NARROW, hybridize=hybridize)
        name, fixed = (
            f"a fixed step, {'hybridized' if hybridize else 'imperative'}",
            (*_FIXING, *timed(python, unedited)),
        )
        compare_steps(name, timed(python, by_hand), fixed, 40, 1.1)
    os.environ["LT_DOCTOR_DEBUG"] = trace = os.path.join(folder, "trace.log")
    compare_steps("the same, in a second run", timed(python, by_hand), fixed, 40, 1.1)
    measure.show("workers that the second run starts", Path(trace).read_text().count(" started"), 0, unit="")


def _learning(name: str) -> None:
    job = (measure.environments().toolkits_python(), "-m", "jobs.any_precision", name)
    runs = run([*job, "float32"]), run([*_FIXING, *job, "float16"])
    if failed := next((each for each in runs if each.status), None):
        sys.exit(f"{name} exited {failed.status}:\n{failed.stderr}")
    right, got = ([float(line) for line in each.results] for each in runs)
    worst = max(abs(ours / theirs - 1) for ours, theirs in zip(got, right))
    remark = " ".join(f"{ours:.3f}/{theirs:.3f}" for ours, theirs in zip(got, right))
    measure.show(f"{name}: float16's losses off float32's", 100 * worst, 5, unit="%", remark=remark)


def _first_fault() -> None:
    """Time a float16 FastSCNN, which MXNet refuses on the CPU, until the guard names its first fault."""
    python = measure.environments().toolkits_python()
    (baseline,) = measure.median_seconds(measure.baseline(python), rounds=3)
    command = (*measure.DOCTOR, "run", "--", python, "-m", "jobs.any_precision", "FastSCNN", "float16")
    folder, started = Path(__file__).with_name("real_work"), time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as job:
        (seconds, *_) = (
            time.perf_counter() - started for line in job.stderr or () if "[call.unsupported]" in line
        )
    measure.show("a float16 FastSCNN's first fault", seconds / baseline, 5, remark=f"{seconds:.1f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        for name in sys.argv[1:]:
            _learning(name)
        if not sys.argv[1:]:
            _first_fault()
            _cost(measure.mxnet_python("1.9.1"), folder)


if __name__ == "__main__":
    main()
