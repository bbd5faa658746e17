"""Cures for a user's call: which could help, and each as the code to paste."""

from __future__ import annotations

from ...worker.operators import domains
from ...worker.spec.call import Call, Spelling, literal
from ...worker.spec.probe import WITHOUT_ONEDNN, Cure
from ...worker.spec.tensor import DTYPES

_SAFE_ACCUMULATION = Cure(
    "Have MXNet keep its sums in a wider dtype.", environment={"MXNET_SAFE_ACCUMULATION": "1"}
)
_CAST_LAYER = 'layer.cast("{wide}")  # once\ny = layer(x.astype("{wide}")).astype("{own}")'
_INSTANCE_NORM = """\
centred = x - x.mean(axis={axes}, keepdims=True)
scaled = centred / nd.sqrt(centred.square().mean(axis={axes}, keepdims=True) + {epsilon})
y = scaled * gamma.reshape({shape}) + beta.reshape({shape})"""


def candidates(call: Call, cause: str) -> list[Cure]:
    """For a call with its names. The likeliest come first; a run says which of them help."""
    if cause in ("shape.mismatch", "build.int32-sizes"):
        return []
    if cause == "precision.index":
        return _for_indices(call)
    cures = []
    dtype = own_dtype(call)
    if cause == "precision.accumulation" and dtype == "float16":
        cures.append(_SAFE_ACCUMULATION)
    if cause != "size.workspace" and dtype != "float64":
        wide = "float32" if dtype in ("float16", "int8", "uint8", "bool") else "float64"
        cures += _rewritten(call, dtype, wide) or [Cure(f"Compute it in {wide}.", cast=wide)]
    if cause not in ("call.unsupported", "precision.accumulation") and call.inputs and call.inputs[0].shape:
        slices = min(8, call.inputs[0].shape[0])
        cures += [Cure("Call it on slices of the batch.", slices=slices)] if slices > 1 else []
    return cures if cause == "size.workspace" else [*cures, WITHOUT_ONEDNN]


def code(call: Call, cure: Cure) -> str | None:
    """Python that makes the cured call on the inputs' names. None for a cure that is only a setting."""
    if cure.environment:
        return None
    cured = cure.applied_to(call)
    if cured.spelling.script:
        return cured.spelling.script
    attributes = dict(cured.attributes)
    arguments = [_argument(cured, slot, cure) for slot in range(len(cured.inputs))]
    casts_data = cure.cast is not None and DTYPES[cure.cast].is_float
    returns_positions = domains.returns_positions(call, 0)
    if casts_data and attributes.get("dtype") in DTYPES and not returns_positions:
        attributes["dtype"] = str(cure.cast)
    arguments += [f"{name}={literal(value)}" for name, value in attributes.items()]
    made = f"{cured.spelling.function}({', '.join(arguments)}){cured.spelling.part}"
    if casts_data and not returns_positions:
        made += f'.astype("{own_dtype(call)}")'
    if cure.slices:
        length = call.inputs[0].shape[0]
        step = -(-length // cure.slices)
        join = "np.concatenate(parts)" if cured.spelling.numpy_mode else "nd.concat(*parts, dim=0)"
        slices = f"[slice(at, min(at + {step}, len(x))) for at in range(0, len(x), {step})]"
        return f"slices = {slices}\nparts = [{made} for part in slices]\ny = {join}"
    return f"y = {made}"


def as_tried(call: Call, cure: Cure) -> Call:
    """A layer has parameters of its own, so only the data's gradient is there to judge."""
    if not (cure.instead and cure.instead.operator == "BatchNorm"):
        return call
    data, *parameters = call.inputs
    return call._replace(
        inputs=(data._replace(gradient="default"), *(p._replace(gradient=None) for p in parameters))
    )


def _argument(call: Call, slot: int, cure: Cure) -> str:
    tensor, api = call.inputs[slot], "np" if call.spelling.numpy_mode else "nd"
    if cure.slices and tensor.shape[:1] == call.inputs[0].shape[:1] and not _is_parameter(call, slot):
        return f"{tensor.name}[part]"
    if cure.cast is None or DTYPES[cure.cast].is_float == domains.counts(call, slot):
        return tensor.name
    if DTYPES[cure.cast].is_float:
        return f'{tensor.name}.astype("{cure.cast}")'
    return f'{api}.array(ids, dtype="{cure.cast}")'


def _is_parameter(call: Call, slot: int) -> bool:
    return call.inputs[slot].name in ("weight", "bias", "gamma", "beta", "moving_mean", "moving_var")


def own_dtype(call: Call) -> str:
    """That of its data, and not of its indices."""
    data = (tensor.dtype for slot, tensor in enumerate(call.inputs) if not domains.counts(call, slot))
    dtype = next(data, call.attributes.get("dtype", ""))
    return dtype if dtype in DTYPES else "float32"


def _for_indices(call: Call) -> list[Cure]:
    if any(domains.counts(call, slot) for slot in range(len(call.inputs))):
        return [
            Cure(
                "Keep the ids in an integer dtype from the start: a float has already lost them.",
                cast="int64",
            )
        ]
    if call.operator in ("topk", "argsort"):
        return [Cure("Ask for integer indices.", attributes={"dtype": "int32"})]
    axis = domains.searched_axis(call)
    attributes = {"axis": str(axis), "k": "1", "dtype": "int32", "is_ascend": str("argmin" in call.operator)}
    part = (
        ""
        if axis is None or domains.is_on(call, "keepdims") or len(call.inputs[0].shape) == 1
        else f".squeeze({axis})"
    )
    topk = Call("topk", attributes, call.inputs, spelling=Spelling("nd.topk", part=part))
    wide = (
        "float32"
        if call.inputs[0].dtype == "float16" and domains.length_along(call, axis) <= 2**24
        else "float64"
    )
    cast = Cure(f"Search in {wide}.", cast=wide)
    return [cast] if call.spelling.numpy_mode else [Cure("Ask topk for integer indices.", instead=topk), cast]


def _rewritten(call: Call, own: str, wide: str) -> list[Cure]:
    """Where a cast of the arguments will not do."""

    def instead(text: str, script: str) -> list[Cure]:
        return [Cure(text, instead=call.spelled(script=script))]

    if call.operator == "BatchNorm":
        # It updates its statistics in place, so they must not be copies.
        text = f"Compute this layer in {wide}. Its input has to be cast too, and its output cast back."
        return instead(text, _CAST_LAYER.format(wide=wide, own=own))
    if call.operator == "InstanceNorm" and own == "float32":  # it has no float64 kernel
        ndim = len(call.inputs[0].shape)
        details = {"axes": tuple(range(2, ndim)), "shape": (1, -1, *[1] * (ndim - 2))}
        script = _INSTANCE_NORM.format(epsilon=literal(call.attributes.get("eps", "0.001")), **details)
        return instead("Normalise with `mean`, which keeps a long sum right.", script)
    return []
