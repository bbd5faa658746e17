"""Reading an operator's attributes, which MXNet keeps as text: {"axis": "1", "kernel": "(3, 3)"}."""

import re
from typing import Dict, Optional, Tuple

Attributes = Dict[str, str]


def numbers(attributes: Attributes, name: str) -> Tuple[int, ...]:
    """Return the whole numbers in an attribute: none if it is absent, or "None"."""
    return tuple(map(int, re.findall(r"(?<![\w.+-])-?\d{1,40}(?=L?(?![\w.]))", attributes.get(name, ""))))


def number(attributes: Attributes, name: str, default: Optional[int] = None) -> Optional[int]:
    """Return an attribute that is one whole number, or None if it is anything else."""
    if name not in attributes:
        return default
    found = numbers(attributes, name)
    return found[0] if len(found) == 1 else None


def count(attributes: Attributes, name: str) -> int:
    """Return an attribute that counts something, such as layers or heads. It is 1 unless it is set."""
    return number(attributes, name) or 1


def is_on(attributes: Attributes, name: str, default: bool = False) -> bool:
    return attributes.get(name, str(default)).lower() in ("1", "true")
