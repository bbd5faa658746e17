"""One run of a call: its arrays in real, folded or device memory, and the values that are then judged."""

import contextlib
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence, Tuple

import mxnet as mx
import numpy

from ...judge.data import Recipe
from ...memory import asking, host
from ...memory.folding import HUGE_PAGE, FoldedMapping
from ...operators import domains, table
from ...protocol import note
from ...spec.call import Call
from ...spec.oracle import POISON
from ...spec.tensor import Tensor
from .. import arrays
from . import c_api, inputs

Window = Tuple[int, int]  # flat positions, from and up to
# Makes the call in place of `operators.invoke`, on the inputs as NDArrays.
Maker = Callable[["Stage", List[Any]], List[Any]]

_WHOLE_UP_TO = 2**21  # elements: a larger array is judged in windows, and folded
_WINDOW, _LARGEST_SAMPLE = 2**17, 2**22
_MOST_STORED = 2**20
_PLACES = (2**29, 2**30, 2**31, 2**32)  # where an index wraps, in bytes or in elements


class Site(NamedTuple):
    """Where a run keeps its arrays."""

    gpu: Optional[int] = None
    fold: bool = False
    real_output_bytes: int = 0  # outputs are folded too if they are larger, all together
    tile_bytes: int = HUGE_PAGE  # of a folded output


class Values(NamedTuple):
    """Of an output or a gradient."""

    tensor: Tensor
    windows: Sequence[Window]
    values: Any  # those in the windows, as one flat array
    is_gradient: bool = False

    @property
    def positions(self) -> Any:
        return numpy.concatenate([numpy.arange(*window) for window in self.windows])


class Result(NamedTuple):
    parts: List[Values]  # the outputs, then the gradients
    folded_inputs: bool = False
    folded_outputs: bool = False
    workspace_bytes: int = 0


