"""From a cure to its patch, if that gives results of the same shapes and dtypes as the call does."""

import json
from typing import Any, Dict, List, Optional

import mxnet as mx

from ...operators import domains, table
from ...operators.common import length_along
from ...operators.entry import Trait
from ...spec import patch as patches
from ...spec.call import Call, source
from ...spec.cure import Cast, Cure, Setting, SliceBatch
from ...spec.patch import Patch
from ...spec.step import ENTERING, Node
from ...spec.tensor import DTYPES, Tensor
from ..rehearsal import c_api, resizing
from ..shapes.graph import read_nodes
from ..shapes.inference import RejectedError

# Python's arithmetic broadcasts between arrays, but not between symbols.
_BROADCASTING = {f"elemwise_{name}": f"broadcast_{name}" for name in ("add", "sub", "mul", "div")}


def of_cure(call: Call, cure: Cure) -> Optional[Patch]:
    """Return the patch of a named call, or None if the job could tell its results from the call's."""
    outputs = resizing.outputs_of(call)
    if not outputs and isinstance(cure, Cast) and cure.back_to:  # MXNet may refuse even to infer this dtype
        outputs = [
            each._replace(dtype=cure.back_to) for each in resizing.outputs_of(cure.widened(call)) or ()
        ]
    traits, slots = table.lookup(call.operator).traits, range(len(call.inputs))
    statistics = tuple(slot for slot in slots if call.inputs[slot].name in domains.STATISTICS)
    states = tuple(slots[2:]) if Trait.UPDATES in traits else ()
    if not outputs or traits & (Trait.TENSOR_LIST | Trait.IN_PLACE):
        return None
    if isinstance(cure, Setting):  # one that needs a build feature is read once, as MXNet starts
        return (
            None if cure.needs else patches.of_a_call(call, len(outputs))._replace(variables=cure.variables)
        )
    if isinstance(cure, Cast):
        is_kept = cure.back_to and not domains.returns_positions(call, 0)
        patch = (
            patches.of_a_cast(cure, call, outputs, statistics, states)
            if is_kept or _has_exact_positions(call, outputs)
            else None
        )
    elif statistics or states:
        return None
    elif isinstance(cure, SliceBatch):
        patch = patches.of_slices(cure, call, len(outputs))
    else:
        other = cure.apply(call)
        patch = (
            _traced(other)
            if other.spelling.script or other.spelling.part
            else patches.of_a_call(other, len(outputs))
        )
    return (
        patch if patch and _results(patch, call) == [(each.shape, each.dtype) for each in outputs] else None
    )


def _has_exact_positions(call: Call, outputs: List[Tensor]) -> bool:
    """Return whether the call returns positions, and the cast back cannot round them."""
    if not domains.returns_positions(call, 0):
        return False
    return length_along(call, domains.searched_axis(call)) <= DTYPES[outputs[0].dtype].exact_up_to


def _traced(call: Call) -> Patch:
    """Run a cure's code on symbols, and read the calls off the graph that it builds."""
    c_api.use_numpy_shapes(False)
    names: Dict[str, Any] = {each.name: mx.sym.var(str(slot)) for slot, each in enumerate(call.inputs)}
    names["nd"] = mx.sym
    exec(source(call), names)
    graph = json.loads(names["y"].tojson())
    nodes: List[Node] = []
    made = []
    for each in read_nodes(graph):
        made.append((ENTERING, int(each.name)) if each.is_variable else (len(nodes), 0))
        if not each.is_variable:
            attributes = {name: text for name, text in each.attributes.items() if name[:2] != "__"}
            inputs = tuple((made[at][0], made[at][1] + output) for at, output in each.inputs)
            nodes.append(Node(Call(_BROADCASTING.get(each.operator, each.operator), attributes), inputs))
    return Patch(
        tuple(nodes), tuple((made[at][0], made[at][1] + output) for at, output, *_ in graph["heads"])
    )


def _results(patch: Patch, call: Call) -> Optional[List[Any]]:
    """Return the shape and the dtype of each result, or None if MXNet rejects one of the patch's calls."""
    twins = dict(patch.twins)
    tensors = {
        (ENTERING, slot): each._replace(dtype=twins.get(slot, each.dtype))
        for slot, each in enumerate(call.inputs)
    }
    try:
        for position, node in enumerate(patch.nodes):
            outputs = c_api.infer(node.call._replace(inputs=tuple(tensors[each] for each in node.inputs)))[1]
            tensors.update(((position, at), each) for at, each in enumerate(outputs or ()))
        return [(tensors[each].shape, tensors[each].dtype) for each in patch.outputs]
    except (RejectedError, KeyError):
        return None


def output_count(call: Call) -> int:
    return len(resizing.outputs_of(call) or [None])
