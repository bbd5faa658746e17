"""From how a request to a worker ended to a probe's outcome."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..patient.process import Reply
from ..report import Outcome, SkipReason
from ..worker.spec.error_text import short_error

_NAMES_A_LIMIT = re.compile(
    r"2\^3[12]|INT(32)?_MAX|\b214748364[67]\b|numeric_limits|int32 max|USE_INT64|large tensor|too large",
    re.IGNORECASE,
)
_LACKS_MEMORY = re.compile(
    r"Failed to allocate|Memory allocation failed|bad_alloc|MemoryError|out of memory|Cannot allocate memory"
    r"|Thread creation failed|could not allocate",
    re.IGNORECASE,
)
_LAST_WORDS = re.compile(
    r"Segmentation fault.*|Fatal Error.*|(malloc\w*|free|munmap_chunk)\(\): .*|(double free|corrupted) .*"
    r"|what\(\): .*"
)
_DISTURBANCES: dict[str, SkipReason] = {
    "ended": "ended_from_outside",
    "suspended": "suspended",
    "evicted": "memory",
}


class Verdict(NamedTuple):
    outcome: Outcome
    detail: str
    skip_reason: SkipReason | None = None

    @property
    def is_open(self) -> bool:
        """Whether something other than the operator ended the run."""
        return self.outcome in ("timed_out", "out_of_memory", "skipped")


def verdict(reply: Reply, wrong: Outcome = "wrong_result") -> Verdict:
    """Return the outcome of a request. `wrong` is that of a failed check."""
    if reply.status == "returned":
        if "wrong" in reply.value:
            return Verdict(wrong, reply.value["wrong"])
        return Verdict("passed", reply.notes.get("detail", ""))
    if reply.was_disturbed:
        return Verdict("skipped", f"its worker was {reply.error}", _DISTURBANCES[reply.status])
    if reply.status == "timed_out":
        return Verdict("timed_out", reply.error)
    if reply.status in ("over_cap", "oom_killed"):
        return Verdict("out_of_memory", reply.error)
    if reply.status == "raised":
        said = short_error(reply.error)
        if _LACKS_MEMORY.search(reply.error):
            return Verdict("out_of_memory", said)
        return Verdict("refused" if _NAMES_A_LIMIT.search(said) else "raised", said)
    last_words = _LAST_WORDS.search(reply.output)
    detail = reply.error + (f" ({short_error(last_words[0])})" if last_words else "")
    return Verdict("out_of_memory" if _LACKS_MEMORY.search(reply.output) else "crashed", detail)


def hidden_bytes(reply: Reply) -> int:
    """Return the address space that the call itself asked for, which is its hidden workspace."""
    return reply.asked_bytes - reply.notes.get("asked_bytes", reply.asked_bytes)
