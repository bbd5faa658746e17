"""Text as people really have it gives the answer of clean text."""

import bz2
import gzip
import html
import json
import lzma
import random
import subprocess
import sys
import textwrap

import pytest
import pyzstd
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lt_doctor.commands.explain import source
from lt_doctor.errors import InputError

from ..cli.running import Terminal, started
from .logs import TRAINING, WRAPPED_COPY, features, ids, int64

LOG = f"{TRAINING}{WRAPPED_COPY}\n{features(int64=False)}\n{TRAINING * 200}Killed\n"
CAUSES = ["build.int32-sizes", "memory.host", "size.overflow"]


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.split("\n")[:-1])


def wrapped(width, indent=""):
    return each_line(lambda line: textwrap.fill(line, width, initial_indent=indent, subsequent_indent=indent))


def notebook(*outputs):
    code = {"cell_type": "code", "source": ["# Bus error\n", "raise MemoryError"], "outputs": outputs}
    prose = {"cell_type": "markdown", "source": "Illegal instruction (core dumped)"}
    return json.dumps({"cells": [prose, code], "metadata": {}, "nbformat": 4}, indent=1)


SAME_LINES = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "broken bytes": lambda text: text.encode().replace(b"[", b"\xe9\xff["),
    "a run of NULs": lambda text: bytes(200_000) + text.encode(),
    "colours": lambda text: text.replace("failed", "\x1b[1;31mfailed\x1b[0m").replace("✖", "\x1b[31m✖\x1b[m"),
    "progress bars": each_line(lambda line: " 1%|#  |\r 2%|## |\r" + line),
    "quoted": each_line("> > {}".format),
    "ranks": each_line("[1,3]<stderr>:{}".format),
    "timestamps": each_line("2021-03-04T05:06:07.890Z stderr F {}".format),
    "json lines": each_line(lambda line: json.dumps({"log": line + "\n", "stream": "stderr"})),
    "cp1252": lambda text: text.encode().decode("cp1252"),
    "cp437 in utf-16": lambda text: text.encode().decode("cp437").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "two gzips": lambda text: gzip.compress(text[:300].encode()) + gzip.compress(text[300:].encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "zstd": lambda text: pyzstd.compress(text[:300].encode()) + pyzstd.compress(text[300:].encode()),
    "html": lambda text: html.escape(text).replace(" ", "&nbsp;").encode("ascii", "xmlcharrefreplace"),
    "html twice": lambda text: html.escape(html.escape(text)),
    "sagemaker": each_line("#033[34m{}#033[0m#015".format),
    "indented json": each_line(lambda line: f'    "message": {json.dumps(line)},'),
    "gzipped utf-16": lambda text: gzip.compress(text.encode("utf-16")),
}
OTHER_LINES = {
    "fenced": "## Error\n```\n{}```\n".format,
    "a notebook": lambda text: notebook({"output_type": "stream", "text": text.splitlines(True)}),
    "mail": wrapped(72),
    "quoted mail": wrapped(40, "> "),
}


@pytest.mark.parametrize("form", [*SAME_LINES, *OTHER_LINES])
def test_each_form_gives_the_same_findings(explained, form):
    report = explained({**SAME_LINES, **OTHER_LINES}[form](LOG))
    assert (ids(report), int64(report), report.complete) == (CAUSES, False, True)
    assert "2,500,000,000 elements" in report.findings[0].evidence[1]
    if form in SAME_LINES:
        assert [finding.evidence[0].partition(":")[0] for finding in report.findings[:2]] == [
            "line 4",
            "line 606",
        ]


@settings(max_examples=40)
@given(st.integers(30, 150))
def test_a_line_may_be_broken_anywhere(explained, width):
    broken = "\n".join(WRAPPED_COPY[at : at + width] for at in range(0, len(WRAPPED_COPY), width))
    (finding,) = explained(broken).findings
    assert finding.id == "size.overflow" and "2,500,000,000 elements" in finding.evidence[1]


