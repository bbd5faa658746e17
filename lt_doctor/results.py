"""What a program gets from the package's functions: a report that shows itself, its error and warning."""

from __future__ import annotations

from typing import Any, Iterable

from .redact import redact as redacted
from .report import values
from .rules import ignoring


class Report(values.Report):
    """What lt-doctor found. `str(report)` is the plain-text form, and `to_dict()` the JSON one."""

    __module__ = "lt_doctor"  # the name that a traceback shows, and that a pickle keeps

    def __str__(self) -> str:
        from .render.text import plain  # here, since a clear pre-flight shows nothing

        return plain(self)

    def _repr_markdown_(self) -> str:
        """Return what a notebook shows."""
        from .render.markdown import for_notebook

        return for_notebook(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Print what IPython shows in a terminal."""
        printer.text(str(self))


class PreflightError(RuntimeError):
    """The workload would fail, or silently go wrong. `report` has the details."""

    __module__ = "lt_doctor"

    def __init__(self, report: Report) -> None:
        super().__init__(report)  # in `args`, so that it is pickled on its way out of a process pool
        self.report = report

    def __str__(self) -> str:
        from .render.brief import brief

        return brief(self.report)


class PreflightWarning(UserWarning):
    """A pre-flight was inconclusive, found that memory is tight, or was told not to raise."""

    __module__ = "lt_doctor"


def for_the_caller(report: values.Report, ignore: Iterable[str] = (), redact: bool = False) -> Report:
    """Return the report as a program gets it, with the ignored findings set aside."""
    report = ignoring.set_aside(report, ignore)
    return Report(**vars(redacted(report) if redact else report))
