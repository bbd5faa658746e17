"""`lt-doctor preflight`."""

from __future__ import annotations

import re

import click

from ..commands.preflight.assessment import assess
from ..commands.preflight.declared import Feed, declare_file, parse_tensor
from ..commands.preflight.optimizers import OPTIMIZER_STATES
from ..commands.preflight.request import GivenModel, Hardware, Training, make_request
from ..engine.options import RunOptions
from ..errors import InputError
from ..patient.locate import Patient
from ..worker.spec.tensor import DTYPES
from . import options, values
from .output import Output
from .progress import session_with_progress


def _batch_axis(text: str) -> tuple[str, int | None]:
    name, _, axis = text.rpartition("=")
    if not re.fullmatch(r"-?[0-9]{1,2}|none", axis.strip().lower()):
        raise InputError(f"{text!r} is not an axis. Write 1, NAME=1 or NAME=none.")
    return name.strip(), None if axis.strip().lower() == "none" else int(axis)


_EXAMPLES = """\b
Examples:
  lt-doctor preflight --shape 5000000x800
  lt-doctor preflight --data features.npy --max-memory 8G
  lt-doctor preflight --model net-symbol.json --input data=256x3x224x224 --train
"""


@click.command("preflight", short_help="Find out whether a workload will fit.", epilog=_EXAMPLES)
@click.option(
    "--shape",
    "shapes",
    type=values.Value("SHAPE[:DTYPE][:csr]"),
    multiple=True,
    help="A tensor, as in 5000000x800 or 5e6,800. csr=N says how many values it stores. May be repeated.",
)
@click.option(
    "--dtype",
    type=values.Value("DTYPE", choices=values.words(*DTYPES)),
    help="For shapes and inputs that name none, and what data is converted to.  [default: float32]",
)
@click.option("--data", type=values.PATH, multiple=True, help="A .npy or .npz file. May be repeated.")
@click.option("--model", type=values.PATH, metavar="SYMBOL.json", help="An exported symbol file.")
@click.option(
    "--input",
    "inputs",
    type=values.Value("NAME=SHAPE[:DTYPE][:csr]"),
    multiple=True,
    help="An input of the model, labels included. May be repeated.",
)
@click.option(
    "--batch-axis",
    "batch_axes",
    type=values.Value("[NAME=]AXIS", _batch_axis),
    multiple=True,
    help="Where the inputs' batch is; none for an input without one.  [default: 0]",
)
@click.option("--train", is_flag=True, help="Count gradients, saved activations and optimizer state.")
@click.option(
    "--optimizer",
    type=values.Value("NAME", choices=values.words(*OPTIMIZER_STATES)),
    help="As in sgd or adam. Implies --train.  [default: the range covers both]",
)
@click.option(
    "--assume-memory",
    type=values.BYTES,
    help="Plan for a box with this much memory, as in 256G. Workers still keep to what this one has.",
)
@options.patient_option
@options.run_options
@options.report_options()
def command(
    shapes: tuple[str, ...],
    dtype: str | None,
    data: tuple[str, ...],
    model: str | None,
    inputs: tuple[str, ...],
    batch_axes: tuple[tuple[str, int | None], ...],
    train: bool,
    optimizer: str | None,
    assume_memory: int | None,
    patient: Patient,
    run: RunOptions,
    output: Output,
) -> int:
    """Find out whether these tensors, or this model, will fit an MXNet install and the box it runs on."""
    output.protect(model, *data)
    if not (shapes or data or model or inputs):
        raise InputError("Nothing to check. Give --shape, --data, or --model with --input.")
    tensors = [parse_tensor(shape, dtype) for shape in shapes]
    tensors += [tensor for path in data for tensor in declare_file(path, dtype)]
    request = make_request(
        tensors,
        GivenModel(model, Feed.of([parse_tensor(text, dtype) for text in inputs])),
        Training(train, optimizer=optimizer),
        Hardware((run.gpu,), assume_memory),
        dict(batch_axes),
    )
    with session_with_progress(patient, run) as session:
        report = assess(session, request)
    return output.deliver(report)
