"""`python -m benchmarks.trust`. It exits 1 if the goal is missed on any wheel."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from .. import measure
from ..preflight import tool_on_the_path
from . import options


def main() -> int:
    arguments = options.parse()
    chosen, torch = arguments.wheel, arguments.torch or measure.environments().torch_python()
    pythons = {
        version: measure.mxnet_python(version) for version in options.CALLS if chosen in (None, version)
    }
    with tool_on_the_path():
        runs = [
            subprocess.run(
                [
                    python,
                    "-m",
                    "benchmarks.trust.one_wheel",
                    *sys.argv[1:],
                    "--wheel",
                    version,
                    "--torch",
                    torch,
                    "--doctor",
                    sys.executable,
                ],
                cwd=Path(__file__).parents[2],
            )
            for version, python in pythons.items()
        ]
    return int(any(run.returncode for run in runs))


if __name__ == "__main__":
    sys.exit(main())
