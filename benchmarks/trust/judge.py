"""Is a result right? It shares no code with the product's judge."""

from __future__ import annotations

import math

import numpy as np

from .values import Array, Expected, Truth

GROSS = 0.01
BLOCK = 2**16  # elements at a time, which stay in the processor's cache


def judge(what: str, got: Array, expected: Expected) -> Truth:
    if got.size != np.size(expected.value):
        return Truth("wrong", f"{what} has {got.size:,} elements, not {np.size(expected.value):,}")
    got, true = np.ravel(got), np.ravel(expected.value)
    if expected.exact or got.dtype.kind != "f":
        return _exactly(what, got, true)
    terms = true if expected.terms is None else np.ravel(expected.terms)
    error = _relative_error(got, true, terms)
    if error <= GROSS:
        return Truth("right", f"{what} is {error:.3%} off", error)
    misses = np.nan_to_num(np.abs(got - true), nan=np.inf)
    at = int(np.argmax(np.where(_fits(true, got.dtype), misses, 0)))
    return Truth("wrong", f"{what} is {error:.1%} off: {got[at]:.6g} for {true[at]:.6g}", error)


def _fits(true: Array, dtype: Array) -> Array:
    """A true value that the dtype cannot hold is no fault of MXNet's. NaN fits nothing."""
    if dtype.kind == "f":
        return np.abs(true) <= float(np.finfo(dtype).max) * (1 - GROSS)
    if dtype.kind == "b":
        return ~np.isnan(true)
    # Past 2^53 the reference itself is not exact.
    return (true >= max(np.iinfo(dtype).min, -(2**53))) & (true <= min(np.iinfo(dtype).max, 2**53))


def _exactly(what: str, got: Array, true: Array) -> Truth:
    # An integer may be rounded either way from a true value that is not whole, such as a mean.
    is_right = got == true.astype(got.dtype) if got.dtype.kind == "f" else np.abs(got - true) < 1
    wrong = np.flatnonzero(_fits(true, got.dtype) & ~is_right)
    if not len(wrong):
        return Truth("right", f"{what} is exact")
    example = f"{float(got[wrong[-1]]):.10g} for {true[wrong[-1]]:.10g}"
    return Truth("wrong", f"{what} has {len(wrong):,} of {got.size:,} wrong, as {example}")


def _relative_error(got: Array, true: Array, terms: Array) -> float:
    """In the 2-norm, beyond the rounding that the dtype forces."""
    missed = size = 0.0
    for start in range(0, len(true), BLOCK):
        part = slice(start, start + BLOCK)
        fits = _fits(true[part], got.dtype)
        right, scale = true[part][fits], terms[part][fits]
        miss = np.maximum(np.abs(got[part][fits] - right) - np.abs(right.astype(got.dtype) - right), 0)
        missed, size = missed + miss @ miss, size + scale @ scale
    if not missed:
        return 0.0
    return math.sqrt(missed / size) if size and math.isfinite(missed) else math.inf
