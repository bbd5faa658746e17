"""Bounding the cache. Each of its 256 shards has its own limits, so a write looks at one shard only."""

from __future__ import annotations

import contextlib
import os
import time

from ...units import MIB

SHARD_FILES = 128
SHARD_BYTES = 4 * MIB
_UNUSED_SECONDS = 30 * 24 * 3600


def trim(shard: str) -> None:
    """Delete the shard's least recently used files, abandoned locks included, until it is within limits."""
    found = []
    with contextlib.suppress(OSError), os.scandir(shard) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):  # another rank may be trimming too
                status = entry.stat(follow_symlinks=False)
                found.append((status.st_mtime, status.st_size, entry.path))
    total_bytes, oldest = 0, time.time() - _UNUSED_SECONDS
    for count, (used_at, size_bytes, path) in enumerate(sorted(found, reverse=True), 1):
        total_bytes += size_bytes
        if count > SHARD_FILES or total_bytes > SHARD_BYTES or used_at < oldest:
            with contextlib.suppress(OSError):
                os.unlink(path)
