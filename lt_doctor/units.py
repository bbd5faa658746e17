"""Sizes, counts, shapes, versions and devices: as people type them, and as people read them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Sequence

from .errors import InputError

if TYPE_CHECKING:
    from packaging.version import Version

KIB, MIB, GIB = 2**10, 2**20, 2**30

# MXNet's guard on a 32-bit build demands fewer than 2^31 - 1 elements.
INT32_MAX_ELEMENTS = 2**31 - 2

_SIZE = re.compile(r"(\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})\s*(?:([kmgtp])(?:i?b|i)?|b|bytes?)?")
_DECIMAL = re.compile(r"(\d{1,30})(?:\.(\d{0,30}))?(?:e\+?(\d{1,2}))?")
_POWER = re.compile(r"(\d{1,2})(?:\^|\*\*)(\d{1,2})(?:([+-])(\d{1,30}))?")


def parse_bytes(size: str | int) -> int:
    """Return the bytes in a size. `8G`, `8 GiB` and `8gb` are all 8 GiB, and a bare number is bytes."""
    match = _SIZE.fullmatch(str(size).strip().lower().replace("_", ""))
    if match:
        scale = 1024 ** ("kmgtp".index(match[2]) + 1) if match[2] else 1
        count = int(float(match[1]) * scale)
        if count > 0:
            return count
    raise InputError(f"{size!r} is not a memory size. Write it like 512M, 8G or 1.5 TiB.")


def parse_count(text: str) -> int:
    """Return the positive whole number in `5000000`, `5_000_000`, `5,000,000`, `5e6` or `2^31-1`."""
    plain = text.strip().lower().replace("_", "")
    if re.fullmatch(r"\d{1,3}(,\d{3})+", plain):
        plain = plain.replace(",", "")
    count = remainder = 0
    if power := _POWER.fullmatch(plain):
        count = int(power[1]) ** int(power[2]) + int((power[3] or "") + (power[4] or "0"))
    elif decimal := _DECIMAL.fullmatch(plain):
        fraction = decimal[2] or ""
        digits = int(decimal[1] + fraction) * 10 ** int(decimal[3] or 0)
        count, remainder = divmod(digits, 10 ** len(fraction))
    if count < 1 or remainder:
        raise InputError(f"{text!r} is not a positive whole number. Write it like 3000000000, 3e9 or 2^31.")
    return count


def parse_device(device: object) -> int | None:
    """Return a GPU's index, or None for the CPU. An MXNet context prints as gpu(1)."""
    named = re.fullmatch(r"(cpu|gpu)(?::([0-9]{1,4})|\(([0-9]{1,4})\))?", str(device).strip().lower())
    if named is None:
        raise InputError(f"{device!r} is not a device. Write cpu, gpu or gpu:N.")
    return int(named[2] or named[3] or 0) if named[1] == "gpu" else None


def parse_version(text: str | None) -> Version:
    """Return a version that compares as pip compares it. One that is unknown is below all others."""
    from packaging.version import InvalidVersion, Version  # here, since a healthy pre-flight compares none

    try:
        return Version((text or "").rstrip("+"))  # a Python that was built between releases ends in a +
    except InvalidVersion:
        return Version("0")


def release_of(version: str | None) -> tuple[int, ...]:
    """Return the first two numbers of a version, as in (2, 0) for 2.0.0b1, or () if it is unknown."""
    numbers = parse_version(version).release[:2] if version else ()
    return numbers if any(numbers) else ()


def format_bytes(count: float) -> str:
    if count < KIB:
        return f"{count:.0f} B"
    for unit in ("KiB", "MiB", "GiB", "TiB", "PiB", "EiB"):  # noqa: B007
        count /= 1024
        if count < 1024:
            break
    return f"{count:,.0f} {unit}" if count >= 100 else f"{count:.1f} {unit}"


def byte_range(low: int, high: int) -> str:
    ends = format_bytes(low), format_bytes(high)
    return ends[0] if ends[0] == ends[1] else f"up to {ends[1]}" if low == 0 else " to ".join(ends)


def format_shape(shape: Sequence[int]) -> str:
    return "(" + ", ".join(f"{n:,}" for n in shape) + ")"


def some_of(names: Sequence[str], most: int) -> str:
    """Return the first names and a count of the rest, as in "a, b and 3 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
