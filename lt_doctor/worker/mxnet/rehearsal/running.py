"""One run of a call: its arrays in real, folded or device memory, and the values that are then judged."""

import contextlib
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence, Union

import mxnet as mx
import numpy

from ...judge.data import Recipe
from ...memory import asking, host
from ...memory.folding import HUGE_PAGE
from ...memory.host import Window
from ...operators import domains, table
from ...protocol import note
from ...spec.call import Call
from ...spec.cure import Cast
from ...spec.oracle import POISON
from ...spec.tensor import Tensor
from .. import array_files, arrays
from ..arrays import REAL, ArrayMemory, Contents
from . import c_api, inputs

# Makes the call in place of `c_api.invoke`, on the inputs as NDArrays.
Code = Callable[["Stage", List[Any]], List[Any]]
Maker = Union[Code, Cast]  # a cure, as a run takes it

_WHOLE_UP_TO = 2**21  # elements: a larger array is judged in windows, and folded
_WINDOW, _LARGEST_SAMPLE = 2**17, 2**22
_MOST_STORED = 2**20
_PLACES = (2**29, 2**30, 2**31, 2**32)  # where an index wraps, in bytes or in elements


class Placement(NamedTuple):
    """Where a run keeps its arrays."""

    gpu: Optional[int] = None
    fold: bool = False
    real_output_bytes: int = 0  # outputs are folded too if they are larger, all together
    tile_bytes: int = HUGE_PAGE  # of a folded output


class Values(NamedTuple):
    """The judged values of an output or a gradient."""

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
    inputs: Sequence[Any] = ()  # as NDArrays after the call, where the whole result was asked for


