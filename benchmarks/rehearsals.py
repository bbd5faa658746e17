"""What rehearsing a model costs, against a bare `import mxnet`. `python -m benchmarks.rehearsals`"""

from __future__ import annotations

import os
import tempfile

from lt_doctor.units import MIB

from . import measure
from .preflight import RESNET, tool_on_the_path

FAULTY = """\
import lt_doctor, mxnet
from mxnet.gluon import nn
net = nn.HybridSequential()
net.add(nn.Conv2D(2, 3, padding=1), nn.BatchNorm(axis={axis}), nn.Activation("relu"))
try:
    lt_doctor.preflight(model={model}, inputs=[{shape}], train=True)
except lt_doctor.PreflightError as error:
    assert error.report.workload["safe_batch"]
    assert any(remedy.code and remedy.verified for remedy in error.report.findings[0].remedies)
else:
    raise SystemExit("no fault was found")"""
# 2.0 sums NCHW in oneDNN, which is right.
MODELS = {
    "1.9.1": FAULTY.format(axis=1, model="net", shape=(64, 1, 512, 512)),
    "2.0.0b1": FAULTY.format(axis=3, model="net[1]", shape=(64, 512, 512, 2)),
}


def _cold(name: str, python: str, code: str, target: float) -> None:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        before = measure.seconds(measure.baseline(python))
        seconds, peak_bytes = measure.seconds_and_peak((python, "-c", code))
        baseline = (before + measure.seconds(measure.baseline(python))) / 2
    measure.show(name, seconds / baseline, target, remark=f"{seconds:.0f} s, {baseline:.2f} s")
    measure.show(f"{name}: memory", peak_bytes / MIB, 1024, "MiB")


def main() -> None:
    pythons = {version: measure.mxnet_python(version) for version in MODELS}
    with tool_on_the_path():
        for version, python in pythons.items():
            measure.seconds(measure.baseline(python))  # so that the disk's cache holds the library
            _cold(f"resnet50 in training, cold, {version}", python, RESNET, 4)
            _cold(f"one faulty call, {version}", python, MODELS[version], 9)


if __name__ == "__main__":
    main()
