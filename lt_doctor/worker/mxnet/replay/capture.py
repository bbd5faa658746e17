"""Making a job's step call by call, and writing down what each call gives."""

import heapq
import json
import zipfile
from typing import Any, Dict, List, Optional, Sequence, Set

import mxnet as mx
import numpy

from ...operators import table
from ...operators.entry import Trait
from ...protocol import note
from ...spec.call import Call
from ...spec.recording import StoredCall, StoredGraph, StoredHead, StoredInput
from ...spec.step import ENTERING, Head, Node, Source, Step
from ...spec.tensor import DTYPES
from .. import array_files
from ..rehearsal import c_api
from ..steps.flattening import flattened
from ..steps.interpreter import Interpreter, Made, tensor_of
from .archive import TooLargeError, Writer


def capture(
    step: Step,
    values_file: str,
    gpu: Optional[int],
    path: str,
    most_bytes: int,
    open_heads: int,
    failure: Optional[List[Any]] = None,
) -> Optional[Dict[str, Any]]:
    """Write the arrays into the file, and return their part of its description. None if they are too large.

    The last `open_heads` of the heads get a made-up gradient. `failure` is the position of a call that
    cannot be made, and why: the recording then ends with that call.
    """
    values = array_files.load(values_file, [each.tensor for each in step.inputs])
    with open(path, "r+b") as file, zipfile.ZipFile(file, "w") as archive:
        file.truncate()
        writer = Writer(archive, most_bytes)
        try:
            described = _Capture(step, values, gpu, writer, failure).run(open_heads)
        except TooLargeError:
            return None
    return {**described, "arrays": writer.arrays, "graphs": _graphs(step, len(described["calls"]))}


