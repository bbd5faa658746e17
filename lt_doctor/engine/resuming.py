"""Whether a saved report of `check` may stand for a part of this run."""

from __future__ import annotations

from typing import Any, get_args

from ..errors import InputError
from ..report import Facts, Level, Report, to_json
from ..report.lookup import at, records
from ..version import __version__
from . import plan

# What could change a probe's outcome, by the words that a refusal has for it.
_TRAITS = {
    "MXNet's version": ("mxnet", "version"),
    "whether MXNet imports": ("mxnet", "imports"),
    "MXNet's library": ("mxnet", "library"),
    "MXNet's build features": ("mxnet", "features"),
    "numpy's version": ("numpy", "version"),
    "Python's version": ("python", "version"),
    "the processor": ("cpu", "model"),
    "the processor's flags": ("cpu", "flags"),
    "the number of threads": ("cpu", "threads"),
    "the bytes of RAM": ("memory", "total_bytes"),
    "the GPU driver": ("gpu_driver", "version"),
    "the environment's settings": ("settings",),
}
_AFRESH = "Run without --resume."


def device_note(gpu: int) -> str:
    """Return a report's only record of where its probes ran. The CPU goes without saying."""
    return f"The probes ran on gpu:{gpu}."


def check_report(earlier: Report, level: Level, gpu: int | None) -> None:
    """Raise InputError for what can be refused before anything is run."""
    if earlier.command != "check":
        raise InputError(
            f"--resume goes on from a report of `check`, and this is one of {earlier.command!r}."
        )
    if level == "quick":
        raise InputError("The quick level runs no probes, so --resume has nothing to go on with.")
    if level not in get_args(Level):
        raise InputError(f"Cannot resume: this lt-doctor has no level {level!r}. {_AFRESH}")
    if earlier.tool_version != __version__:
        raise InputError(f"Cannot resume: lt-doctor {earlier.tool_version} wrote that report. {_AFRESH}")
    if unknown := [result.id for result in earlier.probes if result.id not in plan.catalogue()]:
        raise InputError(f"Cannot resume: this lt-doctor has no probe {unknown[0]!r}. {_AFRESH}")
    ran_on = [
        index for index in range(len(records(earlier.facts, "gpus"))) if device_note(index) in earlier.notes
    ]
    if earlier.probes and ran_on != ([] if gpu is None else [gpu]):
        device = f"gpu:{ran_on[0]}" if ran_on else "cpu"
        raise InputError(f"Cannot resume: that report's probes ran with --device {device}.")


def check_facts(earlier: Report, facts: Facts) -> None:
    from ..redact import redact  # here, since its patterns take long to compile

    # The saved report may be redacted, or not.
    then, now, redacted = _traits(earlier.facts), _traits(facts), _traits(redact(Report(facts=facts)).facts)
    changed = [
        _change(name, then[name], redacted[name])
        for name in then
        if then[name] not in (now[name], redacted[name])
    ]
    if changed:
        raise InputError(
            f"Cannot resume, since the install or the box differs: {'; '.join(changed)}. {_AFRESH}"
        )


def _traits(facts: Facts) -> dict[str, Any]:
    found = {name: at(facts, *keys) for name, keys in _TRAITS.items()}
    found["the GPUs"] = [gpu.get("name") for gpu in records(facts, "gpus")]
    return {name: to_json(value) for name, value in found.items()}


def _change(name: str, then: Any, now: Any) -> str:
    if isinstance(then, dict) and isinstance(now, dict):
        return f"{name} ({', '.join(key for key in {**then, **now} if then.get(key) != now.get(key))})"
    return name if isinstance(then, list) or isinstance(now, list) else f"{name} (was {then}, is {now})"
