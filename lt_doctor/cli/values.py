"""The kinds of value that options take: how each is read, and how the shell completes it."""

from __future__ import annotations

import math
import re
from typing import Any, Callable, Iterable

import click
from click.shell_completion import CompletionItem

from ..engine import plan
from ..errors import InputError
from ..rules.registry import CAUSES
from ..units import parse_bytes, parse_count, parse_device

_NUMBER = r"\d{1,9}(?:\.\d{1,9})?"
_SPAN = rf"({_NUMBER})(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
_UNIT_SECONDS = {"h": 3600, "m": 60, "s": 1}


class Value(click.ParamType):  # type: ignore[type-arg]
    """An option's type. `parse` raises InputError, and `choices` gives (word, description) to complete."""

    def __init__(
        self,
        name: str,
        parse: Callable[[str], Any] = str,
        choices: Callable[[], Iterable[tuple[str, str | None]]] = tuple,
    ) -> None:
        self.name, self._parse, self._choices = name, parse, choices

    def get_metavar(self, *_: Any, **__: Any) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except InputError as error:
            self.fail(str(error), param, ctx)

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        fitting = (choice for choice in self._choices() if choice[0].startswith(incomplete))
        return [CompletionItem(word, help=about) for word, about in fitting]


class _Path(Value):
    """A path that is not checked, since whoever opens the file knows best what is wrong with it."""

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        return [CompletionItem(incomplete, type="file")]


def _path(text: str) -> str:
    if not text:
        raise InputError("the path is empty.")
    return text


def _seconds(text: str, *, or_zero: bool = False) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not (0 < seconds < math.inf or (or_zero and seconds == 0)):
        raise InputError(f"{text!r} is not a positive number of seconds.")
    return seconds


def _duration(text: str) -> float:
    """Return the seconds in a text such as `90`, `90s`, `5m`, `1.5 h` or `1h30m`."""
    plain = "".join(text.lower().split())
    if re.fullmatch(_NUMBER, plain):
        plain += "s"
    if re.fullmatch(f"(?:{_SPAN})+", plain):
        seconds = sum(float(count) * _UNIT_SECONDS[unit[0]] for count, unit in re.findall(_SPAN, plain))
        if seconds > 0:
            return seconds
    raise InputError(f"{text!r} is not a length of time. Write it like 90s, 5m or 1h30m.")


def _probes() -> Iterable[tuple[str, str]]:
    return ((probe.id, probe.about) for probe in plan.catalogue().values())


def _findings() -> Iterable[tuple[str, str]]:
    return ((cause.id, cause.title) for cause in CAUSES.values())


def words(*words: str) -> Callable[[], Iterable[tuple[str, None]]]:
    return lambda: ((word, None) for word in words)


PATH = _Path("FILE", _path)
BYTES = Value("SIZE", parse_bytes)
COUNT = Value("N", parse_count)
SECONDS = Value("SECONDS", _seconds)
DURATION = Value("TIME", _duration)
WAIT = Value("SECONDS", lambda text: _seconds(text, or_zero=True))
DEVICE = Value("cpu|gpu[:N]", parse_device, words("cpu", "gpu"))
PROBE = Value("ID", choices=_probes)
PROBE_GLOB = Value("GLOB", choices=_probes)
FINDING = Value("FINDING[:SUBJECT]", choices=_findings)
REQUIREMENT = Value("REQUIREMENT", choices=words("INT64_TENSOR_SIZE", "CUDA", "CUDNN", "MKLDNN", "NCCL"))
