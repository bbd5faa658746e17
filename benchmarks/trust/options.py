"""The command line, which the benchmark hands on to each wheel's Python."""

from __future__ import annotations

import argparse
import sys

CALLS = {"1.6.0": 50, "1.7.0.post2": 50, "1.8.0.post0": 50, "1.9.1": 200, "2.0.0b1": 100}
SAMPLE_SHARE = 0.05


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trust", description="See docs/trust.md.")
    add = parser.add_argument
    add("--seed", type=int, default=0)
    add("--wheel", choices=list(CALLS), help="only this one")
    add("--share", type=float, default=1.0, help="draw this share of the usual number of calls")
    add("--only", type=int, nargs="+", metavar="N", help="just the calls with these numbers")
    add("--giants", choices=["too", "no", "only"], default="too", help="the calls that need up to 12 GiB")
    add("--up-to", type=float, default=32, metavar="N", help="leave out calls of more than 2^N elements")
    add("--afresh", action="store_true", help="compute the truths again")
    add("--torch", metavar="PYTHON", help="an interpreter that has PyTorch; by default one is installed")
    add("--doctor", default=sys.executable, help=argparse.SUPPRESS)  # the Python that runs lt-doctor
    way = parser.add_mutually_exclusive_group().add_argument
    way("--calls", action="store_true", help="rehearse the calls, with no pre-flight and no guarded job")
    way("--whole", action="store_true", help="put every call through the whole pre-flight")
    way("--fix", action="store_true", help="run each true fault that is no giant under `--on-error fix`")
    way("--truths", action="store_true", help="only compute the truths")
    way("--references", action="store_true", help="only check each operator's reference, on small calls")
    return parser.parse_args()
