"""What the doctor may ask about a call."""

import contextlib
import difflib
from typing import Any, Dict, List, Optional, Sequence, Union

import mxnet as mx
import numpy

from ...operators import domains, table
from ...protocol import note
from ...spec.call import Call, Spelling
from ...spec.cure import Cast, Cure
from ...spec.error_text import short_error
from ...spec.rehearsal import IN_THE_CALL, Judged, Manner, Reference, SavedInputs
from ...spec.sizing import Graph, Sizing
from ...spec.tensor import Tensor
from .. import array_files
from ..compat import classic
from ..shapes import sizing
from ..shapes.inference import RejectedError, UnknownOperatorError
from . import c_api, inputs, referee, references, resizing
from .running import Code, Maker, Placement, Stage

_TINY_ELEMENTS = 2**14
_SMALL_ELEMENTS = 2**16
_PREFIXES = {"np.": ("_npi_", "_np_"), "npx.": ("_npx_",), "np.random.": ("_npi_",), "np.linalg.": ("_npi_",)}


def rehearse(
    call: Call,
    gpu: Optional[int],
    fold: bool,
    real_output_bytes: int,
    avoid: Sequence[Reference] = (),
    manner: Manner = "full",
    cure: Optional[Cure] = None,
    saved: Optional[SavedInputs] = None,
) -> Judged:
    """Judge the call, or what its cure makes of it. Without `saved` inputs, its data is made up."""
    note(where=IN_THE_CALL)
    try:
        call = named(call)
        needed = c_api.infer(call, resizing.parameter_slots(call))[0]
    except UnknownOperatorError as error:
        return {"absent": str(error)}
    except (RejectedError, mx.base.MXNetError) as error:
        return {"rejected": short_error(error)}
    as_taken = resizing.as_taken(call)
    surplus: Judged = {}
    for has, needs in zip(call.inputs, as_taken or needed):
        misfit = f"{has.name} is {has.shape}, where data of {call.inputs[0].shape} needs {needs.shape}"
        if has.elements < needs.elements or (has.shape != needs.shape and not as_taken):
            return {"mismatch": misfit}
        if has.elements > needs.elements:
            surplus.setdefault("surplus", misfit)
    if any(tensor.dtype == "bfloat16" for tensor in call.inputs):
        return {"unjudged": "numpy has no bfloat16 to make its data in"}
    if as_taken and as_taken != call.inputs:
        # MXNet uses only what it needs of a parameter. So the call has to run, and that part is judged.
        attempt(call, gpu)
        call, saved = call._replace(inputs=as_taken), None
    if manner == "tiny":
        call = resizing.shrunk(call, _TINY_ELEMENTS)
    placement, maker = Placement(gpu, fold, real_output_bytes), _maker(call, cure, gpu) if cure else None
    with numpy.errstate(all="ignore"):
        if manner == "own_shape":
            values = array_files.load(saved.path, call.inputs, saved.numbers) if saved else None
            answer = referee.at_its_shape(call, values, placement, avoid, maker)
        elif manner == "full":
            answer = referee.in_full(call, placement, avoid, maker)
        elif manner == "tiny":
            answer = referee.when_tiny(call, placement, avoid)
        else:
            answer = referee.by_mxnet(call, placement, avoid, maker, once=True)
    answer["largest"] = list(resizing.largest(call).shape)
    return {**answer, **surplus}


def attempt(call: Call, gpu: Optional[int]) -> None:
    """Just make the call, as a control for one that has raised or crashed."""
    call = named(call)
    with Stage(call, inputs.POSITIVE, Placement(gpu)) as stage:
        stage.run_as(call)


def named(call: Call) -> Call:
    """Return the call with the operator's own names for itself and its inputs, and with its function."""
    description = c_api.describe(call.operator)
    attributes = dict(call.attributes)
    if description.count_attribute:
        attributes.setdefault(description.count_attribute, str(len(call.inputs)))
    function, numpy_mode = c_api.function(description.name)
    call = call._replace(
        operator=description.name, attributes=attributes, spelling=Spelling(function, numpy_mode=numpy_mode)
    )
    c_api.use_shapes_for(call)
    names = [name if name.isidentifier() else "" for name in c_api.input_names(call)]
    names = ["x", *names[1:], *[""] * len(call.inputs)]
    tensors = (
        tensor._replace(name=name if name not in ("", "y", *names[:slot]) else f"x{slot}")
        for slot, (tensor, name) in enumerate(zip(call.inputs, names))
    )
    return call._replace(inputs=tuple(tensors))


