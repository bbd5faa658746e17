"""MXNet's own unit tests under the guard. An alarm on a test that passes is a false one until shown true.

    python -m benchmarks.mxnet_tests CHECKOUT PYTHON FOLDER [TEST...]

CHECKOUT is your own checkout of MXNet 1.x. PYTHON has the same MXNet, with pytest<8, pytest-timeout and
pynose. FOLDER gets each slice's log and report, and a run goes on where the last one there ended.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

_FILES = ("autograd", "module", "sparse_ndarray", "sparse_operator", "gluon", "operator")
_TESTS_A_SLICE = 30


def _list_tests(python: str, unittest: Path, chosen: list[str]) -> list[str]:
    command = (python, "-m", "pytest", "--collect-only", "-q", "--rootdir", ".", *chosen)
    listed = subprocess.run(command, cwd=unittest, capture_output=True, text=True, check=True).stdout
    return re.findall(r"^\S+::\S+$", listed, re.MULTILINE)


def _run_slice(python: str, unittest: Path, tests: list[str], stem: Path, seconds: int) -> None:
    guard = (sys.executable, "-m", "lt_doctor", "run", "--on-error", "warn", "--output", f"{stem}.json")
    pytest = (
        python,
        "-m",
        "pytest",
        "-vs",
        "-Wignore",
        "--tb=line",
        f"--timeout={seconds}",
        f"--junitxml={stem}.xml",
    )
    with open(f"{stem}.log", "w") as log:
        subprocess.run((*guard, "--", *pytest, *tests), cwd=unittest, stdout=log, stderr=log)


def _outcome(case: ElementTree.Element) -> str:
    for child in case:
        if child.tag in ("failure", "error"):
            return "timed out" if "Timeout" in child.get("message", "") else "failed"
        if child.tag == "skipped":
            return "skipped"
    return "passed"


def _outcomes(folder: Path) -> dict[str, str]:
    return {
        f"{case.get('classname', '').rpartition('.')[2]}.py::{case.get('name')}": _outcome(case)
        for path in sorted(folder.glob("*.xml"))
        for case in ElementTree.parse(path).iter("testcase")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("python")
    parser.add_argument("folder", type=Path)
    parser.add_argument("tests", nargs="*", default=[f"test_{name}.py" for name in _FILES])
    parser.add_argument("--seconds", type=int, default=20, help="the time limit of one test")
    options = parser.parse_args()
    unittest, folder = options.checkout / "tests/python/unittest", options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    # Some tests would download a pretrained model. With no address to ask, they fail and fetch nothing.
    os.environ["MXNET_GLUON_REPO"] = "offline"
    tests, done = _list_tests(options.python, unittest, options.tests), _outcomes(folder)
    left = [test for test in tests if test not in done]
    for start in range(0, len(left), _TESTS_A_SLICE):
        stem = folder / left[start].replace(".py::", "-")
        _run_slice(options.python, unittest, left[start : start + _TESTS_A_SLICE], stem, options.seconds)
    for path in sorted(folder.glob("*.json")):
        for finding in json.loads(path.read_text())["findings"]:
            print(f"{path.stem}: {finding['severity']} {finding['id']}: {finding['summary']}")
    done = _outcomes(folder)
    print(dict(Counter(done.get(test, "not run") for test in tests)))


if __name__ == "__main__":
    main()
