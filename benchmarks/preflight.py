"""A warm pre-flight against a bare `import mxnet`. `python -m benchmarks.preflight`"""

from __future__ import annotations

import contextlib
import os
import subprocess
import tempfile
from typing import Iterator

from . import measure

SHAPE = "import lt_doctor; lt_doctor.preflight(shapes=[(5000, 800)])"
RESNET = """\
import lt_doctor, mxnet
net = mxnet.gluon.model_zoo.vision.resnet50_v1()
lt_doctor.preflight(model=net, inputs={"data": (32, 3, 224, 224)}, train=True)"""


@contextlib.contextmanager
def tool_on_the_path(kept: str | None = None, is_for_toolkits: bool = False) -> Iterator[None]:
    """As if it were installed beside MXNet: with bytecode, and with an empty cache or the one in `kept`."""
    with tempfile.TemporaryDirectory() as temporary:
        scratch = os.path.abspath(kept or temporary)
        os.makedirs(scratch, exist_ok=True)
        if not os.path.exists(os.path.join(scratch, "lt_doctor")):
            measure.environments().link_tool(scratch, is_for_toolkits)
        os.environ.update(PYTHONPATH=scratch, XDG_CACHE_HOME=scratch)
        yield


def main() -> None:
    pythons = {version: measure.mxnet_python(version) for version in ("1.9.1", "2.0.0b1")}
    with tool_on_the_path():
        for version, python in pythons.items():
            subprocess.run([python, "-c", RESNET], check=True)
            commands = (measure.baseline(python), (python, "-c", SHAPE), (python, "-c", RESNET))
            baseline, shape, resnet = measure.median_seconds(*commands, rounds=3)
            measure.show(
                f"a shape, {version}", shape / baseline, 0.15, remark=f"{shape:.3f} s, {baseline:.2f} s"
            )
            measure.show(f"resnet50, {version}", resnet / baseline, 2, remark=f"{resnet:.2f} s")


if __name__ == "__main__":
    main()
