"""Sparse data that was made dense."""

from __future__ import annotations

import re

from ....rules import faults
from ..excerpts import LogExcerpt
from ..occurrences import Matcher, Meaning


def _fallback(excerpt: LogExcerpt) -> Meaning | None:
    found = excerpt.find(
        r"(?:Storage type)? fallback detected: (?: operator = (?P<code>\w{1,60}?) (?=input))? … "
        r"input storage types = \[ (?P<types>(?:default|csr|row_sparse|,)*) \]",
        after=6,
    )
    if found is None or not re.search("csr|row_sparse", found["types"]):
        return None  # it is printed for dense inputs too
    operator = found["code"] if f" {found['code']} " in excerpt.quote else "The operator"
    detail = f"{operator} got sparse input, and made a dense copy of it."
    return Meaning(faults.SPARSE_DENSIFIED.id, detail=detail)


def _split_made_dense(excerpt: LogExcerpt) -> Meaning | None:
    """Match a printed CSR array beside dense arrays as wide as it. This fault has no error line."""
    text = excerpt.text(60, 60)
    dense = re.findall(r"<NDArray(\d{1,20})x(\d{1,20})@", text)
    for rows, columns in re.findall(r"<CSRNDArray(\d{1,20})x(\d{1,20})@", text):
        parts = [int(r) for r, c in dense if c == columns and int(r) <= int(rows)]
        if sum(parts) >= int(rows) and excerpt.find(r"split_and_load"):
            detail = f"A {rows}x{columns} CSRNDArray goes in, and its parts are printed as dense NDArrays."
            return Meaning(faults.SPARSE_DENSIFIED.id, "likely", detail, probe="split_and_load.sparse")
    return None


MATCHERS = (Matcher("fallback detected", _fallback), Matcher("split_and_load", _split_made_dense))
