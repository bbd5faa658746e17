"""A watched process's state: the calls that it knows, its journal, and its line to the doctor."""

import contextlib
import functools
import heapq
import itertools
import os
import sys
import threading
import time
import traceback
import weakref
from typing import (
    Any,
    Callable,
    Dict,
    Hashable,
    Iterator,
    List,
    MutableMapping,
    Optional,
    Sequence,
    Set,
    TypeVar,
)

from ... import guard_messages, journal
from ...guard_messages import Answer, Message
from ...journal import CALLS, NEWEST_AT, SLOT_BYTES
from ...spec.place import Place, of_a_line
from .. import array_files
from . import fixing, labels, lines, settings, signals
from .backlog import Backlog
from .gradients import GradientWatch
from .labels import LineUsage
from .lines import Line
from .sites import Ids, Site, Sites
from .stopping import Stopper, StopStyle
from .tape import LARGE_BYTES, Tape

T = TypeVar("T")

# A job has work to lose after more backward passes than this. Until it trains, the other three count.
_FIRST_STEPS = 5
_FIRST_WAITS, _FIRST_WAIT_SECONDS, _FIRST_RUNS = 10, 10.0, 200

_COUNTERS_SECONDS = 0.05
_COUNTERS_SECONDS_A_LINE = 1e-4  # with thousands of lines, to go through them takes a while
_MOST_LINES_TOLD = 6
_SHORT_QUEUE = 50  # calls
_HURRY_SECONDS = 60.0


class ThreadState(threading.local):
    """The state of one thread. MXNet keeps its modes by thread too."""

    mode = (False, False)  # recording, training
    unwatched = False  # calls are traced and not run, or they are our own
    converting = False
    is_reading = False  # the job's read of an array, which is looked at afterwards
    is_updating = False  # an optimizer's update, which has been looked at as a whole

    def __init__(self) -> None:
        self.tape = Tape()
        self.traced: Optional[List[Any]] = None  # while a block is traced: each result, and its line


