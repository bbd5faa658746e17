import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lt_doctor.errors import InputError
from lt_doctor.render import FORMATS, render
from lt_doctor.render.text import plain
from lt_doctor.report import loading, reading

from ..render import samples

REPORT = samples.warned()
DATA, JSON, MARKDOWN = REPORT.to_dict(), render(REPORT, "json"), render(REPORT, "markdown")


def changed(**keys):
    return json.dumps({**DATA, **keys})


@pytest.mark.parametrize("text", [JSON, MARKDOWN], ids=["json", "markdown"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_report_opens_however_an_editor_saved_it(text, encoding, newline):
    assert reading.parse(text.replace("\n", newline).encode(encoding)) == [DATA]


def test_a_report_is_found_in_an_issue_and_counts_once_when_a_reply_quotes_it():
    quoted = "".join(f"> {line}\n" for line in MARKDOWN.splitlines())
    for issue in (f"It fails {{here}}.\n\n{MARKDOWN}\nThanks", quoted, f"{MARKDOWN}\n{quoted}\nSame here"):
        assert reading.parse(issue.encode()) == [DATA]


@pytest.mark.parametrize("format", FORMATS)
def test_a_saved_report_renders_as_the_live_one_did(format):
    assert render(loading.from_dict(DATA), format) == render(REPORT, format)


def test_unknown_keys_are_tolerated_and_kept():
    data = json.loads(changed(later=[1]))
    for part in (data["probes"][0], data["probes"][0]["limit"], data["findings"][0], data["facts"]):
        part["later"] = {"a": 1}
    report = loading.from_dict(*reading.parse(json.dumps(data).encode()))
    assert (report.to_dict(), plain(report)) == (data, plain(REPORT))


def test_a_verdict_is_never_milder_than_the_file_or_its_findings_say():
    assert loading.from_dict({**DATA, "verdict": "errors"}).verdict == "errors"
    assert loading.from_dict({**DATA, "verdict": "clear"}).verdict == "warnings"


BAD = {
    "it is empty": "\n",
    "cut short": JSON[:500],
    "cut short or damaged at line": MARKDOWN[:-200],
    "JSON that ends this report is missing": MARKDOWN[:400],
    "text form": plain(REPORT),
    "not an lt-doctor report": '{"name": "left-pad"}',
    "is JSON, but not": "[1, 2]",
    "holds no lt-doctor report": "Segmentation fault\0\x01",
    "format 2": changed(schema_version=2),
    "probes must be array": changed(probes=7),
    "findings[0] must contain": changed(findings=[{}]),
    "levels deep": changed(later=json.loads("[" * 50 + "]" * 50)),
    "nests more than": '{"schema_version": 1, "a": ' + "[" * 200_000,
}


@pytest.mark.parametrize("said", BAD)
def test_what_is_no_report_is_refused_with_the_cause(tmp_path, said):
    (tmp_path / "r").write_text(BAD[said], encoding="utf-8")
    with pytest.raises(InputError) as refusal:
        reading.read(str(tmp_path / "r"))
    assert str(tmp_path / "r") in str(refusal.value)
    assert said in str(refusal.value)


@given(st.integers(0, len(JSON) - 3))
def test_a_report_cut_anywhere_is_refused(length):
    with pytest.raises(InputError):
        reading.parse(JSON[:length].encode())


def test_many_reports_in_one_file_keep_their_order_and_each_counts_once():
    reports = [{**DATA, "notes": [str(number)]} for number in range(50)]
    head, *rest = reports[7].items()
    reordered = dict([head, *reversed(rest)])
    assert reading.parse("\n".join(map(json.dumps, [*reports, reordered, *reports])).encode()) == reports
