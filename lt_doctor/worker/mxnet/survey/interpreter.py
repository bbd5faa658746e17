"""The patient's Python, and how packages get into it."""

import contextlib
import importlib.machinery
import os
import platform
import re
import shutil
import site
import sys
import sysconfig
from typing import List, Optional

from ...spec.answers import Conda, Installer, Python
from ...spec.compat import Literal

_CONDA_TOOLS = ("conda", "mamba", "micromamba")
_PACKAGE_MANAGERS = ("apt-get", "dnf", "yum", "zypper")


def describe() -> Python:
    site_packages = _site_packages()
    return {
        "version": platform.python_version(),
        "executable": sys.executable,
        "platform": f"{sys.platform} {platform.machine()}",
        "bits": 64 if sys.maxsize > 2**32 else 32,
        "prefix": sys.prefix,
        "site_packages": site_packages,
        "pythonpath": search_path("PYTHONPATH"),
        "library_path": search_path("LD_LIBRARY_PATH"),
        "installer": _installer(site_packages),
    }


def search_path(variable: str) -> List[str]:
    return [os.path.abspath(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def import_path() -> List[str]:
    """Return sys.path and the user's own site folder, which joins the path only once it exists."""
    uses_own = getattr(site, "ENABLE_USER_SITE", False) and hasattr(site, "getusersitepackages")
    return sys.path + ([site.getusersitepackages()] if uses_own else [])


def has_module(name: str) -> bool:
    """Whether the module is on the path. Asking setuptools' import hook about pip turns its distutils off."""
    return importlib.machinery.PathFinder.find_spec(name) is not None


def read_text(*parts: str) -> str:
    """Return the file's text, or "" where there is none."""
    try:
        with open(os.path.join(*parts), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def list_folder(folder: str) -> List[str]:
    with contextlib.suppress(OSError):
        return sorted(os.listdir(folder))
    return []


def _site_packages() -> str:
    """Return where pip would install. Outside an environment, it turns to the user's own folder."""
    folder = sysconfig.get_path("purelib")
    if _made_by() == "system" and site.ENABLE_USER_SITE and not os.access(folder, os.W_OK):
        return site.getusersitepackages()
    return folder


def _installer(site_packages: str) -> Installer:
    made_by = _made_by()
    is_system = made_by == "system"
    marker = os.path.join(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED")
    return {
        "made_by": made_by,
        "externally_managed": is_system and os.path.exists(marker),
        "read_only": not is_system and not os.access(site_packages, os.W_OK),
        "has_scipy": has_module("scipy"),
        "owns_numpy": os.path.isdir(os.path.join(site_packages, "numpy")),
        "has_pip": has_module("pip"),
        "pip_version": _pip_version(site_packages),
        "has_ensurepip": has_module("ensurepip"),
        "has_uv": shutil.which("uv") is not None,
        "conda": _conda() if made_by == "conda" else None,
        "package_manager": next((name for name in _PACKAGE_MANAGERS if shutil.which(name)), None),
        "needs_sudo": hasattr(os, "geteuid") and os.geteuid() != 0,
    }


def _made_by() -> Literal["uv", "conda", "venv", "system"]:
    settings = read_text(sys.prefix, "pyvenv.cfg")
    if re.search(r"(?m)^uv\s*=", settings):
        return "uv"
    if os.path.isdir(os.path.join(sys.prefix, "conda-meta")):
        return "conda"
    return "venv" if settings or hasattr(sys, "real_prefix") else "system"


def _pip_version(site_packages: str) -> Optional[str]:
    found = (re.fullmatch(r"pip-([\d.]+)\.dist-info", name) for name in list_folder(site_packages))
    return next((match.group(1) for match in found if match), None)


def _conda() -> Conda:
    """Return the program that manages this environment, and those of its packages that a cure may touch."""
    records = os.path.join(sys.prefix, "conda-meta")
    history = read_text(records, "history")
    used = re.findall(r"(?m)^# cmd: \S*?(micromamba|mamba|conda)\s", history)[::-1]
    # An activated shell has a function of that name, and the program's path in a variable.
    programs = [*used, *_CONDA_TOOLS, os.environ.get("CONDA_EXE"), os.environ.get("MAMBA_EXE")]
    names = [name.rsplit("-", 2)[0] for name in list_folder(records) if name.endswith(".json")]
    return {
        "program": next((program for program in programs if program and shutil.which(program)), None),
        "uses_conda_forge": "conda-forge" in history,
        "packages": [
            name for name in names if re.fullmatch(r"numpy|scipy|(lib|py-)?mxnet(-gpu|-mkl)?", name)
        ],
    }
