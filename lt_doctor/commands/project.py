"""What a team has agreed on, in the table [tool.lt-doctor] of its pyproject.toml."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError, did_you_mean
from ..files import json_text
from ..rules import ignoring

_TOOL = "lt-doctor"
_OUR_NAME = re.compile(r"lt[-_]?doctor", re.IGNORECASE)
CHOICES = {"on-error": ("stop", "warn", "fix"), "fail-on": ("warning", "error")}


class Settings(NamedTuple):
    ignore: tuple[str, ...] = ()
    choices: dict[str, str] = {}  # noqa: RUF012  (those keys of CHOICES that the table has)


def settings() -> Settings:
    """Return the nearest table, from the current folder up to the root of its repository."""
    try:
        here = Path.cwd()
    except OSError:  # it has been removed
        return Settings()
    for folder in (here, *here.parents):
        path = folder / "pyproject.toml"
        try:
            if (table := _table(path)) is not None:
                return _checked(table)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        if os.path.exists(folder / ".git"):
            break
    return Settings()


def _table(path: Path) -> Any:
    """Return our table in that file, or None if it has none."""
    try:
        text = json_text(path.read_bytes()) if os.path.isfile(path) else ""
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    if not _OUR_NAME.search(text):  # a file that is not about us must not keep a job from starting
        return None
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        tools = tomllib.loads(text).get("tool")
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid TOML: {error}.") from None
    if not isinstance(tools, dict):
        return None
    for name in tools:
        if name != _TOOL and _OUR_NAME.fullmatch(name):
            raise InputError(f"write [tool.{_TOOL}], not [tool.{name}].")
    return tools.get(_TOOL)


def _checked(table: Any) -> Settings:
    if not isinstance(table, dict):
        raise InputError(f"tool.{_TOOL} must be one table, as in [tool.{_TOOL}].")
    keys = ("ignore", *CHOICES)
    for key, value in table.items():
        if key not in keys:
            hint = did_you_mean(key, keys) or f" The keys are {', '.join(keys)}."
            raise InputError(f"[tool.{_TOOL}] has no key {key!r}.{hint}")
        if key in CHOICES and value not in CHOICES[key]:
            raise InputError(f"{key} = {value!r} is not one of {', '.join(map(repr, CHOICES[key]))}.")
    ignore = table.get("ignore", [])
    if not (isinstance(ignore, list) and all(isinstance(each, str) for each in ignore)):
        raise InputError('ignore must be a list of strings, as in ignore = ["precision.index@train.py"].')
    ignoring.parse(ignore)
    return Settings(tuple(ignore), {key: table[key] for key in CHOICES if key in table})
