"""Commands that change a patient's packages, in the manner in which that patient was made.

The facts may come from a log, which names no interpreter: the commands then say `python`.
"""

from __future__ import annotations

import os
import re
from typing import Iterable, Tuple

from ...report import Facts
from ...shell import Argument, Joined, Verbatim
from ...units import release_of
from ...worker.spec.answers import Conda, Distribution, Installer
from . import platforms

Words = Tuple[Argument, ...]

_AND = Verbatim("&&")
# An older pip takes no manylinux2014 wheel, and quietly falls back to an old MXNet or to a build.
_OLDEST_PIP = (19, 3)


def install(facts: Facts, *requirements: str) -> Words:
    """Return the command to install packages, with any options of pip's. conda serves those it installed."""
    managed = [requirement for requirement in requirements if is_from_conda(facts, requirement)]
    others = [requirement for requirement in requirements if requirement not in managed]
    steps = [conda(facts, "install", *managed)] if managed else []
    if not all(word.startswith("-") for word in others):
        steps += _pip(facts, "install", others)
    return _chain(steps)


def uninstall(facts: Facts, *names: str) -> Words:
    managed = [name for name in names if is_from_conda(facts, name)]
    others = [name for name in names if name not in managed]
    steps = [conda(facts, "remove", *managed)] if managed else []
    return _chain(steps + (_pip(facts, "uninstall", others) if others else []))


def reinstall(facts: Facts, distribution: Distribution) -> Words:
    """Return the command to reinstall one package alone: its dependencies bring a numpy that breaks MXNet."""
    if is_from_conda(facts, distribution["name"]):
        return conda(facts, "install", "--force-reinstall", distribution["name"])
    return install(facts, "--force-reinstall", "--no-deps", pinned(distribution))


def pinned(distribution: Distribution) -> str:
    return f"{distribution['name']}=={distribution['version']}"


def create_environment(
    facts: Facts, folder: str, version: tuple[int, int], installs: Iterable[Iterable[str]]
) -> tuple[Words, ...]:
    """Return the commands that make an environment. `installs` has the arguments of each `pip install`."""
    tools, number = installer(facts), f"{version[0]}.{version[1]}"
    is_windows = platforms.of(facts).system == "Windows"
    python = f"{folder}/Scripts/python" if is_windows else f"{folder}/bin/python"
    pip: Words = (python, "-m", "pip", "install")
    if _conda(facts).get("program"):
        create = conda(facts, "create", f"python={number}", "pip", prefix=f"./{folder}")
        if is_windows:
            pip = (f"{folder}/python", *pip[1:])
    elif tools.get("has_uv"):
        create, pip = ("uv", "venv", "--python", number, folder), ("uv", "pip", "install", "--python", python)
    elif version == python_release(facts) and tools.get("has_ensurepip"):
        create = (interpreter(facts), "-m", "venv", folder)
    else:
        launcher = ("py", f"-{number}") if is_windows else (f"python{number}",)
        create = (*launcher, "-m", "venv", folder)
    return create, *((*pip, *words) for words in installs)


def package_manager(facts: Facts) -> str | None:
    return installer(facts).get("package_manager")


def install_on_system(facts: Facts, packages: Iterable[str]) -> Words:
    manager = (*(["sudo"] if installer(facts).get("needs_sudo") else []), package_manager(facts) or "apt-get")
    # A slim image comes without its package lists.
    update: list[Words] = [(*manager, "update")] if manager[-1] == "apt-get" else []
    return _chain([*update, (*manager, "install", "-y", *packages)])


def rename(path: str) -> Words:
    """Return the command to rename a file, with -i so that a file of the new name is never lost."""
    folder, name = os.path.split(path)
    return ("mv", "-i", path, os.path.join(folder, f"my_{name}"))


def set_path(variable: str, folders: list[str]) -> Words:
    if not folders:
        return ("unset", variable)
    return ("export", Joined((Verbatim(f"{variable}="), ":".join(folders))))


def conda(facts: Facts, action: str, *specs: str, prefix: str | None = None) -> Words:
    settings = _conda(facts)
    channel = ("-c", "conda-forge") if settings.get("uses_conda_forge") and action != "remove" else ()
    target = prefix or facts["python"]["prefix"]
    return (settings.get("program") or "conda", action, "-y", "-p", target, *channel, *specs)


def is_from_conda(facts: Facts, requirement: str) -> bool:
    """Whether conda installed the package. MXNet's wheels are never asked of conda, whose builds differ."""
    settings = _conda(facts)
    name = re.split(r"[^\w.-]", requirement)[0]
    is_wheel = "mxnet" in name and name != requirement
    return bool(settings.get("program")) and name in settings.get("packages", ()) and not is_wheel


def prepend_to(variable: str, folders: Iterable[str]) -> Words:
    """Return the command to extend a search path, with no empty entry: that would be the working folder."""
    rest = Verbatim(f'"${{{variable}:+:${variable}}}"')
    return ("export", Joined((Verbatim(f"{variable}="), ":".join(folders), rest)))


def installer(facts: Facts) -> Installer:
    return facts.get("python", {}).get("installer", {})


def interpreter(facts: Facts) -> str:
    return facts.get("python", {}).get("executable") or "python"


def python_release(facts: Facts) -> tuple[int, ...]:
    return release_of(facts.get("python", {}).get("version"))


def _conda(facts: Facts) -> Conda:
    return installer(facts).get("conda") or Conda()


def _pip(facts: Facts, action: str, words: list[str]) -> list[Words]:
    python, tools = interpreter(facts), installer(facts)
    has_pip = tools.get("has_pip", True)
    options = ["--break-system-packages"] if tools.get("externally_managed") else []
    if tools.get("has_uv") and (tools.get("made_by") == "uv" or not has_pip):
        return [("uv", "pip", action, "--python", python, *options, *words)]
    pip = (python, "-m", "pip")
    steps: list[Words] = []
    if not has_pip and _conda(facts).get("program"):
        steps.append(conda(facts, "install", "pip"))
    elif not has_pip and tools.get("has_ensurepip"):
        steps.append((python, "-m", "ensurepip"))
    elif not has_pip:
        pip = ("pip", "--python", python)
    is_old = release_of(tools.get("pip_version")) < _OLDEST_PIP if tools.get("pip_version") else False
    if action == "install" and is_old:
        steps.append((*pip, "install", "--upgrade", "pip"))
    return [*steps, (*pip, action, *(["-y"] if action == "uninstall" else []), *options, *words)]


def _chain(steps: list[Words]) -> Words:
    return tuple(word for step in steps for word in (_AND, *step))[1:]
