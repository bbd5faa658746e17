"""Delivering a report: ignore, redact, render, write, and the exit code."""

from __future__ import annotations

import os
import sys
from typing import Callable, NamedTuple, TextIO

from .. import render
from ..errors import InputError
from ..report import Report, Severity
from ..rules import ignoring
from . import destinations, signals, streams

_EXTENSIONS = {".md": "markdown", ".markdown": "markdown", ".json": "json"}


class Output(NamedTuple):
    """Where a command's result goes, and how. `options.report_options` makes one."""

    format: str = "text"
    path: str | None = None  # None is standard output
    fail_on: Severity = "error"
    ignore: tuple[str, ...] = ()
    redact: bool = True
    verbose: bool = False
    on_stderr: bool = False  # in the place of standard output, which belongs to a guarded job

    def protect(self, *inputs: str | None) -> None:
        destinations.protect("--output", self.path, filter(None, inputs))

    def deliver(self, report: Report) -> int:
        """Write the report, and return the exit code that it stands for."""
        signals.hold()
        from .. import redact  # here, since `progress` compiles its patterns while the workers work

        report = ignoring.set_aside(report, self.ignore)
        if self.redact:
            report = redact.redact(report)
        self.write(lambda stream: render.render(report, self.format, stream=stream, verbose=self.verbose))
        if self.path is not None and streams.is_terminal(sys.stderr):
            streams.complain(f"Wrote {self.path} (verdict: {report.verdict}).")
        return report.exit_code(self.fail_on)

    def write(self, render: Callable[[TextIO | None], str]) -> None:
        """Write what `render` makes for the stream that will show it, which is None for a file."""
        signals.hold()
        stream = sys.stderr if self.on_stderr else sys.stdout
        text = render(stream if self.path is None else None)
        if not text.endswith("\n"):
            text += "\n"
        if self.path is not None:
            save("--output", self.path, text, on_stderr=self.on_stderr)
        elif self.on_stderr:
            streams.write_stderr(text)
        else:
            streams.write_stdout(text, utf8=self.format != "text")


def choose(
    format: str | None,
    template: str | None,
    fail_on: Severity = "error",
    ignore: tuple[str, ...] = (),
    no_redact: bool = False,
    verbose: bool = False,
) -> Output:
    """Return the output that the options ask for, having checked that it can be written."""
    path = None if template is None or template == "-" else destinations.prepare("--output", template)
    format = format or _EXTENSIONS.get(os.path.splitext(path or "")[1].lower(), "text")
    return Output(format, path, fail_on, ignore, redact=not no_redact, verbose=verbose)


def save(option: str, path: str, text: str, *, on_stderr: bool = False) -> None:
    """Write the text to the file, or to a standard stream if the disk has filled up meanwhile."""
    try:
        destinations.replace(path, text)
    except BrokenPipeError:
        pass
    except OSError as error:
        if on_stderr:
            streams.write_stderr(text)
        else:
            streams.write_stdout(text, utf8=True)
        problem = destinations.describe_failure(option, path, error)
        raise InputError(
            f"{problem} It went to standard {'error' if on_stderr else 'output'} instead."
        ) from None
