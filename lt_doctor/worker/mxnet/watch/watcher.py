"""A watched process's state: the calls that it knows, its journal, and its line to the doctor."""

import contextlib
import heapq
import os
import sys
import threading
import time
import traceback
from typing import Any, Callable, Dict, Hashable, Iterator, List, Optional, Sequence, Tuple

from . import journal, labels, lines, messages, settings
from .journal import CALLS, NEWEST_AT, SLOT_BYTES
from .labels import Maker, Ticket
from .lines import Line
from .messages import Answer, Message

# Past this many, all are forgotten, and asked about again: a job of days stays flat.
_MOST_SITES = 8192
_PULSE_SECONDS = 0.05
_MOST_MAKERS_TOLD = 6
_SHORT_QUEUE = 50  # calls


class Site:
    """One call at one line, which the doctor has let pass."""

    __slots__ = ("entry", "has_fixed_results", "is_marked", "maker", "narrows_integers", "results")

    def __init__(self, entry: bytes, maker: Maker) -> None:
        self.entry, self.maker = entry, maker
        self.has_fixed_results = True  # they have the same shapes each time
        self.is_marked = True  # not where the data decides their shapes: to ask would be to wait
        self.narrows_integers = False
        self.results: Optional[List[Tuple[str, int]]] = None  # the label and the bytes of each


class Thread(threading.local):
    """MXNet keeps these a thread too."""

    mode = (False, False)  # recording, training
    unwatched = False  # calls are traced and not run, or they are our own
    converting = False


