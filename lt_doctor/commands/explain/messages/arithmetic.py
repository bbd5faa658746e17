"""Messages that hold sizes. Two that agree mod 2^32 are an overflow; two that don't are not."""

from __future__ import annotations

import math
import re

from ....rules import faults, sizes
from ....units import format_bytes, format_shape
from .. import shapes
from ..excerpts import LogExcerpt
from ..occurrences import Matcher, Meaning
from .message_pattern import symptom

# Failures that a large shape elsewhere in the text makes an overflow.
NO_NUMBERS, NOT_CONVERTED = "clue.size_failure", "clue.not_converted"

_N = r"-?\d{1,20}"
_SHAPE = rf"[\[(] (?:{_N} L? ,?){{0,12}} [\])]"
_WITHIN_A_CHECK = r"(?:(?! Check failed | Stack trace).)"
_GUARD = r"larger than 2\^3[12] elements"
_OTHER_LIMIT = r"2\^3[12]|INT(32)?_MAX|int32max|numeric_limits<(u?int|index)|[Ll]arge(matrix|tensor)"
_SIZE_FAILURE = (
    r"copying size mismatch | (?:TBlob\.get_with_shape:)? new and old shape do not match total elements"
    r"| Memory size do not match | target shape size is different from current shape"
    r"| (?:operands|target|label|matrix|Copy:) shape mismatch | Shape of Tensors are not consistent"
    r"| Shape inconsistent | Target shape size is different to source | Shape mismatch of this"
    r"| ndarray shape is different from the target"
)
COPY = "numpy_copy.elements"
# C++, as a CHECK prints it. Other text before the numbers is stepped over.
_OF_A_CONDITION = r"(?:[\w.<>=!()\[\]*+&|{},%-]|::)"
_CONDITION = rf"(?={_OF_A_CONDITION}{{0,160}}?[=<>]){_OF_A_CONDITION}{{1,160}}?"


def _overflow(elements: int, said: str) -> Meaning:
    detail = f"{said} agree mod 2^32, so the true size is {elements:,} elements: {sizes.over_by(elements)}."
    return Meaning(sizes.OVERFLOW.id, detail=detail, value=elements, probe=COPY)


def compare(first: list[int], second: list[int]) -> Meaning:
    """Tell an overflow from a mismatch, given two shapes or sizes that MXNet found to differ."""
    said = " and ".join(format_shape(n) if len(n) != 1 else f"{n[0]:,}" for n in (first, second))
    lengths = [a if a == b else sizes.wrapped_count(a, b) for a, b in zip(first, second)]
    if first != second and len(first) == len(second) and None not in lengths:
        return _overflow(math.prod(length for length in lengths if length and length > 0), said)
    if elements := sizes.wrapped_count(math.prod(first), math.prod(second)):
        return _overflow(elements, f"The sizes of {said}")
    return Meaning(faults.SHAPE_MISMATCH.id, detail=f"{said} do not agree mod 2^32, so this is no overflow.")


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(_N, text)]


