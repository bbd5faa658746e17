"""The doctor's end of the process that ends a worker when memory is short: see worker/memory/watchdog.py."""

from __future__ import annotations

import os
import subprocess
import sys

from ..worker.memory import cgroups
from ..worker.memory.watchdog import KILLED

_ROOT = ""  # the folder that holds proc and sys
_BOOTSTRAP = """\
import sys
package = sys.modules["_lt_worker"] = type(sys)("_lt_worker")
package.__path__ = [sys.argv[1]]
from _lt_worker.memory.watchdog import watch
watch(int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
"""


def is_needed() -> bool:
    """Return whether the kernel, if it killed a worker for want of memory, would kill the job with it."""
    return cgroups.has_oom_group(_ROOT)


class Watchdog:
    """A process that watches over one worker. It has had its first look by the time that it is made."""

    def __init__(self, worker_folder: str, worker_pid: int) -> None:
        arguments = [worker_folder, str(os.getpid()), str(worker_pid), _ROOT]
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _BOOTSTRAP, *arguments],
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-Z stops the doctor, but neither the worker nor this
        )
        assert self._process.stdout is not None
        self._said = self._process.stdout.read(1)
        if self.has_killed:
            self._process.wait()  # so that the worker is dead before it can be asked to import anything

    @property
    def has_killed(self) -> bool:
        """Whether it ended the worker. This is final only after `close`."""
        return KILLED in self._said

    def close(self) -> None:
        self._process.kill()
        self._said += self._process.communicate()[0]
