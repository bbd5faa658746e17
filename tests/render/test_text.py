import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lt_doctor.render import facts, literal, text, wording, workload
from lt_doctor.render.brief import brief
from lt_doctor.render.screen import Screen
from lt_doctor.render.text import plain
from lt_doctor.report import Finding, Limit, ProbeResult, Remedy, Report, loading

from . import samples

STOCK = Path(__file__).parents[1] / "saved" / "format1.json"


def test_a_finding_reads_as_cause_evidence_cure_and_repro():
    shown = text.render(samples.warned(), Screen(), verbose=True)
    parts = (
        "Warnings: 1 found",
        "MXNet 1.9.1: INT64_TENSOR_SIZE off, CUDA off, MKLDNN on",
        "precision.index:argmax",
        "expected 16777217, got 16777216",
        "right up to 16,777,217",
        "Ask topk for integers.",
        "verified here",
        "lt-doctor probe argmax.precision --repro repro.py",
        "50.0 GiB usable",
        "1 × Some GPU, 16.0 GiB, 15.0 GiB free",
    )
    places = [shown.index(part) for part in parts]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("report", "headline"),
    [
        (Report(level="quick"), "Clear: nothing found (facts only: no probe was run)"),
        (Report(probes=(ProbeResult("a.b", "passed"),)), "Clear: 1 probe passed"),
        (
            Report(complete=False, probes=(ProbeResult("a.b", "timed_out"), ProbeResult("a.c", "passed"))),
            "Inconclusive: 1 of 2 probes gave no verdict",
        ),
        (Report(ignored=samples.warned().findings), "Clear: nothing found, 1 ignored"),
        (
            replace(samples.saying("x"), complete=False, ignored=()),
            "Errors: 1 found, and the run is incomplete",
        ),
    ],
)
def test_the_headline_claims_no_more_than_was_checked(report, headline):
    assert plain(report).splitlines()[0].endswith(headline)


def test_a_stock_wheel_takes_fifty_lines_at_most_and_each_fault_is_said_once():
    report = loading.from_dict(json.loads(STOCK.read_text("utf-8")))
    assert report.facts["mxnet"]["version"] == "1.9.1"
    shown = text.render(report, Screen(80))
    assert len(shown.splitlines()) <= 50 and max(map(len, shown.splitlines())) <= 80
    assert [shown.count(wording.name(finding)) for finding in report.findings] == [1] * 4
    assert not any(probe.detail and probe.detail in shown for probe in report.probes)
    calls, sizes, cures = (column(shown, *span) for span in ((2, 27), (29, 46), (48, 80)))
    assert all(finding.summary in calls for finding in report.findings)
    assert "turns past 2,147,483,646 elements" in sizes and "seen at 2 × 1,000,000,000 float32" in sizes
    assert all(wording.best_remedy(finding).text in cures for finding in report.findings)


def column(shown, start, end):
    return " ".join(" ".join(line[start:end] for line in shown.splitlines()).split())


@pytest.mark.parametrize("verbose", [False, True])
@pytest.mark.parametrize("width", [40, 72, 80, 120])
def test_no_sentence_is_cut_and_no_line_is_too_wide(width, verbose):
    report = samples.warned()
    advice = Remedy(" ".join(f"w{n}w" for n in range(200)))
    report = replace(report, findings=(replace(report.findings[0], remedies=(advice,)),))
    shown = text.render(report, Screen(width), verbose=verbose)
    assert re.findall(r"w\d+w", shown) == advice.text.split()
    assert all(len(line) <= width for line in shown.splitlines() if "--repro" not in line)


def test_the_table_gives_a_limit_that_was_found_and_a_command_in_one_piece():
    shown = text.render(samples.warned(), Screen(80))
    assert "turns past 16,777,217 elements" in column(shown, 29, 46)
    assert literal.command(samples.warned().findings[0].remedies[0].commands[0]) in shown


def test_the_table_does_not_give_one_dtypes_turn_as_anothers():
    report = samples.warned()
    faults = (
        ProbeResult(
            "cumsum.long_sum", "wrong_result", "", (2**24,), "float32", 2**24, limit=Limit(2**23, 2**24)
        ),
        ProbeResult(
            "cumsum.float16", "wrong_result", "", (2**14,), "float16", 2**14, limit=Limit(2**10, 2**11)
        ),
    )
    finding = replace(report.findings[0], probes=tuple(fault.id for fault in faults))
    shown = text.render(replace(report, findings=(finding,), probes=faults), Screen(80))
    expected = "turns past 1,024 elements in float16 turns past 8,388,608 elements in float32"
    assert expected in column(shown, 29, 46)


