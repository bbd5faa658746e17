"""Faults that no build flag shows."""

from __future__ import annotations

from .cause import Family

_ANOTHER_WAY = (
    "Reach the same result by another operator or in another dtype, or use another release of MXNet."
)

FAMILY = Family()

SHAPE_MISMATCH = FAMILY.cause(
    "shape.mismatch",
    "Two shapes do not match",
    "An argument has another shape than the operator needs. This is no overflow, however large the numbers, "
    "and INT64_TENSOR_SIZE does not help. Before 2.0.0b1, BatchNorm does not check that its parameters are "
    "as long as its axis, and corrupts the heap instead.",
    ("Give the argument the shape that the operator expects, or name the axis that it belongs to.",),
)
PRECISION_INDEX = FAMILY.cause(
    "precision.index",
    "Indices past 16,777,216 are silently rounded",
    "float32 holds every whole number only up to 2^24. argmax, topk and argsort return indices as floats, "
    "and nd.array, NDArrayIter and Module.bind turn integer ids into float32, so 16,777,217 becomes "
    "16,777,216.",
    (
        'Keep indices in an integer dtype throughout: dtype="int32" or "int64" in nd.array, DataDesc, topk '
        "and argsort.",
    ),
)
PRECISION_ACCUMULATION = FAMILY.cause(
    "precision.accumulation",
    "A long sum is silently wrong",
    "The operator keeps its sum in the data's dtype, where each term is rounded more as the sum grows. In "
    "float16 that shows from a few thousand terms. In float32 it shows from about ten million, as in "
    "BatchNorm's statistics in training, so 2^24 is no safe limit. A sum of integers wraps around.",
    (
        "Compute this layer in a wider dtype if it has one, or else on shorter inputs.",
        "Or keep each sum to 2^21 terms in float32, and 64 in float16.",
    ),
)
SPARSE_DENSIFIED = FAMILY.cause(
    "sparse.densified",
    "Sparse data is silently made dense",
    "An operator without a sparse kernel makes a dense copy, which may be thousands of times as large. "
    "In some releases split_and_load does this to CSR arrays.",
    ("Slice by hand, which keeps CSR: x[start:stop].as_in_context(ctx) for each device.",),
)
CRASH_NATIVE = FAMILY.cause(
    "crash.native",
    "MXNet crashes in native code",
    "The process dies by a segmentation fault or an abort, which Python cannot catch.",
    (_ANOTHER_WAY,),
)
RESULT_WRONG = FAMILY.cause(
    "result.wrong",
    "MXNet computes wrong numbers",
    "An operator's result, or a whole step's, is not what its formula gives, and no error says so. Some "
    "kernels are wrong only for certain attributes or shapes. `probe --find-limit` shows if size matters.",
    (_ANOTHER_WAY,),
)
CALL_UNSUPPORTED = FAMILY.cause(
    "call.unsupported",
    "This MXNet cannot make this call at any size",
    "The operator fails on small tensors too, with these attributes, dtypes or axes. Often it has no "
    "kernel for the dtype, or its backward pass is missing. In a log, the script may also have asked "
    "for something that MXNet does not allow.",
    (_ANOTHER_WAY,),
)
CRASH_ZERO_SIZE = FAMILY.cause(
    "crash.zero-size",
    "MXNet crashes on an empty array",
    "A kernel divides by the length of an axis that is 0, or reads from an array that holds nothing. The "
    "process dies, often of a floating-point exception (SIGFPE). Typical sources are a last batch, "
    "or a selection, that holds nothing.",
    ("Skip the call where an array has no elements: test `x.size == 0` first.",),
)
