"""What is noted on an array's handle: its shape, dtype, storage and device, and the line that made it.

Asking MXNet for those takes longer than a tiny call may be held up, so it is asked once a kind of result.
"""

import ctypes
import functools
import json
import sys
from typing import Any

from ...guard_messages import Array
from ...spec.tensor import DTYPES, element_count

_DTYPE_NAMES = {dtype.code: name for name, dtype in DTYPES.items()}
_GPU = 2  # among MXNet's device types


class Maker:
    """A line of the job, and how much of what it made is alive."""

    __slots__ = ("__weakref__", "arrays", "held_bytes", "where")

    def __init__(self, where: str) -> None:
        self.where = where
        self.arrays = self.held_bytes = 0


class LiveArray:
    """Counts an array toward its line, for as long as the handle that holds this object lives."""

    __slots__ = ("_bytes", "_maker")

    def __init__(self, maker: Maker, size_bytes: int) -> None:
        self._maker, self._bytes = maker, size_bytes
        maker.arrays += 1
        maker.held_bytes += size_bytes

    @property
    def where(self) -> str:
        return self._maker.where

    def __del__(self) -> None:
        self._maker.arrays -= 1
        self._maker.held_bytes -= self._bytes


def label_of(array: Any) -> str:
    """Return its `Array` as JSON, since text is quick to hash and to compare."""
    handle = array.handle
    try:
        label: str = handle.lt_label
    except AttributeError:
        label = handle.lt_label = _ask_mxnet(array)
    return label


def read(label: str) -> Array:
    array: Array = json.loads(label)
    return array


def described(array: Any, gradient: Any) -> Array:
    """Return the array's label, with the storage of `gradient`, which is an array or None."""
    found = read(label_of(array))
    if gradient is not None:
        found["gradient"] = gradient.stype
    return found


def is_on_a_gpu(label: str) -> bool:
    return not label.endswith("null}")


@functools.lru_cache(maxsize=256)
def dtype_of(label: str) -> str:
    return read(label)["dtype"]


@functools.lru_cache(maxsize=256)
def dense_bytes(label: str) -> int:
    """Return its bytes, or 0 for a sparse array, whose shape says nothing of its size."""
    array = read(label)
    is_known = array["storage"] == "default" and array["dtype"] in DTYPES
    return element_count(array["shape"]) * DTYPES[array["dtype"]].item_bytes if is_known else 0


def _ask_mxnet(array: Any) -> str:
    library = sys.modules["mxnet"].base._LIB
    code, device, index = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    library.MXNDArrayGetDType(array.handle, ctypes.byref(code))
    library.MXNDArrayGetContext(array.handle, ctypes.byref(device), ctypes.byref(index))
    shape = ", ".join(map(str, array.shape or ()))
    dtype, gpu = _DTYPE_NAMES.get(code.value), index.value if device.value == _GPU else "null"
    return f'{{"shape": [{shape}], "dtype": "{dtype}", "storage": "{array.stype}", "gpu": {gpu}}}'
