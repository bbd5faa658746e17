"""Will this MXNet install overflow, crash or compute wrong numbers on large tensors?"""

# Nothing is imported until it is asked for: the command starts here, and cannot yet catch Ctrl-C.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .api import check, preflight
    from .commands.run.in_process import guard
    from .results import PreflightError, PreflightWarning, Report
    from .version import __version__

__all__ = ["PreflightError", "PreflightWarning", "Report", "__version__", "check", "guard", "preflight"]

_HOMES = {
    "PreflightError": "results",
    "PreflightWarning": "results",
    "Report": "results",
    "__version__": "version",
    "check": "api",
    "guard": "commands.run.in_process",
    "preflight": "api",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(__import__(f"{__name__}.{_HOMES[name]}", fromlist=[name]), name)


def __dir__() -> "list[str]":
    return sorted(__all__)
