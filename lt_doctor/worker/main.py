"""The worker's loop: make the process harmless, then answer requests until the doctor goes."""

import contextlib
import ctypes
import importlib
import json
import os
import signal
import sys
import threading
import time
from typing import List

from . import protocol
from .spec import wire

_PR_SET_PDEATHSIG = 1


def serve(doctor_pid: int, dies_alone: bool, search_path: List[str]) -> None:
    protocol.claim_channel()
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _do_no_harm(doctor_pid, dies_alone)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # so that the doctor sees which signal it was
    protocol.note()
    sys.argv[1:] = []
    own_path = list(sys.path)
    for line in requests:
        request = json.loads(line.decode())
        module, _, name = request["function"].rpartition(".")
        try:
            # The user's folders must not shadow the standard library for our own imports.
            sys.path[:] = own_path
            function = getattr(importlib.import_module("." + module, __package__), name)
            sys.path[:] = search_path + [entry for entry in own_path if entry not in search_path]
            protocol.send(
                {"status": "returned", "value": wire.encode(function(**wire.decode(request["arguments"])))}
            )
        except (Exception, SystemExit) as error:
            text = f"{type(error).__name__}: {error}"
            protocol.send({"status": "raised", "error": text, "traceback": _frames(error)})
    os._exit(0)


def _frames(error: BaseException) -> str:
    """Return the error's type and its frames, for the debug trace. Its text may hold a user's values."""
    places, entry = [], error.__traceback__  # by hand, since a user's file may now shadow `traceback`
    while entry:
        places.append(f"{os.path.basename(entry.tb_frame.f_code.co_filename)}:{entry.tb_lineno}")
        entry = entry.tb_next
    return f"{type(error).__name__} at {' > '.join(places)}"


def _do_no_harm(doctor_pid: int, dies_alone: bool) -> None:
    """Write no core file, be the OOM killer's first choice, and die with the doctor."""
    if sys.platform == "win32":
        return
    import resource  # here, since Windows has none

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        if dies_alone:  # under memory.oom.group, to draw the killer is to draw it onto the job
            with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
                score.write("1000")
        # A core_pattern that pipes to a program ignores RLIMIT_CORE; this keeps the dump empty.
        with contextlib.suppress(OSError), open("/proc/self/coredump_filter", "w") as kinds:
            kinds.write("0")
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
        if os.getppid() == doctor_pid:
            return
    # Another system, a wrapper script between us and the doctor, or a doctor that is gone already.
    threading.Thread(target=_exit_after, args=(doctor_pid,), daemon=True).start()


def _exit_after(pid: int) -> None:
    parent = os.getppid()
    while os.getppid() == parent:
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            break
        except OSError:
            pass
        time.sleep(0.2)
    os._exit(1)
