"""The table of operators, by their registered names."""

import re

from .entry import Operator, Trait
from .families import OPERATORS

_BY_NAME = {name: entry for entry in OPERATORS for name in entry.names.split()}
_UNKNOWN = Operator("")
_PREFIX = re.compile(r"^_(np[ix]?_|contrib_)?")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-zA-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def lookup(name: str) -> Operator:
    """Return an operator's entry. One that the table lacks gets the defaults, and is always rehearsed."""
    return _BY_NAME.get(name, _UNKNOWN)


def has(name: str, trait: Trait) -> bool:
    return trait in lookup(name).traits


def subject(name: str) -> str:
    """Return what a finding calls an operator: layer_norm for LayerNorm, and argmax for _npi_argmax."""
    return lookup(name).subject or _WORD_START.sub("_", _PREFIX.sub("", name).replace("ReLU", "Relu")).lower()
