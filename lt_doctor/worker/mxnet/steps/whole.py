"""A step run as its job runs it: each graph as one call, and all the gradients in one backward pass."""

import ast
from typing import Any, Dict, List, Optional, Sequence, Set

import mxnet as mx

from ...spec.step import ENTERING, Block, Node, Source, Step
from ...spec.tensor import DTYPES
from ..compat import classic, load_symbol
from ..rehearsal import c_api
from .interpreter import entering_arrays, invoke, tensor_of, use_shapes_for


class WholeStep:
    """Each `run()` makes the step once more. Its graphs and its gradients' arrays stay, as a job's do."""

    def __init__(self, step: Step, values: Sequence[Any], gpu: Optional[int] = None) -> None:
        self.step, self.context = step, mx.cpu() if gpu is None else mx.gpu(gpu)
        self.inputs = entering_arrays(step, values, self.context)
        self.heads: List[Any] = []
        self.gradients: Dict[int, Any] = {}  # by input
        self._graphs: Dict[object, Any] = {}
        for at, (tensor, grad_req) in enumerate(step.inputs if step.has_backward else ()):
            if tensor.gradient:
                self.gradients[at] = mx.nd.zeros(tensor.shape, self.context, tensor.dtype, tensor.gradient)
                mx.autograd.mark_variables(self.inputs[at], self.gradients[at], grad_req)

    def run(self) -> "WholeStep":
        arrays: Dict[Source, Any] = {(ENTERING, at): each for at, each in enumerate(self.inputs)}
        outputs: List[Any] = []
        for position, node in enumerate(self.step.nodes):
            outputs = self._make(node, [arrays[source] for source in node.inputs])
            arrays.update(((position, at), array) for at, array in enumerate(outputs))
        self.heads = [arrays[head.source] for head in self.step.heads] or outputs
        given = [head.gradient and arrays[head.gradient] for head in self.step.heads]
        arrays.clear()
        if self.gradients:
            self._go_back(given or [None] * len(outputs))
            # A graph may swap the array of a gradient that is just its head's. `x.grad` follows that, while
            # a Gluon parameter keeps the array that it has attached.
            for at in set(self.gradients) - _parameters_of_blocks(self.step):
                self.gradients[at] = self.inputs[at].grad
        for array in (*self.heads, *self.gradients.values()):
            array.wait_to_read()
        mx.nd.waitall()
        return self

    def _make(self, node: Node, inputs: List[Any]) -> List[Any]:
        c_api.use_numpy_shapes(True)  # for the shapes of scalars
        call = node.call._replace(inputs=tuple(map(tensor_of, inputs)))
        use_shapes_for(call)
        if node.block and node.block.is_executor:
            return list(self._executor(node, node.block, inputs).forward(is_train=call.train))
        with self.context, (mx.autograd.record if node.is_recorded else mx.autograd.pause)(
            train_mode=call.train
        ):
            if node.block is None:
                return invoke(call, inputs, self.context)
            if node.block not in self._graphs:
                self._graphs[node.block] = mx.nd.CachedOp(
                    load_symbol(mx, node.block.symbol), node.block.flags
                )
            results = self._graphs[node.block](*inputs)
        return [classic(each) for each in (results if isinstance(results, (list, tuple)) else [results])]

    def _executor(self, node: Node, block: Block, inputs: List[Any]) -> Any:
        if node.inputs not in self._graphs:
            symbol, given = load_symbol(mx, block.symbol), dict(zip(block.names, inputs))
            trained = {
                name: at
                for name, (kind, at) in zip(block.names, node.inputs)
                if kind == ENTERING and at in self.gradients
            }
            self._graphs[node.inputs] = symbol.bind(
                self.context,
                {name: given[name] for name in symbol.list_arguments()},
                {name: self.gradients[at] for name, at in trained.items()},
                {name: self.step.inputs[at].grad_req for name, at in trained.items()},
                {name: given[name] for name in symbol.list_auxiliary_states()},
            )
        return self._graphs[node.inputs]

    def _go_back(self, given: List[Any]) -> None:
        # A head gradient may be computed from the heads, and so come after them.
        last = self.step.nodes[self.step.heads[0].source[0] if self.step.heads else -1]
        c_api.use_numpy_shapes(True)
        tensors = list(map(tensor_of, self.heads))
        given = [
            mx.nd.ones(y.shape, self.context, y.dtype) if own is None else own
            for y, own in zip(tensors, given)
        ]
        c_api.use_numpy_shapes(any(node.call.spelling.numpy_mode for node in self.step.nodes))
        if last.block and last.block.is_executor:
            self._graphs[last.inputs].backward(given)
        else:
            floats = [at for at, tensor in enumerate(tensors) if DTYPES[tensor.dtype].is_float]
            mx.autograd.backward(
                [self.heads[at] for at in floats], [given[at] for at in floats], train_mode=last.call.train
            )


def _parameters_of_blocks(step: Step) -> Set[int]:
    return {
        node.inputs[slot][1]
        for node in step.nodes
        for slot in ast.literal_eval(dict(node.block.flags if node.block else ()).get("param_indices", "[]"))
        if node.inputs[slot][0] == ENTERING
    }
