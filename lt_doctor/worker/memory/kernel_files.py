"""Reading the small text files under /proc and /sys. One that is absent or unreadable reads as empty."""

import re
from typing import Dict, Optional


def text(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read()
    except OSError:
        return ""


def number(path: str) -> Optional[int]:
    """Return the file's number, or None if it has none or a word, such as `max`."""
    content = text(path).strip()
    return int(content) if content.isdecimal() else None


def table(path: str) -> Dict[str, int]:
    """Return the rows of `name 123` or `Name: 123 kB`, in bytes."""
    rows = re.findall(r"^([^\s:]+):?[ \t]+(\d+)( kB)?$", text(path), re.MULTILINE)
    return {name: int(value) * (1024 if unit else 1) for name, value, unit in rows}
