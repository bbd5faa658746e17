"""The truth about each call: computed once, in a shared process, and kept."""

from __future__ import annotations

import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

from .draw import LiveArray
from .values import Case, Truth


class Runner:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, case: Case) -> Truth:
        was_used = self._process is not None
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-m", "benchmarks.trust.plain"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        )
        assert process.stdin and process.stdout
        try:
            process.stdin.write(pickle.dumps(case))
            process.stdin.flush()
            found: Truth = pickle.load(process.stdout)
            return found
        except (EOFError, BrokenPipeError):
            self._process, status = None, process.wait()
        if status in (-signal.SIGKILL, -signal.SIGPROF):
            return Truth("unknown", "it ran out of memory or of time")
        if was_used:
            # An earlier call may have done the damage.
            return self.run(case)
        return Truth(
            "crashes", f"the process ends with {signal.Signals(-status).name if status < 0 else status}"
        )

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()


def establish(ticket: LiveArray, runner: Runner) -> Truth:
    """An error counts only if a control passes, which shows that the call was drawn rightly."""
    truth = runner.run(ticket.case())
    if truth.outcome not in ("raises", "crashes"):
        return truth
    for name, control in ticket.controls().items():
        if runner.run(control).outcome in ("right", "wrong"):
            return truth._replace(evidence=f"{truth.evidence}; it runs {name}")
    return Truth("unknown", f"no control runs: {truth.evidence}")


class Kept:
    """Answers by call, in a file of JSON lines. A later line replaces an earlier one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = path.read_text().splitlines() if path.exists() else []
        self.truths = {command: Truth(*truth) for command, truth in map(json.loads, lines)}

    def add(self, case: Case, truth: Truth) -> None:
        self.truths[case.command] = truth
        with self._path.open("a") as file:
            print(json.dumps([case.command, truth]), file=file)
