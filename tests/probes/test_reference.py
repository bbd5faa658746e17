"""The shipped outcomes of the stock wheels, and `usual`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from lt_doctor.engine import plan
from lt_doctor.engine.stock_wheels import FILES, StockRun
from lt_doctor.engine.trial import Trial
from lt_doctor.report import Finding, Measured
from lt_doctor.worker.spec.error_text import short_error

DOCS = Path(__file__).parents[2] / "docs"


def usual(reference, *probes, size=None):
    measured = [Measured(it, Trial(it, size or it.size).result("wrong_result", "")) for it in probes]
    finding = Finding("result.wrong", "warning", "measured", "", probes=tuple(it.id for it in probes))
    return reference.marked(finding, measured).usual


def test_a_finding_is_usual_only_if_each_of_its_probes_failed_on_the_stock_wheel():
    fails, passes = plan.find("argmax.precision"), plan.find("batch_norm.allocation")
    unrun = fails._replace(subject="other")
    groups = [(fails,), (passes,), (unrun,), (fails, passes), (fails, unrun), (passes, unrun)]
    assert [usual(StockRun("1.9.1"), *group) for group in groups] == [True, False, None, False, None, False]


def test_an_outcome_does_not_speak_for_another_size_call_version_or_device():
    probe, facts = plan.find("argmax.precision"), {"mxnet": {"version": "1.9.1"}}
    assert usual(StockRun.of(facts, gpu=None), probe) is True
    assert usual(StockRun.of(facts, gpu=0), probe) is None
    assert usual(StockRun("1.9.1"), probe, size=2**20) is None
    assert usual(StockRun("1.9.1"), probe._replace(arrays=probe.arrays._replace(dtype="float16"))) is None
    assert usual(StockRun("1.9.1"), probe._replace(check=probe.check._replace(expect=lambda: 0))) is None
    assert usual(StockRun("1.8.0"), probe) is None


@pytest.mark.slow
def test_a_fault_of_this_box_is_unusual_and_is_found_though_the_stock_wheel_passes(cli, mxnet, put_fault):
    put_fault("nd.array", "real((a[0] + 0).copy())", above=70_000 * 16)
    chosen = ("--only=numpy_copy.allocation", "--only=softmax.float16", "--format=json")
    report = json.loads(cli("check", "--python", mxnet("1.9.1"), *chosen).stdout)
    assert [
        (finding["subject"], finding["usual"]) for finding in report["findings"] if finding["probes"]
    ] == [
        ("numpy_copy", False),
        ("softmax", True),
    ]


@pytest.mark.parametrize("version", FILES)
def test_each_probe_has_a_current_outcome_and_those_of_the_standard_level_a_verdict(version):
    """If this fails: python -m benchmarks.reference VERSION"""
    reference = StockRun(version)
    full = plan.select("full", (), (), int64=reference.saved["int64"])
    assert {probe.id for probe in full if reference.is_current(probe)} == {probe.id for probe in full}
    assert len(reference.saved["probes"]) == len(full)
    standard = plan.select("standard", (), (), int64=reference.saved["int64"])
    assert [probe.id for probe in standard if reference.fails(probe) is None] == []


def test_the_page_of_operators_is_current():
    made = subprocess.check_output([sys.executable, DOCS / "make_operators.py"])
    assert made.decode() == (DOCS / "operators.md").read_text("utf-8")


def test_a_long_message_is_cut_between_words():
    assert set(short_error("2151677952 " * 200).split()) == {"2151677952", "..."}


@pytest.mark.parametrize(("kind", "kept"), [("MXNetError", ""), ("ValueError", "ValueError: ")])
def test_a_message_loses_its_traceback_whatever_its_class(kind, kept):
    error = f'{kind}: Traceback (most recent call last):\n  File "op.cc", line 9\n{kind}: Check failed: n < 4'
    assert short_error(error) == f"{kept}Check failed: n < 4"
