"""The environment variables that choose MXNet's kernels and its GPU, and how a job changes them."""

import ctypes
import functools
import itertools
import os
from typing import TYPE_CHECKING, Any, Callable, Dict

if TYPE_CHECKING:
    from .watcher import Watcher

_PREFIXES = (b"MXNET_", b"CUDA_VISIBLE_DEVICES=", b"CUDA_DEVICE_ORDER=")


def current() -> Dict[str, str]:
    """Return them as the C library has them, since `os.environ` misses `os.putenv` and `mx.util.setenv`."""
    table = ctypes.POINTER(ctypes.c_char_p).in_dll(_libc(), "environ")
    entries = itertools.takewhile(bool, (table[at] for at in itertools.count())) if table else ()
    pairs = (os.fsdecode(entry).partition("=") for entry in entries if entry.startswith(_PREFIXES))
    return {name: value for name, _, value in pairs}


def watching(change: Callable[..., Any], watcher: "Watcher") -> Callable[..., Any]:
    """Return a stand-in for a function that sets or removes a variable."""

    def watched(*arguments: Any, **named: Any) -> Any:
        result = change(*arguments, **named)
        try:
            if watcher.active:
                watcher.use_settings(current())
        except Exception as error:
            watcher.handle(error)
        return result

    return watched


@functools.lru_cache(maxsize=None)
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
