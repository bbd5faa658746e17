"""The real values of a message's inputs. The job saves them only once a verdict turns out to need them."""

from __future__ import annotations

import os
import shutil
from functools import cached_property

from ...engine.pool import UNLIMITED, free_memory
from ...units import GIB
from ...worker.guard_messages import Message
from ...worker.spec.rehearsal import SavedInputs
from . import decoding

_MOST_BYTES = GIB
_SHARE_OF_THE_ROOM = 1 / 8  # the folder may be in memory, and a worker reads it too


class ValuesNeededError(Exception):
    """The job is to save its values in this file, the argument, and to ask again."""


class OwnValues:
    """The values of a message's arrays, in private files that last only until the job has its answer."""

    def __init__(self, message: Message, guards_folder: str | None) -> None:
        """Without a folder, the job is not waiting for an answer, and cannot be asked."""
        self._message = message
        self._folder = guards_folder and os.path.join(guards_folder, f"values-{message['pid']}")

    def file(self, working_bytes: int = 0) -> str:
        """Return their file, or "" if there can be none. `working_bytes` are saved or held beside them."""
        if "values_file" in self._message:
            return self._message["values_file"] if self.has_room(working_bytes) else ""
        if not self._folder or not self._message.get("inputs") or not self.has_room(working_bytes):
            return ""
        os.makedirs(self._folder, exist_ok=True)
        raise ValuesNeededError(os.path.join(self._folder, "inputs.npz"))

    def of_call(self, call: Message) -> SavedInputs | None:
        """Return those of the message's call, or of the one that its function was traced to."""
        path = self.file()
        return SavedInputs(path, tuple(decoding.slots_of(call, self._message))) if path else None

    def has_room(self, working_bytes: int = 0) -> bool:
        tensors = map(decoding.tensor_of, self._message["inputs"])
        return (
            working_bytes + sum(each.dense_bytes for each in tensors if each.storage == "default")
            <= self._room_bytes
        )

    def remove(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    @cached_property
    def _room_bytes(self) -> int:
        disk_bytes = shutil.disk_usage(os.path.dirname(self._folder)).free if self._folder else UNLIMITED
        room_bytes = min(free_memory("usable_bytes") or UNLIMITED, disk_bytes)
        return min(_MOST_BYTES, int(room_bytes * _SHARE_OF_THE_ROOM))
