"""A step's time and memory here, beside those where it was recorded."""

from __future__ import annotations

from ...units import format_bytes
from ...worker.spec.recording import StoredCost


def in_words(here: StoredCost, recorded: StoredCost | None, why_not_compared: str) -> str:
    """Return the sentence on the costs. `why_not_compared` is empty where both were measured alike."""
    if recorded is None or why_not_compared:
        return f"{_said(here)} here. That is not compared, since {why_not_compared or 'none was recorded'}."
    ratios = [f"{here['seconds'] / max(recorded['seconds'], 1e-9):.2f} times the time"]
    if here["peak_bytes"] and recorded["peak_bytes"]:
        ratios.append(f"{here['peak_bytes'] / recorded['peak_bytes']:.2f} times the memory")
    return f"{_said(here)} here, against {_said(recorded)} where it was recorded: {' and '.join(ratios)}."


def _said(cost: StoredCost) -> str:
    seconds, peak_bytes = cost["seconds"], cost["peak_bytes"]
    time = f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
    return time if peak_bytes is None else f"{time} and a peak of {format_bytes(peak_bytes)}"
