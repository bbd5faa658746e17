"""The command line: parses, calls, renders.

A command is a module of this package with a click command named `command`, which returns its
exit code and raises `InputError` for bad input.
"""

_INTERRUPTED = 130


def main() -> None:
    try:
        # Here, so that Ctrl-C during the imports is an exit code and no traceback.
        from . import malloc_arenas, signals
    except KeyboardInterrupt:
        raise SystemExit(_INTERRUPTED) from None
    try:
        signals.install()
        malloc_arenas.limit_to_one()
        from .root import run

        code = run()
        signals.hold()
    except KeyboardInterrupt:
        code = _INTERRUPTED
    raise SystemExit(signals.exit_code() or code)
