"""Making the arrays of a run, in real, folded or GPU memory, and reading values back."""

import ctypes
import gc
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

import mxnet as mx
import numpy

from ..memory import host
from ..memory.folding import FoldedMapping, FoldingError
from ..memory.host import Window
from ..spec.oracle import POISON, unflatten
from ..spec.solution import Index
from ..spec.tensor import Shape, element_count
from .compat import classic

REAL = 0  # as the size of a tile


class Contents(NamedTuple):
    """What an array starts with, and how it is folded."""

    period: Any  # a numpy array in its dtype, which is repeated to fill it
    marks: Dict[int, Any] = {}  # noqa: RUF012  (other values, by flat position)
    own: Sequence[Window] = ()  # what has pages of its own if it is folded. The marks must lie in there.
    tile_bytes: int = REAL  # the least size of the tile that it is folded onto


def poison(dtype: str) -> Any:
    """Return the period of an array that is yet to be written."""
    return numpy.array([POISON]).astype(dtype)


class ArrayMemory:
    """The memory of some arrays. They are filled directly: no operator has a part in setting up its own test.

    As a context manager it keeps that memory after an error, since a kernel may still be running.
    """

    def __init__(self, gpu: Optional[int] = None) -> None:
        self.gpu, self.context = gpu, mx.cpu() if gpu is None else mx.gpu(gpu)
        self._mappings: List[FoldedMapping] = []
        self._folded_over: List[Any] = []  # MXNet must not free these while they are folded

    def __enter__(self) -> "ArrayMemory":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            self.release()

    @property
    def tile_bytes(self) -> int:
        """The physical memory of all its tiles, which is 0 if nothing is folded."""
        return sum(mapping.tile_bytes for mapping in self._mappings)

    def release(self) -> None:
        mx.nd.waitall()
        while self._mappings:
            self._mappings.pop().release()
        self._folded_over.clear()
        _empty_pool()

    def numpy_array(self, shape: Shape, contents: Contents) -> Any:
        elements, values = element_count(shape), contents.period
        if contents.tile_bytes or len(values) != elements:
            values = self._filled(None, elements, contents)
        return _marked(values, contents.marks).reshape(shape)

    def array(self, shape: Shape, contents: Contents) -> Any:
        """Return an NDArray. On a GPU, whose memory only MXNet can fill, it repeats just the first value."""
        dtype = contents.period.dtype
        if self.gpu is not None:
            array = mx.nd.full(shape, contents.period[0].item(), ctx=self.context, dtype=dtype)
            for flat, value in contents.marks.items():
                _element(array, unflatten(flat, shape))[:] = numpy.array([value], dtype)
            return array
        if contents.tile_bytes and hasattr(mx.nd, "from_numpy"):
            return _wrapped(self.numpy_array(shape, contents))
        # Before 1.5 it is folded over MXNet's own buffer, which the kernel grants only up to the size of RAM.
        return self.fill(_allocated(shape, dtype), contents)

    def fill(self, array: Any, contents: Contents) -> Any:
        """Fill or fold a buffer that MXNet has allocated, and return the array."""
        if contents.tile_bytes:
            self._folded_over.append(array)
        if element_count(array.shape):
            _marked(self._filled(address(array), element_count(array.shape), contents), contents.marks)
        return array

    def from_numpy(self, values: Any, *, shares: bool) -> Any:
        """Return an NDArray of these values. With `shares` they are not copied, where MXNet allows that."""
        meet_the_size_guard(values.shape, values.dtype)
        if shares and hasattr(mx.nd, "from_numpy"):
            array = _wrapped(numpy.ascontiguousarray(values).view())
        else:
            array = self.fill(_allocated(values.shape, values.dtype), Contents(values.ravel()))
        return array if self.gpu is None else array.as_in_context(self.context)

    def cast(self, array: Any, dtype: str, like: Contents) -> Any:
        """Return what MXNet's Cast makes of the array, folded as `like` is and with its period."""
        if array.stype != "default":
            return array.astype(dtype)
        tile_bytes = like.tile_bytes and max(like.tile_bytes, len(like.period) * numpy.dtype(dtype).itemsize)
        result = self.array(array.shape, Contents(poison(dtype), own=like.own, tile_bytes=tile_bytes))
        with mx.autograd.pause():
            mx.nd.Cast(classic(array), dtype=dtype, out=result)
        result.wait_to_read()
        return result

    def _filled(self, at: Optional[int], elements: int, contents: Contents) -> Any:
        period = contents.period
        if contents.tile_bytes:
            self._mappings.append(FoldedMapping(contents.tile_bytes))
            return host.folded(self._mappings[-1], at, elements, period, contents.own)
        values = numpy.empty(elements, period.dtype) if at is None else host.view(at, elements, period.dtype)
        return host.filled(values, period)


def meet_the_size_guard(shape: Shape, dtype: Any) -> None:
    """Raise what MXNet raises for an array of that size. Wrapping foreign memory skips that guard."""
    _allocated(shape, dtype, is_delayed=True)


def read(array: Any, index: Index) -> Any:
    """Return one value, by ordinary indexing: oneDNN may have left the raw buffer in a layout of its own."""
    if isinstance(array, numpy.ndarray):
        return array[index].item()
    if element_count(array.shape) <= 1:
        return array.asnumpy().item()
    return _element(classic(array), index).asnumpy().item()


def address(array: Any) -> int:
    pointer = ctypes.c_void_p()
    mx.base.check_call(mx.base._LIB.MXNDArrayGetData(array.handle, ctypes.byref(pointer)))
    return pointer.value or 0


def _allocated(shape: Shape, dtype: Any, is_delayed: bool = False) -> Any:
    return mx.nd.NDArray(mx.nd.ndarray._new_alloc_handle(shape, mx.cpu(), is_delayed, numpy.dtype(dtype)))


def _wrapped(values: Any) -> Any:
    """Return an NDArray over the same memory. MXNet lists fewer dtypes for that than its library takes."""
    known = getattr(mx, "dlpack", mx.nd.ndarray).DLDataType.TYPE_MAP
    known.setdefault(values.dtype.name, ("iuf".find(values.dtype.kind), 8 * values.itemsize, 1))
    try:
        return mx.nd.from_numpy(values, zero_copy=True)
    except mx.base.MXNetError as error:
        raise FoldingError(f"this MXNet cannot be handed memory in {values.dtype.name}") from error


def _empty_pool() -> None:
    """Empty 2.0's pool, where a giant buffer would pass for no memory at all when the next probe takes it."""
    if hasattr(mx.cpu(), "empty_cache"):
        mx.nd.zeros(1)  # there is no pool to empty until MXNet has allocated something itself
        gc.collect(0)
        mx.nd.waitall()
        mx.cpu().empty_cache()


def _element(array: Any, index: Index) -> Any:
    for at in index[:-1]:
        array = array[at]
    return array[index[-1] : index[-1] + 1]


def _marked(values: Any, marks: Dict[int, Any]) -> Any:
    for flat, value in marks.items():
        values[flat] = value
    return values
