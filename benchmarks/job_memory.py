"""A job's own peak memory under the guard, beside the bare job's. `python -m benchmarks.job_memory`"""

from __future__ import annotations

import os
import subprocess
import tempfile

from . import measure
from .run import IMPORTS, JOBS, guarded

_LONG = """\
net = mx.gluon.nn.HybridSequential()
net.add(mx.gluon.nn.Embedding(100, 8), mx.gluon.nn.BatchNorm(), mx.gluon.nn.Dense(10))
net.initialize()
net.hybridize()
trainer = mx.gluon.Trainer(net.collect_params(), "sgd", dict(learning_rate=0.001))
loss, label = mx.gluon.loss.SoftmaxCrossEntropyLoss(), F.zeros(8)
def step():
    with mx.autograd.record():
        y = loss(net(F.array(numpy.random.randint(100, size=(8, 4)))), label)
    y.backward()
    trainer.step(8)"""
_WEIGHED = """
import resource
for steps in {}:
    for _ in range(steps):
        step()
        mx.nd.waitall()
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"""


def _peaks(command: tuple[str, ...]) -> list[int]:
    return list(map(int, subprocess.check_output(command, stderr=subprocess.DEVNULL).split()))


def _compare(name: str, python: str, code: str, steps: list[int]) -> list[int]:
    job = python, "-c", IMPORTS + code + _WEIGHED.format(steps)
    bare, ours = _peaks(job), _peaks(guarded(job))
    remark = f"{ours[-1] / 1024:.0f} MiB, {bare[-1] / 1024:.0f} MiB"
    measure.show(name, ours[-1] / bare[-1], 1.05, remark=remark)
    return ours


def main() -> None:
    python = measure.mxnet_python("1.9.1")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        for name, (code, _, _) in JOBS.items():
            _compare(name, python, code, [3])
        early, late = _compare("100,000 steps of a small model", python, _LONG, [1_000, 99_000])
        measure.show("the same, against its first 1,000 steps", late / early, 1.01)


if __name__ == "__main__":
    main()
