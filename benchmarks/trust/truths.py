"""The truth about each call: computed once, in a shared process, and kept."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path
from typing import Sequence

from .draw import Ticket
from .serving import DiedError, Server
from .values import Case, Observation, Truth


class Runner:
    """MXNet in one process, and PyTorch in another."""

    def __init__(self, torch_python: str) -> None:
        self._mxnet, self._torch = Server(sys.executable, "plain"), Server(torch_python, "reference")

    def run(self, case: Case) -> Truth:
        """Return the worst that either style of data shows."""
        started, seen = time.monotonic(), []
        for style in ["positive"] if case.by_rows else ["positive", "centred"]:
            seen += [it._replace(evidence=f"{it.evidence} ({style} data)") for it in self._run(case, style)]
            if any(it.is_fault and not it.is_borderline for it in seen):
                break
        worst = max(
            seen, key=lambda it: (it.is_fault, it.outcome != "right" and it.error is None, it.error or 0)
        )
        return worst._replace(seconds=time.monotonic() - started)

    def _run(self, case: Case, style: str) -> list[Truth]:
        was_used = self._mxnet.is_running
        try:
            observed = self._mxnet.ask(case, style)
        except DiedError as death:
            if death.is_exhausted:
                return [Truth("unknown", "it ran out of memory or of time")]
            # An earlier call may have done the damage.
            return self._run(case, style) if was_used else [Truth("crashes", str(death))]
        if isinstance(observed, Truth):
            return [observed]
        return self.judge(observed)

    def judge(self, observed: Sequence[Observation]) -> list[Truth]:
        try:
            return [truth for each in observed for truth in self._torch.ask(each)]
        except DiedError as death:
            return [Truth("unknown", f"the reference failed: {death}")]

    def close(self) -> None:
        self._mxnet.close()
        self._torch.close()


def establish(ticket: Ticket, runner: Runner) -> Truth:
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
