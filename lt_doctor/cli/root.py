"""The program: its commands, and the exit code of whatever goes wrong in one."""

from __future__ import annotations

import gc
import importlib
import logging
import os
import traceback
from typing import Any

import click

from .. import debug
from ..errors import InputError, did_you_mean
from ..version import __version__
from . import signals, streams

_log = logging.getLogger(__name__)

PROGRAM = "lt-doctor"
COMPLETE_VARIABLE = "_LT_DOCTOR_COMPLETE"
BAD_INPUT, OUR_BUG = 2, 4

# Only the command that runs is imported.
COMMANDS = {
    "check": "check",
    "probe": "probe",
    "list": "listing",
    "explain": "explain",
    "preflight": "preflight",
    "run": "run",
    "replay": "replay",
    "show": "show",
    "compare": "compare",
    "completion": "completion",
}

_EPILOG = """\b
Exit codes:
  0  nothing at or above --fail-on    3  incomplete
  1  findings, or differences         4  a bug in lt-doctor
  2  bad usage or bad input           130, 143  interrupted
"""


def _show_help(ctx: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        streams.write_stdout(ctx.get_help() + "\n")
        ctx.exit()


def _show_version(ctx: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        streams.write_stdout(f"{PROGRAM} {__version__}\n")
        ctx.exit()


# click's own two write past `streams`, and a full disk would be a traceback.
_EAGER: dict[str, Any] = {"is_flag": True, "is_eager": True, "expose_value": False}
_HELP = click.Option(["-h", "--help"], callback=_show_help, help="Show this message and exit.", **_EAGER)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            command: click.Command = importlib.import_module(f"{__package__}.{COMMANDS[cmd_name]}").command
            if _HELP not in command.params:
                command.params.append(_HELP)
            return command
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None
        hint = did_you_mean(cmd_name, COMMANDS) or f" The commands are {', '.join(COMMANDS)}."
        raise InputError(f"No such command {cmd_name!r}.{hint}")


@click.group(
    PROGRAM,
    cls=_LazyGroup,
    invoke_without_command=True,
    subcommand_metavar="COMMAND [ARGS]...",
    epilog=_EPILOG,
    context_settings={"help_option_names": [], "max_content_width": 100},
)
@click.option("--version", callback=_show_version, help="Show the version and exit.", **_EAGER)
@click.pass_context
def root(ctx: click.Context) -> int:
    """Find out whether an MXNet install will overflow, crash or compute wrong numbers on large tensors.

    Start with `lt-doctor check`.
    """
    if ctx.invoked_subcommand is None:
        streams.write_stderr(ctx.get_help() + "\n")
    return BAD_INPUT  # stands only when no command follows: a gate that ran nothing must not pass


root.params.append(_HELP)


def run() -> int:
    try:
        return _dispatch()
    finally:
        gc.freeze()  # spares the interpreter a last collection over everything that was imported


def _dispatch() -> int:
    try:
        if COMPLETE_VARIABLE in os.environ:
            importlib.import_module(f"{__package__}.completion").register()
        else:
            debug.start_trace()
        return int(root.main(prog_name=PROGRAM, complete_var=COMPLETE_VARIABLE, standalone_mode=False) or 0)
    except InputError as error:
        streams.complain(str(error))
    except click.ClickException as error:
        streams.complain(" ".join(error.format_message().split()))
    except Exception:
        if signals.exit_code():  # click, or an import that was cut short, has made another error of it
            return 0
        _log.debug("a fault of ours", exc_info=True)
        streams.write_stderr(traceback.format_exc())
        streams.complain(
            f"This is a bug in {PROGRAM} {__version__}, and says nothing about your MXNet. "
            f"To report it, run the command again with {debug.VARIABLE}=trace.log, and attach that file."
        )
        return OUR_BUG
    return BAD_INPUT
