"""The job's side of `run --record`: it offers the doctor steps, and saves the arrays that enter one.

A step is offered when it has a fault, before the first backward pass and, since a job may never train,
whenever the job waits for results of many more calls than it has offered so far.
"""

import atexit
import collections
import functools
import json
import os
import sys
import threading
from typing import Any, Callable, Deque, Dict, List, Optional, Sequence, Set, Tuple

from ...guard_messages import RECORD_MARK, Answer, Message, TapedCall
from ...spec.step import ENTERING, Source
from .. import array_files
from .lines import users_line
from .questions import step_message
from .tape import Excerpt, Tape
from .watcher import Watcher

Function = Callable[..., Any]

_WAITS = ("MXNDArrayWaitAll", "MXNDArrayWaitToRead", "MXNDArraySyncCopyToCPU", "MXNDArraySave")
_MOST_CUSTOM_ARRAYS = 64
_GROWTH = 1.5  # a forward pass is offered if it has this many times the calls of the last


def install(replace: Callable[..., None], mxnet: Any, watcher: Watcher) -> None:
    """Put in the stand-ins that a recording needs, if one is wanted."""
    if not os.path.exists(os.path.join(watcher.folder, RECORD_MARK)):
        return
    offers = _Offers(watcher)
    watcher.listeners.append(offers.hear)
    watcher.backward_listeners.append(offers.before_a_backward_pass)
    for name in _WAITS:
        replace(mxnet.base._LIB, name, lambda wait, _: watcher.preceded(wait, offers.before_a_wait))
    atexit.register(watcher.preceded(offers.let_go, offers.before_a_wait))
    replace(mxnet.operator, "register", lambda register, _: _keeping_results(register, offers))


