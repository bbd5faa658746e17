"""Starting a job so that it can be watched."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import shlex
import shutil
import socket
import stat
import subprocess
import sys
import tempfile
from typing import Iterator, Sequence

from .. import worker
from ..errors import InputError
from ..worker.guard_messages import SOCKET_NAME
from .environment import with_the_guard

_LONGEST_TEMPORARY_FOLDER = 70  # a socket's whole path may have about 100 bytes
_WAITING_MESSAGES = 4096
_LOG_BYTES = 16_384


@contextlib.contextmanager
def guard_socket() -> Iterator[tuple[str, socket.socket]]:
    """Yield a folder that only this user may enter, and the guard's socket in it. Raise OSError."""
    if not hasattr(socket, "AF_UNIX"):
        raise InputError("A job can be guarded on Linux and macOS, but not on Windows.")
    is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_FOLDER
    is_usable = is_short and os.pathsep not in tempfile.gettempdir()  # it goes into PYTHONPATH
    folder, owner = tempfile.mkdtemp(prefix="lt-doctor-", dir=None if is_usable else "/tmp"), os.getpid()
    try:
        package = os.path.dirname(os.path.abspath(worker.__file__))
        os.symlink(package, os.path.join(folder, "worker"))
        shutil.copyfile(f"{package}/mxnet/watch/startup.py", os.path.join(folder, "sitecustomize.py"))
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(os.path.join(folder, SOCKET_NAME))
            listener.listen(_WAITING_MESSAGES)
            yield folder, listener
    finally:
        if os.getpid() == owner:  # not a fork of a guarded process
            shutil.rmtree(folder, ignore_errors=True)


class Job:
    """The user's command, with our streams, descriptors, terminal and process group, as a shell starts it."""

    def __init__(self, command: Sequence[str], folder: str | None) -> None:
        """Start the command, under the guard in `folder` if that is given."""
        environment = with_the_guard(folder) if folder else None
        self._log_begins = _log_bytes()
        try:
            self._process = _start(command, environment)
        except OSError as error:
            reason = "no such command" if isinstance(error, FileNotFoundError) else error.strerror
            raise InputError(f"Cannot run {command[0]!r}: {reason}.{_hint(command[0])}") from None
        self.pid = self._process.pid
        self.returncode: int | None = None  # negative for a signal
        self.peak_bytes = 0  # of its largest process, once it has ended

    def wait(self) -> int:
        _, status, usage = os.wait4(self.pid, 0)
        self.peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        self.returncode = self._process.returncode = code
        return code

    def send(self, number: int) -> None:
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def end_of_log(self) -> str:
        """Return the end of the job's standard error, or "" unless that is a file, which can be reread."""
        size_bytes = _log_bytes()
        if size_bytes is None or self._log_begins is None:
            return ""
        with contextlib.suppress(OSError), open("/proc/self/fd/2", "rb") as log:
            log.seek(max(self._log_begins, size_bytes - _LOG_BYTES))
            lines = log.read(_LOG_BYTES).decode(errors="replace").splitlines()
            return "\n".join(line for line in lines if not line.startswith("lt-doctor: "))
        return ""


def _start(command: Sequence[str], environment: dict[str, str] | None) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        if error.errno != errno.ENOEXEC or command[0].endswith(".py"):
            raise
    # A shell script with no #! line, which a shell would run.
    return subprocess.Popen(["/bin/sh", "-c", 'exec "$@"', "sh", *command], env=environment, close_fds=False)


def _hint(program: str) -> str:
    if program.endswith(".py") and os.path.isfile(program):
        return f" Name its Python: lt-doctor run -- python {shlex.quote(program)}"
    if re.match(r"\w+=", program):
        return " Set variables before lt-doctor, or begin the command with env."
    return (
        " Leave out the quotes around the command."
        if " " in program.strip() and os.sep not in program.split()[0]
        else ""
    )


def _log_bytes() -> int | None:
    with contextlib.suppress(OSError):
        status = os.fstat(2)
        return status.st_size if stat.S_ISREG(status.st_mode) else None
    return None