def _failed_check(excerpt: LogExcerpt) -> Meaning | None:
    check = excerpt.find(
        rf"Check failed: (?: (?P<code>{_CONDITION}) | (?P<gap>{_WITHIN_A_CHECK}{{0,300}}?) )"
        rf"\( (?P<first>{_N}|{_SHAPE}) vs\.? (?P<second>{_N}|{_SHAPE}) \)"
        rf"(?= (?P<message>{_WITHIN_A_CHECK}{{0,250}})) (?: :? (?:{_SIZE_FAILURE}))?"
    )
    if check is None:
        return None
    condition, message = check["code"] or check["gap"], check["message"]
    first, second = _numbers(check["first"]), _numbers(check["second"])
    is_bound = "<" in re.sub(r"<[\w:]+>|<<", "", condition)
    if is_bound and re.search(_GUARD.replace(" ", "") + "|themaximumindex", message):
        return None  # the guard's own matcher has it
    meaning = compare(first, second)
    if meaning.kind == sizes.OVERFLOW.id:
        return meaning
    if (
        is_bound
        and len(first) == 1
        and first[0] >= 2**31 - 1
        and re.search(_OTHER_LIMIT, condition + message)
    ):
        detail = f"The operator refuses {first[0]:,} elements: {sizes.over_by(first[0])}."
        return Meaning(sizes.OVERFLOW.id, detail=detail, value=first[0])
    if "dimsizemustbe>=-1" in message and -(2**31) <= first[0] < -(2**24):
        detail = f"A length of {first[0]:,} is what 32 bits make of {first[0] + 2**32:,}, or of 2^32 more."
        return Meaning(sizes.OVERFLOW.id, "likely", detail, first[0] + 2**32, COPY)
    if re.search(_SIZE_FAILURE.replace(" ", ""), message) and "==" in condition:
        return meaning
    # A vector's size() counts arguments, ftruncate's size is a file's, and the others are words of C++.
    of_tensors = re.sub(r"\w+(?:\.|->)size\(\)|ftruncate.*|size_t|sizeof|GetAttr.*", "", condition)
    is_of_sizes = re.search(r"(?i)shape|size|ndim", of_tensors) and "==" in condition
    # The message is not one that is known, so this rests on a word of the condition.
    return meaning._replace(confidence="likely") if is_of_sizes else None


def _size_guard(excerpt: LogExcerpt) -> Meaning | None:
    found = excerpt.find(
        rf"(?: \( (?P<elements>\d{{10,20}}) vs\. \d+ \) … )?"
        rf"(?:{_GUARD} | exceeds the maximum index\. Try setting)",
        before=4,
    )
    if found is None:
        return None
    elements = int(found["elements"] or 0)
    detail = f"The tensor has {elements:,} elements: {sizes.over_by(elements)}." if elements else ""
    return Meaning(sizes.INT32_SIZES.id, detail=detail, value=elements, probe=COPY)


def _two_shapes(excerpt: LogExcerpt) -> Meaning | None:
    first, second = f"(?P<first>{_SHAPE}|{_N})", f"(?P<second>{_SHAPE}|{_N})"
    wordings = (
        rf"Shape inconsistent, Provided = {first} , inferred shape = {second}",
        rf"Shape inconsistent: expected {first} vs got {second}",
        rf"Incompatible attr in node … expected {first} , got {second}",
        rf"could not be broadcast together with shapes {first} {second}",
        rf"broadcast together with remapped shapes \[original->remapped\]: {first} "
        rf"and requested shape {second}",
        rf"(?:Target shape)? size is different to source\. Target: {first} … Source: {second}",
        rf"[Cc]annot reshape array of size {first} into shape {second}",
        rf"(?:Shape size mismatch | shape mismatch:) {first} v\.?s\. {second}",
        rf"shape mismatch ,? from\.shape = {first} to\.shape = {second}",
        rf"Incompatible (?:input|output) shape: expected {first} , got {second}",
        rf"shape incompatible exp[ea]cted {first} vs saved {second}",
        rf"Expected shape {first} is incompatible with given shape {second}",
        rf"Shape of labels {first} does not match shape of predictions {second}",
        rf"not consistent with target, eshape: {first} dshape: {second}",
    )
    found = next(filter(None, map(excerpt.find, wordings)), None)
    return found and compare(_numbers(found["first"]), _numbers(found["second"]))


def _two_operands(excerpt: LogExcerpt) -> Meaning | None:
    """Match a check that does not print the two lengths that differ, as in the oldest releases."""
    found = excerpt.find(
        rf"dot shape error (?: \(shape mismatch\))? : {_SHAPE} X {_SHAPE}"
        rf"| Incorrect shape\[\d\]: {_SHAPE} \. \(first input shape: {_SHAPE} \)"
    )
    return Meaning(faults.SHAPE_MISMATCH.id) if found and not _has_the_numbers(excerpt) else None


