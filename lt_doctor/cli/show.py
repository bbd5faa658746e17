"""`lt-doctor show`."""

from __future__ import annotations

import sys

import click

from ..errors import InputError
from ..report import loading, reading
from ..units import plural
from . import options, streams, values
from .output import Output


@click.command("show", short_help="Render a saved report.")
@click.argument("file", type=values.PATH)
@click.option("--pick", type=click.IntRange(min=1), metavar="N", help="Which report, if FILE holds several.")
@options.saved_report_options
def command(file: str, pick: int | None, output: Output) -> int:
    """Render a saved report in any format.

    FILE is the report's JSON, or text that holds its Markdown, such as an issue. `-` is standard input.
    The exit code is 0 whatever the verdict.
    """
    if file == "-" and streams.is_terminal(sys.stdin):
        raise InputError("Save the report to a file, or pipe it in: a terminal cuts long pasted lines.")
    output.protect(file)
    reports = reading.read(file)
    holds = f"There {'is' if len(reports) == 1 else 'are'} {plural(len(reports), 'report')}"
    if pick is None and len(reports) > 1:
        raise InputError(f"{holds} in {reading.name(file)}. Choose one with --pick N, or use `compare`.")
    if pick is not None and pick > len(reports):
        raise InputError(f"{holds} in {reading.name(file)}, so --pick {pick} names none.")
    output.deliver(loading.from_dict(reports[(pick or 1) - 1]))
    return 0
