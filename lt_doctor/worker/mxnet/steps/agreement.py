"""The whole step against the same step call by call: its results, gradients and running statistics."""

import json
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

import mxnet as mx
import numpy

from ...judge.compare import STEP_NEGLIGIBLE, STEP_TOLERANCE
from ...judge.directions import jitter, norm
from ...operators import gradient_paths, table
from ...operators.attributes import is_on
from ...operators.entry import Trait
from ...protocol import note
from ...spec.call import Call
from ...spec.rehearsal import IN_THE_CALL, Judged
from ...spec.step import ENTERING, Node, Step
from ..rehearsal import c_api, references
from .flattening import NotReplayableError, flattened
from .interpreter import Interpreter
from .whole import WholeStep

_AGAINST = "the same step, call by call"
# The two ways round differently. A difference is no fault if inputs that move this little make one as large.
_JITTER = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-5}
_JITTERS, _JITTERS_ALLOWED = 2, 5


class _Part(NamedTuple):
    kind: str  # "result", "gradient" or "statistics"
    at: int  # which head, or which input


_Results = Dict[_Part, Any]


def judge(step: Step, values: Sequence[Any], gpu: Optional[int], is_made_up: bool) -> Judged:
    """Return the verdict. An error of the whole step is raised."""
    step = _without_dropout(step)
    note(where=IN_THE_CALL)
    mx.random.seed(0)
    whole = WholeStep(step, values, gpu).run()
    runs = [_read(step, whole.heads, whole.gradients, whole.inputs, like={})]
    # A second pass shows what is added to, and what the first has left behind.
    if whole.gradients or any(node.block for node in step.nodes):
        mx.random.seed(0)
        runs.append(_read(step, whole.run().heads, whole.gradients, (), like=runs[0]))
    del whole
    if any(_binds_twice(step, node) for node in step.nodes):
        return {"detail": "it was only run, since one array has two names in it, each with its own gradient"}
    note(where="interpreter")
    try:
        flat = flattened(step)
        right = _by_calls(flat, values, gpu, like=runs[0])
        if _draws_otherwise(flat, right, runs):
            return {"detail": "it was only run, since it draws other random numbers call by call"}
        found = _difference(flat, values, gpu, right, runs)
        found = found or _unmoved_statistics(flat, values, runs[0], is_made_up)
    except NotReplayableError as error:
        return {"detail": f"it was only run, since {error}"}
    except Exception:  # each call has its own verdict, and MXNet's words may quote the job's values
        references.forget_errors()
        return {"detail": "it was only run, since it cannot be made call by call"}
    return {"detail": f"right against {_AGAINST}", **(found or {})}


def _binds_twice(step: Step, node: Node) -> bool:
    """Return whether it is an executor that trains one array under two names."""
    trained = [at for kind, at in node.inputs if kind == ENTERING and step.inputs[at].tensor.gradient]
    return bool(node.block and node.block.is_executor and len(set(trained)) < len(trained))


def _draws_otherwise(step: Step, right: _Results, runs: List[_Results]) -> bool:
    """Return whether it is random, and one seed gives other results. A graph may draw in another order."""
    calls = (node.call for node in step.nodes if node.call.attributes.get("p") != "0")
    return any(table.lookup(call.operator).is_random(call) for call in calls) and not all(
        numpy.allclose(run[part], right[part], rtol=1e-5, atol=0)
        for run in runs
        for part in right
        if part.kind == "result"
    )


def _difference(
    step: Step, values: Sequence[Any], gpu: Optional[int], right: _Results, runs: List[_Results]
) -> Optional[Judged]:
    largest = {
        kind: max((_size(each) for part, each in right.items() if part.kind == kind), default=0)
        for kind in {part.kind for part in right}
    }
    dtype = min({each.dtype.name for each in right.values()} & set(STEP_TOLERANCE), default="float32")
    jittered: List[_Results] = []
    for times, run in enumerate(runs, 1):
        for part in (part for part in right if part in run):
            is_added = part.kind == "gradient" and step.inputs[part.at].grad_req == "add"
            scale = times if is_added else 1
            is_settled = scale == 1 and (
                run[part] is right[part] or (times > 1 and run[part] is runs[0][part])
            )
            if is_settled or not numpy.isfinite(right[part]).all():
                continue
            before = values[part.at] if part.kind == "statistics" else 0
            off = norm(run[part].astype("float64") / scale - right[part])
            size = norm(right[part].astype("float64") - before)
            least = STEP_NEGLIGIBLE[dtype] * largest[part.kind] * numpy.sqrt(right[part].size)
            if off <= STEP_TOLERANCE[dtype] * size + least or (part.kind == "statistics" and not size):
                continue
            jittered = jittered or [
                _by_calls(step, _jittered(step, values, dtype, seed), gpu, right) for seed in range(_JITTERS)
            ]
            noise = max(norm(each[part].astype("float64") - right[part]) for each in jittered)
            if not off <= _JITTERS_ALLOWED * noise and numpy.isfinite(noise):
                error = off / (size or off)
                how = f"{error:.0%} off" if error < 100 else "far off"
                when = (
                    f" with grad_req='add', after {times} passes"
                    if is_added and times > 1
                    else " in the second pass" * (times > 1)
                )
                return {"wrong": f"{_title(step, part)} is {how}{when}, against {_AGAINST}", "error": error}
    return None


