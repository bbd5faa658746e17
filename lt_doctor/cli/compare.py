"""`lt-doctor compare`."""

from __future__ import annotations

import click

from ..commands.compare import comparing, rendering
from ..report import reading
from . import options, values
from .output import Output


@click.command("compare", short_help="Show what differs between saved reports.")
@click.argument("files", metavar="FILE...", type=values.PATH, nargs=-1, required=True)
@options.redacted_output_options
def command(files: tuple[str, ...], output: Output) -> int:
    """Show what differs between saved reports, and which boxes are the odd ones.

    Each FILE is a report's JSON, text that holds its Markdown, or a folder of such files.
    Timings, free memory and paths are not differences. The exit code is 1 if anything differs.
    """
    output.protect(*files)
    compared = comparing.compare(reading.read_all(files), redact=output.redact)
    output.write(lambda stream: rendering.render(compared, output.format, stream=stream))
    return 1 if compared.differences else 0
