"""Making MXNet arrays from sketches, in folded, real or GPU memory, and reading values back."""

import ctypes
import gc
from typing import Any, Dict, Iterable, List, Optional

import mxnet as mx
import numpy

from ..memory import host
from ..memory.folding import FoldedMapping, FoldingError
from ..spec.oracle import POISON, Index, Sketch, Target, flatten, unflatten
from ..spec.tensor import Shape, element_count

# Smaller arrays are not worth folding.
_FOLD_FROM_ELEMENTS = 2**16


class RealMemory:
    """MXNet's own buffers, filled directly: no operator has a part in setting up its own test."""

    def __init__(self) -> None:
        self.context = mx.cpu()
        self._alive: List[Any] = []

    def input(self, sketch: Sketch) -> Any:
        meet_the_size_guard(sketch.shape, sketch.dtype)
        return self._keep(self._make(sketch.shape, sketch.dtype, sketch.fill, sketch.marks, sketch.marks))

    def output(self, target: Target) -> Any:
        return self._keep(self._make(target.shape, target.dtype, POISON, {}, _checked(target)))

    def host_input(self, sketch: Sketch) -> Any:
        """A numpy array."""
        values = numpy.full(element_count(sketch.shape), sketch.fill, sketch.dtype)
        return _marked(values, sketch.marks).reshape(sketch.shape)

    def release(self) -> None:
        self._alive.clear()

    def _keep(self, array: Any) -> Any:
        self._alive.append(array)
        return array

    def _make(
        self, shape: Shape, dtype: str, fill: float, marks: Dict[int, float], own: Iterable[int]
    ) -> Any:
        array = mx.nd.empty(shape, dtype=dtype)
        _marked(host.filled(address(array), element_count(shape), dtype, fill), marks)
        return array


class DeviceMemory(RealMemory):
    """A GPU's memory cannot be addressed from here, so MXNet does the filling."""

    def __init__(self, context: Any) -> None:
        super().__init__()
        self.context = context

    def _make(
        self, shape: Shape, dtype: str, fill: float, marks: Dict[int, float], own: Iterable[int]
    ) -> Any:
        array = mx.nd.full(shape, fill, ctx=self.context, dtype=dtype)
        for flat, value in marks.items():
            _element(array, unflatten(flat, shape))[:] = numpy.array([value], dtype)
        return array


class FoldedMemory(RealMemory):
    def __init__(self, folder: FoldedMapping) -> None:
        super().__init__()
        self.folder = folder

    def host_input(self, sketch: Sketch) -> Any:
        values = self._folded(None, sketch.shape, sketch.dtype, sketch.fill, sketch.marks)
        return _marked(values, sketch.marks).reshape(sketch.shape)

    def adopt(self, array: Any, target: Target) -> None:
        """Fold and poison an output that MXNet has allocated itself, and not yet written."""
        if is_foldable(target.shape) and array.shape == target.shape:
            dtype = numpy.dtype(array.dtype).name
            self._folded(address(self._keep(array)), target.shape, dtype, POISON, _checked(target))

    def release(self) -> None:
        self.folder.release()
        super().release()

    def _make(
        self, shape: Shape, dtype: str, fill: float, marks: Dict[int, float], own: Iterable[int]
    ) -> Any:
        if not is_foldable(shape):
            return super()._make(shape, dtype, fill, marks, own)
        if hasattr(mx.nd, "from_numpy"):
            values = _marked(self._folded(None, shape, dtype, fill, own), marks)
            return wrapped(values.reshape(shape))
        # Before 1.5: fold over MXNet's own buffer, which the kernel grants only up to the size of RAM.
        array = self._keep(mx.nd.empty(shape, dtype=dtype))
        _marked(self._folded(address(array), shape, dtype, fill, own), marks)
        return array

    def _folded(self, at: Optional[int], shape: Shape, dtype: str, fill: float, own: Iterable[int]) -> Any:
        return host.folded(self.folder, at, element_count(shape), dtype, fill, own)


def wrapped(values: Any) -> Any:
    """As an NDArray over the same memory. MXNet lists fewer dtypes for that than its library takes."""
    known = getattr(mx, "dlpack", mx.nd.ndarray).DLDataType.TYPE_MAP
    known.setdefault(values.dtype.name, ("iuf".find(values.dtype.kind), 8 * values.itemsize, 1))
    try:
        return mx.nd.from_numpy(values, zero_copy=True)
    except mx.base.MXNetError as error:
        raise FoldingError(f"this MXNet cannot be handed memory in {values.dtype.name}") from error


def meet_the_size_guard(shape: Shape, dtype: str) -> None:
    """Wrapping foreign memory skips the guard that a user's array would meet."""
    mx.nd.NDArray(mx.nd.ndarray._new_alloc_handle(shape, mx.cpu(), True, numpy.dtype(dtype)))


def empty_pool() -> None:
    """A giant buffer left in 2.0's pool would pass for no memory at all when the next probe takes it."""
    if hasattr(mx.cpu(), "empty_cache"):
        mx.nd.zeros(1)  # there is no pool to empty until MXNet has allocated something itself
        gc.collect(0)
        mx.nd.waitall()
        mx.cpu().empty_cache()


def is_foldable(shape: Shape) -> bool:
    return element_count(shape) >= _FOLD_FROM_ELEMENTS


def read(array: Any, index: Index) -> Any:
    """One value, by ordinary indexing: oneDNN may have left the raw buffer in a layout of its own."""
    if isinstance(array, numpy.ndarray):
        return array[index].item()
    if element_count(array.shape) <= 1:
        return array.asnumpy().item()
    classic = array.as_nd_ndarray() if hasattr(array, "as_nd_ndarray") else array
    return _element(classic, index).asnumpy().item()


def _element(array: Any, index: Index) -> Any:
    for at in index[:-1]:
        array = array[at]
    return array[index[-1] : index[-1] + 1]


def _checked(target: Target) -> List[int]:
    return [flatten(index, target.shape) for index in target.expected]


def _marked(values: Any, marks: Dict[int, float]) -> Any:
    for flat, value in marks.items():
        values[flat] = value
    return values


def address(array: Any) -> int:
    pointer = ctypes.c_void_p()
    mx.base.check_call(mx.base._LIB.MXNDArrayGetData(array.handle, ctypes.byref(pointer)))
    return pointer.value or 0
