"""Finding reports in a file: the JSON itself, or any text that it was pasted into."""

from __future__ import annotations

import contextlib
import functools
import glob
import json
import os
import pkgutil
import re
import sys
from typing import Any, Callable, Dict, Iterable, Iterator

import fastjsonschema

from ..errors import InputError
from ..files import JsonError, json_text, read_json
from ..units import MIB, format_bytes
from .values import SCHEMA_VERSION

Data = Dict[str, Any]  # a report's JSON form

MAX_BYTES = 32 * MIB
MAX_NESTING = 32

_QUOTE_MARKS = re.compile(r"^[ \t]*>[ \t>]*", re.MULTILINE)
_START = re.compile(r'^[^\S\n]*(?=\{\s*"schema_version")', re.MULTILINE)
_MARKDOWN_FORM = re.compile(r"^(?:#+ )?lt-doctor: (?:Errors|Inconclusive|Warnings|Clear)", re.MULTILINE)
_TEXT_FORM = re.compile(r"(?:^|\dm)(?:\S )?(?:Errors|Inconclusive|Warnings|Clear): ", re.MULTILINE)
_JSON_PROBLEMS = {
    "nesting": f"it nests more than {MAX_NESTING} levels deep, which no report does.",
    "number": "its JSON holds a number too large for a report.",
}
_SAVE_ONE = "Save one with `lt-doctor check --output report.json`."


def read(path: str) -> list[Data]:
    """Return each distinct report in the file, of which there is at least one. `-` is standard input."""
    try:
        return parse(_contents(path))
    except OSError as error:
        raise InputError(f"Cannot read {name(path)}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"Cannot read {name(path)}: {error}") from None


def read_all(paths: Iterable[str]) -> Iterator[tuple[str, Data]]:
    """Yield each report with its name. A folder stands for the reports in it."""
    for path in paths:
        for file in _reports_in(path) if os.path.isdir(path) else [path]:
            reports = read(file)
            for number, data in enumerate(reports, 1):
                yield name(file) + (f"#{number}" if len(reports) > 1 else ""), data


def name(path: str) -> str:
    return "standard input" if path == "-" else path


def parse(raw: bytes) -> list[Data]:
    # Our JSON is ASCII, so a wrong guess at the words around it costs nothing.
    text = json_text(raw).replace("\r\n", "\n").replace("\r", "\n")
    # Each counts once, since a reply may quote the report that it answers.
    distinct = {json.dumps(data, sort_keys=True): data for data in _documents(text)}
    if not distinct:
        raise InputError(_why_none(text))
    return [_checked(data) for data in distinct.values()]


def _reports_in(folder: str) -> list[str]:
    files = sorted(glob.glob(os.path.join(glob.escape(folder), "*")))
    files = [file for file in files if file.lower().endswith((".json", ".md", ".markdown"))]
    if not files:
        raise InputError(f"Cannot read {folder}: no .json or .md file is to be seen in that folder.")
    return files


def _contents(path: str) -> bytes:
    if path != "-":
        with open(path, "rb") as file:
            raw = file.read(MAX_BYTES + 1)
    else:
        raw = sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
    if len(raw) > MAX_BYTES:
        raise InputError(f"it is larger than {format_bytes(MAX_BYTES)}, which no report is.")
    return raw


def _documents(text: str) -> Iterator[Any]:
    whole = text.strip()
    with contextlib.suppress(JsonError):
        data, end = read_json(whole, MAX_NESTING)
        if end == len(whole):
            yield data
            return
    text = _QUOTE_MARKS.sub("", text)
    for start in _START.finditer(text):
        try:
            yield read_json(text, MAX_NESTING, start.end())[0]
        except JsonError as error:
            damage = f"its JSON is cut short or damaged at line {error.line}, {error.about}."
            raise InputError(_JSON_PROBLEMS.get(error.problem, damage)) from None


def _why_none(text: str) -> str:
    if not text.strip():
        return "it is empty."
    if _MARKDOWN_FORM.search(_QUOTE_MARKS.sub("", text)):
        return "the JSON that ends this report is missing. Copy the whole Markdown, as it was posted."
    if _TEXT_FORM.search(text):
        return f"a report's text form cannot be read back, only its JSON or Markdown. {_SAVE_ONE}"
    if text.lstrip().startswith("{"):
        return "its JSON is cut short or damaged."
    return "it holds no lt-doctor report. To diagnose a log, use `lt-doctor explain`."


def _checked(data: Any) -> Data:
    version = data.get("schema_version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise InputError(
            f"it is in format {version}, and this release reads format {SCHEMA_VERSION}. Upgrade lt-doctor."
        )
    if version is None or not {"verdict", "findings"} & data.keys():
        raise InputError(f"it is JSON, but not an lt-doctor report. {_SAVE_ONE}")
    try:
        _validator()(data)
    except fastjsonschema.JsonSchemaValueException as error:
        problem = re.sub(r"^data\.?", "", error.message)
        raise InputError(f"the report is damaged: {'it' * problem.startswith(' ')}{problem}.") from None
    return dict(data)


@functools.lru_cache(maxsize=None)
def _validator() -> Callable[[Data], object]:
    schema = json.loads(pkgutil.get_data("lt_doctor", "report.schema.json") or b"")
    validate: Callable[[Data], object] = fastjsonschema.compile(schema)
    return validate