def _unmoved_statistics(
    step: Step, values: Sequence[Any], run: _Results, is_made_up: bool
) -> Optional[Judged]:
    """Look for a layer in training whose running statistics stand still, as on the CPU without a gradient."""
    fed = gradient_paths.fed_nodes(step)
    for position, mean in _running_means(step) if step.has_backward else ():
        node = step.nodes[position]
        attributes, part = node.call.attributes, _Part("statistics", mean)
        if float(attributes.get("momentum", 0.9)) == 1 or is_on(attributes, "use_global_stats"):
            continue
        is_training = node.call.train and node.is_recorded
        if not is_training or (run[part] != values[mean]).any() or position in fed:
            continue
        said = f"{_title(step, part)} never moves in training, since no gradient passes through that layer"
        # Statistics that a frozen layer has learnt before are still of use.
        is_unlearnt = not values[mean].any() and (not is_made_up or is_on(attributes, "fix_gamma"))
        return {"wrong": said, "symptom": "statistics"} if is_unlearnt else {"undecided": said}
    return None


def _running_means(step: Step) -> Iterator[Tuple[int, int]]:
    """Yield the position of each call that has running statistics, and which input its mean is."""
    for position, node in enumerate(step.nodes):
        if table.has(node.call.operator, Trait.RUNNING_STATISTICS) and node.inputs[-2][0] == ENTERING:
            yield position, node.inputs[-2][1]


def _by_calls(step: Step, values: Sequence[Any], gpu: Optional[int], like: _Results) -> _Results:
    mx.random.seed(0)
    done = Interpreter(step, values, gpu).run()
    gradients = {at: array for (kind, at), array in done.gradients.items() if kind == ENTERING}
    entered = [done.arrays[ENTERING, at] for at in range(len(values))]
    return _read(step, [done.arrays[head.source] for head in done.step.heads], gradients, entered, like)


def _read(
    step: Step, heads: Sequence[Any], gradients: Dict[int, Any], inputs: Sequence[Any], like: _Results
) -> _Results:
    """Copy what is compared, or share it with `like`. Running statistics are vectors that get no gradient."""
    c_api.use_numpy_shapes(True)
    arrays = {_Part("result", at): each for at, each in enumerate(heads)}
    arrays.update((_Part("gradient", at), each) for at, each in gradients.items())
    for at, (array, (tensor, _)) in enumerate(zip(inputs, step.inputs)):
        if len(tensor.shape) == 1 and not tensor.gradient and tensor.storage == "default":
            arrays[_Part("statistics", at)] = array
    copies = ((part, array.asnumpy()) for part, array in arrays.items())
    return {
        part: like[part] if numpy.array_equal(like.get(part, ()), own) and own.size else own
        for part, own in copies
    }


def _jittered(step: Step, values: Sequence[Any], dtype: str, seed: int) -> List[Any]:
    random = numpy.random.RandomState(seed)

    def moved(each: Any) -> Any:
        if isinstance(each, tuple) or each.dtype.kind != "f":
            return each
        may_be_ids = (each == numpy.round(each)).all()
        return each if may_be_ids else jitter(each, _JITTER[dtype], random).astype(each.dtype)

    return list(map(moved, values))


def _size(values: Any) -> float:
    size = norm(values.astype("float64"))
    size = size if numpy.isfinite(size) else norm(numpy.nan_to_num(values.astype("float64")))
    return size / float(numpy.sqrt(max(1, values.size)))


def _title(step: Step, part: _Part) -> str:
    """Name a part by the call that makes it, or that is the first to take it."""
    if part.kind == "result":
        position = step.heads[part.at].source[0]
        return f"the result of {step.nodes[position].call.label}" if position != ENTERING else "the result"
    node = next(node for node in step.nodes if (ENTERING, part.at) in node.inputs)
    slot, names = node.inputs.index((ENTERING, part.at)), c_api.describe(node.call.operator).inputs
    name = names[slot] if slot < len(names) else f"input {slot + 1}"
    return f"{'the gradient of ' * (part.kind == 'gradient')}{name} in {node.call.label}"


def _without_dropout(step: Step) -> Step:
    """Return the step with no value dropped, since the two ways would not draw the same masks."""

    def kept(operator: str, attributes: Dict[str, str]) -> Dict[str, str]:
        drops = table.has(operator, Trait.KNOWS_MODE) and table.lookup(operator).is_random(
            Call(operator, attributes, train=True)
        )
        return (
            {**attributes, "p": "0"} if drops and "p" in c_api.describe(operator).attributes else attributes
        )

    def calmed(node: Node) -> Node:
        if node.block is None:
            return node._replace(
                call=node.call._replace(attributes=kept(node.call.operator, node.call.attributes))
            )
        symbol = json.loads(node.block.symbol)
        for each in symbol["nodes"]:
            each["attrs"] = kept(each["op"], each.get("attrs", {}))
        return node._replace(block=node.block._replace(symbol=json.dumps(symbol)))

    return step._replace(nodes=tuple(map(calmed, step.nodes)))
