"""`lt-doctor replay`."""

from __future__ import annotations

import os
from functools import partial

import click

from .. import files
from ..commands.replay.replaying import replay
from ..engine.options import RunOptions
from ..errors import InputError
from ..patient.locate import Patient
from . import destinations, options, values
from .output import Output
from .progress import session_with_progress


@click.command("replay", short_help="Run a recorded step here, and name the calls that differ.")
@click.argument("path", metavar="FILE.npz", type=values.PATH)
@click.option(
    "--repro", type=values.PATH, help="Also write the first faulty call as a script, with its inputs."
)
@options.patient_option
@options.replay_options
@options.report_options()
def command(path: str, repro: str | None, patient: Patient, run: RunOptions, output: Output) -> int:
    """Run the step that `lt-doctor run --record FILE.npz` has saved, and compare each of its calls.

    It needs neither the job's script nor its libraries, and runs no code from the file.
    """
    output.protect(path)
    script = None if repro is None else destinations.prepare_private("--repro", repro, output.path, [path])
    with session_with_progress(patient, run) as session:
        report = replay(session, os.path.expanduser(path), partial(_write_script, script) if script else None)
    return output.deliver(report)


def _write_script(path: str, text: str) -> None:
    try:
        files.replace(path, text.encode(), is_private=True)
    except OSError as error:
        raise InputError(destinations.describe_failure("--repro", path, error)) from None