def windows(tensor: Tensor) -> List[Window]:
    """Both ends, the middle, and wherever an index wraps. In whole samples, or else rows."""
    size = tensor.elements
    if size <= _WHOLE_UP_TO:
        return [(0, size)]
    units = (tensor._replace(shape=tensor.shape[axis:]).elements for axis in range(1, len(tensor.shape) + 1))
    unit = next(unit for unit in units if unit <= _LARGEST_SAMPLE)
    found: List[Window] = []
    for place in sorted({0, size // 2, size, *(place for place in _PLACES if place < size)}):
        start, stop = max(0, place - _WINDOW) // unit * unit, min(size, -(-(place + _WINDOW) // unit) * unit)
        if found and start <= found[-1][1]:
            start = found.pop()[0]
        found.append((start, stop))
    return found


class Stage:
    """The memory of one data set's runs. After an error it is kept: a kernel may still be running."""

    def __init__(self, call: Call, data_set: inputs.DataSet, site: Site) -> None:
        self.call, self.data_set, self.site = call, data_set, site
        self.context = mx.cpu() if site.gpu is None else mx.gpu(site.gpu)
        self.folds_outputs = False  # in its last run
        self._folders: List[FoldedMapping] = []

    def __enter__(self) -> "Stage":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            mx.nd.waitall()
            for folder in self._folders:
                folder.release()
            arrays.empty_pool()

    def input(self, slot: int, dtype: str) -> Any:
        """As a numpy array. In another dtype it has the same values, but for ids that its own has rounded."""
        tensor = self.call.inputs[slot]
        rounded_to = "int64" if domains.counts(self.call, slot) and dtype != tensor.dtype else tensor.dtype
        return self.filled(
            tensor._replace(dtype=dtype), inputs.recipe(self.call, slot, self.data_set), rounded_to
        )

    def head(self, output: Tensor, dtype: str) -> Any:
        return self.filled(
            output._replace(dtype=dtype), inputs.head_recipe(output, self.data_set), output.dtype
        )

    def filled(self, tensor: Tensor, recipe: Recipe, rounded_to: str) -> Any:
        period = recipe.period(rounded_to).astype(tensor.dtype, copy=False)
        if self.site.fold and tensor.elements > len(period) and period.nbytes % 4096 == 0:
            own = [*windows(tensor), *((flat, flat + 1) for flat in recipe.marks)]
            values = host.repeating(self._folder(HUGE_PAGE), tensor.elements, period, own)
        else:
            values = period if len(period) == tensor.elements else numpy.resize(period, tensor.elements)
        for flat, value in recipe.marks.items():
            values[flat] = numpy.array(value).astype(rounded_to)
        return values.reshape(tensor.shape)

    def run(
        self,
        call: Call,
        given: Sequence[Any],
        head: Callable[[int, Tensor], Any],
        maker: Optional[Maker] = None,
        whole: bool = False,
    ) -> Result:
        """`given` are its inputs in numpy, and `head` makes an output's head gradient."""
        expected = c_api.infer(call)[1]
        is_sparse = any(tensor.storage != "default" for tensor in call.inputs)
        is_sparse |= any(name.endswith("stype") for name in call.attributes)
        outputs = None if maker or is_sparse else expected
        trained = [call.inputs[slot] for slot in inputs.trained_slots(call)]
        written_bytes = sum(tensor.dense_bytes for tensor in (*(outputs or ()), *trained))
        fold = self.site.fold and self.site.gpu is None and written_bytes > self.site.real_output_bytes
        self.folds_outputs = fold
        made = [self._array(tensor, values) for tensor, values in zip(call.inputs, given)]
        provided = [self._poisoned(tensor, fold) for tensor in outputs or ()]
        gradients = [self._gradient(call, slot, fold) for slot in inputs.trained_slots(call)]
        for slot, gradient in zip(inputs.trained_slots(call), gradients):
            mx.autograd.mark_variables(made[slot], gradient)
        heads: Dict[int, Any] = {}

        def make_heads(tensors: Sequence[Tensor]) -> None:
            for at, tensor in enumerate(tensors if trained else ()):
                if "float" in tensor.dtype and at not in heads:
                    heads[at] = self._array(tensor, head(at, tensor))

        make_heads(outputs or ())
        mx.nd.waitall()
        before_bytes = asking.asked_bytes()
        note(asked_bytes=before_bytes, tile_bytes=sum(folder.tile_bytes for folder in self._folders))
        with self.context, mx.autograd.record() if call.train else contextlib.ExitStack():
            results = maker(self, made) if maker else c_api.invoke(call, made, provided)
        outputs = [
            Tensor(f"y{at}" if len(results) > 1 else "y", tuple(each.shape), numpy.dtype(each.dtype).name)
            for at, each in enumerate(results)
        ]
        make_heads(outputs)
        if heads:
            mx.autograd.backward([results[at] for at in heads], list(heads.values()))
        for array in (*results, *gradients):
            array.wait_to_read()
        mx.nd.waitall()
        workspace_bytes = 0 if maker or is_sparse else max(0, asking.asked_bytes() - before_bytes)
        is_trained = bool(heads)
        made.clear()  # reading copies the results, so make room
        heads.clear()
        parts = [_read(tensor, array, whole) for tensor, array in zip(outputs, results)]
        if is_trained:
            parts += [_read_gradient(*pair, whole) for pair in zip(trained, gradients)]
        return Result(parts, bool(self._folders), fold, workspace_bytes)

    def run_as(self, call: Call, maker: Optional[Maker] = None, whole: bool = False) -> Result:
        """Run this stage's call, or a twin of it in other dtypes, on the same values."""
        given = [self._any_input(slot, tensor) for slot, tensor in enumerate(call.inputs)]
        own = c_api.infer(self.call)[1] or []

        def head(at: int, output: Tensor) -> Any:
            return self.head(output._replace(dtype=own[at].dtype) if own else output, output.dtype)

        return self.run(call, given, head, maker, whole)

    def _any_input(self, slot: int, tensor: Tensor) -> Any:
        if tensor.storage == "default":
            return self.input(slot, tensor.dtype)
        # Stored values are spread evenly, with the last at the very end.
        own, width = self.call.inputs[slot], tensor.elements // tensor.shape[0]
        count = min(own.stored_values or own.elements // 10 + 1, own.elements, _MOST_STORED)
        if tensor.storage == "row_sparse":
            rows = max(1, min(count // width, tensor.shape[0]))
            if table.lookup(self.call.operator).weights.needs_every_row(self.call, slot):
                rows = tensor.shape[0]
            places, stored = _spread(rows, tensor.shape[0]), own._replace(shape=(rows, *tensor.shape[1:]))
        else:
            places, stored = _spread(count, tensor.elements), own._replace(shape=(count,))
        dense = self.call._replace(inputs=(*self.call.inputs[:slot], stored, *self.call.inputs[slot + 1 :]))
        recipe = inputs.recipe(dense, slot, self.data_set)
        return self.filled(stored._replace(dtype=tensor.dtype), recipe, own.dtype), places

    def _array(self, tensor: Tensor, values: Any) -> Any:
        if tensor.storage != "default":
            return _sparse(tensor, values[0], values[1], self.context)
        arrays.meet_the_size_guard(tensor.shape, tensor.dtype)
        if tensor.elements > _WHOLE_UP_TO and hasattr(mx.nd, "from_numpy"):
            array = arrays.wrapped(numpy.ascontiguousarray(values).view())
        else:
            array = _empty(tensor)
            if tensor.elements:
                host.view(arrays.address(array), tensor.elements, tensor.dtype)[:] = values.ravel()
        return array if self.site.gpu is None else array.as_in_context(self.context)

    def _gradient(self, call: Call, slot: int, fold: bool) -> Any:
        tensor, storage = call.inputs[slot], domains.gradient_storage(call, slot)
        if storage == "default":
            return self._poisoned(tensor, fold)
        return mx.nd.sparse.zeros(storage, tensor.shape, ctx=self.context, dtype=tensor.dtype)

    def _poisoned(self, tensor: Tensor, fold: bool) -> Any:
        if self.site.gpu is not None:
            return mx.nd.full(tensor.shape, POISON, ctx=self.context, dtype=tensor.dtype)
        # Either value of a bool may be right throughout.
        poison = numpy.array([POISON, 0] * 2048 if tensor.dtype == "bool" else [POISON]).astype(tensor.dtype)
        if fold and tensor.elements > _WHOLE_UP_TO:
            values = host.repeating(
                self._folder(self.site.tile_bytes), tensor.elements, poison, windows(tensor)
            )
            return self._array(tensor, values.reshape(tensor.shape))
        array = _empty(tensor)
        if tensor.elements:
            host.filled(arrays.address(array), tensor.elements, tensor.dtype, POISON)
            if tensor.dtype == "bool":
                host.view(arrays.address(array), tensor.elements, tensor.dtype)[1::2] = False
        return array

    def _folder(self, tile_bytes: int) -> FoldedMapping:
        self._folders.append(FoldedMapping(tile_bytes))
        return self._folders[-1]


def _empty(tensor: Tensor) -> Any:
    dtype = numpy.dtype(tensor.dtype)
    return mx.nd.NDArray(mx.nd.ndarray._new_alloc_handle(tensor.shape, mx.cpu(), False, dtype))


def _spread(count: int, length: int) -> Any:
    return length - 1 - numpy.arange(count, dtype="int64")[::-1] * (length // count)


def _sparse(tensor: Tensor, values: Any, places: Any, context: Any) -> Any:
    options = {"shape": tensor.shape, "dtype": tensor.dtype, "ctx": context}
    if tensor.storage == "row_sparse":
        return mx.nd.sparse.row_sparse_array((values, places), **options)
    rows, columns = tensor.shape
    starts = numpy.searchsorted(places // columns, numpy.arange(rows + 1))
    return mx.nd.sparse.csr_matrix((values, places % columns, starts), **options)


def _read_gradient(tensor: Tensor, array: Any, whole: bool) -> Values:
    """Return a gradient's values as if it were dense, since which rows are stored may be what is wrong."""
    if array.stype != "row_sparse":
        return _read(tensor, array, whole)._replace(is_gradient=True)
    chosen = [(0, tensor.elements)] if whole else windows(tensor)
    rows, width = array.indices.asnumpy(), tensor.elements // tensor.shape[0]
    parts = []
    for start, stop in chosen:
        first, end = start // width, -(-stop // width)
        block = numpy.zeros((end - first, width), tensor.dtype)
        low, high = map(int, numpy.searchsorted(rows, (first, end)))
        if high > low:
            block[rows[low:high] - first] = array.data[low:high].asnumpy().reshape(-1, width)
        parts.append(block.ravel()[start - first * width : stop - first * width])
    return Values(tensor, chosen, numpy.concatenate(parts), is_gradient=True)


def _read(tensor: Tensor, array: Any, whole: bool) -> Values:
    if array.stype != "default":  # its stored values stand for it
        # A sum of two csr arrays keeps the room that it might have needed, and never writes the spare part.
        stored = int(array.indptr[-1].asscalar()) if array.stype == "csr" else 0
        array = array.data[:stored] if stored else array.data
        tensor = tensor._replace(shape=tuple(array.shape))
    chosen = [(0, tensor.elements)] if whole else windows(tensor)
    if array.context.device_type == "gpu" and tensor.elements > _WHOLE_UP_TO:
        parts = [array.reshape((-1,))[start:stop].asnumpy() for start, stop in chosen]
    elif tensor.elements > _WHOLE_UP_TO:
        # Asking for the address also makes oneDNN put its own layout back in order.
        flat = host.view(arrays.address(array), tensor.elements, tensor.dtype)
        parts = [flat[start:stop] for start, stop in chosen]
    else:
        parts = [array.asnumpy().ravel() if tensor.elements else numpy.empty(0)]
    return Values(tensor, chosen, numpy.concatenate(parts))