def windows(tensor: Tensor) -> List[Window]:
    """Return both ends, the middle, and wherever an index wraps, in whole samples or else rows."""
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
    """The runs of a call on one data set. After an error it keeps their memory: a kernel may be running."""

    def __init__(self, call: Call, data_set: inputs.DataSet, placement: Placement) -> None:
        self.call, self.data_set, self.placement = call, data_set, placement
        self.folds_outputs = False  # in its last run
        self._memory = ArrayMemory(placement.gpu)

    def __enter__(self) -> "Stage":
        return self

    def __exit__(self, *ending: object) -> None:
        self._memory.__exit__(*ending)

    def input(self, slot: int, dtype: str) -> Any:
        """Return an input in numpy. Any dtype has the same values, but for ids that its own has rounded."""
        tensor = self.call.inputs[slot]
        rounded_to = "int64" if domains.counts(self.call, slot) and dtype != tensor.dtype else tensor.dtype
        return self.filled(
            tensor._replace(dtype=dtype), inputs.recipe(self.call, slot, self.data_set), rounded_to
        )

    def dense_input(self, slot: int) -> Any:
        """Return an input in numpy, with the zeros that a sparse one does not store."""
        tensor = self.call.inputs[slot]
        if tensor.storage == "default":
            return self.input(slot, tensor.dtype)
        (stored, places), dense = self._any_input(slot, tensor), numpy.zeros(tensor.shape, tensor.dtype)
        (dense if tensor.storage == "row_sparse" else dense.reshape(-1))[places] = stored
        return dense

    def head(self, output: Tensor, dtype: str) -> Any:
        recipe, samples = inputs.head_recipe(output, self.data_set), list(self.data_set.samples)
        if not samples:
            return self.filled(output._replace(dtype=dtype), recipe, output.dtype)
        some = output._replace(shape=(len(samples), *output.shape[1:]), dtype=dtype)
        head = numpy.zeros(output.shape, dtype)
        head[samples] = self.filled(some, inputs.head_recipe(some, self.data_set), output.dtype)
        return head

    def filled(self, tensor: Tensor, recipe: Recipe, rounded_to: str) -> Any:
        return self._memory.numpy_array(tensor.shape, self._contents(tensor, recipe, rounded_to))

    def run(
        self, call: Call, given: Sequence[Any], head: Callable[[int, Tensor], Any], whole: bool = False
    ) -> Result:
        """Run a call on `given`, its inputs in numpy. `head` makes an output's head gradient in numpy."""
        made = [self._array(tensor, values) for tensor, values in zip(call.inputs, given)]
        return self._run(call, made, lambda at, y: self._array(y, head(at, y)), whole)

    def run_as(self, call: Call, maker: Optional[Maker] = None, whole: bool = False) -> Result:
        """Run this stage's call, or a twin of it in other dtypes, on the same values."""
        own = c_api.infer(self.call)[1]
        if isinstance(maker, Cast):
            return self._run_cast(maker, own, whole)

        def head(at: int, y: Tensor) -> Any:
            return self._array(y, self.head(y._replace(dtype=own[at].dtype) if own else y, y.dtype))

        made = [self._array(each, self._any_input(slot, each)) for slot, each in enumerate(call.inputs)]
        return self._run(call, made, head, whole, code=maker)

    def _run_cast(self, cast: Cast, own: Optional[List[Tensor]], whole: bool) -> Result:
        """Have MXNet cast the call's own arrays, one at a time, around the wider call."""

        def widened(tensor: Tensor, recipe: Recipe, dtype: str) -> Any:
            contents = self._contents(tensor, recipe, tensor.dtype)
            with ArrayMemory(self.placement.gpu) as scratch:
                values = scratch.numpy_array(tensor.shape, contents)
                return self._memory.cast(self._array(tensor, values), dtype, contents)

        def made(slot: int, tensor: Tensor) -> Any:
            if slot in cast.slots and tensor.storage == "default":
                return widened(tensor, inputs.recipe(self.call, slot, self.data_set), cast.dtype)
            array = self._array(tensor, self._any_input(slot, tensor))
            return array.astype(cast.dtype) if slot in cast.slots else array

        def dtype_of(at: int, y: Tensor) -> str:
            return y.dtype if not cast.back_to else own[at].dtype if own else cast.back_to

        def head(at: int, y: Tensor) -> Any:
            narrow = y._replace(dtype=dtype_of(at, y))
            if self.data_set.samples:
                return self._array(y, self.head(narrow, y.dtype))
            return widened(narrow, inputs.head_recipe(narrow, self.data_set), y.dtype)

        given = [made(slot, tensor) for slot, tensor in enumerate(self.call.inputs)]
        return self._run(cast.widened(self.call), given, head, whole, cast_back=dtype_of)

    def _run(
        self,
        call: Call,
        made: List[Any],
        head: Callable[[int, Tensor], Any],
        whole: bool,
        code: Optional[Code] = None,
        cast_back: Optional[Callable[[int, Tensor], str]] = None,
    ) -> Result:
        """Run a call on NDArrays. `cast_back` gives the dtype that each of its outputs is cast to."""
        is_sparse = any(tensor.storage != "default" for tensor in call.inputs)
        is_sparse |= any(name.endswith("stype") for name in call.attributes)
        expected, slots = c_api.infer(call)[1], inputs.trained_slots(call)
        outputs = None if code or is_sparse else expected
        written = (*(outputs or ()), *(call.inputs[slot] for slot in slots))
        fold = self._can_fold and sum(each.dense_bytes for each in written) > self.placement.real_output_bytes
        self.folds_outputs = fold
        provided = [self._output(tensor, fold) for tensor in outputs or ()]
        gradients = [self._gradient(call, slot, fold) for slot in slots]
        for slot, gradient in zip(slots, gradients):
            mx.autograd.mark_variables(made[slot], gradient)
        heads: Dict[int, Any] = {}

        def make_heads(tensors: Sequence[Tensor]) -> None:
            for at, tensor in enumerate(tensors if slots else ()):
                if "float" in tensor.dtype and at not in heads:
                    heads[at] = head(at, tensor)

        make_heads(outputs or ())
        mx.nd.waitall()
        before_bytes = asking.asked_bytes()
        note(asked_bytes=before_bytes, tile_bytes=self._memory.tile_bytes)
        with self._memory.context, mx.autograd.record(
            not call.predicts
        ) if call.train else contextlib.ExitStack():
            results = code(self, made) if code else c_api.invoke(call, made, provided)
        outputs = [
            Tensor(f"y{at}" if len(results) > 1 else "y", tuple(each.shape), numpy.dtype(each.dtype).name)
            for at, each in enumerate(results)
        ]
        make_heads(outputs)
        if heads:
            mx.autograd.backward(
                [results[at] for at in heads], list(heads.values()), train_mode=not call.predicts
            )
        for array in (*results, *gradients):
            array.wait_to_read()
        mx.nd.waitall()
        workspace_bytes = 0 if code or is_sparse else max(0, asking.asked_bytes() - before_bytes)
        trained = [(self.call if cast_back else call).inputs[slot] for slot in slots if heads]
        if cast_back:
            outputs = [y._replace(dtype=cast_back(at, y)) for at, y in enumerate(outputs)]
        kept = list(made) if whole else []
        made.clear()  # reading copies the results, so make room
        heads.clear()
        parts = [self._values(_read, *pair, whole) for pair in zip(outputs, results)]
        parts += [self._values(_read_gradient, *pair, whole) for pair in zip(trained, gradients)]
        return Result(parts, bool(self._memory.tile_bytes), fold, workspace_bytes, kept)

    def _values(self, read: Callable[..., Values], tensor: Tensor, array: Any, whole: bool) -> Values:
        """Read a result in the tensor's dtype, to which MXNet casts it if it has another."""
        if numpy.dtype(array.dtype).name == tensor.dtype:
            return read(tensor, array, whole)
        with ArrayMemory(self.placement.gpu) as scratch:
            like = self._poisoned(tensor, self._can_fold and not whole)
            return read(tensor, scratch.cast(array, tensor.dtype, like), whole)

    @property
    def _can_fold(self) -> bool:
        return self.placement.fold and self.placement.gpu is None

    def _contents(self, tensor: Tensor, recipe: Recipe, rounded_to: str) -> Contents:
        period = recipe.period(rounded_to).astype(tensor.dtype, copy=False)
        marks = {flat: numpy.array(value).astype(rounded_to) for flat, value in recipe.marks.items()}
        if self.placement.fold and tensor.elements > len(period) and period.nbytes % 4096 == 0:
            return Contents(period, marks, [*windows(tensor), *((at, at + 1) for at in marks)], HUGE_PAGE)
        return Contents(period, marks)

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
            return _sparse(tensor, values[0], values[1], self._memory.context)
        values = numpy.asarray(values, tensor.dtype).reshape(tensor.shape)
        return self._memory.from_numpy(values, shares=tensor.elements > _WHOLE_UP_TO)

    def _gradient(self, call: Call, slot: int, fold: bool) -> Any:
        tensor, storage = call.inputs[slot], domains.gradient_storage(call, slot)
        if storage == "default":
            return self._output(tensor, fold)
        return mx.nd.sparse.zeros(storage, tensor.shape, ctx=self._memory.context, dtype=tensor.dtype)

    def _output(self, tensor: Tensor, fold: bool) -> Any:
        arrays.meet_the_size_guard(tensor.shape, tensor.dtype)
        return self._memory.array(tensor.shape, self._poisoned(tensor, fold))

    def _poisoned(self, tensor: Tensor, fold: bool) -> Contents:
        # Either value of a bool may be right throughout.
        period = (
            numpy.array([POISON, 0] * 2048, bool) if tensor.dtype == "bool" else arrays.poison(tensor.dtype)
        )
        is_folded = fold and tensor.elements > _WHOLE_UP_TO
        return Contents(
            period, own=windows(tensor), tile_bytes=self.placement.tile_bytes if is_folded else REAL
        )


def _spread(count: int, length: int) -> Any:
    return length - 1 - numpy.arange(count, dtype="int64")[::-1] * (length // count)


def _sparse(tensor: Tensor, values: Any, places: Any, context: Any) -> Any:
    if tensor.storage == "row_sparse":
        return array_files.as_ndarray(tensor, (values, places), context)
    rows, columns = tensor.shape
    starts = numpy.searchsorted(places // columns, numpy.arange(rows + 1))
    return array_files.as_ndarray(tensor, (values, places % columns, starts), context)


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
    if array.stype != "default" and whole:
        array = array.tostype("default")
        array.wait_to_read()  # a large one is read through its address, which waits for nothing
    elif array.stype != "default":  # its stored values stand for it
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
