"""Runs a probe at one size, and says what it saw. The doctor draws the conclusions."""

import contextlib
import functools
import sys
import time
from typing import Any, Dict, Iterator, Optional

import mxnet as mx
import numpy

from ..memory import asking, instruments
from ..memory.folding import HUGE_PAGE, FoldedMapping, FoldingError
from ..protocol import note
from ..spec.answers import Observed
from ..spec.call import source
from ..spec.oracle import POISON, Solution, Target, alternatives
from ..spec.probe import Probe
from ..spec.rehearsal import Workspace
from ..spec.tensor import element_count
from . import arrays
from .rehearsal.references import forget_errors

# The control has hundreds of aliases of a tile, as the large case has thousands.
_CONTROL_TILE_BYTES = 16384
_WARM_UP_ELEMENTS = 2**16
# Arrays of this size go back to the kernel when they are freed, and not into malloc's heap.
_WEIGHED_ELEMENTS = 2**24


def run(probe: Probe, size: Optional[int], folded: bool, gpu: Optional[int]) -> Observed:
    """With no size, the control."""
    names, function = _names(), probe.call.spelling.function
    first, *rest = (function or "mx").split(".")
    if functools.reduce(lambda parent, name: getattr(parent, name, None), rest, names[first]) is None:
        return {"absent": f"this MXNet has no {function}"}
    try:
        with mx.cpu() if gpu is None else mx.gpu(gpu):
            if probe.is_scenario:
                return _run_scenario(probe, size, names)
            memory = _memory(folded, size is None, gpu)
            try:
                with _numpy_mode(probe):
                    wrong = _run_operator(probe, Solution(probe, size), memory, names)
                mx.nd.waitall()
            finally:
                forget_errors()  # which waits for any kernel that is still running
                names.clear()
                memory.release()
                arrays.empty_pool()
            return {"wrong": wrong} if wrong else {}
    except FoldingError as error:
        return {"unfoldable": str(error)}
    except OSError as error:
        return {"unavailable": str(error)}


def workspace(probe: Probe, size: int) -> Optional[Workspace]:
    """For a fresh worker. MXNet keeps its scratch memory, so that is what a smaller run leaves behind."""
    if size <= _WEIGHED_ELEMENTS:
        return None
    run(probe, _WARM_UP_ELEMENTS, False, None)
    before_bytes = asking.asked_bytes()
    run(probe, _WEIGHED_ELEMENTS, False, None)
    whole_bytes = max(0, asking.asked_bytes() - before_bytes) * size // _WEIGHED_ELEMENTS
    return {"bytes": whole_bytes, "is_granted": asking.is_granted(whole_bytes)}


def _names() -> Dict[str, Any]:
    apis = {name: getattr(mx, name, None) for name in ("nd", "np", "npx", "autograd")}
    return dict(vars(instruments), mx=mx, numpy=numpy, **apis)


def _memory(folded: bool, is_control: bool, gpu: Optional[int]) -> arrays.RealMemory:
    if gpu is not None:
        return arrays.DeviceMemory(mx.gpu(gpu))
    if folded:
        return arrays.FoldedMemory(FoldedMapping(_CONTROL_TILE_BYTES if is_control else HUGE_PAGE))
    return arrays.RealMemory()


def _run_scenario(probe: Probe, size: Optional[int], names: Dict[str, Any]) -> Observed:
    names["r"], names["c"] = probe.rows_and_columns(size or min(probe.control_size, probe.size) // 16)
    names["dtype"] = probe.dtype
    try:
        exec(source(probe.control if size is None and probe.control else probe.call), names)
    except AssertionError as failure:
        return {"wrong": str(failure)}
    note(detail=names.get("detail", ""))
    return {}


@contextlib.contextmanager
def _numpy_mode(probe: Probe) -> Iterator[None]:
    if not probe.call.spelling.numpy_mode:
        yield
        return
    with mx.util.np_shape(True), mx.util.np_array(True):
        yield


def _run_operator(
    probe: Probe, case: Solution, memory: arrays.RealMemory, names: Dict[str, Any]
) -> Optional[str]:
    on_host = [name for name, pattern in probe.inputs.items() if pattern.on_host]
    made = {
        name: memory.host_input(sketch) if name in on_host else memory.input(sketch)
        for name, sketch in case.inputs.items()
    }
    made.update({name: memory.output(target) for name, target in case.targets.items() if name != "y"})
    if probe.call.spelling.takes_out:
        made["out"] = memory.output(case.targets["y"])
    if probe.call.spelling.numpy_mode:
        made = {name: array.as_np_ndarray() for name, array in made.items()}
    names.update(made, r=case.r, c=case.c)
    _note_memory(memory, None if probe.call.spelling.takes_out else case.targets["y"])
    for name in probe.gradients:
        mx.autograd.mark_variables(names[name], names["d" + name])
    with mx.autograd.record() if probe.call.train else contextlib.ExitStack():
        _call(probe, case.targets["y"], memory, names)
    if probe.call.train:
        names["y"].backward(names["dy"])
    mx.nd.waitall()
    complaints = (_judge(name, names[name], target) for name, target in case.targets.items())
    return next(filter(None, complaints), None)


def _call(probe: Probe, target: Target, memory: arrays.RealMemory, names: Dict[str, Any]) -> None:
    is_provided_for = (
        probe.call.spelling.takes_out or probe.workspace_bytes or not arrays.is_foldable(target.shape)
    )
    if is_provided_for or not isinstance(memory, arrays.FoldedMemory):
        exec(source(probe.call), names)
        return
    # The call has no `out=`. In a bulk the engine holds it back, which leaves time to fold its output.
    with mx.engine.bulk(1000):
        exec(source(probe.call), names)
        if isinstance(names["y"], mx.nd.NDArray) and names["y"] is not names.get("x"):
            time.sleep(0.02)  # if it is not held back after all, make sure that the control notices
            memory.adopt(names["y"], target)
        _note_memory(memory)


def _note_memory(memory: arrays.RealMemory, output: Optional[Target] = None) -> None:
    """Address space that is asked for from here on, but for the `output`, is a hidden workspace."""
    if sys.platform != "linux" or isinstance(memory, arrays.DeviceMemory):
        return
    asked_bytes = asking.asked_bytes()
    if isinstance(memory, arrays.FoldedMemory):
        note(tile_bytes=memory.folder.tile_bytes)
    elif output is not None:
        asked_bytes += element_count(output.shape) * numpy.dtype(output.dtype).itemsize
    note(asked_bytes=asked_bytes)


def _judge(name: str, array: Any, target: Target) -> Optional[str]:
    """The worst wrong value, in words."""
    what = "" if name == "y" else f" in the gradient of {name[1:]}"
    if tuple(array.shape) != target.shape and {tuple(array.shape), target.shape} != {(), (1,)}:
        return f"expected shape {target.shape}, got {tuple(array.shape)}{what}"
    values = {index: arrays.read(array, index) for index in target.expected}
    index = max(values, key=lambda at: target.miss(at, values[at]))
    if not target.miss(index, values[index]):
        return None
    expected = " or ".join(_number(value) for value in alternatives(target.expected[index]))
    got = "nothing written" if values[index] == POISON else _number(values[index])
    where = f" at {list(index)}" if len(values) > 1 else ""
    return f"expected {expected}, got {got}{where}{what}"


def _number(value: float) -> str:
    return str(int(value)) if 1 <= abs(value) < 2**63 and value == int(value) else f"{value:.4g}"
