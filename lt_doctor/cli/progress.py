"""What the command line does while the workers work: show progress, and get ready to render."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import threading
import time
from typing import TYPE_CHECKING, Iterator

from ..engine.options import Progress, RunOptions
from ..engine.session import Session
from ..patient.locate import Patient
from . import signals, streams

if TYPE_CHECKING:
    import rich.progress

_TICK_SECONDS = 0.12
_BAR_COLUMNS, _BAR_FROM_COLUMNS = 16, 70


@contextlib.contextmanager
def session_with_progress(patient: Patient, options: RunOptions) -> Iterator[Session]:
    """Yield a session whose progress is shown, and that still has a report after Ctrl-C."""
    display = _Display()
    thread = threading.Thread(target=display.run, daemon=True)
    with contextlib.suppress(RuntimeError):  # no room for a thread: the work matters, and this doesn't
        thread.start()
    try:
        yield Session(patient, options, progress=display.update, say=display.say, outlives_interrupt=True)
    finally:
        signals.hold()
        display.finished.set()
        if thread.is_alive():
            thread.join()


def status(progress: Progress, age_seconds: float) -> str:
    """Return the progress line, as in `3/12, about 80 s left: dot.axis`."""
    doing = "".join(c if c.isprintable() else " " for c in progress.doing)
    if not progress.total:
        return doing
    left = "" if progress.seconds_left is None else f", {_time_left(progress.seconds_left - age_seconds)}"
    return f"{progress.done}/{progress.total}{left}: {doing}"


def _time_left(seconds: float) -> str:
    if seconds < 1:
        return "nearly done"
    return f"about {seconds:.0f} s left" if seconds < 100 else f"about {seconds / 60:.0f} min left"


class _Display:
    def __init__(self) -> None:
        self.finished = threading.Event()
        self._latest = (Progress(""), time.monotonic())
        self._bar: rich.progress.Progress | None = None

    def update(self, progress: Progress) -> None:
        self._latest = (progress, time.monotonic())

    def say(self, message: str) -> None:
        if self._bar is None:
            streams.complain(message)
        else:
            self._bar.console.out(f"lt-doctor: {message}", highlight=False)

    def run(self) -> None:
        # The first tick is the worker's head start: an import here would hold the GIL against its launch.
        if self.finished.wait(_TICK_SECONDS):
            return
        # On an idle core. What fails here will fail again where it is used, and be reported there.
        with contextlib.suppress(Exception):
            importlib.import_module("..redact", __package__)
        if streams.is_terminal(sys.stderr) and os.environ.get("TERM") != "dumb":
            with contextlib.suppress(OSError):  # a terminal that has hung up
                self._animate()

    def _animate(self) -> None:
        # Here, on a terminal only: rich takes a tenth of MXNet's time to import.
        from rich import console, progress, table

        screen = console.Console(stderr=True)
        text = table.Column(no_wrap=True, overflow="crop", ratio=1)
        columns = [
            progress.SpinnerColumn("line"),
            *([progress.BarColumn(_BAR_COLUMNS)] if screen.width >= _BAR_FROM_COLUMNS else []),
            progress.TextColumn("{task.description}", markup=False, table_column=text),
        ]
        with progress.Progress(
            *columns,
            console=screen,
            auto_refresh=False,
            transient=True,
            expand=True,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as self._bar:
            task = self._bar.add_task("", total=1)
            while True:
                now, since = self._latest
                said = status(now, time.monotonic() - since)
                self._bar.update(task, description=said, completed=now.done / (now.total or 1), refresh=True)
                if self.finished.wait(_TICK_SECONDS):
                    break
