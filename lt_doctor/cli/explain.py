"""`lt-doctor explain`."""

from __future__ import annotations

import sys

import click

from ..commands.explain import explain
from . import options, streams, values
from .output import Output


@click.command("explain", short_help="Diagnose a log or a pasted issue. Needs no MXNet.")
@click.argument("files", type=values.PATH, nargs=-1, metavar="[FILE]...")
@options.report_options()
def command(files: tuple[str, ...], output: Output) -> int:
    """Find the cause of a failure in logs, a pasted issue or the output of MXNet's diagnose.py.

    Each FILE is a text, a notebook or a folder of them, and may be packed by gzip, bzip2, xz or zstd. With no
    FILE, or `-`, it reads standard input. The report quotes only the words of each symptom, and with
    --no-redact whole lines. A text with no known symptom exits 3.
    """
    files = files or ("-",)
    output.protect(*files)
    if "-" in files and streams.is_terminal(sys.stdin):
        end = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
        streams.complain(f"Paste the log, then press {end} on a line of its own. Or name a file.")
    return output.deliver(explain(*files, whole_lines=not output.redact))
