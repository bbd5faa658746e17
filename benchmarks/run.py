"""What guarding costs, beside the bare job. `python -m benchmarks.run [VERSION...]`"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
from subprocess import PIPE

from . import measure

# For each line that it is sent, a job makes a step and prints its seconds.
_TIMED = """
for _ in sys.stdin:
    started = time.perf_counter()
    step()
    mx.nd.waitall()
    print(time.perf_counter() - started, flush=True)"""
IMPORTS = """\
import sys, time
import mxnet as mx, numpy
F = mx.np if mx.__version__ >= "2" else mx.nd
"""
_RESNET = """\
net = mx.gluon.model_zoo.vision.resnet18_v1()
net.initialize()
net.hybridize({hybridize})
trainer = mx.gluon.Trainer(net.collect_params(), "sgd", dict(learning_rate=0.001, momentum=0.9))
loss, x, label = mx.gluon.loss.SoftmaxCrossEntropyLoss(), F.random.uniform(0, 1, (8, 3, 224, 224)), F.zeros(8)
def step():
    with mx.autograd.record():
        y = loss(net(x), label)
    y.backward()
    trainer.step(8)"""
_MLP = """\
net = mx.gluon.nn.HybridSequential()
net.add(*[mx.gluon.nn.Dense(512, activation="relu") for _ in range(4)], mx.gluon.nn.Dense(10))
x, label = F.random.uniform(0, 1, (32, 512)), F.zeros(32)
"""
_EMBEDDING = """\
net = mx.gluon.nn.HybridSequential()
net.add(mx.gluon.nn.Embedding(10**6, 64, sparse_grad=True), mx.gluon.nn.Dense(64), mx.gluon.nn.Dense(10))
x, label = F.array(numpy.random.randint(10**6, size=(256, 20))), F.zeros(256)
"""
# One step is too short to time alone.
_TWENTY_STEPS = """\
net.initialize()
net.hybridize()
trainer = mx.gluon.Trainer(net.collect_params(), "sgd", dict(learning_rate=0.001, momentum=0.9))
loss = mx.gluon.loss.SoftmaxCrossEntropyLoss()
def step():
    for _ in range(20):
        with mx.autograd.record():
            y = loss(net(x), label)
        y.backward()
        trainer.step(len(x))
        y.asnumpy()"""
_TINY = """\
x = F.ones((4, 4))
def step():
    for _ in range(1000):
        y = F.tanh(x * 2 + x).sum(axis=1)"""
# By name: the job, the steps that are timed, and its target.
JOBS = {
    "a resnet18 step, hybridized": (_RESNET.format(hybridize=True), 30, 1.03),
    "a resnet18 step, imperative": (_RESNET.format(hybridize=False), 30, 1.03),
    "steps of a small MLP": (_MLP + _TWENTY_STEPS, 30, 1.15),
    "steps of a sparse embedding": (_EMBEDDING + _TWENTY_STEPS, 30, 1.15),
    "a loop of tiny calls": (_TINY, 100, 1.5),
}
_UNTIMED_STEPS = 2  # in which the calls become known


def guarded(command: tuple[str, ...]) -> tuple[str, ...]:
    """It exits 0 only if the report is clear, so a guard that stepped aside is not timed."""
    return (*measure.DOCTOR, "run", "--fail-on", "error", "--", *command)


def _step_seconds(job: subprocess.Popen[str]) -> float:
    assert job.stdin and job.stdout
    print(file=job.stdin, flush=True)
    return float(job.stdout.readline() or "nan")


def timed(python: str, code: str) -> tuple[str, ...]:
    """Return the command of a job that makes the code's `step()` whenever it is told to."""
    return python, "-c", IMPORTS + code + _TIMED


def compare_steps(
    name: str, plain: tuple[str, ...], other: tuple[str, ...], steps: int, target: float
) -> None:
    """The two jobs take turns at each step, so that a drift in the machine's speed hits both alike."""
    jobs = [
        subprocess.Popen(each, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True) for each in (plain, other)
    ]
    pairs = [list(map(_step_seconds, jobs)) for _ in range(_UNTIMED_STEPS + steps)][_UNTIMED_STEPS:]
    for job in jobs:
        errors = job.communicate()[1]
        if job.returncode:
            sys.exit(f"The job exited {job.returncode}:\n{errors}")
    bare, ours = (statistics.median(column) for column in zip(*pairs))
    ratio = statistics.median(second / first for first, second in pairs)
    measure.show(name, ratio, target, remark=f"{ours:.3f} s, {bare:.3f} s")


def _start(name: str, python: str) -> None:
    job = (python, "-c", "import mxnet; mxnet.nd.ones(3).sum().wait_to_read()")
    ours, bare, baseline = measure.median_seconds(guarded(job), job, measure.baseline(python))
    remark = f"{ours:.2f} s - {bare:.2f} s, {baseline:.2f} s"
    measure.show(name, (ours - bare) / baseline, 0.5, remark=remark)


def main() -> None:
    pythons = {version: measure.mxnet_python(version) for version in sys.argv[1:] or ("1.9.1", "2.0.0b1")}
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        for version, python in pythons.items():
            _start(f"what the start adds, warm, {version}", python)
            for name, (code, steps, target) in JOBS.items():
                if "sparse_grad" in code and version >= "2":  # its Gluon has no sparse gradients
                    continue
                job = timed(python, code)
                compare_steps(f"{name}, {version}", job, guarded(job), steps, target)


if __name__ == "__main__":
    main()
