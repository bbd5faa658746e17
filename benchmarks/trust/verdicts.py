"""What lt-doctor says of each call. Only this file uses the product."""

from __future__ import annotations

import json
import pickle
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Sequence

import lt_doctor
from lt_doctor.engine.calls import measure
from lt_doctor.engine.options import RunOptions
from lt_doctor.engine.session import Session
from lt_doctor.patient.locate import this_process
from lt_doctor.worker.spec.call import Call
from lt_doctor.worker.spec.tensor import Tensor

from . import wheel
from .values import Case, Observation, Verdict


class Said(NamedTuple):
    verdict: Verdict
    detail: str


def by_rehearsal(cases: Sequence[Case]) -> Iterator[Said]:
    """All at once, so that they share workers. This is the judge that pre-flight uses."""
    session = Session(this_process(), RunOptions())
    session.examine(cached=True)
    for case in cases:
        result = measure(session, _call(case), cures=False).result
        verdict: Verdict = (
            "fault" if result.is_fault else "clear" if result.outcome == "passed" else "unjudged"
        )
        yield Said(verdict, f"{result.outcome}: {result.detail}")


def _call(case: Case) -> Call:
    with wheel.mode(case):
        node = json.loads(wheel.symbol(case).tojson())["nodes"][-1]
    inputs = tuple(
        Tensor(
            it.name,
            it.shape,
            it.dtype,
            it.storage,
            None if it.storage == "default" else it.stored_values,
            role="input" if it.role == "input" else "parameter",
            batch_axis=0 if it.role == "input" else None,
            gradient="default" if case.train and it.is_trainable else None,
        )
        for it in case.operands
    )
    return Call(node["op"], {name: node["attrs"][name] for name in case.attributes}, inputs, case.train)


def guarded(case: Case, python: str, *options: str) -> tuple[dict[str, Any], list[Observation]]:
    """Return the report of `lt-doctor run` in that Python, on a job that makes this call, and what it saw.

    A job that is stopped has seen nothing.
    """
    with tempfile.TemporaryDirectory() as folder:
        given, seen, output = (Path(folder, name) for name in ("case.pickle", "seen.pickle", "report.json"))
        given.write_bytes(pickle.dumps(case))
        job = [sys.executable, "-m", "benchmarks.trust.job", str(given), str(seen)]
        command = [python, "-m", "lt_doctor", "run", *options, "--output", str(output), "--", *job]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        return json.loads(output.read_text("utf-8")), pickle.loads(seen.read_bytes()) if seen.exists() else []


def by_guard(case: Case, python: str) -> Said:
    report, _ = guarded(case, python)
    errors = [it["id"] for it in report["findings"] if it["severity"] == "error"]
    if errors:
        return Said("fault", ", ".join(errors))
    return Said("clear", "") if report["complete"] else Said("unjudged", " ".join(report["notes"]))


def by_preflight(case: Case) -> Said:
    inputs = {it.name: (it.shape, it.dtype) for it in case.operands if it.role == "input"}
    try:
        with warnings.catch_warnings(), wheel.mode(case):
            warnings.simplefilter("ignore")
            report = lt_doctor.preflight(
                model=wheel.symbol(case),
                inputs=inputs,
                # Where there are several inputs, their first axes need not be one batch.
                batch_axis=dict.fromkeys(inputs, 0 if len(inputs) == 1 else None),
                train=case.train,
                on_error="warn",
                assume_memory="24G",
            )
    except ValueError as error:
        return Said("unjudged", f"refused: {error}")
    errors = [it.id for it in report.findings if it.severity == "error"]
    if errors:
        return Said("fault", ", ".join(errors))
    return Said("clear", "") if report.complete else Said("unjudged", " ".join(report.notes))
