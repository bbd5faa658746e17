"""Who ended a process: its own code, the kernel for want of memory, or somebody outside."""

from __future__ import annotations

import signal

from ..worker.memory import kernel_files

# What a program brings on itself. Any other signal was sent to it.
_OWN_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGTRAP", "SIGSYS")


def describe(returncode: int) -> str:
    name = fatal_signal(returncode)
    return f"killed by {name}" if name else f"exited with status {returncode}"


def exit_status(returncode: int) -> int:
    """Return the exit status as a shell would report it."""
    return 128 - returncode if returncode < 0 else returncode


def was_sent_a_signal(returncode: int) -> bool:
    return fatal_signal(returncode) not in (None, *_OWN_SIGNALS)


def was_oom_killed(returncode: int, kills_before: int | None) -> bool:
    """Whether the OOM killer ended the process. `kills_before` is `oom_kills()` from when it still lived."""
    if fatal_signal(returncode) != "SIGKILL" or kills_before is None:
        return False
    return (oom_kills() or 0) > kills_before


def oom_kills() -> int | None:
    """Return the kernel's count of OOM kills in all cgroups, or None before Linux 4.13."""
    return kernel_files.table("/proc/vmstat").get("oom_kill")


def fatal_signal(returncode: int) -> str | None:
    """Return the name of the signal that killed the process, or None if it exited."""
    try:
        return signal.Signals(-returncode).name if returncode < 0 else None
    except ValueError:
        return f"signal {-returncode}"
