"""Keys made from a line's numbers, which tell apart the lines of one template that mean different things."""

from __future__ import annotations

import itertools
import json
import math
import operator
import re

_NUMBER = rb"-?(?:[1-9]\d{0,19}|0)"
_SHAPE = rb"(%s(?:, ?%s){0,11}),?" % (_NUMBER, _NUMBER)
_TWO_SIZES = re.compile(rb"\((-?\d{1,20}) ?vs\.? ?(-?\d{1,20})\)")
_TWO_SHAPES = re.compile(rb"[(\[]%s[)\]][^\d:<\[(\n]{1,40}[(\[]%s[)\]]" % (_SHAPE, _SHAPE))
_ALL_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_STATUS = re.compile(rb"(?i)(?:code|status|signal|exited|with)[ :=(']{1,4}(13\d|-?\d\d?|-?[13]\d{9})\b")
_OF_A_STATUS = re.compile(rb"(?i)exit|signal|return ?code|zero code")


def sizes_wrap(lines: list[bytes]) -> list[bool]:
    """Return for each line whether two of its sizes differ and agree mod 2^32. One pass serves all."""
    wraps = [each != 0 and each % 2**32 == 0 for each in _differences(b"\n".join(lines))]
    if not any(wraps):
        return [False] * len(lines)
    if len(wraps) == len(lines):
        return wraps
    pairs_a_line, odd = divmod(len(wraps), len(lines))
    if odd:
        return [sizes_wrap([line])[0] for line in lines]
    return [any(wraps[at : at + pairs_a_line]) for at in range(0, len(wraps), pairs_a_line)]


def exit_statuses(lines: list[bytes]) -> list[tuple[bytes, ...]]:
    return list(map(tuple, map(_STATUS.findall, lines)))


def has_exit_status(line: bytes) -> bool:
    return bool(_OF_A_STATUS.search(line))


def _differences(text: bytes) -> list[int]:
    if b"vs" in text and (sizes := _TWO_SIZES.findall(text)):
        return [int(first) - int(second) for first, second in sizes]
    # 2^31 has ten digits, and a product has no more than its factors together.
    if b"0" * 10 not in text.translate(_ALL_ZEROS, b", L"):
        return []
    shapes = itertools.chain.from_iterable(_TWO_SHAPES.findall(text.replace(b"L", b"")))
    elements = list(map(math.prod, json.loads(b"[[%s]]" % b"],[".join(shapes))))
    return list(map(operator.sub, elements[::2], elements[1::2]))
