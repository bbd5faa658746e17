"""Calling a function of the doctor's own, in a worker of the doctor's own interpreter.

This is for native code, such as a GPU driver, that can crash or hang the process that loads it.
"""

import importlib
from typing import Any

from .protocol import note


def call(module: str, function: str) -> Any:
    return getattr(importlib.import_module(module), function)(note)
