"""`lt-doctor check`."""

from __future__ import annotations

import click

from ..commands.check import check
from ..engine.options import RunOptions
from ..errors import InputError
from ..patient.locate import Patient
from ..report import Level, Report, loading
from . import options, values
from .output import Output
from .progress import session_with_progress


@click.command("check", short_help="Examine an MXNet install and the box it runs on.")
@click.option(
    "--level",
    type=click.Choice(("quick", "standard", "full")),
    help="quick: facts only. standard: the main probes too. full: the whole catalogue.  [default: standard]",
)
@click.option("--only", type=values.PROBE_GLOB, multiple=True, help="Run only these probes. May be repeated.")
@click.option("--skip", type=values.PROBE_GLOB, multiple=True, help="Leave these out. May be repeated.")
@click.option(
    "--require",
    type=values.REQUIREMENT,
    multiple=True,
    help="Fail without this build feature (CUDA) or memory ('memory>=256G'). May be repeated.",
)
@click.option(
    "--time-limit", type=values.DURATION, help="Stop after this long, as in 5m, and say what is left."
)
@click.option("--resume", type=values.PATH, metavar="REPORT", help="Go on from this saved report.")
@options.patient_option
@options.run_options
@options.report_options()
def command(
    level: Level | None,
    only: tuple[str, ...],
    skip: tuple[str, ...],
    require: tuple[str, ...],
    time_limit: float | None,
    resume: str | None,
    patient: Patient,
    run: RunOptions,
    output: Output,
) -> int:
    """Gather facts about an MXNet install, probe it with large tensors, and say what to do."""
    earlier = None if resume is None else _saved(resume)
    level = level or (earlier and earlier.level) or "standard"
    with session_with_progress(patient, run) as session:
        report = check(session, level, only, skip, require, time_limit=time_limit, earlier=earlier)
    return output.deliver(report)


def _saved(path: str) -> Report:
    from ..report import reading  # here, since its validator is slow to import, and only --resume needs it

    reports = reading.read(path)
    if len(reports) > 1:
        raise InputError(f"There are {len(reports)} reports in {reading.name(path)}, and --resume takes one.")
    return loading.from_dict(reports[0], keep_source=False)
