"""Deciding which of the things that a job is about to do are rehearsed."""

from __future__ import annotations

import functools
import hashlib
import json
from collections import deque
from typing import Callable, NamedTuple

from ...report import Finding
from ...worker.guard_messages import Answer, Message
from ...worker.operators.entry import Trait
from ...worker.operators.small import is_small
from ...worker.spec.values import IdUses
from . import decoding, growth, id_uses, live_findings, packed_functions, value_faults
from .expected_errors import ExpectedError, ExpectedErrors
from .fixing import Fixer
from .job_results import JobResults
from .own_values import OwnValues, ValuesNeededError
from .rehearsing import Rehearsing
from .sessions import Sessions
from .shape_buckets import BucketKey, ShapeBuckets, bucket_key
from .verdicts import Verdicts, only_has_to_run
from .whole_steps import WholeSteps

_MOST_GRAPHS_KEPT = 16
_MOST_REMEMBERED = 20_000


class Judgement(NamedTuple):
    findings: list[Finding]
    answer: Answer  # what else the job is to know of the call


class Triage:
    def __init__(
        self,
        sessions: Sessions,
        results: JobResults,
        folder: str,
        *,
        stops: bool,
        would_stop: Callable[[Message], bool],
        fixer: Fixer | None,
    ) -> None:
        """`stops` says that a job does not make a call that would end it, and `would_stop` whether it would
        now be stopped for wrong numbers too."""
        self._sessions, self._results, self._stops = sessions, results, stops
        self._would_stop, self._fixer = would_stop, fixer
        self.expected_errors = ExpectedErrors(results)
        self._folder, self._steps = folder, WholeSteps(results, self.expected_errors)
        self._buckets: ShapeBuckets[Message] = ShapeBuckets()
        self._gpu_forkers: set[int] = set()
        self._graphs: deque[Message] = deque(maxlen=_MOST_GRAPHS_KEPT)
        self._functions_with_ids: set[str] = set()
        self._errors: dict[BucketKey, list[Finding]] = {}

    def findings(self, message: Message) -> Judgement:
        """Return what is known of the message, or else an answer that asks the job for its values."""
        values = OwnValues(message, self._folder)
        try:
            judgement = self._judge(message, values)
        except ValuesNeededError as needed:
            return Judgement([], {"values_file": needed.args[0]})
        values.remove()
        judgement.answer["has_fixed_results"] = not decoding.has_trait(message, Trait.SHAPED_BY_VALUES)
        if statistics := decoding.statistics_of(message):
            judgement.answer["statistics"] = statistics
        if (ids := self._ids(message, judgement.answer.get("call"))) and ids["uses"]:
            return Judgement(
                id_uses.left_to_the_job(judgement.findings, ids), {**judgement.answer, "ids": ids}
            )
        return judgement

    def _ids(self, message: Message, traced: Message | None) -> IdUses | None:
        """Return the ids that it uses. Their limits go with its shapes, so a spared call has its own."""
        about = message["about"]
        if about == "call":
            return id_uses.of_call(message, message)
        if traced:
            if (ids := id_uses.of_call(traced, message))["uses"]:
                self._functions_with_ids.add(message["operator"])
            return ids
        if about == "function" and message["operator"] in self._functions_with_ids:
            session = self._sessions.of(message, None)
            call = None if isinstance(session, str) else packed_functions.as_call(session, message)
            return id_uses.of_call(call, message) if isinstance(call, dict) else None
        if about == "graph" and id_uses.may_have_any(message):
            session = self._sessions.of(message, decoding.gpu_of(message))
            return None if isinstance(session, str) else id_uses.of_graph(session, message)
        return None

    def _judge(self, message: Message, values: OwnValues) -> Judgement:
        about = message["about"]
        if about == "head_gradient":
            return Judgement([live_findings.misfit_head_gradient(message)], {})
        if about == "unfixed" and self._fixer:
            return Judgement(self._fixer.undone(message), {})
        if about == "rounded":
            return Judgement([live_findings.rounded_ids(message)], {})
        if about == "backlog":
            return Judgement([growth.hidden_queue(message)], {})
        if about in ("bad_id", "non_finite"):
            session = self._sessions.of(message, decoding.gpu_of(message))
            return Judgement(value_faults.findings(session, message, values), {})
        if about == "fork":
            self._gpu_forkers.add(message["origin"])
            return Judgement([live_findings.fork_after_gpu(message)], {})
        is_doomed_fork = message["pid"] != message["origin"] and message["origin"] in self._gpu_forkers
        if is_doomed_fork and (decoding.touches_a_gpu(message) or packed_functions.device_of(message)):
            return Judgement([live_findings.gpu_in_a_fork(message)], {})
        if about == "unseen":
            return self._untraced(message)
        if about == "step":
            session = self._sessions.of(message, decoding.gpu_of(message))
            return Judgement(
                [] if isinstance(session, str) else self._steps.findings(session, message, values), {}
            )
        is_asked_again = "values_file" in message
        if about == "graph" and not is_asked_again:
            self._graphs.append(message)
        key = _bucket_key(message)
        if self._buckets.is_known(key):
            return Judgement(self._errors.get(key, []), {})
        if not is_asked_again and self._buckets.spares(key, message):
            self._results.spared_calls += 1
            return Judgement([], {})
        found, answer = self.in_full(message, values)
        if "fix" in answer:  # no other shape is spared for it, and another process gets the fix too
            return Judgement(found, answer)
        errors = [each for each in found if self._results.has_error([each])]
        if not (self._stops and any(map(self._results.is_fatal, errors))):
            self._buckets.add(key)
        if errors and len(self._errors) < _MOST_REMEMBERED:
            self._errors[key] = errors
        return Judgement(found, answer)

    def in_full(self, message: Message, values: OwnValues | None = None) -> Judgement:
        """Rehearse it, whatever has been rehearsed before."""
        rehearsing = self._rehearsing(message, values)
        if isinstance(rehearsing, Judgement):
            return rehearsing
        call, fixer = rehearsing.message, values and self._fixer  # an overdue call has been made already
        fix = fixer and fixer.for_known_faults(rehearsing.session, call)
        found = [] if fix else rehearsing.findings()
        if fix := fix or (fixer and fixer.for_findings(rehearsing.session, call, found)):
            return Judgement([], {"fix": {**fix, "slots": decoding.slots_of(call, message)}})
        answer: Answer = {}
        answer["wants_the_step"] = call.get("train", False) and not self._results.has_error(found)
        if call is not message:
            answer["call"] = call
        return Judgement(found, answer)

    def overdue(self) -> list[Message]:
        """Return the largest of the calls that were spared."""
        return self._buckets.take_largest()

    def after_a_death(self, entry: Message, last_words: str, *, was_differentiated: bool) -> list[Finding]:
        """Return the faults of one of the journal's entries."""
        key = entry["pid"], entry.get("number")
        graph = next((each for each in self._graphs if (each["pid"], each["number"]) == key), None)
        if graph is None and entry["about"] not in ("call", "function"):
            return []
        rehearsing = self._rehearsing(graph or entry)
        if isinstance(rehearsing, Judgement):
            return rehearsing.findings
        return rehearsing.after_a_death(last_words, was_differentiated=was_differentiated)

    def _rehearsing(self, message: Message, values: OwnValues | None = None) -> Rehearsing | Judgement:
        """Return what rehearses it or, where there can be no rehearsal, all that is known of it."""
        # A copy is tried on the host, and a function is traced there, whichever device they are for.
        on_the_host = message["about"] in ("copy", "function")
        values = values or OwnValues(message, None)
        session = self._sessions.of(message, None if on_the_host else decoding.gpu_of(message))
        if isinstance(session, str):
            unjudged = f"{_named(message)} ({session})"
            self.expected_errors.add(ExpectedError(message["where"], unjudged=unjudged))
            return Judgement([], {})
        if message["about"] != "function":
            would_stop = functools.partial(self._would_stop, message)
            return Rehearsing(
                Verdicts(session, self._results, self.expected_errors, message, values, would_stop)
            )
        call = packed_functions.as_call(session, message)
        if not isinstance(call, packed_functions.Untraced):
            return self._rehearsing(call, values)
        if not call.crash:
            return self._untraced(message)
        finding = packed_functions.crash_finding(message, call)
        self._results.add_crash(finding)
        return Judgement([finding], {})

    def _untraced(self, message: Message) -> Judgement:
        if only_has_to_run(packed_functions.tensors_of(message)):
            self._results.count("small", _named(message))
        else:
            unjudged = f"{_named(message)} could not be traced"
            self.expected_errors.add(ExpectedError(message["where"], unjudged=unjudged))
        return Judgement([], {})


def _named(message: Message) -> str:
    return f"{message.get('operator', 'the copy')} at {message['where']}"


def _bucket_key(message: Message) -> BucketKey:
    attributes: dict[str, str] = {}
    if message["about"] == "call":
        call = decoding.call_of(message)
        attributes = call.attributes
        what: object = (
            call.operator,
            call.train,
            call.predicts,
            is_small(call, on_gpu=decoding.gpu_of(message) is not None),
        )
    elif message["about"] == "function":
        attributes = {str(at): json.dumps(each) for at, each in enumerate(message["arguments"])}
        what = message["operator"], message["train"], message["train_mode"]
    elif message["about"] == "graph":
        what = hashlib.sha256(message["symbol"].encode()).digest(), message["train"], message["train_mode"]
    else:
        what = message["host_copies"]
    place = message["where"], decoding.gpu_of(message) is None, tuple(sorted(message["settings"].items()))
    return bucket_key((what, place), attributes, map(decoding.tensor_of, message["inputs"]))