@settings(max_examples=12)
@given(st.integers(0, 300), st.sampled_from(["\n", " "]))
def test_a_message_is_found_wherever_a_block_ends(explained, before_the_end, separator):
    filler = ("batch 7" + separator) * (source.BLOCK_BYTES // 4)
    head = filler[: -before_the_end - 1] + separator
    (finding,) = explained(head + wrapped(50)(WRAPPED_COPY + "\n") + filler).findings
    assert finding.id == "size.overflow" and "2,500,000,000 elements" in finding.evidence[1]
    assert finding.evidence[0].startswith(f"line {head.count(chr(10)) + 2}:")


@given(
    st.lists(st.sampled_from([*LOG.split()[30:70], "\n", "\r", "\x1b[", '{"log":', "9" * 5000])), st.binary()
)
def test_any_jumble_is_read_or_refused_in_words(explained, words, noise):
    try:
        assert explained(" ".join(words).encode() + noise).verdict in ("errors", "inconclusive")
    except InputError as error:
        assert str(error).endswith(("it is empty.", "not a log.", "damaged."))


@pytest.mark.parametrize("escape", [repr, lambda text: json.dumps({"FailureReason": text}, indent=2)])
def test_a_log_in_one_escaped_string_is_read(explained, escape):
    report = explained(escape(f"\x1b[31m{wrapped(60)(WRAPPED_COPY + chr(10))}{features(int64=False)}"))
    assert ids(report) == ["build.int32-sizes", "size.overflow"]
    assert ids(explained(escape("epoch 3\nKilled\n"))) == ["memory.host"]


def test_a_notebook_speaks_by_its_outputs_alone(explained):
    error = {"output_type": "error", "traceback": ["\x1b[0;31mMXNetError\x1b[0m: invalid device ordinal"]}
    picture = {"output_type": "display_data", "data": {"image/png": "segfault", "text/plain": ["<Figure>"]}}
    (finding,) = explained(notebook(picture, error)).findings
    assert (finding.id, finding.evidence) == ("gpu.driver", ("output line 2: invalid device ordinal",))
    assert explained(notebook()).verdict == "inconclusive"


def test_a_windows_path_holds_no_escapes(explained):
    report = explained(r"Could not find module 'D:\new\tools\mxnet\libmxnet.dll'", whole_lines=True)
    assert r"D:\new\tools\mxnet" in report.findings[0].evidence[0]


def test_a_packed_log_may_come_on_standard_input():
    packed = gzip.compress(LOG.encode("utf-16"))
    command = [sys.executable, "-m", "lt_doctor", "explain", "--format=json"]
    report = json.loads(subprocess.run(command, input=packed, capture_output=True).stdout)
    assert [finding["id"] for finding in report["findings"]] == CAUSES


def test_a_quote_from_a_very_long_line_is_short_and_holds_the_message(explained):
    (finding,) = explained("x " * 2_000_000 + "Segmentation fault: 11" + " y" * 2_000_000).findings
    assert "Segmentation fault" in finding.evidence[0] and len(finding.evidence[0]) < 400


@pytest.mark.parametrize("packer", [gzip, lzma])
def test_a_packed_log_that_is_cut_short_gives_what_it_has_and_says_so(explained, packer):
    report = explained(packer.compress(LOG.encode())[:-12])
    assert "size.overflow" in ids(report) and not report.complete and "cut short" in report.notes[0]


def test_a_gzip_bomb_is_refused_long_before_its_end(explained):
    with pytest.raises(InputError, match=r"more than 8\.0 GiB"):
        explained(gzip.compress(b"1234567 " * 2**21) * 1024)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "No such file"),
        ("folder", "no file is to be seen"),
        (b"", "it is empty"),
        (b"\xef\xbb\xbf \n", "it is empty"),
        (random.Random(0).getrandbits(8000).to_bytes(1000, "little"), "binary"),
        (b"\x1f\x8b\x08 not gzip", "damaged"),
        (b"PK\x03\x04\x14\0\0\0\x08", "archive"),
        (b'{"cells": [{"outputs": [', "notebook that is cut short"),
        (b'{"cells": [7]}', "notebook that is cut short or damaged"),
        (bz2.compress(b"Killed")[:20], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line_and_exit_2(cli, tmp_path, content, said):
    path = tmp_path / "log"
    if content is not None:
        path.mkdir() if content == "folder" else path.write_bytes(content)
    done = cli("explain", path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1) and said in done.stderr


def test_on_a_terminal_it_says_how_to_paste():
    with Terminal() as terminal, started("explain", stdin=terminal.device) as process:
        terminal.type("Segmentation fault: 11\n\x04\x04")
        report, hint = process.communicate()
    assert "Ctrl-D" in hint and "crash.native" in report and process.returncode == 1


def test_a_whole_line_is_quoted_only_on_request_and_stays_text(cli):
    log = (
        "Segmentation fault ``` @octocat </details> \x1b]0;title\x07\x9b2J /home/carol/x API_KEY=abc123def\n"
    )
    markdown = cli("explain", "--format=markdown", "--no-redact", input=log).stdout
    prose = [
        t.content for block in MarkdownIt().parse(markdown) for t in block.children or () if t.type == "text"
    ]
    assert "@octocat" in markdown and not any("@octocat" in text for text in prose)
    assert "carol" in markdown and "\x1b" not in markdown and "\x9b" not in markdown
    shown = cli("explain", input=log).stdout
    assert "Segmentation fault" in shown and not any(word in shown for word in ("carol", "abc123", "octocat"))
