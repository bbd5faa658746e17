"""Repeating a job's earlier call, so that MXNet reads the same settings that it read for the job."""

from typing import Optional

from ...spec.call import Call
from . import references, requests


def make_tiny(call: Call, gpu: Optional[int]) -> None:
    """Make the call as small as it goes. An error does not matter: the job may have caught the same one."""
    try:
        requests.attempt(requests.control(call), gpu)
    except Exception:
        references.forget_errors()