def completed(call: Call) -> Union[Call, str]:
    """Return a typed call with the parameters that were left out, or else what is wrong with it."""
    known = c_api.registered()
    prefix, dot, last = call.operator.rpartition(".")
    spellings = [
        start + last for start in _PREFIXES.get(prefix + dot, (f"_{prefix}_",) if prefix else ("", "_"))
    ]
    operator = next((name for name in spellings if name in known), None)
    if operator is None:
        lower = {name.lower().replace("_", ""): name for name in sorted(known) if "backward" not in name}
        near = difflib.get_close_matches(spellings[0].lower().replace("_", ""), list(lower), n=1)
        return f"This MXNet has no operator {call.operator}." + "".join(
            f" Did you mean {lower[n]}?" for n in near
        )
    takes = c_api.describe(operator).attributes
    # mx.np's operators do not list theirs.
    for name in () if operator.startswith("_np") else call.attributes:
        if name not in takes:
            return f"{call.operator} has no attribute {name}. It has: {', '.join(takes) or 'none'}."
    try:
        call = named(call._replace(operator=operator))
        names, given = c_api.input_names(call), len(call.inputs)
        if given > len(names):
            return (
                f"{call.operator} takes {len(names)} of --input ({', '.join(names)}), and {given} are given."
            )
        call = named(call._replace(inputs=(*call.inputs, *(Tensor(dtype="") for _ in names[given:]))))
        needed = c_api.infer(call, range(given, len(names)))[0]
    except (RejectedError, mx.base.MXNetError) as error:
        return f"MXNet rejects this call of {call.operator}: {short_error(error)}"
    rest = (tensor._replace(dtype=tensor.dtype or needed[0].dtype) for tensor in needed[given:])
    return call._replace(inputs=(*call.inputs[:given], *rest))


def first_known(names: Sequence[str]) -> str:
    """Return the first of these operators that this MXNet has, or ""."""
    known = c_api.registered()
    return next((name for name in names if name in known), "")


def size(traced: Graph, max_elements: int, batch: Optional[int]) -> Sizing:
    c_api.use_numpy_shapes(False)  # whatever the last rehearsal has needed
    return sizing.size(traced, max_elements, batch)


def recover() -> None:
    """Clear the errors that MXNet still holds, for a worker that is to go on."""
    references.forget_errors()


def control(call: Call) -> Call:
    return resizing.shrunk(named(call))


def largest(call: Call) -> Tensor:
    return resizing.largest(named(call))


def resized(call: Call, axis: int, length: int) -> Optional[Call]:
    """Return the call with that length along an axis of its largest input, and whatever has to follow."""
    call = named(call)
    data = max(call.inputs, key=lambda tensor: tensor.elements)
    slot = call.inputs.index(data)
    along = (split for split in resizing.splits(call) if split.axes[slot] == axis)
    cuts = (split.piece(call, max(1, length // split.times(call, slot))) for split in along)
    other = next((each for each in cuts if resizing.outputs_of(each)), None)
    return other or resizing.substituted(call, {data.shape[axis]: length})


def _maker(call: Call, cure: Cure, gpu: Optional[int]) -> Optional[Maker]:
    """Return how a run applies the cure. A setting needs nothing, since the worker has started with it."""
    if not isinstance(cure, Cast):
        code = cure.code(call)
        return _pasted(code) if code else None
    # Its code would make whole copies in real memory. So the run does the casts, once that has run small.
    small = resizing.shrunk(call)
    if resizing.largest(small).elements <= _SMALL_ELEMENTS:
        with Stage(small, inputs.POSITIVE, Placement(gpu)) as stage:
            stage.run_as(small, _pasted(cure.code(small)))
    return cure


def _pasted(code: str) -> Code:
    """Return what runs a cure's code, which may name the inputs, `ids` in numpy, and `layer`."""

    def make(stage: Stage, given: List[Any]) -> List[Any]:
        call, make_layer = stage.call, table.lookup(stage.call.operator).cures.layer
        as_numpy = call.spelling.numpy_mode or (make_layer and hasattr(mx, "_deferred_compute"))
        names: Dict[str, Any] = {"mx": mx, "nd": mx.nd, "np": getattr(mx, "np", None)}
        for slot, (tensor, array) in enumerate(zip(call.inputs, given)):
            names[tensor.name] = array
            if domains.counts(call, slot):
                names["ids"] = stage.input(slot, "int64")
        with contextlib.ExitStack() as modes:
            if as_numpy and (call.spelling.numpy_mode or "layer" in compile(code, "", "exec").co_names):
                modes.enter_context(mx.util.np_shape(True))
                modes.enter_context(mx.util.np_array(True))
                names.update({each.name: names[each.name].as_np_ndarray() for each in call.inputs})
            if make_layer:
                with mx.autograd.pause():
                    names["layer"] = make_layer(mx, call, [names[each.name] for each in call.inputs[1:]])
            exec(code, names)
        results = names["y"] if isinstance(names["y"], (list, tuple)) else [names["y"]]
        return [classic(each) for each in results]

    return make
