"""`lt-doctor run`."""

from __future__ import annotations

import contextlib
import logging
import os
import signal
import socket

import click
from click.core import ParameterSource

from ..engine.options import RunOptions
from ..errors import InputError
from ..patient import orphans
from ..patient.deaths import exit_status
from ..patient.job import Job, guard_socket
from ..report import Report
from ..rules import ignoring
from ..worker.guard_messages import RECORD_MARK
from . import destinations, options, streams, values
from .output import Output
from .relay import Relay

_log = logging.getLogger(__name__)


@click.command(
    "run",
    short_help="Guard a job as it runs, and explain its death.",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("words", nargs=-1, type=click.Path(readable=False), metavar="-- COMMAND...")
@options.on_error
@click.option("--steps", type=values.COUNT, help="End the job after this many backward passes, as a dry run.")
@click.option(
    "--record",
    type=values.PATH,
    metavar="FILE.npz",
    help="Save one step, with your weights and data, for `replay`. {host} and {rank} are filled in.",
)
@options.job_options
@options.report_options(stream="error")
@click.pass_context
def command(
    ctx: click.Context,
    words: tuple[str, ...],
    on_error: str,
    steps: int | None,
    record: str | None,
    run: RunOptions,
    output: Output,
) -> int:
    """Run a job unchanged, as in `lt-doctor run -- python train.py`, and rehearse each new call first.

    The report goes to standard error, or to --output. A job keeps its exit status, but exits 1 if it is
    stopped or has computed wrong numbers. With --steps or --fail-on,
    a job that did not fail gets the usual exit codes.
    """
    if not words:
        raise InputError("Name the job after two dashes, as in: lt-doctor run -- python train.py")
    inputs = [word for word in words if os.path.isfile(word)]
    output.protect(*inputs)
    if record is not None:
        record = os.path.abspath(destinations.prepare_private("--record", record, output.path, inputs))
    if output.path is not None:  # the doctor follows the job into its folder
        output = output._replace(path=os.path.abspath(output.path))
    with contextlib.ExitStack() as stack:
        endpoint, trouble, has_died_of_it = None, "", False
        try:
            endpoint = stack.enter_context(guard_socket())
            if record:
                open(os.path.join(endpoint[0], RECORD_MARK), "x").close()
        except OSError as error:
            trouble = str(error)
        relay = Relay()
        job = Job(words, endpoint[0] if endpoint else None)
        relay.forward_to(job.send)
        try:
            if endpoint and not trouble:
                stack.enter_context(orphans.ended_if_we_die(job.pid, endpoint[0]))
                report, status, has_died_of_it = _supervise(
                    job, endpoint, relay, run, on_error, steps, output.ignore, record
                )
        except Exception as error:
            _log.debug("a fault of the guard's", exc_info=True)
            trouble = f"{type(error).__name__}: {error}"
        if trouble:
            if endpoint:
                endpoint[1].close()  # the job finds nobody at the socket, and goes on alone
            report, status = _unsupervised(job, trouble)
    code = _deliver(report, output)
    # A shell leaves its loop only for a command that the interrupt has killed.
    if relay.was_interrupted and (has_died_of_it or status == 128 + signal.SIGINT):
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.kill(os.getpid(), signal.SIGINT)
    is_gate = steps is not None or ctx.get_parameter_source("fail_on") is not ParameterSource.DEFAULT
    return status or (code if is_gate else 0)


def _supervise(
    job: Job,
    endpoint: tuple[str, socket.socket],
    relay: Relay,
    run: RunOptions,
    on_error: str,
    steps: int | None,
    ignore: tuple[str, ...],
    record: str | None,
) -> tuple[Report, int, bool]:
    # Here, while the job imports MXNet.
    from ..commands.run.server import GuardOptions
    from ..commands.run.supervisor import Supervisor

    return Supervisor(
        job, *endpoint, GuardOptions(run, on_error, steps, ignore, record), streams.complain
    ).outcome(relay.is_hurried)


def _unsupervised(job: Job, trouble: str) -> tuple[Report, int]:
    """Wait for the job after a fault of ours, and return a bare report with the job's own exit status."""
    status = exit_status(job.wait() if job.returncode is None else job.returncode)
    note = f"The guard stepped aside after a fault of its own ({trouble})."
    ended: dict[str, object] = {
        "exit_status": status,
        "signal": None,
        "peak_bytes": job.peak_bytes,
        "last_calls": [],
    }
    return Report("run", complete=False, notes=(note,), job=ended), status


def _deliver(report: Report, output: Output) -> int:
    """Write the report and return its exit code. Nothing is raised, since the job's status matters more."""
    try:
        return output._replace(on_stderr=True).deliver(report)
    except InputError as error:
        streams.complain(str(error))
    except Exception as error:
        _log.debug("the report could not be shown", exc_info=True)
        streams.complain(f"The report could not be shown ({type(error).__name__}: {error}).")
    return ignoring.set_aside(report, output.ignore).exit_code(output.fail_on)
