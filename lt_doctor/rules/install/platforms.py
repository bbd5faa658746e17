"""The patient's system and processor, and which MXNet was published for them."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from ...report import Facts

System = Literal["Linux", "macOS", "Windows"]

_SYSTEMS: dict[str, System] = {"linux": "Linux", "darwin": "macOS", "win32": "Windows"}
_MACHINES = {"x86_64": "x86-64", "amd64": "x86-64", "arm64": "aarch64"}
_LAST_WHEELS = {
    ("Linux", "x86-64"): "1.9.1",
    ("Linux", "aarch64"): "1.9.1",
    ("macOS", "x86-64"): "1.9.1",
    ("Windows", "x86-64"): "1.7.0.post2",
}


class Platform(NamedTuple):
    """A system and a processor. A log may tell one part, or neither."""

    system: str | None
    machine: str | None

    def __str__(self) -> str:
        return " on ".join(filter(None, self))

    @property
    def last_wheel(self) -> str | None:
        """The version of the last stable `mxnet` wheel. What is unknown is taken for the usual."""
        return _LAST_WHEELS.get((self.system or "Linux", self.machine or "x86-64"))

    @property
    def may_be_linux_x86(self) -> bool:
        """Whether this may be the platform of the 64-bit MXNet wheel and of NVIDIA's CUDA 11 wheels."""
        return self.system in (None, "Linux") and self.machine in (None, "x86-64")


def of(facts: Facts) -> Platform:
    python = facts.get("python", {})
    words = (python.get("platform") or "").lower().split()
    system: str | None = None
    if words and (words[0] in _SYSTEMS or len(words) > 1 or re.search("bsd|cygwin", words[0])):
        name = words.pop(0)
        system = _SYSTEMS.get(name, name)
    machine = _MACHINES.get(words[0], words[0]) if words else None
    return Platform(system, "a 32-bit Python" if python.get("bits") == 32 else machine)
