"""An imperative call, made as the calls of its patch."""

import ctypes
import functools
import sys
from typing import TYPE_CHECKING, Any, Dict, List, Sequence

from ....spec.patch import Patch
from ....spec.step import ENTERING
from . import twins

if TYPE_CHECKING:
    from ..watcher import Watcher


class FixedCall:
    def __init__(self, watcher: "Watcher", patch: Patch, slots: Sequence[int]) -> None:
        """`slots` are the places of the call's inputs among the arrays that the job gives."""
        self._watcher, self._patch, self._slots = watcher, patch, slots
        self._register = sys.modules["mxnet"].ndarray.register

    def make(self, _: int, inputs: Any, names: Any, values: Any, out: Any, *rest: Any) -> Any:
        """Take the arguments of `_imperative_invoke`. From 1.6 on, the `rest` say how to return results."""
        results = self._run(inputs, dict(zip(names, values)), out, (*rest[:1], False)[: len(rest)])
        if out is not None:
            return out
        return results if len(results) > 1 or any(rest[1:]) else results[0]

    def make_function(self, _: Any, *arguments: Any) -> Any:
        """Take the arguments of a packed function. An array that is no input is its `out`."""
        arrays = [each for each in arguments if isinstance(each, sys.modules["mxnet"].nd.NDArray)]
        out = None if len(arrays) - 1 in self._slots else arrays[-1]
        results = self._run([arrays[slot] for slot in self._slots], {}, out, (True, False))
        return results if len(results) > 1 else results[0]

    def _run(self, inputs: Sequence[Any], own: Dict[str, Any], out: Any, rest: Sequence[bool]) -> List[Any]:
        patch, invoke = self._patch, self._register._imperative_invoke
        made: Dict[int, Any] = {ENTERING: list(inputs)}
        pairs = [twins.pair(self._watcher, inputs[slot], dtype) for slot, dtype in patch.twins]
        for (slot, _), (_, twin) in zip(patch.twins, pairs):
            made[ENTERING][slot] = twin
        last_uses = {at: position for position, node in enumerate(patch.nodes) for at, _ in node.inputs}
        for at, _ in (*patch.outputs, *(source for _, source in patch.written_back)):
            last_uses.pop(at, None)
        with twins.in_step(self._watcher, pairs):
            for position, node in enumerate(patch.nodes):
                attributes = node.call.attributes
                values = [text.format(**own) if "{" in text else text for text in attributes.values()]
                given = [made[at][output] for at, output in node.inputs]
                result = invoke(_handle_of(node.call.operator), given, list(attributes), values, None, *rest)
                made[position] = result if isinstance(result, list) else [result]
                for at, _ in node.inputs:  # a slice, or a wide copy, is let go of at once
                    if at != ENTERING and last_uses.get(at) == position:
                        made.pop(at, None)
        results = [made[at][output] for at, output in patch.outputs]
        targets = [] if out is None else out if isinstance(out, (list, tuple)) else [out]
        states = [(made[at][output], inputs[slot]) for slot, (at, output) in patch.written_back]
        for source, target in (*zip(results, targets), *states):
            dtype = sys.modules["numpy"].dtype(target.dtype).name
            invoke(_handle_of("Cast"), [source], ["dtype"], [dtype], target, *rest)
        return list(targets) or results


@functools.lru_cache(maxsize=None)
def _handle_of(operator: str) -> int:
    handle, base = ctypes.c_void_p(), sys.modules["mxnet"].base
    base.check_call(base._LIB.NNGetOpHandle(operator.encode(), ctypes.byref(handle)))
    return handle.value or 0
