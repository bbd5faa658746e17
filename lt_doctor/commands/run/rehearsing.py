"""From one call, graph or copy of a job to its findings."""

from __future__ import annotations

from ...report import Finding
from . import decoding, new_calls, new_copies, new_graphs
from .batch_advice import with_the_batch
from .expected_errors import says
from .sessions import size_of
from .verdicts import Verdicts, is_rejected, raises


class Rehearsing:
    """The rehearsals of one message. What is measured, and what is left unjudged, goes into the results."""

    def __init__(self, verdicts: Verdicts) -> None:
        self.session, self.message, self._verdicts = verdicts.session, verdicts.message, verdicts

    def findings(self) -> list[Finding]:
        if self.message["about"] == "copy":
            return list(new_copies.findings(self._verdicts))
        if self.message["about"] != "graph":
            return with_the_batch(new_calls.findings(self._verdicts), self._verdicts)
        sizing = size_of(self.session, decoding.graph_of(self.message))
        return with_the_batch(new_graphs.findings(self._verdicts, sizing), self._verdicts)

    def after_a_death(self, last_words: str, *, was_differentiated: bool) -> list[Finding]:
        """Rehearse a call at its own size even if it is small, and a graph whole."""
        measured = (
            new_graphs.whole(self._verdicts)
            if self.message["about"] == "graph"
            else new_calls.at_its_size(self._verdicts, was_differentiated)
        )
        # Of a call that is rejected, the job's own error says more.
        if measured is None or not measured.result.is_fault or is_rejected(measured):
            return []
        if raises(measured) and not says(last_words, measured.result.detail):
            return []
        return self._verdicts.findings_of(measured)
