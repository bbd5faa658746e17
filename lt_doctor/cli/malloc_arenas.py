"""Keeping the command itself small under `ulimit -v`."""

import sys

_M_ARENA_MAX = -8


def limit_to_one() -> None:
    """Make all threads share one malloc arena, if the address space is limited.

    glibc maps 64 MiB for each thread's arena while that fits. A later thread may then find no room for its
    first frame, and Python waits for its start forever.
    """
    if sys.platform != "linux":
        return
    import resource  # here, since Windows has none

    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        import ctypes  # here, since few runs have need of it

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # musl has one heap, and no mallopt
            mallopt(_M_ARENA_MAX, 1)
