"""What a worker does first, so that its MXNet holds the settings that a job's MXNet holds.

MXNet reads some variables at its import, some when an operator is first used, and some at every call.
No table says which, so a worker goes through the same changes as the job, with the same calls in between.
"""

from __future__ import annotations

import os
from typing import Mapping, NamedTuple, Optional

from ..worker.spec.call import Call

Changes = Mapping[str, Optional[str]]  # of environment variables; None unsets one


class EarlierCall(NamedTuple):
    """A job's first use of an operator, with the variables that it had changed since the one before."""

    changes: Changes
    call: Call
    on_gpu: bool


class SettingsReplay(NamedTuple):
    """The MXNET_ variables at the import, the calls made since, and what was changed after the last."""

    at_import: Mapping[str, str]
    calls: tuple[EarlierCall, ...]
    afterwards: Changes
    devices: Changes  # the variables by which CUDA chooses and numbers the GPUs

    @classmethod
    def empty(cls) -> SettingsReplay:
        """Return the replay that leaves a worker with this process's environment."""
        return cls(mxnet_settings(os.environ), (), {}, {})

    def before_the_import(self) -> Changes:
        """Return the changes that a worker needs if it is started now."""
        return {**changes(mxnet_settings(os.environ), self.at_import), **self.devices}

    def cache_key(self) -> list[object]:
        """Return what this process's environment does not tell: nothing, if no setting has changed."""
        if not (self.calls or self.afterwards) and self.at_import == mxnet_settings(os.environ):
            return []
        return [sorted(self.at_import.items()), self.calls, self.afterwards]


def mxnet_settings(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name.startswith("MXNET_")}


def changes(before: Mapping[str, str], after: Mapping[str, str]) -> Changes:
    """Return what turns the first set of variables into the second."""
    names = sorted({*before, *after})
    return {name: after.get(name) for name in names if before.get(name) != after.get(name)}
