"""Starting the doctor as a process, on a pipe or on a terminal, and watching it."""

import contextlib
import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
DOCTOR = (sys.executable, "-m", "lt_doctor")
PATH_WITH_DOCTOR = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
PATIENCE_SECONDS = 120
# Open MPI as CI needs it: as root, with more ranks than cores, and on the loopback only.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_ras": "^slurm",
}


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def restore_signals():
    """Undo in a child what a test runner in the background would hand down: SIGINT and SIGHUP ignored."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def started(*arguments, env=None, **options):
    """The doctor, running."""
    process = subprocess.Popen(
        [*DOCTOR, *map(str, arguments)],
        env={**os.environ, **(env or {})},
        preexec_fn=restore_signals,
        encoding="utf-8",
        **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def with_startup_code(folder, code):
    """The variables that make every Python run this code first."""
    (folder / "startup").mkdir()
    (folder / "startup/sitecustomize.py").write_text(code)
    return {"PYTHONPATH": str(folder / "startup")}


class Terminal:
    """A pseudo-terminal: give `device` to a process, then read what it shows."""

    def __init__(self, columns=120):
        self._control, self.device = pty.openpty()
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
        self._shown = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._control)
        os.close(self.device)

    def type(self, keys):
        os.write(self._control, keys.encode())

    def shown(self):
        while select.select([self._control], [], [], 0)[0]:
            self._shown += os.read(self._control, 65536)
        return self._shown.decode(errors="replace")

    def shown_by(self, process):
        wait_for(lambda: (self.shown(), process.poll())[1] is not None, "the process to end")
        return self.shown()
