"""One call of a recording, made here on the inputs and the head gradients that it had."""

from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

import mxnet as mx

from ...operators import domains
from ...spec.call import Call
from ...spec.recording import Part, StoredCall, call_of, number_of, tensor_of
from ...spec.step import ENTERING, Head, Node, Step, StepInput
from ..steps.interpreter import Interpreter
from .archive import Reader

Place = Tuple[Part, int]


class Given(NamedTuple):
    """A call, and what the recording has for it."""

    call: Call
    stored: StoredCall
    inputs: List[Any]
    heads: Dict[int, Any]  # by output, as dense arrays

    @property
    def recorded(self) -> Dict[Place, int]:
        """The numbers of its results, in the order in which they are compared. An id has no true gradient."""
        stored, places = self.stored, {}
        lists: List[Tuple[Part, Sequence[Optional[int]]]] = [
            ("output", stored["outputs"]),
            ("gradient", stored["input_gradients"]),
            ("update", stored["updated_inputs"]),
        ]
        for part, numbers in lists:
            for at, number in enumerate(numbers):
                if number is not None and not (part == "gradient" and domains.domain(self.call, at)):
                    places[part, at] = number
        return places


def given(reader: Reader, position: int) -> Given:
    recording, stored = reader.recording, reader.recording["calls"][position]
    inputs = [reader.values(number_of(recording, source)) for source in stored["inputs"]]
    heads = {at: reader.dense(each) for at, each in enumerate(stored["output_gradients"]) if each is not None}
    return Given(call_of(recording, position), stored, inputs, heads)


def make(reader: Reader, given: Given, gpu: Optional[int]) -> Dict[Place, Any]:
    """Return its results as NDArrays. An error of MXNet's is raised."""
    call, stored, count = given.call, given.stored, len(given.inputs)
    tensors = [
        each._replace(gradient="default" if slot in stored["trained_inputs"] else None)
        for slot, each in enumerate(call.inputs)
    ]
    tensors += [
        tensor_of(reader.recording, stored["output_gradients"][at] or 0)._replace(storage="default")
        for at in given.heads
    ]
    heads = [Head((0, output), (ENTERING, count + at)) for at, output in enumerate(given.heads)]
    if stored["failure"]:  # it was given none, so it starts from ones
        heads = [Head((0, 0))]
    node = Node(call, tuple((ENTERING, slot) for slot in range(count)), stored["is_recorded"])
    step = Step(tuple(map(StepInput, tensors)), (node,), tuple(heads), has_backward=True)
    interpreter = Interpreter(step, [*given.inputs, *given.heads.values()], gpu)
    (made,) = interpreter.forward()
    results: Dict[Place, Any] = {("output", at): each for at, each in enumerate(made.outputs)}
    for array in made.outputs:
        array.wait_to_read()
    # MXNet takes a head gradient's shape on trust.
    if all(at < len(made.outputs) and made.outputs[at].size == each.size for at, each in given.heads.items()):
        for _, _, gradients in interpreter.backward():
            results.update((("gradient", slot), each) for slot, each in gradients.items())
    results.update((("update", slot), each) for slot, each in enumerate(made.inputs))
    mx.nd.waitall()
    return results
