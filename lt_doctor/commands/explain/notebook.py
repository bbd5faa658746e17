"""What a Jupyter notebook's cells printed. Their code and prose are no log."""

from __future__ import annotations

import re
from typing import Any, Iterator

from ...errors import InputError
from ...files import JsonError, read_json
from ...units import MIB, format_bytes

MAX_BYTES = 256 * MIB
_MAX_NESTING = 200
# Jupyter writes the cells first, Colab the format's version, and Kaggle the metadata.
_START = re.compile(
    rb'\s*\{\s*"(?:cells"\s*:\s*\[|nbformat(?:_minor)?"|metadata".{0,20000}?"cells")', re.DOTALL
)


def is_notebook(head: bytes) -> bool:
    return bool(_START.match(head))


def outputs(chunks: Iterator[bytes]) -> str:
    raw = bytearray()
    for chunk in chunks:
        raw += chunk
        if len(raw) > MAX_BYTES:
            raise InputError(f"it is a notebook of over {format_bytes(MAX_BYTES)}. Save its outputs as text.")
    try:
        cells = read_json(raw.decode("utf-8", "replace").lstrip(), _MAX_NESTING)[0]["cells"]
        texts = [_text(output) for cell in cells for output in cell.get("outputs", ())]
    except (JsonError, KeyError, TypeError, AttributeError):
        raise InputError("it is a notebook that is cut short or damaged.") from None
    return "".join(text.rstrip("\n") + "\n" for text in texts if text)


def _text(output: dict[str, Any]) -> str:
    if output.get("output_type") == "error":
        return "\n".join(output.get("traceback") or [f"{output['ename']}: {output['evalue']}"])
    return "".join(output.get("text") or output.get("data", {}).get("text/plain", ""))
