"""Calls for which MXNet is expected to raise an error.

The job makes them, since it may catch the error. Each is a warning at most, until the job dies of it.
"""

from __future__ import annotations

import re
from collections import deque
from dataclasses import dataclass, replace
from typing import Callable, Iterable

from ...report import Finding, Measured
from .job_results import JobResults

_MOST = 500
_LETTERS_COMPARED = 40
_CAUGHT = (
    "MXNet raises an error for it. That ends the job unless it is caught, so until then it is a warning."
)


@dataclass
class ExpectedError:
    where: str
    words: str = ""  # what MXNet said in the rehearsal; without them, any error at that line will do
    findings: Callable[[], list[Finding]] = list  # is called only once needed, since cures take long to try
    unjudged: str = ""  # what has no verdict if the job does not meet the error
    is_certain: bool = False  # the call's forward pass raises it, whatever the job does next
    is_met: bool = False


class ExpectedErrors:
    def __init__(self, results: JobResults) -> None:
        self._results = results
        self._errors: deque[ExpectedError] = deque()
        # Calls whose gradient is at fault, by operator and place. That counts only once a step needs it.
        self.faulty_gradients: dict[tuple[str, str | None], Measured] = {}

    @property
    def is_any_awaited(self) -> bool:
        """Whether a call that has been made holds an error that the job has yet to meet."""
        return any(error.is_certain and not error.is_met for error in self._errors)

    def add(self, error: ExpectedError) -> None:
        if len(self._errors) >= _MOST:
            self._settle(self._errors.popleft())
        self._errors.append(error)

    def met(self, where: str, words: str) -> list[tuple[Finding, str]]:
        """Return a warning, and its place, for each that the job has just met for the first time."""
        found = []
        for error in self._errors:
            if not error.is_met and (says(words, error.words) if error.words else error.where == where):
                error.is_met, error.words = True, error.words or words
                found += [(each, error.where) for each in as_warnings(error.findings())]
        return found

    def fatal(self, last_words: str) -> list[tuple[Finding, str]]:
        """Return the errors, each with its place, of which the job has died."""
        guilty = [error for error in self._errors if error.words and says(last_words, error.words)]
        for error in guilty:
            error.is_met = True
        return [(each, error.where) for error in reversed(guilty) for each in error.findings()]

    def settle(self) -> None:
        """Count as unjudged what depended on an error that never came."""
        while self._errors:
            self._settle(self._errors.popleft())

    def _settle(self, error: ExpectedError) -> None:
        if error.unjudged and not error.is_met:
            self._results.leave_unjudged(error.unjudged)


def as_warnings(findings: Iterable[Finding]) -> list[Finding]:
    return [replace(each, severity="warning", evidence=(*each.evidence, _CAUGHT)) for each in findings]


def says(text: str, words: str) -> bool:
    """Return whether the text has the same error as `words`, whatever its numbers are."""
    said, met = (re.sub("[^A-Za-z]", "", each) for each in (words, text))
    return bool(said) and said[-_LETTERS_COMPARED:] in met
