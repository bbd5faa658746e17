"""What a recording says of the install and the box that it was made on."""

from __future__ import annotations

import hashlib
import socket

from ...engine.session import Session
from ...version import __version__
from ...worker.spec.recording import Install


def of(session: Session) -> Install:
    """Return the session's install. Its box is named only by a digest, which is enough to know it again."""
    cpu, memory = session.facts.get("cpu", {}), session.facts.get("memory", {})
    traits = socket.gethostname(), cpu.get("model"), memory.get("total_bytes")
    return {
        "lt_doctor": __version__,
        "mxnet": session.facts["mxnet"].get("version") or "",
        "device": "cpu" if session.options.gpu is None else "gpu",
        "box": hashlib.sha256(repr(traits).encode()).hexdigest()[:8],
    }
