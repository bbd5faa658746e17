"""A graph, run as a copy with patches in it. The job's own symbol, which it may export, stays as it is."""

import ast
import functools
import sys
from typing import TYPE_CHECKING, Any, Callable, Dict, List, Sequence

from ....spec.patch import Patch, spliced
from ...compat import load_symbol
from ..gradients import grad_req_of
from . import twins

if TYPE_CHECKING:
    from ..watcher import Watcher

_INDEX_FLAGS = ("data_indices", "param_indices")


class _FixedGraph:
    def __init__(self, watcher: "Watcher", patches: Dict[int, Patch]) -> None:
        self._watcher, self._patches = watcher, patches
        self._copy: Any = None
        self._twins: Dict[int, str] = {}

    def _spliced(self, symbol: Any) -> Any:
        """Return the new symbol, whose variables are named by their places among the old one's."""
        mxnet = sys.modules["mxnet"]
        text, self._twins = spliced(symbol.tojson(), self._patches)
        new = load_symbol(mxnet, text)
        return new if type(symbol) is mxnet.sym.Symbol else new.as_np_ndarray()

    def _with_twins(self, arrays: List[Any]) -> List[twins.Pair]:
        """Put the twins into the list, and return the pairs."""
        pairs = [twins.pair(self._watcher, arrays[at], dtype) for at, dtype in self._twins.items()]
        for at, (_, twin) in zip(self._twins, pairs):
            arrays[at] = twin
        return pairs


class FixedBlock(_FixedGraph):
    _order: Sequence[int] = ()

    def make(self, cached: Any, *inputs: Any, **more: Any) -> Any:
        if self._copy is None:
            self._build(cached)
        arrays = list(inputs)
        with twins.in_step(self._watcher, self._with_twins(arrays)):
            return self._copy(*[arrays[at] for at in self._order], **more)

    def _build(self, cached: Any) -> None:
        symbol, flags = cached.handle.lt_source
        new = self._spliced(symbol)
        self._order = [int(name) for name in new.list_inputs()]

        def moved(indices: Any) -> List[int]:
            old = set(ast.literal_eval(str(indices)))
            return [at for at, place in enumerate(self._order) if place in old]

        self._copy = type(cached)(
            new, [(name, moved(value) if name in _INDEX_FLAGS else value) for name, value in flags]
        )


class FixedExecutor(_FixedGraph):
    """The copy is bound to the job's own arrays, so its weights and gradients are the job's."""

    _pairs: Sequence[twins.Pair] = ()

    def make(self, executor: Any, is_train: bool = False, **inputs: Any) -> Any:
        if self._copy is None:
            self._bind(executor)
        for name, values in inputs.items():
            executor.arg_dict[name][:] = values
        with twins.in_step(self._watcher, self._pairs):
            results = self._copy.forward(is_train)
        with self._watcher.looking_away():  # a script may hold on to the outputs from before the pass
            for result, output in zip(results, executor.outputs):
                result.copyto(output)
        for result, output in zip(results, executor.outputs):
            output.handle.lt_mark = getattr(result.handle, "lt_mark", None)
        executor.lt_fixed = self._copy
        return executor.outputs

    def _bind(self, executor: Any) -> None:
        symbol = executor._symbol
        new, names = self._spliced(symbol), symbol.list_inputs()
        by_name = {**executor.arg_dict, **executor.aux_dict}
        arrays = [by_name[name] for name in names]
        self._pairs = self._with_twins(arrays)
        gradients = dict(zip(symbol.list_arguments(), executor.grad_arrays or ()))
        trained = {
            place: names[int(place)]
            for place in new.list_arguments()
            if gradients.get(names[int(place)]) is not None
        }
        self._copy = new.bind(
            executor._ctx,
            {place: arrays[int(place)] for place in new.list_arguments()},
            {place: gradients[name] for place, name in trained.items()},
            {place: grad_req_of(executor, name) for place, name in trained.items()},
            {place: arrays[int(place)] for place in new.list_auxiliary_states()},
            executor._group2ctx,
        )


def going_forward(forward: Callable[..., Any], _: "Watcher") -> Callable[..., Any]:
    """Return a stand-in for Executor's `forward`, which forgets the copy that went forward last time."""

    @functools.wraps(forward)
    def watched(executor: Any, *arguments: Any, **named: Any) -> Any:
        vars(executor).pop("lt_fixed", None)
        return forward(executor, *arguments, **named)

    return watched


def going_back(backward: Callable[..., Any], _: "Watcher") -> Callable[..., Any]:
    """Return a stand-in for Executor's `backward`, which goes back through the copy that went forward."""

    @functools.wraps(backward)
    def watched(executor: Any, out_grads: Any = None, *arguments: Any, **named: Any) -> Any:
        if hasattr(executor, "lt_fixed") and isinstance(out_grads, dict):
            out_grads = [out_grads[name] for name in executor._symbol.list_outputs()]
        while hasattr(executor, "lt_fixed"):
            executor = executor.lt_fixed
        return backward(executor, out_grads, *arguments, **named)

    return watched
