"""`lt-doctor list`."""

from __future__ import annotations

import json
import shutil
from typing import TextIO

import click

from ..engine.plan import ListedProbe, check_globs, listing, matches
from ..report import SCHEMA_VERSION
from ..units import format_bytes
from . import options, streams, values
from .output import Output

_HEADINGS = ("probe", "level", "elements", "folded", "real", "time", "about")
_NUMERIC = range(2, 6)


@click.command("list", short_help="List the probes, and what each costs.")
@click.argument("globs", metavar="[GLOB]...", type=values.PROBE_GLOB, nargs=-1)
@click.option(
    "--level",
    type=click.Choice(("standard", "full")),
    default="full",
    show_default=True,
    help="List what `check` runs at this level.",
)
@options.output_options
def command(globs: tuple[str, ...], level: str, output: Output) -> int:
    """List the probes, with estimates of their memory (folded, and with --real-memory) and time."""
    check_globs(globs)
    matching = (each for each in listing() if matches(each["id"], globs or ["*"]))
    probes = [each for each in matching if level == "full" or level in each["level"]]
    if output.format == "json":
        output.write(lambda _: json.dumps({"schema_version": SCHEMA_VERSION, "probes": probes}, indent=2))
    elif output.format == "markdown":
        output.write(lambda _: _markdown(probes))
    else:
        output.write(lambda stream: _text(probes, stream))
    return 0


def _cells(probe: ListedProbe) -> tuple[str, ...]:
    folded, real = (format_bytes(n) if n else "-" for n in (probe["folded_bytes"], probe["real_bytes"]))
    seconds = "<1 s" if probe["seconds"] < 1 else f"{probe['seconds']:.0f} s"
    return (probe["id"], probe["level"], f"{probe['elements']:,}", folded, real, seconds, probe["about"])


def _markdown(probes: list[ListedProbe]) -> str:
    rule = tuple("---:" if column in _NUMERIC else "---" for column in range(len(_HEADINGS)))
    rows = [_HEADINGS, rule, *map(_cells, probes)]
    escapes = {ord(mark): "\\" + mark for mark in "|*<["}
    return "\n".join("| " + " | ".join(cell.translate(escapes) for cell in row) + " |" for row in rows)


def _text(probes: list[ListedProbe], stream: TextIO | None) -> str:
    """Return one line for each probe. On a terminal, columns are dropped until it fits."""
    rows = [_HEADINGS, *map(_cells, probes)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    window = shutil.get_terminal_size().columns if streams.is_terminal(stream) else None
    shown = list(range(len(_HEADINGS) - 1))
    for heading in ("elements", "real", "level", "folded", "time"):
        if window is not None and sum(widths[i] + 2 for i in shown) - 2 > window:
            shown.remove(_HEADINGS.index(heading))
    lines = []
    for *cells, about in rows:
        line = "  ".join((str.rjust if i in _NUMERIC else str.ljust)(cells[i], widths[i]) for i in shown)
        room = len(about) if window is None else window - len(line) - 2
        if len(about) > room:
            about = about[: room - 3] + "..." if room > 12 else ""
        lines.append(f"{line}  {about}".rstrip())
    return "\n".join(lines)
