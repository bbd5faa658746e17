"""The error for bad input, and a hint to go with it."""

from __future__ import annotations

import difflib
from typing import Iterable


class InputError(ValueError):
    """The usage or the input is bad. The command line prints the error as one line and exits 2."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the nearest choice, or "" if none is near."""
    known = sorted(choices)
    near = [c for c in known if word and c.startswith(word + ".")] or difflib.get_close_matches(
        word, known, n=1, cutoff=0.5
    )
    return f" Did you mean {near[0]}?" if near else ""
