"""What it costs to record a step, and to replay it. `python -m benchmarks.replay`"""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path

from . import measure

RESNET = """\
import mxnet as mx
net = mx.gluon.model_zoo.vision.resnet50_v1()
net.initialize(mx.init.Xavier())
net.hybridize(static_alloc=True)
with mx.autograd.record():
    scores = net(mx.nd.random.normal(shape=(8, 3, 224, 224)))
    loss = mx.gluon.loss.SoftmaxCrossEntropyLoss()(scores, mx.nd.arange(8))
loss.backward()
mx.nd.waitall()"""
CHAIN = """\
import sys, mxnet as mx
x, weight = mx.nd.random.normal(shape=(8, 32)), mx.nd.random.normal(scale=0.2, shape=(32, 32))
weight.attach_grad()
with mx.autograd.record():
    for _ in range(int(sys.argv[1]) // 2):
        x = mx.nd.tanh(mx.nd.dot(x, weight))
x.backward()
mx.nd.waitall()"""


def _resnet(python: str) -> None:
    Path("resnet.py").write_text(RESNET)
    job = ("--", python, "resnet.py")
    _, recording_bytes = measure.seconds_and_peak([*measure.DOCTOR, "run", "--record", "resnet.npz", *job])
    _, bare_bytes = measure.seconds_and_peak(job[1:])
    more_bytes, step_bytes = recording_bytes - bare_bytes, os.path.getsize("resnet.npz")
    remark = f"{more_bytes / 2**30:.2f} GiB more than the bare job; the step has {step_bytes / 2**30:.2f} GiB"
    measure.show("recording resnet50, in copies of its arrays", more_bytes / step_bytes, 1, remark=remark)
    replay = (*measure.DOCTOR, "replay", "resnet.npz", "--python", python)
    baseline, seconds = measure.median_seconds(measure.baseline(python), replay, rounds=3)
    remark = f"{seconds:.1f} s, {baseline:.2f} s"
    measure.show("replaying it, against import mxnet", seconds / baseline, 10, remark=remark)


def _chains(python: str) -> None:
    Path("chain.py").write_text(CHAIN)
    replays = []
    for count in (1_000, 10_000):
        path = f"chain-{count}.npz"
        measure.seconds([*measure.DOCTOR, "run", "--record", path, "--", python, "chain.py", str(count)])
        replays.append((*measure.DOCTOR, "replay", path, "--python", python))
    short, long = measure.median_seconds(*replays, rounds=1)
    remark = f"{long:.1f} s, {short:.1f} s"
    measure.show("replaying 10,000 calls, against 1,000", long / short, 12.5, remark=remark)


def main() -> None:
    python, parts = measure.mxnet_python("1.9.1"), {"resnet": _resnet, "chains": _chains}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or parts:
            parts[name](python)


if __name__ == "__main__":
    main()
