"""The one interpreter of a step. It makes each call by itself, and passes the gradients back by hand."""

import collections
import ctypes
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Optional, Sequence, Set

import mxnet as mx
import numpy

from ...operators import domains
from ...spec.call import Call
from ...spec.step import ENTERING, Node, Source, Step
from ...spec.tensor import DTYPE_NAMES, DTYPES, Tensor
from .. import array_files
from ..rehearsal import c_api
from .flattening import flattened


class Made(NamedTuple):
    """A call that has been made, with its arrays."""

    position: int  # among the interpreter's nodes
    call: Call  # with the tensors of its inputs, of which those that get a gradient say so
    inputs: List[Any]
    outputs: List[Any]


class Differentiated(NamedTuple):
    """A call that the backward pass has gone through."""

    made: Made
    heads: Dict[int, Any]  # the gradients that it was given, by output
    gradients: Dict[int, Any]  # those that it gave back, by input


class Interpreter:
    """A step that is made call by call. Iterate over `forward()`, and then over `backward()`."""

    def __init__(self, step: Step, values: Sequence[Any], gpu: Optional[int] = None) -> None:
        """`values` are those of the step's inputs, as `array_files.load` gives them."""
        self.step, self.context = flattened(step), mx.cpu() if gpu is None else mx.gpu(gpu)
        self.arrays: Dict[Source, Any] = dict(
            zip(((ENTERING, at) for at in range(len(values))), entering_arrays(step, values, self.context))
        )
        self.gradients: Dict[Source, Any] = {}
        # Called with each call before it is made. It may put other arrays into the list of its inputs.
        self.before_each_call: Callable[[int, Call, List[Any]], None] = lambda *_: None
        self._trained: Set[Source] = {
            (ENTERING, at) for at, each in enumerate(step.inputs) if each.tensor.gradient
        }
        self._recorded: List[Made] = []

    def forward(self) -> Iterator[Made]:
        """Make the calls in order. An array is dropped after its last use, unless it enters or is a head."""
        uses = collections.Counter(source for node in self.step.nodes for source in node.inputs)
        uses.update(source for head in self.step.heads for source in head if source)
        for position, node in enumerate(self.step.nodes):
            made = self._make(position, node)
            self.arrays.update(((position, at), array) for at, array in enumerate(made.outputs))
            yield made
            uses.subtract(node.inputs)
            for source in node.inputs:
                if not uses[source] and source[0] != ENTERING:
                    self.arrays.pop(source, None)

    def backward(self) -> Iterator[Differentiated]:
        """Go back through the calls that a gradient reaches. Those of the inputs stay in `gradients`."""
        for head in self.step.heads:
            array = self.arrays[head.source]
            if head.source in self._trained:
                given = self.arrays[head.gradient] if head.gradient else None
                self._add(head.source, _filled(tensor_of(array), 1, self.context) if given is None else given)
        while self._recorded:
            made = self._recorded.pop()
            sources = [(made.position, at) for at in range(len(made.outputs))]
            heads = {source[1]: self.gradients.pop(source) for source in sources if source in self.gradients}
            if not heads:
                continue
            use_shapes_for(made.call)
            buffers = {at: made.inputs[at].grad for at, each in enumerate(made.call.inputs) if each.gradient}
            for buffer in buffers.values():
                if buffer.stype == "default" and buffer.size:  # an operator may leave one unwritten
                    mx.nd.zeros(buffer.shape, ctx=self.context, dtype=buffer.dtype, out=buffer)
            outputs = [made.outputs[at] for at in heads]
            mx.autograd.backward(outputs, list(heads.values()), train_mode=made.call.train)
            yield Differentiated(made, heads, buffers)
            for slot, gradient in buffers.items():
                self._add(self.step.nodes[made.position].inputs[slot], gradient)

    def run(self) -> "Interpreter":
        """Make the whole step, and wait for it."""
        collections.deque(self.forward(), maxlen=0)
        collections.deque(self.backward(), maxlen=0)
        mx.nd.waitall()
        return self

    def _make(self, position: int, node: Node) -> Made:
        inputs = [self.arrays[source] for source in node.inputs]
        c_api.use_numpy_shapes(True)  # for the shapes of scalars
        call = node.call._replace(inputs=tuple(map(tensor_of, inputs)))
        self.before_each_call(position, call, inputs)
        use_shapes_for(call)
        is_trained = self.step.has_backward and node.is_recorded
        slots = [at for at, source in enumerate(node.inputs) if is_trained and source in self._trained]
        if slots:  # a backward pass wipes what is recorded on every input, and calls share their inputs
            inputs = [each.detach() for each in inputs]
        for slot in slots:
            storage = domains.gradient_storage(call, slot)
            tensor = call.inputs[slot]._replace(gradient=storage)
            call = call._replace(inputs=(*call.inputs[:slot], tensor, *call.inputs[slot + 1 :]))
            mx.autograd.mark_variables(inputs[slot], gradient_buffer(tensor, self.context))
        with (mx.autograd.record if slots else mx.autograd.pause)(train_mode=call.train):
            made = Made(position, call, inputs, invoke(call, inputs, self.context))
        if slots:
            self._recorded.append(made)
            floats = (at for at, each in enumerate(made.outputs) if DTYPES[_dtype_of(each)].is_float)
            self._trained.update((position, at) for at in floats)
        return made

    def _add(self, source: Source, gradient: Any) -> None:
        before = self.gradients.get(source)
        self.gradients[source] = gradient if before is None else mx.nd.elemwise_add(before, gradient)


def entering_arrays(step: Step, values: Sequence[Any], context: Any) -> List[Any]:
    c_api.use_numpy_shapes(True)  # for scalars, and arrays with no elements
    return [array_files.as_ndarray(each.tensor, own, context) for each, own in zip(step.inputs, values)]


def invoke(call: Call, inputs: Sequence[Any], context: Any) -> List[Any]:
    placed = call if inputs else call._replace(attributes={**call.attributes, "ctx": str(context)})
    return c_api.invoke(placed, inputs, None)


def use_shapes_for(call: Call) -> None:
    """Give shapes the meaning that they had in the job."""
    has_a_scalar = any(not tensor.shape for tensor in call.inputs)
    c_api.use_numpy_shapes(call.spelling.numpy_mode or has_a_scalar or call.operator.startswith("_np"))


def tensor_of(array: Any) -> Tensor:
    return Tensor(shape=tuple(array.shape), dtype=_dtype_of(array), storage=array.stype)


def gradient_buffer(tensor: Tensor, context: Any) -> Any:
    """Return an array for the tensor's gradient, which takes no memory until it is written."""
    if tensor.gradient != "default":
        return mx.nd.sparse.zeros(tensor.gradient, tensor.shape, ctx=context, dtype=tensor.dtype)
    return mx.nd.NDArray(
        mx.nd.ndarray._new_alloc_handle(tensor.shape, context, True, numpy.dtype(tensor.dtype))
    )


def _filled(tensor: Tensor, value: float, context: Any) -> Any:
    c_api.use_numpy_shapes(True)
    return mx.nd.full(tensor.shape, value, ctx=context, dtype=tensor.dtype)


def _dtype_of(array: Any) -> str:
    code = ctypes.c_int()
    mx.base.check_call(mx.base._LIB.MXNDArrayGetDType(array.handle, ctypes.byref(code)))
    return DTYPE_NAMES[code.value]
