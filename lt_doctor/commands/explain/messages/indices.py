"""Messages about an id or an index that lies outside its axis."""

from __future__ import annotations

import re

from ....rules import values
from ..excerpts import LogExcerpt
from ..occurrences import Advice, Matcher, Meaning
from .message_pattern import advised, symptom

_OUTSIDE = Advice(
    "An index lies outside the axis that it selects from",
    ("Print the smallest and the largest index before the call, and compare them with the axis's length.",),
)


def _out_of_bounds(excerpt: LogExcerpt) -> Meaning | None:
    """Match the words that MXNet's kernels share with numpy, where a kernel's file is named with them."""
    if not re.search(r"indexing_op\.c[cu]|np_\w+_op", excerpt.text(2, 0)):
        return None
    found = excerpt.find(r"index -?\d+ is out of bounds for axis \d+ with size \d+")
    return found and Meaning(values.INDEX.id, advice=_OUTSIDE)


MATCHERS = (
    advised(
        values.INDEX,
        "Embedding input contains data out of bound",
        "An id lies outside its embedding table",
        "Keep every id from 0 to input_dim - 1. Make the table as long as the largest id plus one, and give "
        "padding and unknown words a row of their own, not -1.",
    ),
    symptom(values.INDEX, "contains indices out of bound", advice=_OUTSIDE),
    Matcher("is out of bounds for axis", _out_of_bounds),
    advised(
        values.INDEX,
        "Slice end index out of range|Invalid slicing range|slicing with begin",
        "A slice reaches past the end of its array, or ends before it begins",
        "Compare the slice with the array's shape. A last batch that is shorter than the others is a "
        "common cause.",
        pattern=r"Slice end index out of range | Invalid slicing range"
        r"| slicing with begin \[ \d+ \] = -?\d+ exceen?ds limit",
        confidence="likely",
    ),
    advised(
        values.INDEX,
        "of csr NDArray should be non-negative|of row_sparse NDArray should be non-negative",
        "The indices of a sparse array are out of order or out of range",
        "Sort the indices and remove the repeated ones, as scipy's sum_duplicates() does, and give the array "
        "a shape that holds the largest.",
    ),
)
