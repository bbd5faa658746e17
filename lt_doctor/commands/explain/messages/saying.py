"""Readers for a message that always means the same."""

from __future__ import annotations

import re
from typing import Any

from ....report import Confidence
from ....rules.cause import Cause
from ..passage import Passage
from ..sighting import Reader, Seen

_STATUS = r"(?i: exit (?:ed)? (?:with)? (?:code|status)? | return ?code | non-zero code) [:=(]? '?"
_ENDINGS = "exit code|exit status|exited|return code|zero code|by signal|with signal|received signal"
_DENIAL_BEFORE = re.compile(
    r"(?i)(?:\b(?:no|not|never|without|cannot|instead of|rather than|avoids?|prevents?|fixe[sd])|n['’]t)"
    r"(?: +(?:longer|more|an?|any|the|get|got|getting|see|seen|hit|have|causes?|gives?|with|to|crash\w*"
    r"|think|believe|that|this|it|is|was|really|even|because|of|due))*"
    # Other items of a list: "no segfault, bus error or illegal instruction"
    r"(?: +(?:seg\w*(?: fault)?|bus error|illegal instruction|OOM|crash)s?(?:,? n?or|,)(?: an?)?)*"
    r" +[`'\"*]*$"
)
_DENIAL_AFTER = re.compile(
    r"(?i)(?:s|ed)?[`'\"*]*(?: error)? +(?:(?:is|are|was|has) (?:now )?gone|went away|disappeared|no longer"
    r"|(?:does|did) ?(?:not|n['’]t) (?:happen|occur|appear))"
)


def is_denied(passage: Passage) -> bool:
    """Whether the last match stands in a sentence such as "no segfault any more", or after `except`."""
    before = passage.before
    if re.search(r"\bexcept [(\w., ]*$", before):
        return True
    if not before and passage.after[:2].strip().isalpha():  # a sentence that was wrapped
        before = passage.lines(1, 0)[0] + " "
    return bool(_DENIAL_BEFORE.search(before) or _DENIAL_AFTER.match(passage.after))


def says(
    cause: Cause,
    phrases: str,
    pattern: str = "",
    confidence: Confidence = "certain",
    detail: str = "",
    **more: Any,
) -> Reader:
    """`phrases` are split at `|`. Without a pattern, any of them, in the same case, is the symptom."""
    each = tuple(phrases.split("|"))
    pattern = pattern or "|".join(re.escape(phrase.replace(" ", "")) for phrase in each)
    seen = Seen(cause.id, confidence, detail, **more)
    return Reader(each, lambda passage: seen if passage.find(pattern) and not is_denied(passage) else None)


def clue(kind: str, phrases: str, pattern: str) -> Reader:
    """For what is no cause, and bears on one."""
    return Reader(tuple(phrases.split("|")), lambda passage: passage.find(pattern) and Seen(kind))


def ended_on_windows(cause: Cause, status: int, **more: Any) -> Reader:
    """An NTSTATUS, which shells and editors print signed, unsigned or in hexadecimal."""
    pattern = rf"{_STATUS} (?: {status - 2**32} | {status} | (?i:{status:#x}) ) (?!\d)"
    return says(cause, _ENDINGS, pattern, role="ending", **more)


def ended(
    cause: Cause, signal: int, name: str, detail: str = "", role: str = "ending", **more: Any
) -> Reader:
    """How shells, launchers, debuggers and Python say that a process died by a signal."""
    pattern = (
        rf"{_STATUS} (?:{128 + signal}|-{signal}) (?!\d)"
        rf"| (?:exited on | (?:[Tt]erminated|[Kk]illed|died) (?:by|with) <? | received ) "
        rf"(?: [Ss]ignal:? {signal} (?!\d) | (?:[Ss]ignals?\.?)? {name})"
    )
    return says(cause, f"{_ENDINGS}|{name}", pattern, "likely", detail, role=role, **more)
