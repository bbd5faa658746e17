"""A quick look at a step's gradients, and what is remembered of it."""

import collections
import ctypes
import sys
from typing import Any, Deque, Dict, Iterable, List, NamedTuple, Optional, Tuple

from ...guard_messages import Message
from ..compat import classic
from . import labels

_NORMS_KEPT = 64
_CHUNK_ELEMENTS = 2**18


class SavedStep(NamedTuple):
    """A step with a gradient that may not be finite, kept from before any weight was changed."""

    message: Message
    copies: List[Any]  # of the arrays that enter it
    handles: List[Any]  # of the originals


class GradientWatch:
    def __init__(self) -> None:
        self.are_unseen = False  # a backward pass has been made since the last look
        self.suspect: Optional[SavedStep] = None
        self.are_accumulating = False  # the suspect's gradients have yet to reach an update
        self.norms: Deque[float] = collections.deque(maxlen=_NORMS_KEPT)
        # The doctor has let an update spoil the weights, and no gradient has been finite since.
        self.is_told = False
        # Running statistics, each with a copy from before the present step, by the id of its handle.
        self.statistics: Dict[int, Tuple[Any, Any]] = {}

    @staticmethod
    def is_trained(array: Any) -> bool:
        """Return whether the array gets a gradient, and note that on its handle."""
        handle = array.handle
        if not hasattr(handle, "lt_is_weight") and gradient_of(array) is not None:
            handle.lt_is_weight = True
        return hasattr(handle, "lt_is_weight")


def is_a_weight(array: Any) -> bool:
    """Return whether a backward pass has given a gradient to the array, or to the base of this view."""
    handle = getattr(array, "handle", None)
    return hasattr(getattr(handle, "lt_base", handle), "lt_is_weight")


def gradient_of(array: Any) -> Any:
    gradient = getattr(array.handle, "lt_gradient", None)
    return array.grad if gradient is None else gradient


def grad_req_of(executor: Any, name: str) -> str:
    """Return it as the executor was bound: one for all, or by name, or by the place of the argument."""
    given = executor._grad_req
    if isinstance(given, list):
        given = dict(zip(executor._symbol.list_arguments(), given))
    return str(given.get(name, "null") if isinstance(given, dict) else given)


def sum_of_squares(arrays: Iterable[Any]) -> float:
    """Wait for the arrays. The sum is not finite if an element is not, and also if one is very large."""
    numpy = sys.modules["numpy"]
    total, on_gpus = 0.0, []
    with numpy.errstate(all="ignore"):
        for array in reversed(list(arrays)):  # the last layer's gradient is ready first
            label = labels.label_of(array)
            if not labels.dense_bytes(label) and array.stype != "default":
                array = array.data
                label = labels.label_of(array)
            if not labels.dtype_of(label).startswith("float"):
                continue
            if labels.is_on_a_gpu(label) and labels.dense_bytes(label):
                on_gpus.append(classic(array).astype("float32", copy=False).norm())
            else:
                total += _squares(numpy, _elements(numpy, array, label))
        return total + sum(_squares(numpy, each.asnumpy().ravel()) for each in on_gpus)


def stored_values(array: Any) -> Any:
    """Return a NumPy copy of a dense array, or of the values that a sparse one stores."""
    return (array if array.stype == "default" else array.data).asnumpy()


def _squares(numpy: Any, flat: Any) -> float:
    if flat.itemsize > 2:
        return float(numpy.dot(flat, flat))
    parts = (flat[at : at + _CHUNK_ELEMENTS].astype("float32") for at in range(0, flat.size, _CHUNK_ELEMENTS))
    return sum(float(numpy.dot(part, part)) for part in parts)


def _elements(numpy: Any, array: Any, label: str) -> Any:
    """Return them as a flat NumPy array, which shares a dense array's memory where MXNet allows that."""
    size_bytes, address = labels.dense_bytes(label), ctypes.c_void_p()
    if size_bytes:
        array.wait_to_read()
        status = sys.modules["mxnet"].base._LIB.MXNDArrayGetData(array.handle, ctypes.byref(address))
        if not status and address.value:
            memory = (ctypes.c_char * size_bytes).from_address(address.value)
            return numpy.frombuffer(memory, labels.dtype_of(label))
    return array.asnumpy().ravel()
