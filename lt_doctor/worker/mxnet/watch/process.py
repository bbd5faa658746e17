"""A process of a job that `run` has started: how it is ended, and its last words."""

import contextlib
import functools
import os
import signal
import sys
import traceback
from typing import Any

from ...guard_messages import LAST_STEP, Answer, Message
from . import signals
from .hooks import Hooks
from .stopping import StopStyle
from .watcher import Watcher

_MOST_TEXT = 100_000
_GOODBYE_SECONDS = 10.0


class GuardedProcess:
    """The guard's part in one process. It is made as `import mxnet` begins, so the doctor starts early."""

    def __init__(self, folder: str) -> None:
        signals.open_to_a_stop()
        self._watcher = Watcher(folder, StopStyle(SystemExit, _exit_for))
        leave = os._exit

        @functools.wraps(leave)
        def _exit(*status: Any, **named: Any) -> None:
            """Say goodbye first, so that only a signal ends a process without a word."""
            self.say_goodbye()
            leave(*status, **named)

        os._exit = _exit  # type: ignore[assignment]

    def watch(self) -> None:
        Hooks(self._watcher).install()

    def say_goodbye(self) -> None:
        # Read from where Python leaves it, since the job may have an excepthook of its own.
        error = getattr(sys, "last_value", None)
        with contextlib.suppress(Exception):  # the job ends, whatever happens here
            self._watcher.let_go()
            message: Message = {"about": "end", "text": ""}
            if error is not None:
                told = traceback.format_exception(type(error), error, error.__traceback__)
                message["text"] = "".join(told)[-_MOST_TEXT:]
                message["exception"] = type(error).__name__, str(error)[:_MOST_TEXT]
            self._watcher.counters()
            if not self._watcher.stopper.has_stopped:
                self._watcher.tell(message)
                return
            # The doctor now ends whatever launched us, which may hand that on before our files are closed.
            for number in (signal.SIGTERM, signal.SIGINT):
                with contextlib.suppress(ValueError):  # outside the main thread
                    signal.signal(number, signal.SIG_IGN)
            self._watcher.exchange(message, _GOODBYE_SECONDS)


def _exit_for(answer: Answer) -> SystemExit:
    """Return a SystemExit, so that `finally` blocks run and files are closed."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):  # the job may have put anything there
            stream.flush()
    return SystemExit(0 if answer["fault"] == LAST_STEP else 1)
