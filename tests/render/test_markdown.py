import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lt_doctor.commands.compare import comparing
from lt_doctor.commands.compare import rendering as comparison
from lt_doctor.render import markdown as markdown_form
from lt_doctor.render import markup, render
from lt_doctor.report import reading

from . import samples

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
GITHUB_LIMIT = 65_536
OUR_HTML = re.compile(r"<details><summary>[\w ,-]+</summary>\s*|</details>\s*|<br>")


def tokens(markdown):
    return [token for block in GITHUB.parse(markdown) for token in (block, *(block.children or ()))]


def assert_inert(markdown):
    for token in tokens(markdown):
        assert token.type not in ("link_open", "image", "em_open", "s_open", "hr", "code_block"), token
        assert not token.type.startswith("html") or OUR_HTML.fullmatch(token.content), token
        assert token.type != "text" or not re.search(r"[@#]\w|://", token.content), token
        assert token.type != "heading_open" or token.tag in ("h3", "h4"), token


def test_the_verdict_is_in_view_the_detail_is_folded_and_the_json_ends_it():
    markdown = render(samples.warned(), "markdown")
    in_view = markdown.partition("<details>")[0]
    assert all(part in in_view for part in ("Warnings", "argmax rounds large indices", "Ask topk"))
    assert "16777217" not in in_view
    assert [token.info for token in tokens(markdown) if token.type == "fence"][-1] == "json"


@pytest.mark.parametrize("hostile", samples.HOSTILE)
def test_text_in_a_report_stays_text_and_cannot_pose_as_the_report(hostile):
    report = samples.saying(hostile)
    markdown = render(report, "markdown")
    assert_inert(markdown)
    assert reading.parse(markdown.encode()) == [report.to_dict()]


@pytest.mark.parametrize("hostile", samples.HOSTILE)
def test_text_in_a_comparison_stays_text(hostile):
    reports = [(hostile, samples.saying(hostile).to_dict()), ("b", samples.warned().to_dict())]
    compared = comparing.compare(reports, redact=False)
    assert_inert(comparison.render(compared, "markdown"))
    assert comparison.render(compared, "text").replace("\n", "").isprintable()


@pytest.mark.parametrize("index", ["y[0, 5]", "[1, 250000000]", "x[ids[0], 5]", "a[0, 1][2, 3]", "x[:, 0].T"])
@pytest.mark.parametrize("sentence", ["{}", "got 3 at {}: wrong", "It fails (at {}).", "({}, and more)"])
def test_an_index_is_one_code_span(sentence, index):
    assert markup.prose(sentence.format(index)) == sentence.format(f"`{index}`")


def test_a_notebook_gets_the_findings_without_the_json():
    shown = markdown_form.for_notebook(samples.warned())
    assert_inert(shown)
    assert "16777217" in shown and "schema_version" not in shown


PIECES = [*"`\\*_[]()<>|~#@!-+= \na", "``", "1.", "<b>", "&amp;", "---", "http://x"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_prose_is_one_inert_paragraph(text):
    markdown = markup.prose(text)
    assert_inert(markdown)
    assert {t.type for t in tokens(markdown)} <= {
        *("paragraph_open", "paragraph_close", "inline", "text", "code_inline")
    }
    assert_inert(markup.table(("a", "b"), [(markdown, markdown)]))


@pytest.mark.parametrize(("findings", "probes", "words"), [(10, 200, 20), (200, 400, 40), (3, 3, 10_000)])
def test_a_long_report_fits_an_issue_and_keeps_every_outcome_and_finding(findings, probes, words):
    report = samples.crowded(findings, probes, words)
    markdown = render(report, "markdown")
    (saved,) = reading.parse(markdown.encode())
    assert len(markdown) < GITHUB_LIMIT
    assert (saved["verdict"], saved["facts"]) == ("warnings", report.facts)
    assert [(p["id"], p["outcome"]) for p in saved["probes"]] == [(p.id, p.outcome) for p in report.probes]
    assert len(saved["findings"]) == findings


def test_an_endless_report_still_fits_keeps_its_verdict_and_says_that_it_was_cut():
    markdown = render(samples.crowded(20, 2000, 1), "markdown")
    (saved,) = reading.parse(markdown.encode())
    assert len(markdown) < GITHUB_LIMIT
    assert (saved["verdict"], saved["abridged"]) == ("warnings", True)
