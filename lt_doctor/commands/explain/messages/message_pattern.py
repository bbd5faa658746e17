"""Matchers for messages that always mean the same."""

from __future__ import annotations

import re
from typing import Any

from ....report import Confidence
from ....rules import faults
from ....rules.cause import Cause
from ..excerpts import LogExcerpt
from ..occurrences import Advice, Matcher, Meaning

_STATUS = r"(?i: exit (?:ed)? (?:with)? (?:code|status)? | return ?code | non-zero code) [:=(]? '?"
_EXIT_PHRASES = "exit code|exit status|exited|return code|zero code|by signal|with signal|received signal"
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


def is_denied(excerpt: LogExcerpt) -> bool:
    """Whether the last match stands in a sentence such as "no segfault any more", or after `except`."""
    before = excerpt.before
    if re.search(r"\bexcept [(\w., ]*$", before):
        return True
    if not before and excerpt.after[:2].strip().isalpha():  # a sentence that was wrapped
        before = excerpt.lines(1, 0)[0] + " "
    return bool(_DENIAL_BEFORE.search(before) or _DENIAL_AFTER.match(excerpt.after))


def symptom(
    cause: Cause,
    phrases: str,
    pattern: str = "",
    confidence: Confidence = "certain",
    detail: str = "",
    **more: Any,
) -> Matcher:
    """Return a matcher for a message of one meaning. With no pattern, any phrase, in its own case, is it."""
    pattern = pattern or "|".join(re.escape(phrase.replace(" ", "")) for phrase in phrases.split("|"))
    meaning = Meaning(cause.id, confidence, detail, **more)
    return Matcher(
        phrases, lambda excerpt: meaning if excerpt.find(pattern) and not is_denied(excerpt) else None
    )


def advised(cause: Cause, phrases: str, summary: str, *cures: str, **more: Any) -> Matcher:
    """Return a matcher for a message that has a summary and cures of its own."""
    return symptom(cause, phrases, advice=Advice(summary, cures), **more)


def refusal(phrases: str, summary: str, *cures: str, **more: Any) -> Matcher:
    """Return a matcher for a message with which MXNet refuses a call, whatever its size."""
    return advised(faults.CALL_UNSUPPORTED, phrases, summary, *cures, **more)


def clue(kind: str, phrases: str, pattern: str) -> Matcher:
    """Return a matcher for a message that is no cause itself, but bears on one."""
    return Matcher(phrases, lambda excerpt: excerpt.find(pattern) and Meaning(kind))


def windows_exit(cause: Cause, status: int, **more: Any) -> Matcher:
    """Return a matcher for an NTSTATUS, which is printed signed, unsigned or in hexadecimal."""
    pattern = rf"{_STATUS} (?: {status - 2**32} | {status} | (?i:{status:#x}) ) (?!\d)"
    return symptom(cause, _EXIT_PHRASES, pattern, role="death", **more)


def killed_by(
    cause: Cause, signal: int, name: str, detail: str = "", role: str = "death", **more: Any
) -> Matcher:
    """Return a matcher for the ways in which shells, launchers and Python report a death by this signal."""
    pattern = (
        rf"{_STATUS} (?:{128 + signal}|-{signal}) (?!\d)"
        rf"| (?:exited on | (?:[Tt]erminated|[Kk]illed|died) (?:by|with) <? | received ) "
        rf"(?: [Ss]ignal:? {signal} (?!\d) | (?:[Ss]ignals?\.?)? {name})"
    )
    return symptom(cause, f"{_EXIT_PHRASES}|{name}", pattern, "likely", detail, role=role, **more)