def test_a_cure_that_failed_here_is_never_the_advice():
    remedies = (Remedy("Pray.", verified=False), Remedy("Use float64."))
    report = replace(samples.warned(), findings=(replace(samples.warned().findings[0], remedies=remedies),))
    for shown in (plain(report), brief(report)):
        assert ("Use float64." in shown, "Pray." in shown) == (True, False)
    assert re.search(r"Pray\. +tried here: did not help", text.render(report, Screen(), verbose=True))


@pytest.mark.parametrize("verbose", [False, True])
def test_what_is_unusual_comes_first_and_says_so(verbose):
    (finding,) = samples.warned().findings
    findings = [replace(finding, subject=str(usual), usual=usual) for usual in (True, None, False)]
    shown = text.render(replace(samples.warned(), findings=tuple(findings)), Screen(), verbose=verbose)
    assert re.findall(r"index:(\w+)", shown) == ["False", "True", "None"]
    assert shown.lower().count("unusual") == 1


def test_a_broken_install_keeps_its_evidence_commands_and_facts_in_the_short_form():
    remedies = (Remedy("Pin numpy.", (("pip", "install", "numpy<1.24"),)), Remedy("Or upgrade."))
    finding = Finding("install.numpy", "error", "observed", "No import", None, ("no np.bool",), remedies)
    shown = plain(Report(level="standard", facts=samples.facts(), findings=(finding,)))
    parts = ("no np.bool", "pip install 'numpy<1.24'", "Or upgrade.", "/opt/env/bin/python", "1.23.5")
    assert all(part in shown for part in parts)


def test_the_short_form_says_which_probes_gave_no_verdict_without_listing_hundreds():
    left = [ProbeResult(f"op{n}.axis", "skipped", "no time", skip_reason="not_reached") for n in range(300)]
    shown = plain(Report(complete=False, probes=(*left, ProbeResult("dot.axis", "timed_out", "no answer"))))
    assert all(part in shown for part in ("300 skipped: no time", "op0.axis", "292 more", "dot.axis"))
    assert len(shown.splitlines()) < 12


@pytest.mark.parametrize("hostile", samples.HOSTILE)
@pytest.mark.parametrize("screen", [Screen(), Screen(30, ascii_only=True), Screen(colour=True)])
def test_text_in_a_report_cannot_drive_the_terminal(hostile, screen):
    shown = "".join(text.render(samples.saying(hostile), screen, verbose=it) for it in (False, True))
    if screen.colour:
        shown = re.sub(r"\x1b\[[\d;]*m", "", shown)
    assert shown.replace("\n", "").isprintable()
    assert shown.isascii() or not screen.ascii_only


def test_brackets_are_not_taken_for_markup():
    assert samples.HOSTILE[0] in text.render(
        samples.saying(samples.HOSTILE[0]), Screen(120, colour=True), verbose=True
    )


@given(st.lists(st.text("a '\"$\\\n\x1bé~*!"), min_size=1, max_size=3), st.booleans())
def test_a_shown_command_pastes_as_the_arguments_it_was_made_of(arguments, ascii_only):
    line = literal.command(("printf", "%s\\0", *arguments), ascii_only=ascii_only)
    said = subprocess.run(["bash", "-c", line], capture_output=True, check=True).stdout.decode()
    assert line.isprintable()
    assert said.split("\0")[:-1] == arguments


SUBJECTS = ("mxnet", "cpu", "memory", "gpus", "largest_arrays", "settings", "unknown", "gpu_driver")
KEYS = st.sampled_from([*SUBJECTS, "version", "features", "flags", "distributions", "total_bytes", "shape"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=6,
)


@given(st.dictionaries(KEYS, JSON, max_size=4))
def test_facts_of_any_shape_give_rows_of_text(data):
    rows = [*facts.rows(data), *workload.rows(data), ("", facts.install(data))]
    assert all(isinstance(cell, str) for row in rows for cell in row)


def test_a_clear_run_has_its_verdict_once_and_its_chart_only_in_the_long_form():
    memory = {"samples": list(range(1, 200)), "seconds": 9.0, "limit_bytes": 400, "bound_by": "free RAM"}
    report = Report(
        "run",
        probes=(ProbeResult("call.sum.1", "passed"),),
        workload={"references": {"numpy": 700, "mxnet": 2}, "unlisted_passes": 699},
        notes=("A long note. " * 30, "Another."),
        job={"calls": 9000, "backward_passes": 3, "ending": "exited", "peak_bytes": 199, "memory": memory},
    )
    short, long = (text.render(report, Screen(), verbose=verbose) for verbose in (False, True))
    assert len(short.splitlines()) == 4 and "700 calls against NumPy, 2 only against MXNet" in short
    assert short.count("Clear") == long.count("Clear") == 1
    assert "█" in long and "█" not in short and "700 passed" in long
