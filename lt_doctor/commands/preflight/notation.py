"""Shapes and dtypes, as people type them and as programs hold them."""

from __future__ import annotations

import math
import re
from typing import Any, Iterable

from ...errors import InputError, did_you_mean
from ...units import parse_count
from ...worker.spec.tensor import DTYPES

_ALIASES = {
    **{f"{short}{bits}": f"float{bits}" for short in ("f", "fp") for bits in (16, 32, 64)},
    "half": "float16",
    "single": "float32",
    "double": "float64",
    "float": "float64",
    "bf16": "bfloat16",
    "int": "int64",
    "long": "int64",
    "bool_": "bool",
}
_KINDS = {"f": "float", "i": "int", "u": "uint"}

MAX_AXES = 32
_MAX_DIMENSION = 2**63 - 1
_MAX_ELEMENTS = 2**256  # far past any memory, and still short of what a float can hold

_TIMES = re.compile(r"[x×✕]|(?<!\*)\*(?!\*)")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[,'’\s]\d{3})+")
_LEADING_ZERO = re.compile(r"(?<=\d)[,\s]0\d\d(?!\d)")
_BRACKETS = ("()", "[]", '""', "''")


def parse_shape(text: str) -> tuple[int, ...]:
    """Return the shape in `5000000x800`, `5e6,800`, `(5_000_000, 800)`, `[5000000 800]` or `2×1e9`."""
    plain = text.strip().lower().replace("，", ",")
    while plain[:1] + plain[-1:] in _BRACKETS:
        plain = plain[1:-1].strip()
    try:
        return _checked([_dimension(word) for word in _words(plain)])
    except InputError as error:
        raise InputError(f"Shape {_quoted(text)}: {error}") from None


def as_shape(dimensions: Iterable[Any]) -> tuple[int, ...]:
    """Return the shape that a program gave, in which `5e6` and numpy's integers are whole numbers too."""
    given = tuple(dimensions)
    try:
        return _checked([_whole_number(dimension) for dimension in given])
    except InputError as error:
        raise InputError(f"Shape {_quoted(given)}: {error}") from None


def parse_dtype(dtype: object) -> str:
    """Return the name for `"fp32"`, `"<f4"`, `np.float32`, `np.dtype("float32")` and their like."""
    text = str(getattr(dtype, "__name__", None) or getattr(dtype, "name", None) or dtype)
    name = re.sub(r"^(np|numpy|mx\.np)\.", "", text.strip().lower())
    name = _ALIASES.get(name, name)
    if code := re.fullmatch(r"[<>|=]?([fiu])([1248])", name):
        name = f"{_KINDS[code[1]]}{int(code[2]) * 8}"
    elif name == "|b1":
        name = "bool"
    if name not in DTYPES:
        hint = did_you_mean(name, DTYPES)
        raise InputError(f"Unknown dtype {_quoted(text)}.{hint} The dtypes are {', '.join(DTYPES)}.")
    return name


def _words(plain: str) -> list[str]:
    """Return a word for each dimension. Commas group thousands only where something else parts those."""
    if _TIMES.search(plain):
        return [_ungrouped(word.strip()) for word in _TIMES.split(plain)]
    plain = re.sub(r",\s*$", "", plain)
    spaced = re.split(r"\s*,\s+|\s+,|\s+", plain)
    grouped = [word for word in spaced if "," in word and _GROUPED.fullmatch(word)]
    if len(spaced) > 1 and grouped:
        if not any(_LEADING_ZERO.search(word) for word in grouped):
            raise _ambiguous(f"{grouped[0]} may be one number or several")
        return [_ungrouped(word) for word in spaced]
    if zeros := _LEADING_ZERO.search(plain):
        raise _ambiguous(
            f"the leading zero of {zeros[0][1:]} looks like a group of thousands, "
            "and then nothing shows where a dimension ends"
        )
    return re.split(r"\s*,\s*|\s+", plain) if plain else []


def _ungrouped(word: str) -> str:
    return re.sub(r"\D", "", word) if _GROUPED.fullmatch(word) else word


def _ambiguous(why: str) -> InputError:
    return InputError(f"this is ambiguous: {why}. Put x between the dimensions, as in 5,000,000x800.")


def _dimension(word: str) -> int:
    if not word:
        raise InputError("a dimension is missing. Write it like 5000000x800.")
    if re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", word):
        raise InputError(
            f"{word} is ambiguous: a point may start a fraction or group thousands. Leave it out."
        )
    try:
        # Python 2 printed long integers with an L.
        return parse_count(re.sub(r"(?<=\d)l$", "", word))
    except InputError:
        try:
            number = float(word)
        except ValueError:
            raise InputError(
                f"{_quoted(word)} is not a number. Write it like 5000000x800 or 5e6,800."
            ) from None
        raise _bad_dimension(word, number) from None


def _whole_number(value: Any) -> int:
    if isinstance(value, (bool, str, bytes)) or not hasattr(value, "__float__") or _is_array(value):
        raise InputError(f"{_quoted(value)} is not a number.")
    if not 1 <= value <= _MAX_DIMENSION or value != int(value):
        raise _bad_dimension(_quoted(value), value)
    return int(value)


def _is_array(value: object) -> bool:
    return bool(getattr(value, "shape", ()))


def _bad_dimension(word: str, number: float) -> InputError:
    if number > _MAX_DIMENSION:
        return InputError("a dimension is past 2^63, which no build can index.")
    problem = "zero" if number == 0 else "negative" if number < 0 else "not a whole number"
    return InputError(f"the dimension {word} is {problem}. Each must be a whole number, 1 or more.")


def _checked(shape: list[int]) -> tuple[int, ...]:
    if not 1 <= len(shape) <= MAX_AXES:
        raise InputError(f"a shape has 1 to {MAX_AXES} dimensions, as in 5000000x800.")
    if max(shape) > _MAX_DIMENSION or math.prod(shape) > _MAX_ELEMENTS:
        raise InputError("this is past 2^63 elements, which no build can index.")
    return tuple(shape)


def _quoted(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."
