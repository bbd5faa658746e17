"""Reaching into JSON that another release, or a stranger, may have written."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Mapping

# What a key that is missing, or of another type, makes a reader raise.
DAMAGED = (KeyError, TypeError, ValueError, AttributeError, ArithmeticError)


def at(value: Any, *keys: str) -> Any:
    """Return the value under these keys, or None where one is missing or its holder is no object."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: Any, *keys: str) -> dict[str, Any]:
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def records(value: Any, *keys: str) -> list[dict[str, Any]]:
    found = at(value, *keys)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def described(
    value: dict[str, Any] | None, rows: Mapping[str, Callable[[Any], str]]
) -> list[tuple[str, str]]:
    """Return each label with what its function says of the value, leaving out a row that cannot be read."""
    found = []
    for label, describe in rows.items():
        with contextlib.suppress(*DAMAGED):
            found.append((label, describe(value)))
    return [(label, text) for label, text in found if text]
