"""The body of a rehearsal's repro script. A worker writes it, since it depends on this MXNet's kernels."""

from typing import Any, List, NamedTuple, Optional

import numpy

from ...judge import compare, data, directions, slopes
from ...judge.data import Recipe
from ...operators import domains, sampling, small, table
from ...spec.call import Call
from ...spec.script import assemble
from ...spec.tensor import DTYPES, Tensor
from ..script_call import MXNET_BYTES, run_arguments, run_function, shapes_of
from . import gradients, inputs, opinion, references, resizing
from .requests import named
from .running import Placement, Stage

_FILLED = """\
def filled(shape, dtype, period, marks):
    values = numpy.resize(period.astype(dtype), int(numpy.prod(shape, dtype="int64")))
    values[list(marks)] = list(marks.values())
    return values.reshape(shape)"""
_CHECK = """\
def check(name, got, right, terms, exact):
    \"\"\"Wrong is over 1% off. A sum that cancels is judged against the size of its terms.\"\"\"
    most = 1 if got.dtype == bool else (numpy.finfo if got.dtype.kind == "f" else numpy.iinfo)(got.dtype).max
    held = numpy.abs(right) <= (numpy.inf if exact else most)
    got, right = got[held].astype("float64"), right[held].astype("float64")
    size = max(numpy.sqrt(numpy.mean(right**2)) if held.any() else 0, terms)
    off = numpy.abs(got - right)
    if held.any() and not (off.max() < exact if exact else numpy.sqrt(numpy.mean(off**2)) <= size / 100):
        at = numpy.argmax(numpy.nan_to_num(off) + numpy.isnan(off) * 1e300)
        sys.exit(f"{name}: expected {right[at]:.9g}, got {got[at]:.9g}")
    return size"""
_LOOP = """\
terms = {{}}
for data in (positive, centred):
    values, heads = data()
    got = run(values, heads, {arguments})"""
_JUDGE = """\
    right = run(values, heads, {arguments})
    for at, (name, exact) in enumerate({parts}):
        if right[at] is not None:
            terms[at] = check(name, got[at], right[at], terms.get(at, 0), exact) / 4"""
_SLOPE = """\
def forward(values, heads=None):
    return run(values, heads, {arguments})


values = [jittered(each, at) if at in {trained} else each for at, each in enumerate(data()[0])]
heads = random_heads(forward(values), {counted})
gradient = forward(values, dict(enumerate(heads)))[len(heads) + {trained}.index({slot})]
error = slope_error(forward, values, heads, {slot}, gradient)
if error:
    sys.exit(f"{name}.grad is {{error:.0%}} off the slope of the forward pass")"""
_WITNESS = """\
values, heads = data()
got = run(values, heads, {arguments})[{part}].astype("float64")
# `right` is what the operator's formula gives in NumPy, in float64.
got, right = {number}, {right!r}
if not abs(got - right) < {allowed:.3g}:
    sys.exit(f"{title}: expected {{right:.9g}}, got {{got:.9g}}")"""
_TINY_ELEMENTS = 2**14
_SETS = {"positive": inputs.POSITIVE, "centred": inputs.CENTRED}


class _Body(NamedTuple):
    """The part of a script that makes the data, and judges the result."""

    call: Call
    carried: List[Any]  # the functions that it calls
    sections: List[str]
    copies: int  # how many of each tensor it holds at most
    reads_inputs: bool = False  # after the call


def write(call: Call, judged: bool, gpu: Optional[int]) -> str:
    """Return the script. Without `judged` it only makes the call, which is enough for an error or a crash."""
    call, body = named(call), None
    if judged:
        slope_mismatch = gradients.slope_mismatch(call)
        body = _against_the_slope(slope_mismatch) if slope_mismatch else _against_its_formula(call, gpu)
    call, carried, sections, copies, reads_inputs = body or _against_a_reference(call, judged)
    trained = inputs.trained_slots(call)
    run = run_function(call, trained, call.train and not call.predicts, reads_inputs)
    tensors = (*call.inputs, *(resizing.outputs_of(call) or ()))
    needs_bytes = MXNET_BYTES + sum(each.dense_bytes for each in tensors) * (2 if trained else 1) * copies
    title = call.operator + " in training" * call.train
    return assemble(call, title, shapes_of(call), needs_bytes, carried, [_FILLED, run, *sections], gpu)


def _against_its_formula(call: Call, gpu: Optional[int]) -> Optional[_Body]:
    """Return the script of a fault that NumPy shows: when the call is tiny if it can, or at its own shape."""
    if table.lookup(call.operator).is_random(call) or any(each.storage != "default" for each in call.inputs):
        return None
    # A long sum is set against float64, so that its script still holds with other sizes.
    own = [] if small.has_a_long_sum(call) else [sampling.with_few_samples(call), call]
    for each in (resizing.shrunk(call, _TINY_ELEMENTS), *own):
        if sampling.samples(each) or not sampling.fits_numpy(each, resizing.largest(each).elements):
            continue
        for data_set in _SETS.values():
            with numpy.errstate(all="ignore"):
                witness = opinion.witness(each, data_set, gpu) if references.runs(each, data_set) else None
            if witness:
                return _with_a_witness(each, data_set, witness)
    return _at_its_worst_place(call, gpu) if references.has_formulas(call) else None


