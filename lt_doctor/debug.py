"""The debug trace: what lt-doctor itself did, for a bug report.

A module writes to `logging.getLogger(__name__)`, at the debug level. It logs names of our own, process ids,
outcomes and times, and never the environment, a request's arguments or what a worker printed.
"""

from __future__ import annotations

import logging
import os

from .errors import InputError
from .version import __version__

VARIABLE = "LT_DOCTOR_DEBUG"
_FORMAT = "lt-doctor: %(asctime)s [%(process)d] %(name)s: %(message)s"


def start_trace() -> None:
    """Send the trace where LT_DOCTOR_DEBUG says: 1 is standard error, and another word is a file's name."""
    logger, target = logging.getLogger(__package__), os.environ.get(VARIABLE, "")
    logger.propagate = False  # a host application's handlers get nothing of ours
    if target in ("", "0") or logger.handlers:
        return
    try:
        handler = logging.StreamHandler() if target == "1" else logging.FileHandler(target, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {VARIABLE}={target}: {error.strerror}.") from None
    handler.setFormatter(logging.Formatter(_FORMAT))
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    logger.debug("version %s", __version__)
