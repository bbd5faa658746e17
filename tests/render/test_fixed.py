"""A fault that the guard has cured is listed once in every form, and leaves the verdict clear."""

import json

import pytest

from lt_doctor.render import render
from lt_doctor.render.brief import brief
from lt_doctor.report import Finding, Fixed, Remedy, Report, loading, reading

CODE = 'y = mx.nd.sum(x.astype("float32"))'
FIXED = Finding(
    "precision.accumulation",
    "info",
    "measured",
    "sum loses its small terms",
    "sum",
    remedies=(Remedy("Compute in float32.", verified=True, code=CODE),),
    fixed=Fixed("computed in float32", 1200, "train.py:7", CODE),
)
REPORT = Report("run", findings=(FIXED,))


@pytest.mark.parametrize("form", ["text", "markdown", "brief"])
def test_its_place_its_calls_and_its_code_are_shown_once(form):
    text = (brief(REPORT) if form == "brief" else render(REPORT, form)).split("```json")[0]
    assert "Clear" in text and "1 fault fixed" in text
    assert text.replace("`", "").count("1,200 calls at train.py:7: computed in float32") == 1
    assert text.count(CODE) == 1


def test_the_key_is_read_back_and_is_absent_from_other_findings():
    report = Report("run", findings=(FIXED, Finding("memory.growth", "warning", "observed", "It grows")))
    text = render(report, "json")
    assert ["fixed" in each for each in json.loads(text)["findings"]] == [True, False]
    assert loading.from_dict(reading.parse(text.encode())[0], keep_source=False) == report
