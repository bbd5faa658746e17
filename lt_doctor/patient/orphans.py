"""Ending a job whose `lt-doctor run` was killed, as the signal was meant to."""

from __future__ import annotations

import contextlib
import faulthandler
import shutil
import subprocess
import sys
import time
from typing import Iterator

from . import open_files

_PATIENCE_SECONDS = 3.0


@contextlib.contextmanager
def ended_if_we_die(job_pid: int, folder: str) -> Iterator[None]:
    """Keep a shell waiting for a line from us. If we go without one, it runs this module.

    A crash of ours writes its traceback there, so a bug in lt-doctor does not end the job.
    """
    command = [sys.executable, "-m", __name__, str(job_pid), folder]
    silent = subprocess.DEVNULL
    try:
        watchdog = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r line && exec cat || exec "$@"', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=silent,
            stderr=silent,
            start_new_session=True,
        )
    except OSError:
        yield
        return
    assert watchdog.stdin is not None
    faulthandler.enable(watchdog.stdin)
    try:
        yield
    finally:
        faulthandler.disable()
        watchdog.communicate(b"\n")


def _end(job_pid: int) -> None:
    """Send SIGTERM, and SIGKILL to what goes on regardless. A process that has begun to save may finish."""
    import psutil  # here, since a job's doctor is seldom killed

    root = psutil.Process(job_pid)
    before = {each: open_files.being_written(each.pid) for each in (root, *root.children(recursive=True))}
    for process in before:
        with contextlib.suppress(psutil.Error):
            process.terminate()
            process.resume()
    last_busy = time.monotonic()
    while time.monotonic() < last_busy + _PATIENCE_SECONDS:
        alive = psutil.wait_procs(before, timeout=0.1)[1]
        if not alive:
            return
        if any(open_files.being_written(each.pid) - before[each] for each in alive):
            last_busy = time.monotonic()
    for process in before:
        with contextlib.suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    try:
        _end(int(sys.argv[1]))
    finally:
        shutil.rmtree(sys.argv[2], ignore_errors=True)