class _Offers:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher, self._pid = watcher, os.getpid()
        self.has_trained = False  # so only a fault is still offered
        self.custom_results: Deque[Any] = collections.deque(maxlen=_MOST_CUSTOM_ARRAYS)  # the latest
        self._custom_calls = 0
        self._custom_inputs: List[Any] = []  # the arrays that imperative Custom calls were given
        self._faulty_calls: Optional[object] = None  # the tape's, while the step with the fault goes on
        self._has_new_calls = False
        self._most_calls = 0

    def hear(self, message: Message, arrays: Sequence[Any], answer: Answer) -> None:
        if message["about"] in ("call", "function", "graph"):
            self._has_new_calls = True
        if message.get("operator") == "Custom" and not self.has_trained:
            self._custom_calls += 1
            self._custom_inputs = [*self._custom_inputs, *arrays][-_MOST_CUSTOM_ARRAYS:]
        has_its_values = len(arrays) == len(message.get("inputs", ())) and not message.get("is_stale")
        if not (has_its_values and answer.get("record", {}).get("wants_the_fault")):
            return
        if "calls" in message:
            heads = [*message["heads"], *message["head_gradients"]]
            self._offer(
                "fault",
                Excerpt(message["calls"], list(arrays), heads),
                len(message["heads"]),
                len(message["head_gradients"]),
                has_backward=message.get("has_backward", False),
            )
        elif message["about"] in ("call", "function", "graph"):
            self._offer_up_to(message, arrays)

    def before_a_wait(self, *_: Any) -> None:
        tape = self._watcher.thread.tape
        # A Custom operator runs in a thread of MXNet's, and a DataLoader's transforms in a fork.
        is_aside = type(threading.current_thread()).__name__ == "_DummyThread" or os.getpid() != self._pid
        if self._has_new_calls and not (self.has_trained or tape.has_backward or is_aside):
            self._has_new_calls = False
            excerpt = tape.excerpt_of(_all_results(tape))
            count = sum(map(_call_count, excerpt.calls))
            if count > _GROWTH * self._most_calls:
                self._most_calls = count
                self._offer("forward", excerpt, 0, 0, has_backward=False)

    def before_a_backward_pass(self, heads: List[Any], gradients: List[Any]) -> None:
        tape = self._watcher.thread.tape
        is_the_rest = tape.calls is self._faulty_calls
        if self.has_trained and not is_the_rest:
            return
        sizes = [[each.size for each in arrays] for arrays in (heads, gradients)]
        if not heads or (gradients and sizes[0] != sizes[1]):
            return
        # A Custom operator's gradient is the job's own Python, so the calls before it get a made-up one.
        loose = list(filter(tape.has_made, self._custom_inputs))
        first = next((at for at, (site, _, _) in enumerate(tape.calls) if site and site.is_recorded), 0)
        others = (source for source in _all_results(tape) if source[0] >= first)
        excerpt = tape.excerpt_of([*map(tape.source_of, (*heads, *gradients, *loose)), *others])
        if excerpt.calls and not excerpt.is_stale:
            self.has_trained, self._faulty_calls = True, None
            kind = "rest_of_the_fault" if is_the_rest else "training"
            self._offer(kind, excerpt, len(heads), len(gradients), has_backward=True, open_count=len(loose))
            self.let_go()

    def let_go(self) -> None:
        """Drop the job's arrays. One of a Custom call that outlives the interpreter crashes it."""
        self.custom_results.clear()
        self._custom_inputs = []

    def _offer_up_to(self, message: Message, arrays: Sequence[Any]) -> None:
        """Offer a call that is about to be made, with those that lead to it."""
        tape = self._watcher.thread.tape
        tape.before(message["train"])
        self._faulty_calls = tape.calls if message["train"] else None
        sources = [(ENTERING, at) for at in range(len(arrays))]
        earlier = None if tape.has_backward else tape.excerpt(arrays)
        calls, entering, inputs, _ = earlier or Excerpt([], list(arrays), sources)
        count = len(json.loads(message["symbol"])["heads"]) if message["about"] == "graph" else 1
        last: TapedCall = {"message": message, "inputs": inputs}
        excerpt = Excerpt([*calls, last], entering, [(len(calls), at) for at in range(count)])
        self._offer("fault", excerpt, 0, 0, has_backward=message["train"], open_count=count)

    def _offer(
        self,
        kind: str,
        excerpt: Excerpt,
        head_count: int,
        gradient_count: int,
        *,
        has_backward: bool,
        open_count: int = 0,
    ) -> None:
        """Offer the doctor this excerpt to record.

        Its targets begin with heads, their gradients, and heads whose gradients are made up.
        """
        watcher = self._watcher
        excerpt, custom_inputs = self._with_custom_results(excerpt)
        given = head_count + gradient_count
        open_heads = [*excerpt.targets[given : given + open_count], *custom_inputs]
        message = step_message(watcher, excerpt, 0, users_line(sys._getframe()))
        message["about"], message["has_backward"] = "record", has_backward
        message["heads"] = [*excerpt.targets[:head_count], *open_heads]
        message["head_gradients"] = excerpt.targets[head_count:given]
        custom_calls = self._custom_calls + len(custom_inputs)
        message["record"] = {"kind": kind, "open_heads": len(open_heads), "custom_calls": custom_calls}
        path = watcher.exchange(message).get("values_file")
        if path:
            saved = watcher.read(lambda: array_files.save(path, excerpt.arrays))
            watcher.exchange({**message, "values_file": saved or ""})

    def _with_custom_results(self, excerpt: Excerpt) -> Tuple[Excerpt, List[Source]]:
        """Return it as its graphs were told of, with their Custom operators cut out, and what those took."""
        arrays, taken = list(excerpt.arrays), []
        shifts: Dict[int, int] = {}
        calls: List[TapedCall] = []

        def moved(source: Source) -> Source:
            return source[0], source[1] + shifts.get(source[0], 0)

        for position, call in enumerate(excerpt.calls):
            said, inputs = call["message"], list(map(moved, call["inputs"]))
            if said["about"] == "graph" and len(said["inputs"]) > len(inputs):
                shifts[position] = said["record"]["custom_inputs"]
                taken += [(position, at) for at in range(shifts[position])]
                for array in self._results_like(said["inputs"][len(inputs) :]):
                    inputs.append((ENTERING, len(arrays)))
                    arrays.append(array)
            calls.append({**call, "inputs": inputs})
        return Excerpt(calls, arrays, list(map(moved, excerpt.targets))), taken

    def _results_like(self, wanted: Sequence[Any]) -> List[Any]:
        """Return the latest results of Custom operators that have those shapes, or else zeros."""
        nd = sys.modules["mxnet"].nd
        self._watcher.read(nd.waitall)
        left, found = list(self.custom_results), []
        for label in reversed(wanted):
            kind = tuple(label["shape"]), label["dtype"]
            places = [at for at, each in enumerate(left) if (each.shape, each.dtype.name) == kind]
            values = left.pop(places[-1]) if places else sys.modules["numpy"].zeros(*kind)
            with self._watcher.looking_away():
                found.append(nd.array(values, dtype=values.dtype))
        return found[::-1]

    def keep_custom_results(self, arrays: Sequence[Any]) -> None:
        if self._watcher.active and not self.has_trained:
            with self._watcher.looking_away():
                self.custom_results.extend(each.asnumpy() for each in arrays)


def _keeping_results(register: Function, offers: _Offers) -> Function:
    """Return a stand-in for the decorator that registers a Custom operator. A graph hides its results."""

    def keeping(forward: Function) -> Function:
        def watched(*arguments: Any, **named: Any) -> Any:
            result = forward(*arguments, **named)
            offers.keep_custom_results(named.get("out_data", ()))
            return result

        return watched

    @functools.wraps(register)
    def watched(*arguments: Any, **named: Any) -> Function:
        def decorate(properties: Any) -> Any:
            def create_operator(self: Any, *given: Any) -> Any:
                operator = properties.create_operator(self, *given)
                if "forward" not in vars(operator):
                    operator.forward = keeping(operator.forward)
                return operator

            twin = type(properties)(properties.__name__, (properties,), {"create_operator": create_operator})
            register(*arguments, **named)(twin)
            return properties

        return decorate

    return watched


def _all_results(tape: Tape) -> List[Source]:
    """Return the result of each call that computes, unless what it depends on has been written into."""
    stale = {at for at in range(len(tape.arrays)) if tape.excerpt_of([(ENTERING, at)]).is_stale}
    lost: Set[int] = set()
    for position, (_, _, marks) in enumerate(tape.calls):
        if any(at in stale if kind == ENTERING else kind in lost for _, kind, at in marks):
            lost.add(position)
    computing = (at for at, (site, _, _) in enumerate(tape.calls) if site is not None and site.runs >= 0)
    return [(position, 0) for position in computing if position not in lost]


def _call_count(call: TapedCall) -> int:
    symbol = call["message"].get("symbol", "")
    return max(1, symbol.count('"op"') - symbol.count('"null"'))
