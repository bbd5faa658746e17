"""The cures that could help a fault, each made for that very call. A run says which of them do."""

from __future__ import annotations

from ..report import ProbeResult, Remedy
from ..report.facts import feature
from ..rules import faults, sizes
from ..shell import Joined, Verbatim
from ..worker.operators import domains, table
from ..worker.operators.common import length_along
from ..worker.operators.entry import Trait
from ..worker.spec.call import Call, source
from ..worker.spec.cure import (
    SAFE_ACCUMULATION,
    WITHOUT_ONEDNN,
    Cast,
    Cure,
    OtherAttributes,
    OtherCall,
    Setting,
    SliceBatch,
)
from ..worker.spec.tensor import DTYPES
from . import rehearsal
from .pool import WorkerPool
from .trial import Trial

_SLICES = 8
_FOR_A_LAYER = ' In Gluon, call cast("float32") on the layer or on the whole model, and cast its input too.'
# A cure of a rehearsed probe in any other case would make billions of elements in real memory.
_CURABLE_CASES = ("call", "long_sum", "float16", "workspace")


def candidates(pool: WorkerPool, trial: Trial, fault: ProbeResult) -> list[tuple[Cure, Remedy]]:
    """Return each with the remedy that a report shows for it, the likeliest first."""
    if sizes.is_build_limit(fault, pool.facts) and not (trial.is_users_call and fault.outcome != "refused"):
        return []
    if not trial.is_rehearsed:
        found = [(cure, remedy(cure)) for cure in trial.probe.cures]
    elif trial.probe.case in _CURABLE_CASES:
        call = pool.ask("rehearsal.requests.named", {"call": rehearsal.call_of(pool, trial)}).value
        cures = _for_a_call(call, fault.cause) if call else []
        if cures and (pool.ask("steps.patches.output_count", {"call": call}).value or 1) > 1:
            cures = [
                each._replace(has_several_outputs=True) if isinstance(each, (Cast, SliceBatch)) else each
                for each in cures
            ]
        found = [(cure, remedy(cure, cure.code(call))) for cure in cures]
    else:
        found = []
    return [
        (cure, shown)
        for cure, shown in found
        if not (isinstance(cure, Setting) and cure.needs and feature(pool.facts, cure.needs) is False)
    ]


def remedy(cure: Cure, code: str | None = None) -> Remedy:
    variables = cure.variables if isinstance(cure, Setting) else {}
    settings = [Joined((Verbatim(f"{name}="), value)) for name, value in variables.items()]
    return Remedy(cure.text, (("export", *settings),) if settings else (), code=code)


def _for_a_call(call: Call, cause: str | None) -> list[Cure]:
    if cause in (faults.SHAPE_MISMATCH.id, faults.CRASH_ZERO_SIZE.id):
        return []
    if cause == faults.PRECISION_INDEX.id:
        return _for_indices(call)
    if cause == sizes.WORKSPACE.id:
        return _in_slices(call)
    is_a_sum, dtype = cause == faults.PRECISION_ACCUMULATION.id, domains.data_dtype(call)
    own = table.lookup(call.operator).cures
    cures: list[Cure] = [SAFE_ACCUMULATION] if is_a_sum and dtype in own.safe_accumulation else []
    cures += filter(None, [own.other_call(call)])
    if is_a_sum and not DTYPES[dtype].is_float:
        return (
            [_cast("Add them up in int64.", call, "int64")._replace(back_to="")] if dtype != "int64" else []
        )
    if dtype != "float64" and cause != sizes.OVERFLOW.id:
        wide = "float32" if dtype in ("float16", "int8", "uint8", "bool") else "float64"
        is_a_layer = dtype == "float16" and table.has(call.operator, Trait.WEIGHTED)
        text = f"Compute it in {wide}.{_FOR_A_LAYER * is_a_layer}"
        cures.append(own.for_values(call, _cast(text, call, wide)))
    if not is_a_sum and cause != faults.CALL_UNSUPPORTED.id:
        cures += _in_slices(call)
    return [*cures, WITHOUT_ONEDNN]


def _cast(text: str, call: Call, dtype: str) -> Cast:
    # Labels in float16 go with their data, since a loss may demand one dtype of both.
    slots = tuple(
        slot
        for slot, each in enumerate(call.inputs)
        if not domains.counts(call, slot) or each.dtype == "float16"
    )
    return Cast(text, dtype, slots, "" if domains.returns_positions(call, 0) else domains.data_dtype(call))


def _in_slices(call: Call) -> list[Cure]:
    batch = call.inputs[0].shape[:1] if call.inputs else ()
    slots = tuple(
        at
        for at, each in enumerate(call.inputs)
        if each.shape[:1] == batch and each.name not in domains.PARAMETERS
    )
    return (
        [SliceBatch("Call it on slices of the batch.", min(_SLICES, *batch), slots)] if batch > (1,) else []
    )


def _for_indices(call: Call) -> list[Cure]:
    if any(domains.counts(call, slot) for slot in range(len(call.inputs))):
        ids = f'{"np" if call.spelling.numpy_mode else "nd"}.array(ids, dtype="int64")'
        inputs = (
            each._replace(name=ids) if domains.counts(call, at) else each
            for at, each in enumerate(call.inputs)
        )
        text = "Keep the ids in an integer dtype from the start: a float has already lost them."
        return [OtherCall(text, call.spelled(script=source(call._replace(inputs=tuple(inputs)))))]
    if not domains.returns_positions(call, 0) and not domains.returns_positions(call, 1):
        wider = (OtherAttributes(f"Count in {dtype}.", {"dtype": dtype}) for dtype in ("int64", "float64"))
        return (
            list(wider)
            if "dtype" in call.attributes or not call.inputs
            else [_cast("Count in float64.", call, "float64")._replace(back_to="")]
        )
    is_short = length_along(call, domains.searched_axis(call)) <= DTYPES["float32"].exact_up_to
    wide = "float32" if DTYPES[call.inputs[0].dtype].item_bytes < 4 and is_short else "float64"
    return table.lookup(call.operator).cures.for_positions(call, _cast(f"Search in {wide}.", call, wide))