class Watcher:
    def __init__(self, folder: str, heed: Callable[[Answer], None]) -> None:
        """`heed` gets the answers that end the job or warn it, and may raise."""
        self.active = True
        self.thread = Thread()
        self.sites: Dict[Hashable, Site] = {}
        self.gpu_first_used: Optional[str] = None  # the line
        self.backward_passes = 0
        self.steps: Optional[int] = None
        self.suspects: List[str] = []
        self._folder, self._heed = folder, heed
        self._origin, self._home = os.getpid(), os.getcwd()
        self._makers: Dict[str, Maker] = {}
        self._calls = self._new_calls = self._waits = self._calls_at_wait = 0
        self._pulse_due = 0.0
        self._settings = settings.current()
        self._journal = journal.create(folder)
        path = [entry for entry in sys.path if isinstance(entry, str)]
        start: Message = {"about": "start", "python": sys.executable, "path": path, "folder": self._home}
        start["environment"], start["parent"] = dict(os.environ), os.getppid()
        self.tell(start)

    def tell(self, message: Message) -> None:
        messages.tell(self._folder, self._signed(message))

    def ask(self, message: Message) -> None:
        answer = messages.ask(self._folder, self._signed(message))
        self.steps, self.suspects = answer.get("steps"), answer.get("suspects", [])
        if answer.get("step_aside"):
            self.active = False
        elif answer.get("stop") or answer.get("report"):
            raise Heed(answer)

    def where(self, line: Line) -> str:
        return lines.as_text(line, self._home)

    def use_settings(self, now: Dict[str, str]) -> None:
        if now != self._settings:
            self._settings = now
            self.sites.clear()

    def site_for(self, call: Message) -> Site:
        if len(self.sites) >= _MOST_SITES:
            self.sites.clear()
            self._makers = {where: maker for where, maker in list(self._makers.items()) if maker.arrays}
        return Site(journal.entry(call), self._makers.setdefault(call["where"], Maker(call["where"])))

    def learn(self, key: Hashable, call: Message, question: Optional[Message] = None) -> Site:
        """Ask about a new call. `question` is the longer form, where the journal has no room for that."""
        self._new_calls += 1
        if question:
            call["number"] = question["number"] = self._new_calls
        site = self.site_for(call)
        if any(array["gpu"] is not None for array in (question or call).get("inputs", ())):
            self.gpu_first_used = self.gpu_first_used or call["where"]
        try:
            self.ask(question or call)
        except Heed as heed:
            if not heed.answer.get("stop"):
                self.enter(site)  # it is only warned of, and will be made
            raise
        self.sites[key] = site
        return site

    def enter(self, site: Site) -> None:
        """The call is about to be made."""
        self._calls = count = self._calls + 1
        slot, entry, pages = count % CALLS, site.entry, self._journal
        start = slot * SLOT_BYTES
        pages[start : start + len(entry)] = entry
        pages[NEWEST_AT] = slot
        if time.monotonic() > self._pulse_due:
            self.pulse()

    def mark(self, site: Site, result: Any) -> None:
        """Label what a call has returned: an array, or a list of them."""
        known = site.results
        if known and type(result) is not list:  # nearly every call, so it is spared the loop
            handle, (label, size_bytes) = result.handle, known[0]
            handle.lt_label, handle.lt_ticket = label, Ticket(site.maker, size_bytes)
            return
        arrays: Sequence[Any] = result if type(result) is list else (result,)
        if known is None:
            known = [(label, labels.dense_bytes(label)) for label in map(labels.label_of, arrays)]
            if site.has_fixed_results:
                site.results = known
            # Not before the call: a script may ask for a GPU only to learn whether there is one.
            if known and labels.is_on_a_gpu(known[0][0]):
                self.gpu_first_used = self.gpu_first_used or site.maker.where
        for array, (label, size_bytes) in zip(arrays, known):
            handle = array.handle
            handle.lt_label, handle.lt_ticket = label, Ticket(site.maker, size_bytes)

    def raised(self, site: Optional[Site]) -> None:
        """MXNet has refused the call, as the doctor may have foreseen."""
        if site is not None:
            with contextlib.suppress(OSError):
                self.tell({"about": "raised", "where": site.maker.where})

    def wait(self, for_engine: Callable[..., Any], *arguments: Any) -> Any:
        """A long queue is told of first: it may take the job's memory while this waits."""
        if self._calls - self._calls_at_wait > _SHORT_QUEUE and self.active:
            self.pulse()
        try:
            return for_engine(*arguments)
        finally:
            self._waits, self._calls_at_wait = self._waits + 1, self._calls

    def pulse(self) -> None:
        self._pulse_due = time.monotonic() + _PULSE_SECONDS
        makers = list(self._makers.items())
        largest = heapq.nlargest(_MOST_MAKERS_TOLD, makers, key=lambda each: each[1].held_bytes)
        busiest = heapq.nlargest(_MOST_MAKERS_TOLD, makers, key=lambda each: each[1].arrays)
        pulse: journal.Pulse = {
            "calls": self._calls,
            "new_calls": self._new_calls,
            "waits": self._waits,
            "calls_since_wait": self._calls - self._calls_at_wait,
            "backward_passes": self.backward_passes,
            "kept": {where[-200:]: (maker.arrays, maker.held_bytes) for where, maker in largest + busiest},
        }
        journal.write_pulse(self._journal, pulse)

    def after_fork(self) -> None:
        """In the child, which must not write into its parent's journal."""
        self._journal = journal.create(self._folder)
        self._calls = self._new_calls = self._waits = self._calls_at_wait = self.backward_passes = 0
        self._makers = {}
        self.tell({"about": "start"})

    @contextlib.contextmanager
    def looking_away(self) -> Iterator[None]:
        before, self.thread.unwatched = self.thread.unwatched, True
        try:
            yield
        finally:
            self.thread.unwatched = before

    def handle(self, error: Exception) -> None:
        """For whatever is raised in our part of a call. A fault of ours never reaches the job."""
        if isinstance(error, Heed):
            self._heed(error.answer)
            return
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        # MXNet reports a failed call once, to whoever looks first. A signal handler may raise anywhere.
        if isinstance(error, sys.modules["mxnet"].base.MXNetError) or any(map(lines.is_users, frames)):
            raise error
        self.step_aside(error)

    def step_aside(self, error: Exception) -> None:
        self.active = False
        journal.write_failure(self._journal, f"{type(error).__name__}: {error}")

    def end_if_steps_are_done(self) -> None:
        """Called where a step begins, so that the last one has had its update too."""
        if self.steps is not None and self.backward_passes >= self.steps:
            sys.modules["mxnet"].nd.waitall()  # what is queued may still fail
            raise Heed({"steps": self.steps})

    def _signed(self, message: Message) -> Message:
        signed = message.copy()
        signed["pid"], signed["origin"] = os.getpid(), self._origin
        signed["settings"] = settings.current()
        return signed


class Heed(Exception):
    """Carries an answer out of our part of a call."""

    def __init__(self, answer: Answer) -> None:
        super().__init__()
        self.answer = answer
