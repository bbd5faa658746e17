"""The settings that a job's process has had, and the operators that it first used under each."""

from __future__ import annotations

import copy
from typing import Callable, Hashable, Iterable, Mapping, NamedTuple

from ...engine.settings_replay import Changes, EarlierCall, SettingsReplay, changes, mxnet_settings
from ...worker.guard_messages import Message
from ...worker.spec.call import Call
from . import decoding

DEVICE_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")


class _FirstUse(NamedTuple):
    settings: dict[str, str]
    call: Call
    on_gpu: bool


class SettingsHistory:
    """The history of one process. It has a bound, since MXNet has only so many operators and dtypes."""

    def __init__(self, at_import: Mapping[str, str]) -> None:
        self._at_import = mxnet_settings(at_import)
        self._first_uses: dict[Hashable, _FirstUse] = {}
        self._devices: Changes = {}  # empty until the process has started CUDA
        self._latest: Message = {}
        self._before_the_latest: tuple[dict[Hashable, _FirstUse], Changes] = {}, {}

    def forked(self) -> SettingsHistory:
        """Return the history that a child of this process begins with."""
        return copy.copy(self)

    def record(self, message: Message, calls: Callable[[], Iterable[Call]]) -> None:
        """Note that the process is about to make the calls of this message, unless that is noted already."""
        is_noted = all(message.get(key) == value for key, value in self._latest.items()) and self._latest
        self._latest = message
        if is_noted:
            return
        self._before_the_latest = self._first_uses, self._devices
        settings, on_gpu = mxnet_settings(message["settings"]), decoding.gpu_of(message) is not None
        for call in calls():
            # These choose the kernel, and each kernel reads settings of its own.
            kinds = frozenset((tensor.dtype, tensor.storage) for tensor in call.inputs)
            kernel = call.operator, kinds, call.train, on_gpu
            if kernel not in self._first_uses:
                # A new dict, since forks and `forget` keep the old one.
                self._first_uses = {**self._first_uses, kernel: _FirstUse(settings, call, on_gpu)}
        if decoding.touches_a_gpu(message):
            self._devices = self._devices_for(message)

    def forget(self, message: Message) -> None:
        """Take back the latest message, whose calls were stopped and so have read nothing."""
        if message is self._latest:
            self._latest, (self._first_uses, self._devices) = {}, self._before_the_latest

    def replay(self, message: Message) -> SettingsReplay:
        """Return what brings a worker to the state in which the process makes this call."""
        present = mxnet_settings(message["settings"])
        uses = list(self._first_uses.values())
        # What was first used under the present settings will read the same ones in a worker by itself.
        while uses and uses[-1].settings == present:
            uses.pop()
        calls, settings = [], self._at_import
        for use in uses:
            calls.append(EarlierCall(changes(settings, use.settings), use.call, use.on_gpu))
            settings = use.settings
        devices = {} if decoding.gpu_of(message) is None else self._devices_for(message)
        return SettingsReplay(self._at_import, tuple(calls), changes(settings, present), devices)

    def _devices_for(self, message: Message) -> Changes:
        """Return CUDA's variables, which it reads once, when the process first uses a GPU."""
        return self._devices or {name: message["settings"].get(name) for name in DEVICE_VARIABLES}
