"""Sizes that do not fit 32 bits: the build's limit, and overflows."""

from __future__ import annotations

from ..report import Facts, Finding, ProbeResult, Remedy
from ..report.facts import has_int64
from ..units import INT32_MAX_ELEMENTS
from .cause import Family
from .install import building, wheels

_STAY_UNDER = (
    f"Keep every tensor, intermediates and sparse shapes too, at {INT32_MAX_ELEMENTS:,} elements or fewer: "
    "use a smaller batch, or leave the data in numpy and convert a slice at a time. "
    "Joining smaller chunks is no cure, since the result is as large."
)
_SLICE = "Call the operator on slices that are each under 2^31 elements, and combine the results yourself."


FAMILY = Family()

INT32_SIZES = FAMILY.cause(
    "build.int32-sizes",
    f"This build cannot hold a tensor of more than {INT32_MAX_ELEMENTS:,} elements",
    "MXNet was built without INT64_TENSOR_SIZE, so it counts elements in 32 bits. From 1.6 it refuses most "
    "larger tensors; older releases, and some intermediates of a graph, overflow instead.",
    (_STAY_UNDER, wheels.INT64_WHEEL, building.REBUILD),
)
OVERFLOW = FAMILY.cause(
    "size.overflow",
    "A size or an index overflows 32 bits",
    "An element count or an index past 2^31 is kept in a 32-bit integer. It shows as a negative or shrunken "
    "size in an error, an unwritten tail, a wrong value or a crash. INT64_TENSOR_SIZE does not reach every "
    "operator, nor oneDNN, BLAS or the GPU kernels.",
    (_SLICE,),
)
WORKSPACE = FAMILY.cause(
    "size.workspace",
    "A hidden buffer overflows before any tensor does",
    "The operator sizes its scratch memory in a 32-bit integer, often in bytes, so that wraps while the "
    "tensors are still far below 2^31 elements. It shows as a crash, or as `Failed to allocate CPU Memory` "
    "on a box with plenty. More memory does not help.",
    ("Call the operator on a smaller batch, or on slices of the batch.",),
)


def is_build_limit(result: ProbeResult, facts: Facts) -> bool:
    """Return whether a probe failed because the build counts in 32 bits, rather than through its operator."""
    is_past = result.is_fault and (result.elements or 0) > INT32_MAX_ELEMENTS
    int64 = has_int64(facts)
    return is_past and (int64 is False or (int64 is None and "USE_INT64_TENSOR_SIZE" in result.detail))


def is_workspace_limit(result: ProbeResult) -> bool:
    """Return whether a call's workspace has wrapped. Only then does one that failed have it on record."""
    return result.outcome in ("raised", "crashed") and bool(result.workspace_bytes)


def from_facts(facts: Facts) -> list[Finding]:
    if has_int64(facts) is not False:
        return []
    evidence = ["INT64_TENSOR_SIZE is off."]
    return [INT32_SIZES.finding(severity="warning", evidence=evidence, remedies=int32_remedies(facts))]


def int32_remedies(facts: Facts) -> list[Remedy]:
    return [Remedy(_STAY_UNDER), wheels.int64_wheel(facts), building.with_int64(facts)]


def overflow_remedies(facts: Facts) -> list[Remedy]:
    """Return the advice, which never tells someone with INT64 on to turn it on."""
    if has_int64(facts):
        return [Remedy(f"INT64_TENSOR_SIZE is on already, and does not reach this operator. {_SLICE}")]
    return int32_remedies(facts)


def wrapped_count(first: int, second: int) -> int | None:
    """Return the true size, if one number is the other cut to 32 bits (signed, unsigned or sign-extended)."""
    cut, whole = sorted(n - 2**64 if 2**63 <= n < 2**64 else n for n in (first, second))
    if first == second or (whole - cut) % 2**32 or cut < -(2**31):
        return None
    return whole % 2**32 if whole < 0 else whole  # negative: both were cut, and printed in two ways


def over_by(elements: int) -> str:
    excess, times = elements - INT32_MAX_ELEMENTS, elements / INT32_MAX_ELEMENTS
    return f"{excess:,} more than the {INT32_MAX_ELEMENTS:,} that a 32-bit build allows ({times:.2f} times)"
