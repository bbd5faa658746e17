"""A worker: a process of the patient's interpreter that answers requests, or dies trying."""

from __future__ import annotations

import contextlib
import json
import logging
import math
import os
import queue
import re
import signal
import subprocess
import threading
import time
from dataclasses import dataclass, field
from typing import IO, Any, Callable, Literal, Mapping

from ..errors import InputError
from ..worker.protocol import MARK
from ..worker.spec import wire
from ..worker.spec.answers import Notes
from . import deaths, footprint, watchdog
from .environment import worker_environment
from .locate import Patient

_log = logging.getLogger(__name__)

_WORKER_FOLDER = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "worker")
# Loads worker/ as a package of its own, so that nothing of the tool lands on the patient's path.
# Valid in Python 2 as well, which must get as far as saying that it is too old.
_BOOTSTRAP = """\
import sys
if sys.version_info < (3, 6): sys.exit("Python %d.%d is too old: 3.6 is the oldest" % sys.version_info[:2])
sys.path[:] = [entry for entry in sys.path if entry]
package = sys.modules["_lt_worker"] = type(sys)("_lt_worker")
package.__path__ = [sys.argv[1]]
import _lt_worker.main
_lt_worker.main.serve(int(sys.argv[2]), sys.argv[3] == "False", sys.argv[4:])
"""
_POLL_SECONDS = 0.02
# No load keeps the doctor from looking for this long: it was stopped.
_SUSPENDED_FROM_SECONDS = 1.0
_OUTPUT_KEPT_BYTES = 16384
# MXNet's crash handler prints this, and then allocates. After a crash inside malloc it waits for ever.
_CRASH_BANNER = re.compile(rb"\n(Segmentation fault: \d+|Fatal Error: [A-Z][a-z -]+)\n")
_DYING_SECONDS = 5


class StoppedError(Exception):
    """The caller asked for the request to be abandoned."""


# "ended" is by a signal from outside. "suspended" is a time limit that ran out while the job stood still.
# "evicted" is by its watchdog, when the container was short of memory.
Status = Literal[
    "returned", "raised", "died", "oom_killed", "ended", "timed_out", "suspended", "over_cap", "evicted"
]


@dataclass
class Reply:
    """How a request ended."""

    status: Status = "returned"
    value: Any = None
    error: str = ""  # the exception, or how the process ended
    returncode: int | None = None  # negative for a signal
    notes: Notes = field(default_factory=Notes)  # what `protocol.note` sent on the way
    output: str = ""  # the end of what the process printed
    seconds: float = 0.0
    peak_bytes: int = 0
    held_bytes: int = 0  # physical memory at the last look
    asked_bytes: int = 0  # address space at the last look
    stopped: bool = False  # the worker stood still at the last look

    @property
    def was_disturbed(self) -> bool:
        """Whether it ended for a reason that says nothing about what was asked."""
        return self.status in ("ended", "suspended", "evicted")


