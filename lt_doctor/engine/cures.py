"""The cures that could help a fault, each made for that very call. A run says which of them do."""

from __future__ import annotations

from ..report import ProbeResult, Remedy
from ..report.facts import feature
from ..rules import faults, sizes
from ..shell import Joined, Verbatim
from ..worker.operators import domains
from ..worker.spec.call import Call, Spelling, literal, source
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
# A cure of a rehearsed probe in any other case would make billions of elements in real memory.
_CURABLE_CASES = ("call", "long_sum", "float16", "workspace")
_CAST_LAYER = 'layer.cast("{wide}")  # once\ny = layer(x.astype("{wide}")).astype("{own}")'
_INSTANCE_NORM = """\
centred = x - x.mean(axis={axes}, keepdims=True)
scaled = centred / nd.sqrt(centred.square().mean(axis={axes}, keepdims=True) + {epsilon})
y = scaled * gamma.reshape({shape}) + beta.reshape({shape})"""


def candidates(pool: WorkerPool, trial: Trial, fault: ProbeResult) -> list[tuple[Cure, Remedy]]:
    """Return each with the remedy that a report shows for it, the likeliest first."""
    if sizes.is_build_limit(fault, pool.facts) and not (trial.is_users_call and fault.outcome != "refused"):
        return []
    if not trial.is_rehearsed:
        found = [(cure, remedy(cure)) for cure in trial.probe.cures]
    elif trial.probe.case in _CURABLE_CASES:
        call = pool.ask("rehearsal.requests.named", {"call": rehearsal.call_of(pool, trial)}).value
        found = [
            (cure, remedy(cure, cure.code(call))) for cure in (_for_a_call(call, fault.cause) if call else ())
        ]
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
    if cause == faults.SHAPE_MISMATCH.id:
        return []
    if cause == faults.PRECISION_INDEX.id:
        return _for_indices(call)
    if cause == sizes.WORKSPACE.id:
        return _in_slices(call)
    is_a_sum, dtype = cause == faults.PRECISION_ACCUMULATION.id, domains.data_dtype(call)
    cures: list[Cure] = (
        [SAFE_ACCUMULATION] if is_a_sum and (dtype == "float16" or call.operator == "norm") else []
    )
    if dtype != "float64" and cause != sizes.OVERFLOW.id:
        wide = "float32" if dtype in ("float16", "int8", "uint8", "bool") else "float64"
        cures += _rewritten(call, dtype, wide) or [_cast(f"Compute it in {wide}.", call, wide)]
    if not is_a_sum and cause != faults.CALL_UNSUPPORTED.id:
        cures += _in_slices(call)
    return [*cures, WITHOUT_ONEDNN]


def _cast(text: str, call: Call, dtype: str) -> Cast:
    slots = tuple(slot for slot in range(len(call.inputs)) if not domains.counts(call, slot))
    return Cast(text, dtype, slots, "" if domains.returns_positions(call, 0) else domains.data_dtype(call))


def _in_slices(call: Call) -> list[Cure]:
    batch = call.inputs[0].shape[:1] if call.inputs else ()
    parameters = ("weight", "bias", "gamma", "beta", "moving_mean", "moving_var")
    slots = tuple(
        at for at, each in enumerate(call.inputs) if each.shape[:1] == batch and each.name not in parameters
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
    if call.operator in ("topk", "argsort"):
        return [OtherAttributes("Ask for integer indices.", {"dtype": "int32"})]
    axis, data = domains.searched_axis(call), call.inputs[0]
    attributes = {"axis": str(axis), "k": "1", "dtype": "int32", "is_ascend": str("argmin" in call.operator)}
    keeps_the_axis = axis is None or domains.is_on(call, "keepdims") or len(data.shape) == 1
    spelling = Spelling("nd.topk", part="" if keeps_the_axis else f".squeeze({axis})")
    topk = OtherCall(
        "Ask topk for integer indices.", Call("topk", attributes, call.inputs, spelling=spelling)
    )
    is_short = domains.length_along(call, axis) <= DTYPES["float32"].exact_up_to
    wide = "float32" if data.dtype == "float16" and is_short else "float64"
    cast = _cast(f"Search in {wide}.", call, wide)
    return [cast] if call.spelling.numpy_mode else [topk, cast]


def _rewritten(call: Call, own: str, wide: str) -> list[Cure]:
    """Return what takes the place of a cast of the arguments, where that will not do."""
    if call.operator == "BatchNorm":
        # It updates its statistics in place, so they must not be copies.
        text = f"Compute this layer in {wide}. Its input has to be cast too, and its output cast back."
        return [_cast(text, call, wide)._replace(script=_CAST_LAYER.format(wide=wide, own=own))]
    if call.operator == "InstanceNorm" and own == "float32":  # it has no float64 kernel
        ndim = len(call.inputs[0].shape)
        details = {"axes": tuple(range(2, ndim)), "shape": (1, -1, *[1] * (ndim - 2))}
        script = _INSTANCE_NORM.format(epsilon=literal(call.attributes.get("eps", "0.001")), **details)
        return [
            OtherCall("Normalise with `mean`, which keeps a long sum right.", call.spelled(script=script))
        ]
    if call.operator == "SoftmaxActivation":  # nor has this
        by_channel = call.attributes.get("mode") == "channel"
        script = "y = nd.softmax(x, axis=1)" if by_channel else "y = nd.softmax(x.flatten()).reshape_like(x)"
        return [OtherCall("Use nd.softmax instead.", call.spelled(script=script))]
    return []
