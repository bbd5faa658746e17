"""JSON values kept in the user's cache folder. A stale, damaged or unwritable cache costs only time."""

from __future__ import annotations

import contextlib
import hashlib
import json
import logging
import os
from typing import Any, Callable, TypeVar

import platformdirs

from ... import files
from ...worker.spec import wire
from . import eviction
from .locks import Wait, locked

_log = logging.getLogger(__name__)

T = TypeVar("T")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(wire.encode(value), sort_keys=True).encode()).hexdigest()[:32]


def remember(
    kind: str,
    key: object,
    compute: Callable[[], T],
    *,
    keep: Callable[[T], bool],
    wait: Wait,
    is_current: Callable[[T], bool] = lambda value: True,
) -> T:
    """Return the value for `key`. Of all who ask at once, one computes it, and the others `wait` for that."""
    folder, name = _folder(), digest(key)
    if not os.path.isabs(folder):
        return compute()
    path = os.path.join(folder, "entries", name[:2], f"{kind}-{name}.json")
    value: T | None = _read(path)
    if value is not None and is_current(value):
        _log.debug("hit: %s-%s", kind, name)
        return value
    _log.debug("%s: %s-%s", "miss" if value is None else "out of date", kind, name)
    with contextlib.suppress(OSError):
        os.makedirs(folder, mode=0o700, exist_ok=True)  # the mode is given only to the last folder
        os.makedirs(os.path.dirname(path), exist_ok=True)
    with locked(path + ".lock", wait):
        value = _read(path)
        if value is None or not is_current(value):
            value = compute()
            if keep(value):
                _write(path, value)
    return value


def _folder() -> str:
    """Return the cache's folder, which is no absolute path for a user with no home."""
    try:
        return platformdirs.user_cache_dir("lt-doctor", appauthor=False)
    except RuntimeError:
        return ""


def _checksum(path: str, payload: bytes) -> bytes:
    """Return a hash of the text and its name, which exposes a changed digit or a misplaced file."""
    return hashlib.sha256(os.path.basename(path).encode() + payload).hexdigest().encode()


def _read(path: str) -> Any:
    try:
        with open(path, "rb") as file:
            checksum, _, payload = file.read().partition(b"\n")
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # eviction goes by the last use
    return wire.decode(json.loads(payload)) if checksum == _checksum(path, payload) else None


def _write(path: str, value: object) -> None:
    payload = json.dumps(wire.encode(value)).encode()
    content = _checksum(path, payload) + b"\n" + payload
    if len(content) <= eviction.SHARD_BYTES:
        with contextlib.suppress(OSError):
            files.replace(path, content)
    eviction.trim(os.path.dirname(path))
