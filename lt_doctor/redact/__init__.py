"""Making a report fit to post: no user, host, home path, address, GPU serial or secret."""

from __future__ import annotations

import re
from typing import Any, Callable

from ..report import Report
from ..report.loading import SavedReport, from_dict
from . import patterns
from .redactor import Identity, Redactor

# Ids and versions are never private, and programs match on them.
_PUBLIC_KEY = re.compile(
    r"id|cause|caused_by|probes|severity|basis|confidence|outcome|skip_reason|verdict|level|command|dtype"
    r"|flags|features|(?:.*_)?version"
)
_OUR_WORDING = ("summary", "text", "subject", "notes")
_PRIVATE_KEY = re.compile(
    rf"(?P<secret>token|{patterns.SECRET_NAME})|(?P<serial>serial(?:_number)?)|(?P<uuid>uuid)"
    r"|(?P<host>host|hostname|nodename|\w+_(?:HOST|URI|ADDR))|(?P<user>user|username)"
)
_BROKEN_COMMAND = "A command holds a <placeholder> for a private name. Fill it in, or use --no-redact."


def redact(report: Report, identity: Identity | None = None) -> Report:
    return from_dict(redact_data(report.to_dict(), identity), keep_source=isinstance(report, SavedReport))


def redact_data(data: dict[str, Any], identity: Identity | None = None) -> dict[str, Any]:
    """Redact a report's JSON form, so that keys which this release doesn't know are covered too."""
    strings: list[tuple[str, str]] = []
    if isinstance(data.get("job"), dict):  # a job's own words may hold anything, so no pattern will do
        data = {**data, "job": {key: value for key, value in data["job"].items() if key != "exception_text"}}

    def collect(key: str, text: str) -> str:
        strings.append((key, text))
        return text

    _map_strings(data, collect)
    ours = (text for key, text in strings if key in ("summary", "text"))
    vocabulary = re.findall(r"(?<!\S)[a-z]+(?=[.,:;]?(?:\s|$))", " ".join(ours).lower())
    redactor = Redactor(identity or Identity.here(), vocabulary)
    for text in {text for _, text in strings}:
        redactor.learn(text)

    def hide(key: str, text: str) -> str:
        if key == "commands":
            return redactor.command(text)
        private = _PRIVATE_KEY.fullmatch(key)
        if private and text and not patterns.PUBLIC_HOST.fullmatch(text):
            return f"<{private.lastgroup}>"
        return redactor.text(text, quoted=key not in _OUR_WORDING)

    redacted: dict[str, Any] = _map_strings(data, hide)
    if redactor.broke_a_command and _BROKEN_COMMAND not in redacted.get("notes", ()):
        redacted["notes"] = [*redacted.get("notes", ()), _BROKEN_COMMAND]
    return redacted


def _map_strings(value: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    """Apply `change(key, text)` to each string that could be private. Paths may be keys too."""
    if isinstance(value, dict):
        return {
            change("", name) if "/" in name or "\\" in name else name: _map_strings(item, change, name)
            for name, item in ((str(name), item) for name, item in value.items())
        }
    if isinstance(value, list):
        return [_map_strings(item, change, key) for item in value]
    if isinstance(value, str) and not (_PUBLIC_KEY.fullmatch(key) and re.fullmatch(r"[\w.+-]*", value)):
        return change(key, value)
    return value