class _Capture:
    def __init__(
        self, step: Step, values: List[Any], gpu: Optional[int], writer: Writer, failure: Optional[List[Any]]
    ) -> None:
        flat = flattened(step)
        self._nodes = list(map(_made_alone, flat.nodes))
        self._writer, self._failure = writer, failure
        # Each head is given its gradient, from a place past the step's inputs if the job gave none.
        self._heads = [
            Head(head.source, head.gradient or (ENTERING, len(values) + at))
            for at, head in enumerate(flat.heads if step.has_backward and not failure else ())
        ]
        nodes = self._nodes[: failure[0]] if failure else self._nodes
        self._interpreter = Interpreter(
            flat._replace(nodes=tuple(nodes), heads=tuple(self._heads)), values, gpu
        )
        self._interpreter.before_each_call = self._before
        values.clear()
        self._calls: List[StoredCall] = []
        self._trained: Set[Source] = {
            (ENTERING, at)
            for at, each in enumerate(step.inputs)
            if each.tensor.gradient and step.has_backward
        }

    def run(self, open_heads: int) -> Dict[str, Any]:
        interpreter = self._interpreter
        inputs: List[StoredInput] = [
            {
                "array": self._writer.add(interpreter.arrays[ENTERING, at]),
                "is_parameter": each.tensor.role == "parameter",
                "gradient": each.tensor.gradient,
                "grad_req": each.grad_req,
            }
            for at, each in enumerate(interpreter.step.inputs)
        ]
        for made in interpreter.forward():
            self._add(self._nodes[made.position], made.outputs)
            if not (made.call.train and self._calls[-1]["trained_inputs"]):
                self._add_updates(made)
        if self._failure:
            self._add(self._nodes[self._failure[0]], [])["failure"] = self._failure[1]
        heads = self._give_heads(open_heads)
        self._go_back([head["source"][0] for head in heads])
        note(position=None)
        return {"inputs": inputs, "calls": self._calls, "heads": heads}

    def _before(self, position: int, call: Call, inputs: List[Any]) -> None:
        note(position=position)
        for slot in statistics_slots(call):  # a layer that is called twice starts from what the file has
            inputs[slot] = inputs[slot].copy()

    def _add(self, node: Node, outputs: Sequence[Any]) -> StoredCall:
        call, position = node.call, len(self._calls)
        trained = [
            slot for slot, each in enumerate(node.inputs) if node.is_recorded and each in self._trained
        ]
        for array in outputs:  # one that has been written into in place is another array now
            vars(array.handle).pop("lt_number", None)
        stored: StoredCall = {
            "operator": call.operator,
            "attributes": call.attributes,
            "where": call.where or "",
            "train_mode": call.train,
            "is_recorded": node.is_recorded,
            "numpy_shapes": call.spelling.numpy_mode,
            "inputs": [list(source) for source in node.inputs],
            "trained_inputs": trained,
            "outputs": [self._writer.add(array) for array in outputs],
            "output_gradients": [None] * len(outputs),
            "input_gradients": [None] * len(node.inputs),
            "updated_inputs": [None] * len(node.inputs),
            "failure": "",
            "had_a_fault": False,
        }
        self._calls.append(stored)
        if trained:
            floats = (at for at, each in enumerate(outputs) if DTYPES[tensor_of(each).dtype].is_float)
            self._trained.update((position, at) for at in floats)
        return stored

    def _add_updates(self, made: Made) -> None:
        for slot in statistics_slots(made.call) if made.call.train else ():
            self._calls[made.position]["updated_inputs"][slot] = self._writer.add(made.inputs[slot].copy())

    def _give_heads(self, open_heads: int) -> List[StoredHead]:
        arrays, stored = self._interpreter.arrays, []
        c_api.use_numpy_shapes(True)
        for at, (source, gradient) in enumerate(self._heads):
            assert gradient is not None
            if source not in self._trained:
                continue
            if gradient not in arrays:
                tensor = tensor_of(arrays[source])._replace(storage="default")
                is_open = at >= len(self._heads) - open_heads
                # Not ones, of which a normalising layer passes nothing on.
                values = numpy.random.RandomState(at).standard_normal(tensor.shape) if is_open else 1
                filled = numpy.full(tensor.shape, values, tensor.dtype)
                arrays[gradient] = array_files.as_ndarray(tensor, filled, self._interpreter.context)
            head: StoredHead = {"source": list(source), "gradient": self._writer.add(arrays[gradient])}
            stored.append(head)
        return stored

    def _go_back(self, reached: List[int]) -> None:
        """Run the backward pass. Each call's position is noted first, since the call may end the process."""
        waiting = sorted(-position for position in reached)
        note(position=-waiting[0] if waiting else None)
        for made, heads, gradients in self._interpreter.backward():
            stored = self._calls[made.position]
            for at, array in heads.items():
                stored["output_gradients"][at] = self._writer.add(array)
            for slot, array in gradients.items():
                stored["input_gradients"][slot] = self._writer.add(array)
                heapq.heappush(waiting, -stored["inputs"][slot][0])
            self._add_updates(made)
            while waiting and -waiting[0] >= made.position:
                heapq.heappop(waiting)
            note(position=-waiting[0] if waiting and -waiting[0] != ENTERING else None)
        mx.nd.waitall()


def statistics_slots(call: Call) -> Sequence[int]:
    """Return which of the call's inputs are running statistics."""
    return range(len(call.inputs))[-2:] if table.has(call.operator, Trait.RUNNING_STATISTICS) else ()


def _made_alone(node: Node) -> Node:
    """Return the call in a form that one worker can make, and another compare."""
    call, attributes = node.call, dict(node.call.attributes)
    if len(node.inputs) > 1 and "p" in attributes and table.has(call.operator, Trait.KNOWS_MODE):
        attributes["p"] = "0"  # a recurrent layer keeps its dropout's mask to itself
    if "ndev" in attributes:  # it would wait for the other devices
        attributes["ndev"] = "1"
    return node._replace(call=call._replace(attributes=attributes))


def _graphs(step: Step, call_count: int) -> List[StoredGraph]:
    """Return which runs of calls the job has made as one graph."""
    graphs: List[StoredGraph] = []
    first = 0
    for block in (node.block for node in step.nodes):
        count = sum(each["op"] != "null" for each in json.loads(block.symbol)["nodes"]) if block else 1
        if block and count and first < call_count:
            flags = dict(block.flags)
            graphs.append(
                {
                    "first_call": first,
                    "call_count": min(count, call_count - first),
                    "is_executor": block.is_executor,
                    "static_alloc": flags.get("static_alloc") == "True",
                    "static_shape": flags.get("static_shape") == "True",
                }
            )
        first += count
    return graphs
