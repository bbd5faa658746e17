"""What the doctor may ask about a step."""

import os
from typing import Any, Dict, List, Optional, Sequence

import mxnet as mx
import numpy

from ...protocol import note
from ...spec.call import GRAPH, Call, Spelling
from ...spec.rehearsal import IN_THE_CALL, Judged
from ...spec.sizing import Graph
from ...spec.step import ENTERING, Block, Node, Step, StepInput
from ...spec.tensor import DTYPES, Tensor
from .. import array_files
from ..compat import load_symbol
from ..rehearsal import c_api
from ..shapes.runnable import runnable
from . import agreement
from .interpreter import Interpreter
from .whole import WholeStep


def of_model(traced: Graph, batch: Optional[int], train: bool) -> Step:
    """Return the step that runs a model's graph once, as a hybridized block."""
    c_api.use_numpy_shapes(False)
    model = runnable(mx, traced, batch)
    names = load_symbol(mx, model.symbol).list_inputs()
    tensors = tuple(model.variables[name] for name in names)
    call = Call(GRAPH, inputs=tensors, train=train, spelling=Spelling(numpy_mode=model.numpy_shapes))
    weights = [at for at, each in enumerate(tensors) if each.role == "parameter"]
    data = [at for at in range(len(names)) if at not in weights]
    flags = (("data_indices", str(data)), ("param_indices", str(weights)), *traced.flags)
    sources = tuple((ENTERING, at) for at in range(len(names)))
    node = Node(call, sources, train, Block(model.symbol, tuple(names), flags))
    entering = (
        StepInput(each, "add" if name in traced.added else "write") for name, each in zip(names, tensors)
    )
    return Step(tuple(entering), (node,), has_backward=train)


def run_whole(step: Step, values_file: str, gpu: Optional[int], compares: bool, fill: int = 1) -> Judged:
    """Run the step whole, and perhaps set it against its calls. With no file, its values are made up."""
    note(where="values")
    tensors = [each.tensor for each in step.inputs]
    values = (
        array_files.load(values_file, tensors) if values_file else [_made_up(each, fill) for each in tensors]
    )
    if compares:
        with numpy.errstate(all="ignore"):
            return agreement.judge(step, values, gpu, is_made_up=not values_file)
    note(where=IN_THE_CALL)
    WholeStep(step, values, gpu).run()
    return {"detail": "it runs"}


def save_inputs(step: Step, values_file: str, gpu: Optional[int], places: Sequence[str]) -> Dict[str, str]:
    """Make the forward pass, and save the inputs of the calls at those places. Return the file of each."""
    interpreter = Interpreter(step, array_files.load(values_file, [each.tensor for each in step.inputs]), gpu)
    paths: Dict[str, str] = {}

    def save(position: int, call: Call, inputs: List[Any]) -> None:
        if call.where and call.where in places and call.where not in paths:
            paths[call.where] = os.path.join(os.path.dirname(values_file), f"call-{position}.npz")
            array_files.save(paths[call.where], inputs)

    interpreter.before_each_call = save
    for _ in interpreter.forward():
        if len(paths) == len(places):
            break
    mx.nd.waitall()
    return paths


def _made_up(tensor: Tensor, fill: int) -> Any:
    """Return weights as an initialiser makes them. Other values truncate to `fill`, a valid id or length."""
    noise = numpy.random.RandomState(len(tensor.name)).uniform(0, 1, 2**12 + 3)
    if tensor.role != "parameter" or not DTYPES[tensor.dtype].is_float:
        values = fill * (1 + 0.9 * noise)
    elif len(tensor.shape) > 1:
        values = (noise - 0.5) * (tensor.elements / max(1, tensor.shape[0]) / 12) ** -0.5
    elif tensor.name.endswith("mean"):
        values = 0 * noise
    else:
        values = 1 + noise / 8 if tensor.name.endswith(("var", "gamma")) else (noise - 0.5) / 8
    values = numpy.resize(values.astype(tensor.dtype), tensor.shape)
    if tensor.storage == "default":
        return values
    sparse = mx.nd.array(values, dtype=tensor.dtype).tostype(tensor.storage)
    return tuple(getattr(sparse, name).asnumpy() for name in array_files.PARTS[tensor.storage])