def _at_its_worst_place(call: Call, gpu: Optional[int]) -> _Body:
    """Return the script of a call that has no float64 kernel to be set against."""
    found = []
    for data_set in _SETS.values():
        with Stage(call, data_set, Placement(gpu)) as stage, numpy.errstate(all="ignore"):
            got = stage.run_as(call)
            for at, (part, right) in enumerate(zip(got.parts, references.by_formula(stage, got).values)):
                error, is_wrong, worst, _, size = compare.compare(part.values, right, part.tensor.dtype)
                # Where it is right here, the script still tests for a gross error.
                value = part.values[worst] if is_wrong else right[worst] + max(size, abs(right[worst])) / 5
                witness = opinion.Witness("output", at, int(part.positions[worst]), value, right[worst])
                found.append((error, data_set, witness))
    return _with_a_witness(call, *max(found, key=lambda each: each[0])[1:])


def _with_a_witness(call: Call, data_set: inputs.DataSet, witness: opinion.Witness) -> _Body:
    used: List[Any] = [data.normal]
    values = _data("data", call, resizing.outputs_of(call) or [], data_set, used)
    kind, at, place, got, right = witness
    part, number, title = at, f"got.ravel()[{place}]", f"result {at}, at {place}"
    if kind == "input":
        part, title = at - len(call.inputs), f"{call.inputs[at].name} after the call, at {place}"
    elif kind == "gradient":
        trained = inputs.trained_slots(call)
        part, title = trained.index(at) - len(trained), f"{call.inputs[at].name}.grad along a direction"
        number = f"(got * direction(values[{at}], {place})).sum()"
        used.append(directions.direction)
    steps = _WITNESS.format(
        arguments=run_arguments(call),
        part=part,
        number=number,
        right=float(right),
        allowed=abs(got - right) / 2 if numpy.isfinite(got) else 1 + abs(right),
        title=title,
    )
    return _Body(call, used, [values, steps], copies=4, reads_inputs=kind == "input")


def _against_the_slope(slope_mismatch: gradients.SlopeMismatch) -> _Body:
    twin, used = slope_mismatch.twin, [data.normal, slopes.jittered, slopes.random_heads, slopes.slope_error]
    values = _data("data", twin, [], slope_mismatch.data_set, used)
    steps = _SLOPE.format(
        arguments=run_arguments(twin),
        trained=inputs.trained_slots(twin),
        counted=gradients.counted_outputs(twin),
        slot=slope_mismatch.slot,
        name=twin.inputs[slope_mismatch.slot].name,
    )
    return _Body(twin, used, [values, steps], copies=8)


def _against_a_reference(call: Call, judged: bool) -> _Body:
    outputs, trained = resizing.outputs_of(call) or [], inputs.trained_slots(call)
    used: List[Any] = [data.normal]
    sets = [_data(name, call, outputs, each, used) for name, each in _SETS.items()]
    has_a_reference = judged and outputs and not table.lookup(call.operator).is_random(call)
    twin = references.wide_twin(call) if has_a_reference else None
    loop = _LOOP.format(arguments=run_arguments(call))
    if twin is None:
        return _Body(call, used, [*sets, loop], copies=2)
    parts = [(each.name, _exactness(call, each, at)) for at, each in enumerate(outputs)]
    has_heads = any(DTYPES[each.dtype].is_float for each in outputs)
    parts += [(f"{call.inputs[slot].name}.grad", 0) for slot in trained if has_heads]
    steps = "\n".join([loop, _JUDGE.format(arguments=run_arguments(twin), parts=parts)])
    return _Body(call, used, [_CHECK, *sets, steps], copies=8)


def _data(name: str, call: Call, outputs: List[Tensor], data_set: inputs.DataSet, used: List[Any]) -> str:
    def filled(tensor: Tensor, recipe: Recipe) -> str:
        used.append(recipe.maker)
        arguments = ", ".join(f"{key}={value!r}" for key, value in recipe.arguments.items())
        return (
            f"filled({tensor.shape}, {tensor.dtype!r}, {recipe.maker.__name__}({arguments}), {recipe.marks})"
        )

    lines = [f"def {name}():", "    values = ["]
    for slot, tensor in enumerate(call.inputs):
        exact = tensor._replace(dtype="int64") if domains.counts(call, slot) else tensor
        lines.append(f"        {filled(exact, inputs.recipe(call, slot, data_set))},  # {tensor.name}")
    heads = [
        f"{at}: {filled(output, inputs.head_recipe(output, data_set))}"
        for at, output in enumerate(outputs)
        if inputs.trained_slots(call) and DTYPES[output.dtype].is_float
    ]
    return "\n".join([*lines, "    ]", f"    return values, {{{', '.join(heads)}}}"])


def _exactness(call: Call, output: Tensor, at: int) -> int:
    """Return what a position or an integer has to be off by less than, or 0 for a float."""
    return int(domains.returns_positions(call, at) or not DTYPES[output.dtype].is_float)
