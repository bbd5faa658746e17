"""Shapes that a text prints: one too large for 32 bits, or an empty one, is evidence for a cause."""

from __future__ import annotations

import math
import re
from typing import Iterator, NamedTuple

from ...units import INT32_MAX_ELEMENTS, format_shape

LARGE, EMPTY = "clue.large_shape", "clue.empty_shape"
# Past this, the numbers are something else: no box holds such a tensor.
_MOST_ELEMENTS = 2**42

_LENGTH = r"(?:\d{1,2} ?\*\* ?\d{1,2}|\d[\d_]{0,16}L?)"
_SHAPE = re.compile(
    rf"NDArray (?P<printed>{_LENGTH}(?:x{_LENGTH}){{0,7}}) @"
    rf"|\( ?(?P<tuple>{_LENGTH}(?:(?:, ?{_LENGTH}){{1,6}},?|,)) ?\)"
    rf"|\[ ?(?P<list>{_LENGTH}(?:, ?{_LENGTH}){{0,6}}) ?\](?!<std)"
    rf"|(?<![\w.,])(?P<times>(?!0x[\da-f]+\b){_LENGTH}(?: ?[x×] ?{_LENGTH}){{1,6}})(?!\w)"
    r"|(?<![\w.,^*])(?P<count>\d[\d,]{9,16})(?= elements)"
    r"|(?:\bsize|numel|elements) ?[=:]? ?(?P<size>\d{10,13})(?![\d.]| ?[bB])"
)
_OF_A_TENSOR = re.compile(r"(?i)shape|size|dim|tensor|array|matrix|input|data")
# Schedules, ranges and an operator's attributes look like shapes.
_OF_NO_TENSOR = re.compile(
    r"(?i)(?:steps?|iters?|epochs?|milestones|range|seed|randint|uniform|time\w*|version|ax[ie]s|pad\w*|strides?"
    r"|begin|end|slice|transpose|limit\w*|gpus?|ids?|scales?|bounds)\W{0,4}$"
)
_BEFORE_A_SHAPE = re.compile(
    r"(?i)(?:shape|size|zeros|ones|empty|full|randn?)\W{0,4}(?:(?:is|of) )?$"
    r"|(?:uniform|normal|randint)\([^()]*, ?$"
)


class PrintedShape(NamedTuple):
    lengths: tuple[int, ...]
    start: int  # in the text

    @property
    def elements(self) -> int:
        return math.prod(self.lengths)

    @property
    def clue(self) -> str | None:
        if INT32_MAX_ELEMENTS < self.elements <= _MOST_ELEMENTS:
            return LARGE
        return EMPTY if self.elements == 0 else None

    def __str__(self) -> str:
        return format_shape(self.lengths)


def printed(text: str) -> Iterator[PrintedShape]:
    for match in _SHAPE.finditer(text):
        form = match.lastgroup or ""
        before = text[max(0, match.start() - 40) : match.start()].rpartition("\n")[2]
        if form in ("list", "times") and not _OF_A_TENSOR.search(
            before + text[match.end() : match.end() + 8]
        ):
            continue
        if _OF_NO_TENSOR.search(before) or (form == "size" and re.search(r"(?i)file|byte|mem|buf", before)):
            continue
        numbers = match[form].replace(",", "") if form == "count" else match[form]
        powers = re.findall(r"(\d+)(?: ?\*\* ?(\d+))?", numbers.replace("_", ""))
        lengths = tuple(int(base) ** int(exponent or 1) for base, exponent in powers)
        if 0 not in lengths or form == "printed" or _is_of_an_empty_array(form, lengths, before):
            yield PrintedShape(lengths, match.start())


def _is_of_an_empty_array(form: str, lengths: tuple[int, ...], before: str) -> bool:
    """Whether a 0 in brackets is an empty axis, and not an index, a bound or a length not yet known."""
    if (
        (form == "list" and len(lengths) == 1)
        or before.endswith(" (shape=")
        or re.search("expected|inferred|Provided", before)
    ):
        return False
    is_a_batch_of_none = len(lengths) > 1 and lengths[0] == 0 and min(lengths[1:]) > 1 and before[-1:] in " "
    return bool(_BEFORE_A_SHAPE.search(before)) or (form == "tuple" and is_a_batch_of_none)
