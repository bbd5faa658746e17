"""Stopping a job by an exception, in such a way that the stop is never half made.

Where the exception would be swallowed, the call is made instead, and the job is stopped at its next line
or call at which it would not be. A stop that is swallowed all the same is made again in that way.
"""

import contextlib
import sys
import threading
from types import FrameType
from typing import TYPE_CHECKING, Any, Callable, List, NamedTuple, Optional, Set, Tuple

from ...guard_messages import LAST_STEP, Answer
from . import handlers, lines
from .handlers import Handling

if TYPE_CHECKING:
    from .watcher import Watcher


class StopStyle(NamedTuple):
    """How a job is stopped and warned, which differs between `run` and `guard()`."""

    kind: type  # of the exception
    make_error: Callable[[Answer], BaseException]
    warn: Callable[[Answer], None] = lambda answer: None
    outermost: Optional[FrameType] = None  # the frame of the `with` block


class Stopper:
    def __init__(self, watcher: "Watcher", manner: StopStyle) -> None:
        self.is_due = False  # at the next place where a stop can be made
        self.has_stopped = False
        self.error: Optional[BaseException] = None  # the latest that was raised
        self._watcher, self._manner = watcher, manner
        self._fault = LAST_STEP  # for which a stop is due
        self._threads: Set[threading.Thread] = set()
        self._swallowers: Set[Tuple[Any, int]] = set()  # the code and the line of each that was seen to

    def obey(self, answer: Answer, job_error: Optional[BaseException]) -> None:
        """Act on the doctor's answer about a call. `job_error` is the exception that the job is handling."""
        if "stop" not in answer:
            self._manner.warn(answer)
            return
        frames = self._frames(sys._getframe())
        handling = self._handling(frames, job_error)
        if handling is not Handling.EXPECTED:
            self._fault = answer["fault"]
            self._await_a_place(frames)
        self._stop(answer["fault"], can_stop=answer["stop"] == "now" or handling is not Handling.SWALLOWED)

    def try_again(self, frame: FrameType) -> None:
        """Make the stop that is due, if this is a place for it."""
        if threading.current_thread() not in self._threads or self._watcher.thread.unwatched:
            return
        job_error = sys.exc_info()[1]
        if self.error is not None and job_error is None:
            self._note_the_swallower(self.error)
        if self._watcher.has_work_to_lose() and not self.has_stopped:
            self.give_up()
        elif self._handling(self._frames(frame), job_error) is not Handling.SWALLOWED:
            self._stop(self._fault, can_stop=True)

    def give_up(self) -> None:
        self.is_due = False
        if sys.gettrace() is _trace_no_new_frame:
            sys.settrace(None)

    def _stop(self, fault: int, *, can_stop: bool) -> None:
        """Raise the stop if the doctor agrees, which sees the open files and the job's other processes."""
        answer = self._watcher.exchange(
            {
                "about": "stopping",
                "can_stop": can_stop,
                "has_work_to_lose": self._watcher.has_work_to_lose(),
                "streams": _streams(),
                "fault": fault,
                "in_main_thread": threading.current_thread() is threading.main_thread(),
            }
        )
        if answer.get("stop") == "now":
            self.has_stopped, self.error = True, self._manner.make_error(answer)
            raise self.error from None
        if "stop" not in answer and fault == self._fault:
            self.give_up()
        self._manner.warn(answer)

    def _await_a_place(self, frames: List[FrameType]) -> None:
        """Make the stop due. Lines are traced, since the job may write a checkpoint before its next call."""
        self.is_due = True
        self._threads = {threading.current_thread(), threading.main_thread()}
        if sys.gettrace() in (None, _trace_no_new_frame):  # else a debugger is at work
            sys.settrace(_trace_no_new_frame)
            for frame in filter(lines.is_users, frames):
                frame.f_trace = self._trace

    def _trace(self, frame: FrameType, event: str, _: object) -> Any:
        if not (self.is_due and self._watcher.active):
            self.give_up()
            return None
        try:
            if event == "line" and frame.f_lineno not in handlers.with_lines(frame.f_code):
                self.try_again(frame)
        except Exception as error:
            self._watcher.handle(error)
        return self._trace

    def _frames(self, innermost: FrameType) -> List[FrameType]:
        return handlers.frames_of_the_job(innermost, self._manner.outermost)

    def _handling(self, frames: List[FrameType], job_error: Optional[BaseException]) -> Handling:
        if handlers.is_cleaning_up(job_error) or self._is_under_a_swallower(frames):
            return Handling.SWALLOWED
        return handlers.handling(frames, self._manner.kind)

    def _note_the_swallower(self, error: BaseException) -> None:
        """Remember the line that caught the error, at which its traceback begins."""
        if error.__traceback__ is not None:
            self._swallowers.add((error.__traceback__.tb_frame.f_code, error.__traceback__.tb_lineno))

    def _is_under_a_swallower(self, frames: List[FrameType]) -> bool:
        frame = frames[0] if frames and self._swallowers else None
        while frame is not None and (frame.f_code, frame.f_lineno) not in self._swallowers:
            frame = frame.f_back
        return frame is not None


def _streams() -> List[int]:
    """Return the descriptors that the job prints to, which may be files that it has opened itself."""
    found = []
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            found.append(stream.fileno())
    return [each for each in found if isinstance(each, int)]


def _trace_no_new_frame(*_: object) -> None:
    """Do nothing. Python traces a frame's lines only while some function like this one is set."""
