"""A `numpy` that is imported when a formula first uses it, since the doctor may not have one."""

import importlib
from typing import Any


class _LazyNumpy:
    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(importlib.import_module("numpy"), name))


numpy: Any = _LazyNumpy()
