"""The doctor's side of `run --record`: which step is kept, and writing its file whole or not at all."""

from __future__ import annotations

import contextlib
import logging
import os
import re
import shutil
from typing import Any, Callable, Dict, Iterator, cast

from ... import files
from ...engine import verdicts
from ...engine.session import Session
from ...errors import InputError
from ...report import Finding
from ...units import GIB, format_bytes, plural
from ...worker.guard_messages import Answer, Message
from ...worker.operators import table
from ...worker.spec.recording import FORMAT, VERSION, Recording
from ...worker.spec.step import Step
from ..replay import installs, members, reading
from ..replay.running import Runner
from . import decoding, steps
from .job_results import JobResults
from .sessions import Sessions

_log = logging.getLogger(__name__)
_MOST_BYTES = 16 * GIB
_SHARE_OF_THE_DISK = 0.5  # the job may have a checkpoint to write
_MOST_FAULTS, _MOST_CHARACTERS = 20, 1000
_PATIENCE_SECONDS = 900
# A step takes the place of one of a lower rank. A forward pass also takes that of a shorter one.
_RANKS = {"forward": 1, "training": 2, "fault": 3, "rest_of_the_fault": 4}


class _NotRecordableError(Exception):
    """The message says why the step cannot be recorded."""


class Recorder:
    def __init__(
        self, path: str, folder: str, sessions: Sessions, results: JobResults, say: Callable[[str], None]
    ) -> None:
        """`folder` is the guard's own."""
        self._target, self._folder = os.path.realpath(path), folder
        self._path = os.path.basename(path)  # as it is spoken of
        self._sessions, self._results, self._say = sessions, results, say
        self._draft = files.draft_path(self._target)
        self._rank = self._call_count = self._pid = 0  # of the step that was last accepted
        self._waiting: Message | None = None  # a forward pass, which a training step may yet replace
        self._written = self._refused = ""  # each is a sentence

    def wants_a_fault(self, findings: list[Finding]) -> bool:
        return self._rank < _RANKS["fault"] and self._results.has_error(findings)

    def answer(self, message: Message) -> Answer:
        """Answer the offer of a step. If it is wanted, the job saves its values and offers it again."""
        kind = message["record"]["kind"]
        with self._refusing():
            if "values_file" not in message:
                return self._consider(message, kind)
            if not message["values_file"]:
                raise _NotRecordableError("its arrays could not be saved")
            self._drop_the_waiting()
            self._waiting = message
            if kind != "forward":
                self.write_the_waiting()
        return {}

    def write_the_waiting(self) -> None:
        """Call this whenever the job has nothing to ask, and at its end."""
        if self._waiting:
            with self._refusing():
                self._write(self._waiting)
            self._drop_the_waiting()

    def close(self) -> None:
        """Put what was recorded into the report, and remove a file that was left unfinished."""
        with contextlib.suppress(OSError):
            os.unlink(self._draft)
        if self._written:
            self._results.notes.append(self._written)
        if self._refused or not self._written:
            nothing = f"Nothing was recorded in {self._path}, since no step of the job was seen whole."
            self._results.mark_incomplete(self._refused or nothing)

    def _consider(self, message: Message, kind: str) -> Answer:
        count = sum(len(each["message"].get("symbol", "")) // 100 + 1 for each in message["calls"])
        if kind == "rest_of_the_fault":
            is_wanted = (self._rank, self._pid) == (_RANKS["fault"], message["pid"])
        else:
            is_wanted = (_RANKS[kind], count * (kind == "forward")) > (self._rank, self._call_count)
        if not is_wanted:
            return {}
        self._rank, self._call_count, self._pid = _RANKS[kind], count * (kind == "forward"), message["pid"]
        self._drop_the_waiting()  # if this step is refused, a lesser one must not pass for it
        session = self._session(message)
        entering_bytes = steps.of_tape(session, message).entering_bytes
        total_bytes = (entering_bytes + steps.working_bytes(session, message)) * (1 + message["has_backward"])
        room_bytes = self._room_bytes(session)
        if entering_bytes > _free_bytes(self._folder):
            room_bytes = _free_bytes(self._folder)
        if total_bytes > room_bytes:
            sizes = f"about {format_bytes(total_bytes)}, and there is room for {format_bytes(room_bytes)}"
            raise _NotRecordableError(f"it is too large: its arrays take {sizes}. Try a smaller batch")
        return {"values_file": os.path.join(self._folder, f"step-{os.urandom(6).hex()}.npz")}

    def _session(self, message: Message) -> Session:
        session = self._sessions.of(message, decoding.gpu_of(message))
        if isinstance(session, str):
            raise _NotRecordableError(session)
        return session

    def _room_bytes(self, session: Session) -> int:
        return min(
            _MOST_BYTES, session.pool.room_bytes(folded=False), _free_bytes(os.path.dirname(self._target))
        )

    def _write(self, message: Message) -> None:
        session = self._session(message)
        os.close(os.open(self._draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        try:
            step = steps.of_tape(session, message)
            is_a_fault = _RANKS[message["record"]["kind"]] >= _RANKS["fault"]
            recording = self._described(session, message, self._capture(session, step, message), is_a_fault)
            session.pool.retire()  # the step's memory is weighed in a fresh worker, as in a replay
            whole = Runner(session, self._draft, recording).run_whole(None)
            recording["cost"] = whole.value["cost"] if whole.status == "returned" else None
            members.add_description(self._draft, recording)
            reading.read(self._draft, _MOST_BYTES * 2)  # no file is kept that a replay would refuse
            with open(self._draft, "rb") as file:
                os.fsync(file.fileno())
            os.replace(self._draft, self._target)
        finally:
            session.pool.retire()
            with contextlib.suppress(OSError):
                os.unlink(self._draft)
        self._written, self._refused = self._contents(recording, is_a_fault), ""
        self._tell(self._written)

    def _capture(self, session: Session, step: Step, message: Message) -> dict[str, Any]:
        """Have a worker write the arrays. If a call fails, the recording ends with that call."""
        pool, room_bytes = session.pool, self._room_bytes(session)
        request: dict[str, Any] = {"step": step, "values_file": message["values_file"], "path": self._draft}
        request.update(
            gpu=session.options.gpu, most_bytes=room_bytes, open_heads=message["record"]["open_heads"]
        )
        for failures in range(3):
            pool.use({}, _PATIENCE_SECONDS)
            reply = pool.ask("replay.capture.capture", request, cap_bytes=pool.room_bytes(folded=False))
            if reply.status == "returned" and reply.value is None:
                raise _NotRecordableError(
                    f"it is too large: its arrays take more than {format_bytes(room_bytes)}"
                )
            if reply.status == "returned":
                return cast(Dict[str, Any], reply.value)
            verdict, position = verdicts.verdict(reply), cast(Dict[str, Any], reply.notes).get("position")
            if verdict.is_open or position is None or failures == 2:
                break
            pool.retire()
            request["failure"] = [position, verdict.detail[:_MOST_CHARACTERS]]
        raise _NotRecordableError(f"a worker could not make it call by call ({verdict.detail.rstrip('.')})")

    def _described(
        self, session: Session, message: Message, made: dict[str, Any], is_a_fault: bool
    ) -> Recording:
        errors = [each for each in self._results.errors if is_a_fault and self._results.has_error([each])]
        probes = {id for each in errors for id in each.probes}
        faulty = {
            (probe.subject, result.call["where"])
            for probe, result in self._results.measured
            if result.id in probes and result.call
        }
        for call in made["calls"]:
            call["had_a_fault"] = (table.subject(call["operator"]), call["where"]) in faulty
            call["where"] = _without_folders(call["where"])[-_MOST_CHARACTERS:]
        return {
            "format": FORMAT,
            "version": VERSION,
            "recorded_on": installs.of(session),
            "arrays": made["arrays"],
            "inputs": made["inputs"],
            "calls": made["calls"],
            "graphs": made["graphs"],
            "heads": made["heads"],
            "custom_calls": message["record"]["custom_calls"],
            "faults": [
                {"id": each.id, "subject": each.subject or "", "summary": each.summary[:_MOST_CHARACTERS]}
                for each in errors[:_MOST_FAULTS]
            ],
            "cost": None,
        }

    def _contents(self, recording: Recording, is_a_fault: bool) -> str:
        which = (
            "the step with the fault" if is_a_fault else "a step" if recording["heads"] else "a forward pass"
        )
        size = f"{plural(len(recording['calls']), 'call')}, {format_bytes(os.path.getsize(self._target))}"
        return (
            f"Recorded {which} in {self._path} ({size}). It holds your weights, a batch of your data and "
            "each call's results, and only you can read it."
        )

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        """Whatever goes wrong with a recording, the job goes on under the guard."""
        try:
            yield
            return
        except (_NotRecordableError, steps.NotAStepError, InputError) as error:
            reason = str(error).rstrip(".")
        except OSError as error:
            reason = f"{self._path} could not be written ({error.strerror})"
        except Exception as error:
            _log.debug("the step could not be recorded", exc_info=True)
            reason = f"lt-doctor has a fault of its own ({type(error).__name__}: {error})"
        self._refused = f"The step was not recorded, since {reason}."
        self._tell(self._refused)

    def _tell(self, sentence: str) -> None:
        with contextlib.suppress(OSError):
            self._say(sentence)

    def _drop_the_waiting(self) -> None:
        if self._waiting:
            with contextlib.suppress(OSError):
                os.unlink(self._waiting["values_file"])
        self._waiting = None


def _free_bytes(folder: str) -> int:
    return int(shutil.disk_usage(folder).free * _SHARE_OF_THE_DISK)


def _without_folders(where: str) -> str:
    """Return a call's place with no folder outside the job's, since such a path may tell who its user is."""
    path, rest = re.split(r"(?=:\d+(?:, |$)|$)", where, maxsplit=1)
    return os.path.basename(path) + rest if path.startswith((os.sep, os.pardir + os.sep)) else where
