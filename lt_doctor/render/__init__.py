"""One report, rendered three ways."""

from __future__ import annotations

import json
from typing import IO

from ..errors import InputError
from ..report import Report
from . import markdown, screen, text

FORMATS = ("text", "markdown", "json")


def render(report: Report, format: str, *, stream: IO[str] | None = None, verbose: bool = False) -> str:
    """Return the whole output, ending in a newline. The stream decides its width, colour and alphabet."""
    if format == "json":
        return json.dumps(report.to_dict(), indent=2) + "\n"
    if format == "markdown":
        return markdown.render(report, stream)
    if format == "text":
        return text.render(report, screen.Screen.of(stream), verbose=verbose)
    raise InputError(f"{format!r} is not a format. Choose from {', '.join(FORMATS)}.")
