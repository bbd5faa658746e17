"""What is noted on an array's handle: its shape, dtype, storage and device, and the line that made it.

Asking MXNet for those takes longer than a tiny call may be held up, so it is asked once a kind of result.
"""

import ctypes
import functools
import json
import sys
from typing import Any, Dict, List, Tuple

from ...guard_messages import Array
from ...spec.tensor import DTYPE_NAMES, DTYPES, element_count

_OWN_REFERENCES = 2  # that of its container, and the argument of getrefcount
_GPU = 2  # among MXNet's device types


class ArrayToken:
    """Each array of one size that a line has made holds this on its handle, so Python counts them for us."""

    __slots__ = ("usage",)

    def __init__(self, usage: "LineUsage") -> None:
        self.usage = usage


class LineUsage:
    """A line of the job, and how much of what it made is alive."""

    __slots__ = ("__weakref__", "_boxes", "where")

    def __init__(self, where: str) -> None:
        self.where = where
        self._boxes: Dict[int, List[ArrayToken]] = {}

    def box(self, size_bytes: int) -> List[ArrayToken]:
        """Return a list of the one token for that size. To keep the list does not count as an array."""
        box = self._boxes.get(size_bytes)
        if box is None:
            box = self._boxes[size_bytes] = [ArrayToken(self)]
        return box

    def alive(self) -> Tuple[int, int]:
        """Return the count and the bytes of its arrays that are alive."""
        arrays = held_bytes = 0
        for size_bytes, box in list(self._boxes.items()):
            count = sys.getrefcount(box[0]) - _OWN_REFERENCES
            arrays, held_bytes = arrays + count, held_bytes + count * size_bytes
            if not count and sys.getrefcount(box) <= _OWN_REFERENCES + 2:  # and the loop's two, so no site's
                self._boxes.pop(size_bytes, None)
        return arrays, held_bytes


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
    dtype, gpu = DTYPE_NAMES.get(code.value), index.value if device.value == _GPU else "null"
    return f'{{"shape": [{shape}], "dtype": "{dtype}", "storage": "{array.stype}", "gpu": {gpu}}}'
