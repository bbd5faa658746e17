"""`lt-doctor probe`."""

from __future__ import annotations

import os
from functools import partial

import click

from ..commands.check import probe
from ..commands.preflight import typed_call
from ..engine import plan
from ..engine.options import RunOptions
from ..errors import InputError
from ..patient.locate import Patient
from . import destinations, options, values
from .output import Output, save
from .progress import session_with_progress


@click.command("probe", short_help="Run probes or one call of yours: their limits and cures.")
@click.argument("ids", metavar="[ID]...", type=values.PROBE, nargs=-1)
@click.option(
    "--call", type=values.Value("OPERATOR(...)"), help="Rehearse this call, as in 'softmax(axis=-1)'."
)
@click.option(
    "--input",
    "inputs",
    type=values.Value("SHAPE[:DTYPE][:csr]"),
    multiple=True,
    help="An input of that call, in its order. Parameters may be left out. May be repeated.",
)
@click.option("--train", is_flag=True, help="Run that call's backward pass too.")
@click.option("--size", type=values.COUNT, help="Run at this many elements, as in 3e9 or 2^31-1.")
@click.option("--find-limit", is_flag=True, help="Search for the size at which a failing probe turns.")
@click.option("--repro", type=values.PATH, help="Also write a script that needs only numpy and mxnet.")
@options.patient_option
@options.run_options
@options.report_options(fail_on="warning")
def command(
    ids: tuple[str, ...],
    call: str | None,
    inputs: tuple[str, ...],
    train: bool,
    size: int | None,
    find_limit: bool,
    repro: str | None,
    patient: Patient,
    run: RunOptions,
    output: Output,
) -> int:
    """Run the named probes, or rehearse one call, and try every cure on what fails.

    `lt-doctor list` has the ids.
    """
    if bool(ids) == (call is not None):
        raise InputError("Name probes, or give --call, and not both. `lt-doctor list` has the ids.")
    if call is None and (inputs or train):
        raise InputError("--input and --train belong to --call.")
    if call is not None and size is not None:
        raise InputError("--size is for a probe. A call has its size from --input.")
    probes = [plan.find(name) for name in dict.fromkeys(ids)]
    plan.check_size(size)
    if repro is not None and len(probes) > 1:
        raise InputError(f"--repro writes the script of one probe, and {len(probes)} were named.")
    typed = None if call is None else typed_call.parse(call, inputs, train)
    write_script = None if repro is None else partial(save, "--repro", _repro_path(repro, output))
    with session_with_progress(patient, run) as session:
        if typed:
            report = typed_call.rehearse(session, typed, find_limit, write_script)
        else:
            report = probe(session, probes, size, find_limit, write_script)
    return output.deliver(report)


def _repro_path(template: str, output: Output) -> str:
    if template == "-":
        raise InputError("--repro needs a file name, since the report goes to standard output.")
    path = destinations.prepare("--repro", template)
    if output.path is not None and os.path.realpath(output.path) == os.path.realpath(path):
        raise InputError(f"--repro and --output both name {path}.")
    return path
