"""A process that answers pickled questions on its standard streams, and may die of one."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
from typing import Any, Callable

PATIENCE_SECONDS = 240  # of processor time, for one question
DEADLOCK_SECONDS = 600  # by the clock


class DiedError(Exception):
    """The process ended without an answer."""

    def __init__(self, status: int) -> None:
        super().__init__(f"the process ends with {signal.Signals(-status).name if status < 0 else status}")
        self.is_exhausted = status in (-signal.SIGKILL, -signal.SIGPROF)


class Server:
    """A module of this benchmark that calls `serve`. It is started whenever it is needed."""

    def __init__(self, python: str, module: str) -> None:
        self._command = [python, "-m", f"benchmarks.trust.{module}"]
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def ask(self, *question: object) -> Any:
        process = self._process = self._process or subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""},
        )
        assert process.stdin and process.stdout
        try:
            pickle.dump(question, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            self._process = None
            raise DiedError(process.wait()) from None

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()


def serve(answer: Callable[..., object]) -> None:
    # Libraries print too.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    questions = os.fdopen(0, "rb")
    # MXNet's own handler of a crash allocates memory, and so can deadlock on a heap that a call has spoilt.
    signal.signal(signal.SIGSEGV, signal.SIG_DFL)
    while questions.peek():
        signal.alarm(DEADLOCK_SECONDS)
        signal.setitimer(signal.ITIMER_PROF, PATIENCE_SECONDS)
        pickle.dump(answer(*pickle.load(questions)), answers)
        answers.flush()
        signal.alarm(0)
