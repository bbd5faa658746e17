"""The arguments that the package's functions share, checked before anything is run."""

from __future__ import annotations

import math
from typing import Iterable

from ..engine.options import RunOptions
from ..errors import InputError
from ..rules import ignoring
from ..units import parse_bytes, parse_device
from . import project


def run_options(
    device: object,
    max_memory: str | float | None,
    timeout: float | None,
    lock_timeout: float,
    real_memory: bool = False,
) -> RunOptions:
    if timeout is not None and not (isinstance(timeout, (int, float)) and 0 < timeout < math.inf):
        raise InputError(f"timeout={timeout!r} is not a positive number of seconds.")
    if not (isinstance(lock_timeout, (int, float)) and lock_timeout >= 0):
        raise InputError(f"lock_timeout={lock_timeout!r} is not a number of seconds, 0 or more.")
    return RunOptions(size_bytes(max_memory), timeout, parse_device(device), real_memory, lock_timeout)


def size_bytes(size: str | float | None) -> int | None:
    return None if size is None else parse_bytes(f"{size:.0f}" if isinstance(size, float) else size)


def ignores(given: object) -> tuple[str, ...]:
    """Return the given patterns, with those of the project's pyproject.toml."""
    patterns = several("ignore", given)
    ignoring.parse(patterns)
    return (*patterns, *project.settings().ignore)


def several(name: str, given: object) -> tuple[str, ...]:
    if given is None:
        return ()
    items = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    texts = tuple(item for item in items if isinstance(item, str))
    if len(texts) < len(items):
        raise InputError(f"{name}={given!r} is not a string, or a list of strings.")
    return texts


def choose(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name}={value!r} is not one of {', '.join(map(repr, choices))}.")
