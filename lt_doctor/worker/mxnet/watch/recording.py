"""The job's side of `run --record`."""

from typing import Any, Callable

from .watcher import Watcher


def install(replace: Callable[..., None], mxnet: Any, watcher: Watcher) -> None:
    """Put in the stand-ins that a recording needs."""
