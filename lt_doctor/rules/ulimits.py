"""What to say when `ulimit -v` or `ulimit -d` leaves MXNet no room to start, or a probe none to run."""

from __future__ import annotations

from typing import Iterable

from ..report import Facts, ProbeResult, Remedy
from ..report.facts import MemoryLimit, feature
from ..shell import Verbatim
from ..units import GIB, MIB, format_bytes

# Twice what the wheels map, to be sure. A CUDA build's libraries alone take several GiB.
_AMPLE_BYTES, _AMPLE_BYTES_A_THREAD, _AMPLE_BYTES_FOR_CUDA = 2 * GIB, 256 * MIB, 8 * GIB
_FEWER_MAPPINGS = Remedy(
    "Or make it map less, at a cost in speed: each thread takes a stack, a heap and a buffer.",
    (("export", *map(Verbatim, ("MALLOC_ARENA_MAX=1", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"))),),
)


def in_force(facts: Facts) -> list[MemoryLimit]:
    """Return the ulimits that are set, the tightest first."""
    limits = (limit for limit in facts.get("memory", {}).get("limits", ()) if "can_be_raised" in limit)
    return sorted(limits, key=lambda limit: limit["limit_bytes"])


def tight(facts: Facts) -> list[MemoryLimit]:
    """Return the ulimits under which MXNet may not start. It then often crashes or hangs without a word."""
    ample_bytes = _AMPLE_BYTES + _AMPLE_BYTES_A_THREAD * (facts.get("cpu", {}).get("threads") or 1)
    if feature(facts, "CUDA"):
        ample_bytes += _AMPLE_BYTES_FOR_CUDA
    return [limit for limit in in_force(facts) if limit["limit_bytes"] < ample_bytes]


def named(limits: list[MemoryLimit]) -> str:
    """Return the limits in words, as in "ulimit -v 450000 (439 MiB)"."""
    return " and ".join(
        f"{limit['name']} {limit['limit_bytes'] // 1024} ({format_bytes(limit['limit_bytes'])})"
        for limit in limits
    )


def in_the_way(results: Iterable[ProbeResult], facts: Facts) -> list[str]:
    """Return a note, if probes lacked memory under `ulimit -v`."""
    limits = [limit for limit in in_force(facts) if limit["kind"] == "address_space"]
    if limits and any(each.outcome == "out_of_memory" or each.skip_reason == "memory" for each in results):
        return [f"Under {named(limits)} arrays cannot be folded. Without it, probes take far less memory."]
    return []


def remedies(limits: list[MemoryLimit]) -> list[Remedy]:
    text = f"Raise {named(limits)}: MXNet maps about 1 GiB before it holds any data, and more on many cores."
    return [raised(limits, text), _FEWER_MAPPINGS]


def raised(limits: list[MemoryLimit], text: str) -> Remedy:
    if not all(limit["can_be_raised"] for limit in limits):
        where = "This shell cannot, so change it where it is set: the job's script, or the scheduler."
        return Remedy(f"{text} {where}")
    options = (limit["name"].split()[1] for limit in limits)
    return Remedy(text, tuple(("ulimit", "-S", each, Verbatim(f'"$(ulimit -H {each})"')) for each in options))
