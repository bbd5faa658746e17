"""Options that several commands share. Each group reaches the command as one checked argument.

@click.command("check")
@options.patient_option      # patient: Patient
@options.run_options         # run: RunOptions
@options.report_options()    # output: Output
def command(patient, run, output) -> int:
    with session_with_progress(patient, run) as session:
        report = check(session)
    return output.deliver(report)
"""

from __future__ import annotations

import functools
from typing import Any, Callable

import click

from ..commands import project
from ..engine.options import LOCK_TIMEOUT_SECONDS, RunOptions
from ..patient.locate import locate
from ..render import FORMATS
from ..rules import ignoring
from . import output, values

Callback = Callable[..., Any]
Decorator = Callable[[Callback], Callback]


def _group(name: str, build: Callback, **options: Decorator) -> Decorator:
    """Add the options, and hand the command `name=build(their values)` in their place."""

    def decorate(callback: Callback) -> Callback:
        @functools.wraps(callback)
        def call(*arguments: Any, **given: Any) -> Any:
            built = build(**{key: given.pop(key) for key in options})
            return callback(*arguments, **given, **{name: built})

        decorated: Callback = call
        for option in reversed(options.values()):
            decorated = option(decorated)
        return decorated

    return decorate


def _template(stream: str = "output") -> Decorator:
    return click.option(
        "-o",
        "--output",
        "template",
        type=values.PATH,
        help=f"Write to this file, not standard {stream}. {{host}} and {{rank}} are filled in.",
    )


def _with_the_projects(
    ctx: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> tuple[str, ...]:
    """Add the project's own patterns to --ignore, and make its other settings the options' defaults."""
    if ctx.resilient_parsing:
        return given
    ignoring.parse(given)
    settings = project.settings()
    ctx.default_map = {key.replace("-", "_"): value for key, value in settings.choices.items()}
    return (*given, *settings.ignore)


_python = click.option(
    "--python",
    type=values.PATH,
    metavar="PATH",
    help="The interpreter or environment to examine.  [default: the active environment, "
    "else this one if it has MXNet, else python on PATH]",
)
_max_memory = click.option(
    "--max-memory",
    type=values.BYTES,
    help="Use no more memory than this, as in 8G.  [default: what is usable]",
)
_timeout = click.option("--timeout", type=values.SECONDS, help="Give up on a probe after this long.")
_lock_timeout = click.option(
    "--lock-timeout",
    type=values.WAIT,
    default=LOCK_TIMEOUT_SECONDS,
    help=f"Wait no longer for another doctor on this box.  [default: {LOCK_TIMEOUT_SECONDS:g}]",
)
_device = click.option("--device", "gpu", type=values.DEVICE, help="Where to compute.  [default: cpu]")
_real_memory = click.option("--real-memory", is_flag=True, help="Give probes real memory, not folded.")
_format = click.option(
    "--format",
    type=click.Choice(FORMATS),
    help="The form of the result.  [default: by --output's extension, else text]",
)
_ignore = click.option(
    "--ignore",
    type=values.FINDING,
    multiple=True,
    metavar="FINDING[:SUBJECT][@PLACE]",
    is_eager=True,  # so that it comes before the options whose defaults it sets
    callback=_with_the_projects,
    help="Leave this finding out of the verdict: everywhere, or at a file:line, a file or a layer. "
    "May be repeated, and adds to [tool.lt-doctor] in pyproject.toml.",
)
_no_redact = click.option("--no-redact", is_flag=True, help="Keep user names, host names and home paths.")
_verbose = click.option(
    "-v", "--verbose", is_flag=True, help="The long text: all evidence, probes and facts."
)

patient_option = _group("patient", locate, python=_python)
run_options = _group(
    "run",
    RunOptions,
    max_memory=_max_memory,
    timeout=_timeout,
    gpu=_device,
    real_memory=_real_memory,
    lock_timeout=_lock_timeout,
)
replay_options = _group(
    "run", RunOptions, gpu=_device, max_memory=_max_memory, timeout=_timeout, lock_timeout=_lock_timeout
)
job_options = _group("run", RunOptions, max_memory=_max_memory, timeout=_timeout, lock_timeout=_lock_timeout)
# For a result that is no verdict of ours: --format and --output, and then also --no-redact.
output_options = _group("output", output.choose, format=_format, template=_template())
redacted_output_options = _group(
    "output", output.choose, format=_format, template=_template(), no_redact=_no_redact
)
# For a report whose verdict is not the exit code.
saved_report_options = _group(
    "output", output.choose, format=_format, template=_template(), verbose=_verbose, no_redact=_no_redact
)


def report_options(fail_on: str = "error", stream: str = "output") -> Decorator:
    """Return the options of a report. `stream` is the standard stream that it goes to without --output."""
    threshold = click.option(
        "--fail-on",
        type=click.Choice(project.CHOICES["fail-on"]),
        default=fail_on,
        show_default=True,
        help="Exit 1 for findings this severe or worse.",
    )
    return _group(
        "output",
        output.choose,
        format=_format,
        template=_template(stream),
        verbose=_verbose,
        fail_on=threshold,
        ignore=_ignore,
        no_redact=_no_redact,
    )


on_error = click.option(
    "--on-error",
    type=click.Choice(project.CHOICES["on-error"]),
    default="stop",
    show_default=True,
    help="Stop before a faulty call unless the job has work to lose, only say so, or apply a verified cure.",
)