class Worker:
    """A process that starts at once. Use it as a context manager, in one thread: it dies with that thread."""

    def __init__(self, patient: Patient, environment: Mapping[str, str] | None = None) -> None:
        self._python = patient.python
        self._messages: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._output = b""
        self._crashed_at = math.inf
        self._has_answered = False
        self._oom_kills: int | None = None  # on this box, before the last request
        has_oom_group = watchdog.is_needed()
        arguments = [_WORKER_FOLDER, str(os.getpid()), str(has_oom_group), *patient.search_path]
        try:
            self._process = subprocess.Popen(
                [patient.python, "-c", _BOOTSTRAP, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=worker_environment(environment),
                start_new_session=True,  # Ctrl-C is the doctor's to handle, and no crash
            )
        except OSError as error:
            raise InputError(f"Cannot run {patient.python} as a Python: {error.strerror}.") from None
        _log.debug("worker %d started", self._process.pid)
        self._watchdog = watchdog.Watchdog(_WORKER_FOLDER, self._process.pid) if has_oom_group else None
        self._readers = [
            threading.Thread(target=self._read_messages, args=(self._process.stdout,), daemon=True),
            threading.Thread(target=self._read_output, args=(self._process.stderr,), daemon=True),
        ]
        for reader in self._readers:
            reader.start()

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ask(
        self,
        function: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        timeout: float,
        memory_cap: int | None = None,
        stop: Callable[[], bool] = lambda: False,
    ) -> Reply:
        """Call `module.function` of worker/ with JSON arguments.

        The worker can take another request only after "returned" or "raised".
        """
        self.send(function, arguments)
        return self.wait(timeout=timeout, memory_cap=memory_cap, stop=stop)

    def send(self, function: str, arguments: Mapping[str, Any] | None = None) -> None:
        """Send a request without waiting. The worker sets to work, and nobody watches it until `wait`."""
        assert self._process.stdin is not None
        self._oom_kills = deaths.oom_kills()
        _log.debug("worker %d is asked for %s", self._process.pid, function)
        request = {"function": function, "arguments": wire.encode(dict(arguments or ()))}
        with contextlib.suppress(OSError, ValueError):  # a dead worker is noticed while waiting
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()

    def wait(
        self, *, timeout: float, memory_cap: int | None = None, stop: Callable[[], bool] = lambda: False
    ) -> Reply:
        started, reply = time.monotonic(), Reply()
        looked, suspended_seconds = started, 0.0
        while not self._receive(reply):
            if stop():
                raise StoppedError
            if self._process.poll() is not None:
                self.close()
                if not self._receive(reply):
                    _record_death(reply, self._process.returncode, self._oom_kills)
                    if self._watchdog and self._watchdog.has_killed:
                        reply.status = "evicted"
                        reply.error = "ended for lack of memory, to keep the container under its limit"
                break
            self._sample_memory(reply)
            before, looked = looked, time.monotonic()
            if reply.stopped or looked - before > _SUSPENDED_FROM_SECONDS:
                suspended_seconds += looked - before
            if memory_cap is not None and reply.peak_bytes > memory_cap:
                reply.status, reply.error = "over_cap", "ran into the memory cap"
            elif looked - self._crashed_at > _DYING_SECONDS:
                reply.status, reply.error = "died", "hung after a crash"
            elif looked - started - suspended_seconds > timeout:
                reply.status, reply.error = "timed_out", f"no answer in {timeout:g} s"
            elif looked - started > timeout:
                reply.status = "suspended"
                reply.error = f"suspended for {suspended_seconds:.0f} s, past its time limit of {timeout:g} s"
            else:
                continue
            self.close()
            break
        self._sample_memory(reply)
        reply.seconds = time.monotonic() - started
        _log.debug(
            "worker %d: %s after %.2f s, with a peak of %d bytes",
            self._process.pid,
            reply.status,
            reply.seconds,
            reply.peak_bytes,
        )
        reply.output, self._output = self._output.decode("utf-8", "replace"), b""
        if not self._has_answered and reply.status == "died" and (reply.returncode or 0) >= 0:
            said = reply.output.strip().splitlines()[-1:] or [reply.error]
            raise InputError(f"{self._python} is not a working Python 3.6 or later ({said[0][:200]}).")
        return reply

    def close(self) -> None:
        """End the process and whatever it started."""
        if self._process.stdin is None or self._process.stdin.closed:
            return
        with contextlib.suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, signal.SIGKILL)
            else:
                self._process.kill()
        if self._watchdog:
            self._watchdog.close()
        returncode = self._process.wait()
        _log.debug("worker %d ended: %s", self._process.pid, deaths.describe(returncode))
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        for reader in self._readers:
            reader.join(timeout=1)

    def _receive(self, reply: Reply) -> bool:
        """Take what the worker has said, and return whether that includes the answer."""
        while True:
            try:
                message = self._messages.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                return False
            self._has_answered = True
            reply.notes.update(message.get("note", {}))
            if "traceback" in message:
                _log.debug("worker %d raised %s", self._process.pid, message["traceback"])
            if "status" in message:
                reply.status, reply.value = message["status"], wire.decode(message.get("value"))
                reply.error = message.get("error", "")
                return True

    def _sample_memory(self, reply: Reply) -> None:
        now = footprint.measure(self._process.pid) if self._process.returncode is None else None
        if now is not None:
            reply.peak_bytes = max(reply.peak_bytes, now.physical_bytes + reply.notes.get("tile_bytes", 0))
            reply.held_bytes, reply.asked_bytes, reply.stopped = now

    def _read_messages(self, stream: IO[bytes]) -> None:
        with stream:
            for line in iter(lambda: stream.readline(1 << 28), b""):
                _, mark, message = line.partition(MARK)
                if mark and message.endswith(b"\n"):
                    self._messages.put(json.loads(message))

    def _read_output(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := os.read(stream.fileno(), 65536):
                self._output = (self._output + chunk)[-_OUTPUT_KEPT_BYTES:]
                if _CRASH_BANNER.search(self._output):
                    self._crashed_at = min(self._crashed_at, time.monotonic())


class RestartingWorker:
    """A worker that is started when it is needed, so that a request which kills it loses only one answer."""

    def __init__(
        self, start: Callable[[], Worker], timeout: float, stop: Callable[[], bool] = lambda: False
    ) -> None:
        self._start, self._timeout, self._stop = start, timeout, stop
        self._worker: Worker | None = None

    def ask(self, function: str, /, **arguments: Any) -> Reply:
        self._worker = self._worker or self._start()
        reply = self._worker.ask(function, arguments, timeout=self._timeout, stop=self._stop)
        if reply.status not in ("returned", "raised"):
            self.close()
        return reply

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None


def _record_death(reply: Reply, returncode: int, oom_kills_before: int | None) -> None:
    reply.status, reply.returncode, reply.error = "died", returncode, deaths.describe(returncode)
    if deaths.was_oom_killed(returncode, oom_kills_before):
        reply.status, reply.error = "oom_killed", f"{reply.error}, by the kernel for want of memory"
    elif deaths.was_sent_a_signal(returncode):
        reply.status, reply.error = "ended", f"{reply.error} from outside"
