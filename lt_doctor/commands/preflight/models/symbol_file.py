"""Reading an exported symbol file, which may be anything at all, without MXNet."""

from __future__ import annotations

import os
import re
from typing import Any

from ....errors import InputError
from ....files import JsonError, json_text, read_json
from ....units import MIB, format_bytes

MAX_BYTES = 32 * MIB
MAX_NESTING = 64

_PARAMS_MAGIC = (0x112).to_bytes(8, "little")
_ATTRIBUTE_KEYS = ("param", "attr", "attrs")
# All that MXNet itself reads of a node.
_NODE_KEYS = ("op", "name", "inputs", "subgraphs", *_ATTRIBUTE_KEYS)


class _UnusableError(Exception):
    """The file is no symbol. The error's text says why, as the end of a sentence."""


def read_symbol(path: str | os.PathLike[str]) -> dict[str, Any]:
    name = os.fspath(path)
    try:
        symbol: dict[str, Any] = _parse(_text(name))
        _check(symbol)
    except _UnusableError as error:
        shown = name if name.isprintable() and len(name) <= 300 else repr(name[:300])
        raise InputError(f"Model {shown}: {error}.") from None
    return symbol


def _text(name: str) -> str:
    try:
        with open(os.path.expanduser(name), "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise _UnusableError(f"{getattr(error, 'strerror', None) or error}{_beside(name)}") from None
    if content.startswith(_PARAMS_MAGIC) or (name.endswith(".params") and not content.startswith(b"{")):
        raise _UnusableError(
            f"this file holds parameters, not the graph{_beside(name) or '. Give the -symbol.json file'}"
        )
    if len(content) > MAX_BYTES:
        raise _UnusableError(f"a symbol file may be at most {format_bytes(MAX_BYTES)}, and this is larger")
    text = json_text(content).strip()
    if not text:
        raise _UnusableError("the file is empty")
    if not text.startswith(("{", "[")):
        raise _UnusableError("this is not a symbol file, which is JSON text")
    return text


def _beside(name: str) -> str:
    """Return a hint that names a checkpoint's symbol file, given its prefix or its parameters."""
    symbol = re.sub(r"(-\d+)?\.params$", "", name) + "-symbol.json"
    return f". Give {symbol}" if symbol.isprintable() and os.path.isfile(symbol) else ""


def _parse(text: str) -> Any:
    try:
        symbol, end = read_json(text, MAX_NESTING)
    except JsonError as error:
        problems = {
            "nesting": f"a symbol file may be nested at most {MAX_NESTING} deep, and this is deeper",
            "cut": f"the file is truncated, at line {error.line:,}",
            "damage": f"the JSON is damaged at line {error.line:,}, {error.about}",
            "number": "the JSON holds a number too long to read",
        }
        raise _UnusableError(problems[error.problem]) from None
    if end < len(text):
        raise _UnusableError("the JSON is damaged: more text follows its end")
    return symbol


def _check(symbol: Any) -> None:
    if not (isinstance(symbol, dict) and isinstance(symbol.get("nodes"), list) and symbol["nodes"]):
        raise _UnusableError('this JSON is not an MXNet symbol: it has no "nodes"')
    nodes = symbol["nodes"]
    for position, node in enumerate(nodes):
        if fault := _fault(node, position):
            raise _UnusableError(f"node {position} {fault}")
        nodes[position] = {key: node[key] for key in _NODE_KEYS if key in node}
        for subgraph in node.get("subgraphs", []):
            _check(subgraph)
    if not (symbol.get("heads") and _are_entries(symbol["heads"], len(nodes))):
        raise _UnusableError('its "heads" do not name the nodes that are its outputs')
    if not isinstance(symbol.get("attrs", {}), dict):
        raise _UnusableError('its "attrs" are not an object')


def _fault(node: Any, position: int) -> str | None:
    if not (isinstance(node, dict) and all(isinstance(node.get(key), str) for key in ("op", "name"))):
        return 'lacks its "op" or its "name"'
    if not _are_entries(node.get("inputs"), position) or (node["op"] == "null" and node["inputs"]):
        return 'has "inputs" that are not earlier nodes'
    for attributes in (node.get(key, {}) for key in _ATTRIBUTE_KEYS):
        if not (
            isinstance(attributes, dict) and all(isinstance(value, str) for value in attributes.values())
        ):
            return "has attributes that are not strings"
    return None if isinstance(node.get("subgraphs", []), list) else 'has "subgraphs" that are not a list'


def _are_entries(entries: Any, node_count: int) -> bool:
    return isinstance(entries, list) and all(
        isinstance(entry, list)
        and len(entry) in (2, 3)
        and all(type(number) is int and number >= 0 for number in entry)
        and entry[0] < node_count
        for entry in entries
    )
