import re
import shlex
import textwrap

import pytest

from lt_doctor.render import render
from lt_doctor.render.brief import brief
from lt_doctor.render.text import plain
from lt_doctor.report import loading, reading

from . import samples

FORMS = {
    "short": lambda report: render(report, "text"),
    "long": lambda report: render(report, "text", verbose=True),
    "markdown": lambda report: render(report, "markdown").partition("<summary>JSON")[0],
    "brief": brief,
}


@pytest.fixture(params=FORMS)
def show(request):
    return FORMS[request.param]


def repro(shown):
    return shlex.split(re.search(r"lt-doctor probe (.*) --repro repro\.py", shown)[1])


def test_a_finding_says_where_what_was_measured_the_code_and_the_repro(show):
    shown = show(samples.rehearsed())
    parts = ("train.py:88 (8, 32,000) float16", "each row sums to 2.47", "for part in", "lt-doctor probe")
    places = [shown.index(part) for part in parts]
    assert places == sorted(places)
    assert textwrap.dedent(re.search(r"(?m)^ *for part.*\n.*", shown)[0]) == samples.CODE
    assert repro(shown) == ["--call", "softmax(axis=-1)", "--input", "8x32000:float16"]


def test_the_repro_has_every_input_and_attributes_as_python(show):
    inputs = [
        {"shape": [4, 5], "dtype": "float32", "storage": "csr"},
        {"shape": [5], "dtype": "int64", "storage": "default"},
    ]
    attributes = {"kernel": "(3,3)", "mode": "it's", "flag": "True"}
    fault = samples.rehearsal("dot", inputs=inputs, attributes=attributes, train=True)
    assert repro(show(samples.rehearsed(fault))) == [
        *("--call", """dot(kernel=(3, 3), mode="it's", flag=True)"""),
        *("--input", "4x5:float32:csr", "--input", "5:int64", "--train"),
    ]


def test_a_whole_model_has_no_repro(show):
    assert "lt-doctor probe" not in show(samples.rehearsed(samples.rehearsal("graph")))


def test_hundreds_of_passed_rehearsals_flood_nothing(show):
    shown = show(samples.rehearsed())
    assert len(shown.splitlines()) <= len(show(samples.rehearsed(passed=0)).splitlines()) + 2
    assert shown.count("Convolution") <= 1


@pytest.mark.parametrize("passed", [1, 300])
def test_the_error_and_the_cache_are_for_the_long_forms(passed):
    for name, form in FORMS.items():
        shown = form(samples.rehearsed(passed=passed))
        assert (shown.count("0.0013"), shown.count("cache")) == (
            (2, 2) if name in ("long", "markdown") else (0, 0)
        )


def test_markdown_that_had_to_be_shortened_still_gives_the_repro():
    (saved,) = reading.parse(render(samples.rehearsed(passed=1000), "markdown").encode())
    assert saved["abridged"]
    assert repro(plain(loading.from_dict(saved)))[:2] == ["--call", "softmax(axis=-1)"]
