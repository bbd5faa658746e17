"""What only a live job shows, and needs no rehearsal."""

from __future__ import annotations

from typing import Iterator

from ...facts import memory
from ...patient import footprint
from ...report import Finding, Remedy
from ...rules.faults import PRECISION_INDEX, SHAPE_MISMATCH, SPARSE_DENSIFIED
from ...rules.gpu import FORK
from ...rules.memory import HOST
from ...units import MIB, format_bytes, format_shape
from ...worker.guard_messages import Message
from ...worker.operators import table
from ...worker.operators.entry import Trait
from ...worker.spec.tensor import DTYPES, Shape, Tensor

DENSE_WARNING_BYTES = 16 * MIB  # a smaller dense copy is not worth a word
_LARGE_RESULT_BYTES = 256 * MIB
_KEEP_WHOLE_NUMBERS = (
    'Give the array a dtype that holds them, as in nd.array(x, dtype="int64"), or subtract an offset first.'
)
_KEEP_IDS = (
    'Keep the ids in integers from the file on: dtype="int64" in numpy.loadtxt, CSVIter and nd.array. '
    "To cast them back later does not undo the rounding.",
    'For a Module, give NDArrayIter an nd.array(ids, dtype="int32"), and any DataDesc that dtype. '
    "An output layer's labels must have the dtype of its scores, so there cast the scores to a wider float.",
)


def rounded_ids(message: Message) -> Finding:
    """Return a warning, since they may be prices or times. It is an error once they are used as indices."""
    dtype, stored = message["dtype"], f"{message['stored']:,.0f}"
    limit = f"{dtype} holds every whole number only up to {DTYPES[dtype].exact_up_to:,}."
    rounding = (
        f"{message['rounded_at']}: {message['given']:,} becomes {stored}"
        if "given" in message
        else "The rounding was not seen, so it was done before MXNet had them, or by a data iterator."
    )
    if "used_at" not in message:
        return PRECISION_INDEX.finding(
            severity="warning",
            subject="array",
            summary=f"Whole numbers are silently rounded to {dtype} on their way into MXNet",
            evidence=[rounding, limit],
            remedies=[Remedy(_KEEP_WHOLE_NUMBERS)],
        )
    operator, place = table.subject(message["operator"]), message["used_at"]
    if "count" in message:
        gaps = f"{message['count']} different ids past that range, and each is a number that {dtype} holds"
        return PRECISION_INDEX.finding(
            severity="warning",
            subject="array",
            summary=f"Ids seem to have been rounded to {dtype}, and cast back to integers",
            evidence=[
                limit,
                f"{place['words']}: {operator} was given {gaps}. Smaller ids have no such gaps.",
            ],
            remedies=[Remedy(_KEEP_IDS[0])],
            places=[place["name"]],
        )
    return PRECISION_INDEX.finding(
        subject="array",
        summary=f"Integers that {dtype} has rounded are used as indices",
        evidence=[f"{place['words']}: {operator} is given {stored} as an index", rounding, limit],
        remedies=map(Remedy, _KEEP_IDS),
        places=[place["name"]],
    )


def misfit_head_gradient(message: Message) -> Finding:
    """Return the finding for a head gradient of another size than its result, which MXNet does not check."""
    head, gradient = (Tensor(shape=tuple(each["shape"]), dtype=each["dtype"]) for each in message["inputs"])
    is_short = gradient.dense_bytes < head.dense_bytes
    sizes = [f"{format_shape(each.shape)} {each.dtype}" for each in (gradient, head)]
    return SHAPE_MISMATCH.finding(
        severity="error" if is_short else "warning",
        basis="observed",
        subject="backward",
        summary=f"The head gradient is too {'small' if is_short else 'large'} for its result",
        evidence=[
            f"{message['where']}: backward() is given {sizes[0]} for a result of {sizes[1]}",
            "MXNet does not broadcast it, and reads past its end."
            if is_short
            else "MXNet uses only a part of it.",
        ],
        remedies=[
            Remedy(
                "Give it the result's shape and dtype.",
                code="y.backward(dy.broadcast_to(y.shape).astype(y.dtype))" if is_short else None,
            )
        ],
    )


def fork_after_gpu(message: Message) -> Finding:
    """Return only a warning, since a child that keeps to the CPU, as most DataLoader workers do, is safe."""
    evidence = [f"{message['where']}: the process forks", f"{message['text']}: it first used the GPU"]
    return FORK.finding(severity="warning", basis="observed", evidence=evidence)


def gpu_in_a_fork(message: Message) -> Finding:
    return FORK.finding(
        severity="error",
        basis="observed",
        summary="A forked process uses the GPU after its parent has",
        evidence=[f"{message['where']}: this call goes to the GPU, in a forked process"],
    )


def densified(operator: str, tensor: Tensor, where: str) -> Iterator[Finding]:
    if tensor.dense_bytes < DENSE_WARNING_BYTES:
        return
    is_grave = tensor.dense_bytes > _usable_bytes()[0]
    yield SPARSE_DENSIFIED.finding(
        severity="error" if is_grave else "warning",
        basis="predicted",
        subject=operator,
        summary=f"{operator} makes its sparse input dense",
        evidence=[
            f"{where}: {tensor.storage} {format_shape(tensor.shape)} "
            f"becomes {format_bytes(tensor.dense_bytes)} ({tensor.dense_bytes:,} bytes)"
        ],
        remedies=[
            Remedy("Use an operator with a sparse kernel here, such as sparse.dot, or sum with axis=0 or 1."),
            *map(Remedy, SPARSE_DENSIFIED.cures),
        ],
    )


def too_large_a_result(call: Message, largest: Shape) -> Iterator[Finding]:
    """Yield an error if the result would not fit even once the job had freed all that it holds."""
    inputs = call["inputs"]
    if call.get("out") or any(
        each["storage"] != "default" or each["shape"] == list(largest) for each in inputs
    ):
        return
    dtype = call["attributes"].get("dtype")
    if dtype not in DTYPES:
        given = (
            ["bool"] if table.has(call["operator"], Trait.COMPARES) else [each["dtype"] for each in inputs]
        )
        dtype = min(given, key=lambda name: DTYPES[name].item_bytes, default="float32")
    result = Tensor(shape=largest, dtype=dtype)
    if result.dense_bytes >= _LARGE_RESULT_BYTES:
        doing = f"{call['where']}: {call['operator']} makes"
        yield from too_large_to_hold(result, doing, freed_bytes=footprint.together([call["pid"]]))


def too_large_to_hold(tensor: Tensor, doing: str, copies: int = 1, freed_bytes: int = 0) -> Iterator[Finding]:
    (usable_bytes, bound_by), needed_bytes = _usable_bytes(), copies * tensor.dense_bytes
    usable_bytes += freed_bytes
    if needed_bytes > usable_bytes:
        yield HOST.finding(
            severity="error",
            basis="predicted",
            summary=f"An array needs {format_bytes(needed_bytes)}, of {format_bytes(usable_bytes)} usable",
            evidence=[
                f"{doing} {format_shape(tensor.shape)} {tensor.dtype}"
                + (", by way of a converted copy in numpy" if copies > 1 else ""),
                f"The limit that binds: {bound_by}.",
            ],
        )


def _usable_bytes() -> tuple[int, str]:
    """Return the free memory and what binds it. Swap counts, so that a job is not stopped for being slow."""
    now = memory.collect()
    return (now["usable_bytes"] or 0) + (now["swap_free_bytes"] or 0), now["bound_by"]
