"""Running a closed-form probe or a scenario, and saying what was seen. The doctor draws the conclusions."""

import contextlib
import functools
import sys
import time
from typing import Any, Dict, Iterable, Optional, Union

import mxnet as mx
import numpy

from ..memory import asking, instruments
from ..memory.folding import HUGE_PAGE, FoldingError
from ..protocol import note
from ..spec.answers import Observed
from ..spec.call import source
from ..spec.oracle import POISON, flatten
from ..spec.solution import Input, Script, Solution, Target
from ..spec.tensor import DTYPES, Shape, element_count
from . import arrays
from .arrays import REAL, ArrayMemory, Contents
from .rehearsal.references import forget_errors

# The control has hundreds of aliases of a tile, as the large case has thousands.
_CONTROL_TILE_BYTES = 16384
# Smaller arrays are not worth folding.
_FOLD_FROM_ELEMENTS = 2**16
# Elements kept private on either side of a place, so that a short row is private as a whole.
_MARGIN = 4096


def run(
    case: Union[Solution, Script], folded: bool, gpu: Optional[int], is_control: bool = False
) -> Observed:
    apis = {name: getattr(mx, name, None) for name in ("nd", "np", "npx", "autograd")}
    names = dict(vars(instruments), mx=mx, numpy=numpy, r=case.r, c=case.c, **apis)
    first, *rest = (case.call.spelling.function or "mx").split(".")
    if functools.reduce(lambda parent, name: getattr(parent, name, None), rest, names[first]) is None:
        return {"absent": f"this MXNet has no {case.call.spelling.function}"}
    memory = ArrayMemory(gpu)
    tile_bytes = REAL if not folded else _CONTROL_TILE_BYTES if is_control else HUGE_PAGE
    try:
        with memory.context:
            if isinstance(case, Script):
                return _run_scenario(case, names)
            try:
                wrong = _Run(case, memory, tile_bytes, names).worst_value()
                mx.nd.waitall()
            finally:
                forget_errors()  # which waits for any kernel that is still running
                names.clear()
                memory.release()
            return {"wrong": wrong} if wrong else {}
    except FoldingError as error:
        return {"unfoldable": str(error)}
    except OSError as error:
        return {"unavailable": str(error)}


def _run_scenario(script: Script, names: Dict[str, Any]) -> Observed:
    try:
        exec(source(script.call), names)
    except AssertionError as failure:
        return {"wrong": str(failure)}
    note(detail=names.get("detail", ""))
    return {}


