"""What this box leaves for a worker."""

from __future__ import annotations

import sys
from typing import Literal

from ..facts import memory
from ..report import Facts

# The box keeps this share, which also covers what a worker takes between two looks at it.
_SPARE_SHARE = 0.08


def has_address_space(facts: Facts) -> bool:
    """Whether arrays can be folded. They keep their addresses, which `ulimit -v` counts."""
    return sys.platform == "linux" and facts.get("memory", {}).get("address_space_bytes") is None


def for_a_worker(kind: Literal["physical_bytes", "usable_bytes"], held_bytes: int) -> int | None:
    """What it may hold in all, now, with `held_bytes` that it has already. None if that is unknown."""
    try:
        free_bytes = memory.collect()[kind]
    except (OSError, ImportError):
        return None
    return None if free_bytes is None else int((free_bytes + held_bytes) * (1 - _SPARE_SHARE))