def _copied_bytes(excerpt: LogExcerpt) -> Meaning | None:
    """Match the end of a failed copy's message, where someone has pasted only that."""
    found = excerpt.find(rf"copying size mismatch, from: ({_N}) bytes, to: ({_N}) bytes")
    if found is None or _has_the_numbers(excerpt):
        return None
    first, second = sorted(int(number) for number in found.groups())
    if first == second or (second - first) % 2**32:
        return compare([first], [second])
    size = format_bytes(first if second >= 2**63 else second)
    return Meaning(sizes.OVERFLOW.id, detail=f"These agree mod 2^32. The tensor has {size}.", probe=COPY)


def _has_the_numbers(excerpt: LogExcerpt) -> bool:
    return bool(re.search(rf"\({_N}vs", excerpt.text(4, 0)))


def _without_numbers(excerpt: LogExcerpt) -> Meaning | None:
    """Match a size failure, unless the log also has its numbers, which settle the matter."""
    if excerpt.find(r"Check failed: size == to->Size\(\) (?! \( -?\d)") or excerpt.find(_SIZE_FAILURE):
        return None if _has_the_numbers(excerpt) else Meaning(NO_NUMBERS)
    return None


def _not_converted(excerpt: LogExcerpt) -> Meaning | None:
    """Match NDArrayIter's complaint about a type, which it makes whatever nd.array has raised."""
    found = excerpt.find(
        r"Invalid type '(?: < (?:class|type) ' numpy [a-z._]{0,20} (?:ndarray|memmap|matrix) ' > )?' "
        r"for (?:data|label|…) , "
        r"should be NDArray"
    )
    is_beside_a_shape = any(
        len(each.lengths) > 1 for each in shapes.printed("\n".join(excerpt.lines(30, 10)))
    )
    return found and Meaning(NOT_CONVERTED, value=is_beside_a_shape, role="death")


def _budget(excerpt: LogExcerpt) -> Meaning | None:
    found = excerpt.find(r"@allocated … Evaluated: (?P<used>\d{1,20}) <=? (?P<budget>\d{1,20})")
    if found is None or int(found["used"]) < int(found["budget"]):
        return None
    used, budget = (format_bytes(int(number)) for number in found.group("used", "budget"))
    detail = (
        f"{used} was allocated against a budget of {budget}. These are bytes in all, not a tensor's size."
    )
    return Meaning("memory.allocation-churn", detail=detail, probe="batch_norm.allocation")


MATCHERS = (
    Matcher("Check failed", _failed_check),
    Matcher("larger than 2^31 elements|exceeds the maximum index", _size_guard),
    Matcher(
        "Shape inconsistent|Incompatible attr in node|could not be broadcast together"
        "|size is different to source|cannot reshape array of size|Shape size mismatch|shape mismatch"
        "|shape: expected|shape incompatible|with given shape|match shape of predictions"
        "|not consistent with target",
        _two_shapes,
    ),
    Matcher("dot shape error|Incorrect shape", _two_operands),
    Matcher("copying size mismatch", _copied_bytes),
    Matcher(
        "Check failed|size mismatch|do not match total elements|size do not match|from current shape"
        "|shape mismatch|Shape inconsistent|Tensors are not consistent|size is different to source"
        "|different from the target",
        _without_numbers,
    ),
    Matcher("Expression: @allocated", _budget),
    Matcher("Invalid type", _not_converted),
    symptom(
        sizes.OVERFLOW,
        "is greater than maximum",
        r"OverflowError: (?:unsigned int|signed integer) is greater than maximum",
        "likely",
        "One length of a shape does not fit a 32-bit integer.",
        probe=COPY,
    ),
    symptom(
        sizes.OVERFLOW,
        "Large matrix dimensions|does not support large|Support is not support for|not supported by Linear",
        r"Large matrix dimensions | does not support large (?:input)? (?:dimensions|tensors)"
        r"| Large Tensor Support is not support for | Large tensors are not supported by Linear Algebra",
    ),
    symptom(
        faults.PRECISION_INDEX,
        "not have a sufficient precision to represent the indices",
        probe="topk.precision",
    ),
)