class _Run:
    """One run of a closed-form probe. `names` are those that its call's code sees."""

    def __init__(self, case: Solution, memory: ArrayMemory, tile_bytes: int, names: Dict[str, Any]) -> None:
        self._case, self._memory, self._tile_bytes, self._names = case, memory, tile_bytes, names
        self._call = case.cast.widened(case.call) if case.cast else case.call
        self._wide: Dict[str, str] = {}  # the dtype of each array that a cure makes wider
        if case.cast:
            inputs = [case.call.inputs[slot].name for slot in case.cast.slots]
            outputs = ["y"] if case.cast.back_to else []
            for name in (*inputs, *outputs):
                self._wide[name] = self._wide[f"d{name}"] = case.cast.dtype

    def worst_value(self) -> Optional[str]:
        """Make the call, and return the worst wrong value in words, if there is one."""
        with contextlib.ExitStack() as modes:
            if self._call.spelling.numpy_mode:
                modes.enter_context(mx.util.np_shape(True))
                modes.enter_context(mx.util.np_array(True))
            self._make_arrays()
            with mx.autograd.record() if self._call.train else contextlib.ExitStack():
                self._make_call()
            if self._call.train:
                self._names["y"].backward(self._names["dy"])
            mx.nd.waitall()
            return next(filter(None, map(self._judge, self._case.targets)), None)

    def _make_arrays(self) -> None:
        case, spelling = self._case, self._call.spelling
        made = {name: self._input(name, each) for name, each in case.inputs.items()}
        for name, target in case.targets.items():
            if name != "y" or spelling.takes_out:
                poisoned = self._poisoned(target, self._wide.get(name, target.dtype))
                made["out" if name == "y" else name] = self._memory.array(target.shape, poisoned)
        self._names.update(
            {name: it.as_np_ndarray() if spelling.numpy_mode else it for name, it in made.items()}
        )
        y = case.targets["y"]
        is_to_come = not (spelling.takes_out or self._tile_bytes)
        self._note_memory(
            is_to_come * element_count(y.shape) * DTYPES[self._wide.get("y", y.dtype)].item_bytes
        )
        for name in case.targets:
            if name != "y":
                mx.autograd.mark_variables(self._names[name[1:]], self._names[name])

    def _input(self, name: str, given: Input) -> Any:
        marks = dict(given.marks)
        contents = self._contents(given.shape, numpy.array([given.fill], given.dtype), marks)._replace(
            marks=marks
        )
        if given.on_host:
            return self._memory.numpy_array(given.shape, contents)
        arrays.meet_the_size_guard(given.shape, given.dtype)
        if name not in self._wide:
            return self._memory.array(given.shape, contents)
        with ArrayMemory(self._memory.gpu) as scratch:
            return self._memory.cast(scratch.array(given.shape, contents), self._wide[name], contents)

    def _poisoned(self, target: Target, dtype: str) -> Contents:
        checked = [flatten(index, target.shape) for index, _ in target.expected]
        return self._contents(target.shape, arrays.poison(dtype), checked)

    def _contents(self, shape: Shape, period: Any, places: Iterable[int]) -> Contents:
        own = [(flat - _MARGIN, flat + _MARGIN) for flat in places]
        is_foldable = element_count(shape) >= _FOLD_FROM_ELEMENTS
        return Contents(period, own=own, tile_bytes=self._tile_bytes if is_foldable else REAL)

    def _make_call(self) -> None:
        names, target = self._names, self._case.targets["y"]
        is_folded = self._case.output_is_foldable and self._poisoned(target, target.dtype).tile_bytes
        if self._call.spelling.takes_out or not is_folded:
            exec(source(self._call), names)
            return
        # The call has no `out=`. In a bulk the engine holds it back, which leaves time to fold its output.
        with mx.engine.bulk(1000):
            exec(source(self._call), names)
            y = names["y"]
            if isinstance(y, mx.nd.NDArray) and y is not names.get("x") and y.shape == target.shape:
                time.sleep(0.02)  # if it is not held back after all, make sure that the control notices
                self._memory.fill(y, self._poisoned(target, numpy.dtype(y.dtype).name))
            self._note_memory()

    def _note_memory(self, output_bytes: int = 0) -> None:
        """Tell the doctor that address space asked for from now on, but for the output's, is a workspace."""
        if sys.platform == "linux" and self._memory.gpu is None:
            note(tile_bytes=self._memory.tile_bytes, asked_bytes=asking.asked_bytes() + output_bytes)

    def _judge(self, name: str) -> Optional[str]:
        array, target = self._names[name], self._case.targets[name]
        if name not in self._wide:
            return _worst_value(name, array, target)
        with ArrayMemory(self._memory.gpu) as scratch:
            return _worst_value(
                name, scratch.cast(array, target.dtype, self._poisoned(target, target.dtype)), target
            )


def _worst_value(name: str, array: Any, target: Target) -> Optional[str]:
    what = "" if name == "y" else f" in the gradient of {name[1:]}"
    if tuple(array.shape) != target.shape and {tuple(array.shape), target.shape} != {(), (1,)}:
        return f"expected shape {target.shape}, got {tuple(array.shape)}{what}"
    seen = [(index, right, arrays.read(array, index)) for index, right in target.expected]
    index, right, value = max(seen, key=lambda each: target.miss(*each[1:]))
    if not target.miss(right, value):
        return None
    got = "nothing written" if value == POISON else _number(value)
    where = f" at {list(index)}" if len(seen) > 1 else ""
    return f"expected {' or '.join(map(_number, right))}, got {got}{where}{what}"


def _number(value: float) -> str:
    return str(int(value)) if 1 <= abs(value) < 2**63 and value == int(value) else f"{value:.4g}"