class Watcher:
    def __init__(self, folder: str, manner: StopStyle) -> None:
        self.active = True
        self.thread = ThreadState()
        self.sites = Sites()
        self.stopper = Stopper(self, manner)
        self.gpu_first_used: Optional[str] = None  # the line
        self.backward_passes = 0
        self.recorded_steps = 0  # a step on several devices has a backward pass on each
        self.steps: Optional[int] = None
        self.trains = False  # it has recorded gradients
        self.rounded: Dict[Line, Any] = {}  # what rounding.py has seen at each line
        self.gradients, self.backlog = GradientWatch(), Backlog()
        self.bad_reads: Dict[Line, int] = {}  # how often each line has read NaN or an infinity
        self.built_at: Dict[str, Place] = {}  # the line that built a graph's node, by the node's name
        self.grad_reqs: Dict[int, str] = {}  # by the address of a handle, where it is not "write"
        # Each hears of a question, its arrays and its answer, before the job is stopped for that.
        self.listeners: List[Callable[[Message, Sequence[Any], Answer], None]] = []
        self.backward_listeners: List[Callable[[List[Any], List[Any]], None]] = []  # of heads and gradients
        self._owed_error: Optional[BaseException] = None
        self.errors_told: Set[Hashable] = set()  # since the last new call
        self.folder, self._numbers = folder, itertools.count(1)
        self._origin, self._home = os.getpid(), os.getcwd()
        self._usages: MutableMapping[str, LineUsage] = weakref.WeakValueDictionary()
        self._calls = self._new_calls = self._waits = self._calls_at_wait = self._waits_after_work = 0
        self._new_parameters = 0
        self._has_computed = self._has_repeated = False
        self._counters_due = self._waited_seconds = self._hurried_until = 0.0
        self._settings = settings.current()
        self._journal = journal.create(folder)
        path = [entry for entry in sys.path if isinstance(entry, str)]
        start: Message = {"about": "start", "python": sys.executable, "path": path, "folder": self._home}
        start["environment"], start["parent"] = dict(os.environ), os.getppid()
        start["interrupt"] = signals.interrupt()
        self.tell(start)

    def tell(self, message: Message) -> None:
        guard_messages.tell(self.folder, self._signed(message))

    def exchange(self, message: Message, patience_seconds: float = float("inf")) -> Answer:
        """Return the doctor's answer. A job that has been told to end waits for none, and gets it empty."""
        job_error = sys.exc_info()[1]
        is_ending = isinstance(job_error, (KeyboardInterrupt, SystemExit)) and not self.stopper.has_stopped
        if is_ending or signals.is_in_a_handler(sys._getframe()):
            self._hurry()
        deadline = time.monotonic() + patience_seconds
        with signals.noticing(self._hurry):
            return guard_messages.ask(
                self.folder,
                self._signed(message),
                give_up=lambda: not self._hurried_until < time.monotonic() < deadline,
            )

    def ask(
        self,
        message: Message,
        arrays: Sequence[Any] = (),
        before_obeying: Callable[[Answer], None] = lambda _: None,
    ) -> None:
        """Ask the doctor, and do as it says: this may raise the exception that stops the job.

        `arrays` are the message's inputs, whose values the doctor may ask for.
        """
        answer = self.exchange(message)
        if "values_file" in answer:
            path = arrays and self.read(lambda: array_files.save(answer["values_file"], arrays))
            answer = self.exchange({**message, "values_file": str(path or "")})
        self.steps = answer.get("steps", self.steps)
        before_obeying(answer)
        for listener in self.listeners:
            listener(message, arrays, answer)
        if answer.get("step_aside"):
            self.active = False
        elif "stop" in answer or "report" in answer:
            self.stopper.obey(answer, sys.exc_info()[1])

    def read(self, reader: Callable[[], T]) -> Optional[T]:
        """Return what `reader` makes of some of the job's arrays, or None if they cannot be read.

        MXNet reports a queued call's error once, to whoever looks first. If that is us, the job gets the
        error at its own next wait.
        """
        with self.looking_away():
            try:
                return reader()
            except sys.modules["mxnet"].base.MXNetError as error:
                self._owed_error = error.with_traceback(None)
            except (OSError, MemoryError) as error:
                if not self.is_ours(error):
                    raise
        return None

    def where(self, line: Line) -> str:
        return lines.as_text(line, self._home)

    def place(self, frame: Any) -> Place:
        return of_a_line(self.where(lines.users_line(frame)), lines.library_line(frame))

    def use_settings(self, now: Dict[str, str]) -> None:
        """Follow a change of the settings, under which each call is new."""
        if now != self._settings:
            self.sites.switch(frozenset(self._settings.items()), frozenset(now.items()))
            self._settings = now

    def site_for(self, call: Message) -> Site:
        site = Site(journal.entry(call), self._usages.setdefault(call["where"], LineUsage(call["where"])))
        is_a_copy = call["operator"] in ("array", "_copyto", "_copy", "copy")
        if is_a_copy or not (call.get("inputs") or call["operator"] == "graph"):
            site.runs = -sys.maxsize
        return site

    def learn(
        self, key: Hashable, call: Message, arrays: Sequence[Any] = (), question: Optional[Message] = None
    ) -> Site:
        """Ask about a new call. `question` is the longer form, where the journal has no room for that."""
        self.errors_told.clear()
        if call.get("train", False) and not self.trains:
            self.trains = True
            self.counters()  # until now, to have loaded much data may have counted as work
        if question:
            call["number"] = question["number"] = next(self._numbers)
        site = self.site_for(call)
        told = question or call
        self.thread.tape.drop_orphans()  # its result may be large
        site.is_recorded = call.get("train", False)
        # Any other call's result enters the step as an array, so a random one is replayed as it was drawn.
        site.is_taped = (
            told["about"] != "unseen" and bool(told.get("inputs")) and call["operator"] != "Custom"
        )
        if site.is_taped:
            whole = journal.line_of(told)
            site.library = lines.library_line(sys._getframe())
            site.message = site.entry if whole == site.entry else whole
        self._new_calls += 1
        self._new_parameters += lines.is_called_from("mxnet.gluon.parameter")
        if any(array["gpu"] is not None for array in told.get("inputs", ())):
            self.gpu_first_used = self.gpu_first_used or call["where"]
        # A graph whose Custom operators were cut out has other inputs than the job gives it.
        own = arrays if len(arrays) == len(told.get("inputs", ())) else ()

        def adopt(answer: Answer) -> None:
            site.is_new = answer.get("wants_the_step", False)
            site.has_fixed_results = answer.get("has_fixed_results", False)
            site.ids = Ids(answer["ids"]) if "ids" in answer and own else None
            site.statistics = answer.get("statistics", ()) if own else ()
            site.fix = fixing.stand_in(self, told, answer) if "fix" in answer else None
            if "call" in answer:
                traced = answer["call"]
                del traced["settings"]
                site.entry = journal.entry(traced)

        self.ask(told, own, adopt)
        self.sites.add(key, site)
        return site

    def enter(self, site: Site) -> None:
        """Note a call that is about to be made."""
        if self.stopper.is_due:
            self.stopper.try_again(sys._getframe())
        tape = self.thread.tape
        if site.is_recorded or site.result_bytes > LARGE_BYTES or len(tape.calls) > tape.room:
            tape.before(site.is_recorded, site.result_bytes)
        self._calls = count = self._calls + 1
        slot, entry, pages = count % CALLS, site.entry, self._journal
        start = slot * SLOT_BYTES
        pages[start : start + len(entry)] = entry
        pages[NEWEST_AT] = slot
        site.runs = runs = site.runs + 1
        if runs > 0:
            self._has_computed = True
            if runs == _FIRST_RUNS:
                self._has_repeated = True
        if time.monotonic() > self._counters_due:
            self.counters()

    def mark(self, site: Site, result: Any) -> None:
        """Label what a call has returned: an array, or a list of them."""
        known = site.results
        if known and type(result) is not list:  # nearly every call, so it is spared the loop
            handle, (label, box) = result.handle, known[0]
            handle.lt_label, handle.lt_token = label, box[0]
            return
        arrays: Sequence[Any] = result if type(result) is list else (result,)
        if known is None:
            known = [
                (label, site.usage.box(labels.dense_bytes(label))) for label in map(labels.label_of, arrays)
            ]
            site.result_bytes = labels.dense_bytes(known[0][0]) if known else 0
            if site.has_fixed_results:
                site.results = known
            # Not before the call: a script may ask for a GPU only to learn whether there is one.
            if known and labels.is_on_a_gpu(known[0][0]):
                self.gpu_first_used = self.gpu_first_used or site.usage.where
        for array, (label, box) in zip(arrays, known):
            handle = array.handle
            handle.lt_label, handle.lt_token = label, box[0]

    def wait(self, for_engine: Callable[..., Any], *arguments: Any) -> Any:
        """Wait for the engine. A long queue is noted first, since it may exhaust memory meanwhile."""
        if self.thread.unwatched:
            return self.backlog.timed(for_engine, *arguments)
        if self._calls - self._calls_at_wait > _SHORT_QUEUE and self.active:
            self.counters()
        if self._owed_error is not None:
            error, self._owed_error = self._owed_error, None
            raise error
        if not self.thread.is_reading:
            self.thread.tape.after_a_wait()
        started = time.monotonic()
        try:
            return for_engine(*arguments)
        finally:
            self._waits, self._calls_at_wait = self._waits + 1, self._calls
            self.backlog.is_drained = True
            if self._has_computed:
                self._has_computed, self._waits_after_work = False, self._waits_after_work + 1
                self._waited_seconds += time.monotonic() - started

    def count_a_backward_pass(self) -> None:
        self.backward_passes, self.trains = self.backward_passes + 1, True
        self.gradients.are_unseen = True
        if self.backward_passes == _FIRST_STEPS + 1:  # a fault in another process of the job asks the journal
            self.counters()

    def look_at_the_backlog(self) -> None:
        """Call this once a step."""
        message = self.backlog.after_a_step(self._calls, self._new_calls)
        if message:
            message["where"] = self.where(lines.users_line(sys._getframe()))
            self.ask(message)

    def has_work_to_lose(self) -> bool:
        """Return whether this process is past its first steps. A dry run never is."""
        if self.steps is not None:
            return False
        if self.trains:
            return self.backward_passes > _FIRST_STEPS
        has_waited = self._waits_after_work > _FIRST_WAITS or self._waited_seconds > _FIRST_WAIT_SECONDS
        return has_waited or self._has_repeated

    def counters(self) -> None:
        usages = [(where, usage.alive()) for where, usage in list(self._usages.items())]
        largest = heapq.nlargest(_MOST_LINES_TOLD, usages, key=lambda each: each[1][1])
        busiest = heapq.nlargest(_MOST_LINES_TOLD, usages, key=lambda each: each[1][0])
        counters: journal.Counters = {
            "calls": self._calls,
            "new_calls": self._new_calls,
            "new_parameters": self._new_parameters,
            "waits": self._waits,
            "calls_since_wait": self._calls - self._calls_at_wait,
            "backward_passes": self.backward_passes,
            "has_work_to_lose": self.has_work_to_lose(),
            "is_hurried": self.is_hurried(),
            "kept": {where[-200:]: alive for where, alive in largest + busiest},
        }
        journal.write_counters(self._journal, counters)
        self._counters_due = time.monotonic() + max(_COUNTERS_SECONDS, _COUNTERS_SECONDS_A_LINE * len(usages))

    def is_hurried(self) -> bool:
        return time.monotonic() < self._hurried_until

    def after_fork(self) -> None:
        """Begin anew in the child, which must not write into its parent's journal."""
        self._journal = journal.create(self.folder)
        self._calls = self._new_calls = self._waits = self._calls_at_wait = self.backward_passes = 0
        self._usages = weakref.WeakValueDictionary()
        self.stopper.give_up()
        self.let_go()
        self.tell({"about": "start"})

    @contextlib.contextmanager
    def looking_away(self) -> Iterator[None]:
        before, self.thread.unwatched = self.thread.unwatched, True
        try:
            yield
        finally:
            self.thread.unwatched = before

    def handle(self, error: Exception) -> None:
        """Take whatever was raised in our part of a call. A fault of ours never reaches the job.

        All else does: the stop; an error of MXNet's, which it reports once, to whoever looks first; and what
        a signal handler or another thread has raised here.
        """
        if not self.is_ours(error) or isinstance(error, sys.modules["mxnet"].base.MXNetError):
            raise error
        self.step_aside(f"{type(error).__name__}: {error}")

    def preceded(self, function: Callable[..., T], look: Callable[..., None]) -> Callable[..., T]:
        """Return a stand-in for one of MXNet's functions, which first shows its arguments to `look`."""

        def watched(*arguments: Any, **named: Any) -> T:
            if self.active and not self.thread.unwatched:
                try:
                    look(*arguments, **named)
                except Exception as error:
                    self.handle(error)
            return function(*arguments, **named)

        return functools.wraps(function)(watched) if hasattr(function, "__code__") else watched

    def let_go(self) -> None:
        """Drop the job's arrays. One from a Custom operator crashes MXNet if it lives until Python ends."""
        self.thread.tape.restart()
        self.gradients.suspect = None
        self.gradients.statistics.clear()

    def step_aside(self, reason: str) -> None:
        self.active = False
        self.let_go()
        journal.write_failure(self._journal, reason)

    def end_if_steps_are_done(self) -> None:
        """Call this where a step begins, so that the last one has had its update too."""
        if self.steps is not None and self.backward_passes >= self.steps and not self.stopper.has_stopped:
            sys.modules["mxnet"].nd.waitall()  # what is queued may still fail
            self.stopper.obey({"stop": "now", "fault": guard_messages.LAST_STEP}, None)

    def is_ours(self, error: BaseException) -> bool:
        names = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
        return all(lines.serves_the_guard(sys.modules.get(name)) for name in (type(error).__module__, *names))

    def _hurry(self) -> None:
        self._hurried_until = time.monotonic() + _HURRY_SECONDS
        self.counters()

    def _signed(self, message: Message) -> Message:
        signed = message.copy()
        signed["pid"], signed["origin"], signed["settings"] = os.getpid(), self._origin, settings.current()
        return signed
