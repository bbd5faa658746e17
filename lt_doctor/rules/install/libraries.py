"""Why libmxnet does not load: it is for another platform, or needs libraries that are missing."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Iterable

from ...report import Facts, Finding, Remedy
from ...report.facts import gpu_driver
from ...worker.spec.answers import Distribution
from . import commands, cuda, platforms, wheels
from .causes import MISSING_LIBRARIES, WRONG_PLATFORM
from .packages import in_use
from .suppliers import ARM_LIBRARIES, DRIVER_LIBRARIES, is_cuda, is_from_arm, system_package

_WRONG_PLATFORM_ERROR = re.compile(
    r"not a mach-o file|incompatible architecture|wrong ELF class|WinError 193"
)
# Where the loader cannot be asked for the whole list, the import's error names the first.
_MISSING_ERROR = re.compile(r"(\S+): cannot open shared object file|Library not loaded: '?([^\s']+)")


def from_facts(facts: Facts) -> list[Finding]:
    finding = _wrong_platform(facts) or _missing(facts)
    return [finding] if finding else []


def library_remedies(facts: Facts, sonames: Iterable[str]) -> tuple[Remedy, ...]:
    """Return one remedy for each source of libraries."""
    names = list(dict.fromkeys(sonames))
    folders = _found_in(facts)
    absent = [name for name in names if name not in folders]
    remedies = [
        *_from_the_system(facts, absent),
        *cuda.remedies(facts, [name for name in absent if is_cuda(name)]),
        *_from_arm(absent),
        *_from_this_box([folders[name] for name in names if name in folders]),
    ]
    if any(name in DRIVER_LIBRARIES for name in absent):
        remedies = [*_without_a_gpu(facts), cuda.DRIVER_LIBRARY, *remedies]
    if unknown := [name for name in absent if _supplier(facts, name) is None]:
        remedies.append(Remedy(f"For {', '.join(unknown)}: {_any_library(facts)}"))
    return tuple(remedies) or (Remedy(_any_library(facts)),)


def _wrong_platform(facts: Facts) -> Finding | None:
    mxnet = facts["mxnet"]
    formats, error = mxnet.get("formats", {}), mxnet.get("import_error") or ""
    built_for, running = formats.get("library"), formats.get("python")
    installed = in_use(facts)
    remedies = WRONG_PLATFORM.remedies
    if mxnet.get("loader", {}).get("needs_glibc"):
        evidence = ["The library needs glibc, and this system has musl, as Alpine does."]
        remedies = [Remedy("Use a system with glibc, such as Debian, or build MXNet from source.")]
    elif (built_for and running and built_for != running) or _WRONG_PLATFORM_ERROR.search(error):
        evidence = [f"The library is for {built_for}; this Python is for {running}."] * (built_for != running)
        evidence.append(error)
        if facts.get("python", {}).get("bits") == 32:
            remedies = [Remedy("Use a 64-bit Python: a 32-bit one cannot address a large tensor.")]
        elif platforms.of(facts).last_wheel is None:
            remedies = [wheels.first_install(facts)]
        elif installed:
            remedies = [
                _right_wheel(facts, installed[0]),
                Remedy("If there is none, build MXNet from source."),
            ]
    else:
        return None
    return WRONG_PLATFORM.finding(evidence=evidence, remedies=remedies)


def _right_wheel(facts: Facts, installed: Distribution) -> Remedy:
    """Return how to get this platform's wheel. Off Linux x86-64, the installed version may have none."""
    if platforms.of(facts).may_be_linux_x86:
        command = commands.reinstall(facts, installed)
        return Remedy("Let the installer choose the wheel for this platform.", (command,))
    fresh = wheels.first_install(facts)
    return replace(fresh, commands=(commands.uninstall(facts, installed["name"]), *fresh.commands))


def _missing(facts: Facts) -> Finding | None:
    mxnet = facts["mxnet"]
    loader, error = mxnet.get("loader", {}), mxnet.get("import_error") or ""
    names = [each["name"] for each in loader.get("missing", ())]
    if not loader and (first := _MISSING_ERROR.search(error)):
        names = [os.path.basename(first[1] or first[2])]
    outdated = loader.get("outdated") or []
    if not names and not outdated and "WinError 126" not in error:
        return None
    folders = _found_in(facts)
    evidence = [
        f"{name}: in {folders[name]}, where the loader does not look"
        if name in folders
        else f"{name}: from {_supplier(facts, name) or 'a package that is not known here'}"
        for name in names
    ]
    evidence += [f"{each['name']} is too old: it lacks {each['lacks']}" for each in outdated]
    remedies = list(library_remedies(facts, names)) if names or not outdated else []
    if outdated:
        remedies.append(Remedy("Use a newer system or image, or build MXNet from source on this one."))
    summary = None
    if names:
        what = f"{names[0]}, which is" if len(names) == 1 else f"{len(names)} shared libraries that are"
        summary = f"MXNet needs {what} missing"
    return MISSING_LIBRARIES.finding(summary=summary, evidence=evidence or [error], remedies=remedies)


def _found_in(facts: Facts) -> dict[str, str]:
    missing = facts.get("mxnet", {}).get("loader", {}).get("missing", ())
    return {each["name"]: each["found_in"] for each in missing if each["found_in"]}


def _supplier(facts: Facts, name: str) -> str | None:
    if name in DRIVER_LIBRARIES:
        return "the NVIDIA driver"
    if is_cuda(name):
        return cuda.supplier(facts, name)
    if is_from_arm(name):
        return ARM_LIBRARIES
    return system_package(name, commands.package_manager(facts))


def _from_the_system(facts: Facts, names: list[str]) -> list[Remedy]:
    manager = commands.package_manager(facts)
    packages = list(dict.fromkeys(filter(None, (system_package(name, manager) for name in names))))
    if not packages:
        return []
    if manager is None:
        return [Remedy(f"Install the system's packages. On Debian and Ubuntu: {', '.join(packages)}.")]
    return [Remedy("Install the system's packages.", (commands.install_on_system(facts, packages),))]


def _from_arm(names: list[str]) -> list[Remedy]:
    if not any(map(is_from_arm, names)):
        return []
    return [
        Remedy(
            f"Install {ARM_LIBRARIES} from Arm, and put their lib folder (under /opt/arm) on "
            "LD_LIBRARY_PATH. The aarch64 wheel was built with release 21.0, and does not bundle it."
        )
    ]


def _any_library(facts: Facts) -> str:
    variables = {"Linux": "LD_LIBRARY_PATH", "macOS": "DYLD_LIBRARY_PATH", "Windows": "PATH"}
    variable = variables.get(platforms.of(facts).system or "")
    return (
        f"Install the libraries, and put their folder on {variable}."
        if variable
        else MISSING_LIBRARIES.cures[0]
    )


def _from_this_box(folders: list[str]) -> list[Remedy]:
    if not folders:
        return []
    command = commands.prepend_to("LD_LIBRARY_PATH", dict.fromkeys(folders))
    return [Remedy("Show the loader the libraries that are on this box.", (command,))]


def _without_a_gpu(facts: Facts) -> list[Remedy]:
    installed = in_use(facts)
    if not installed or gpu_driver(facts).get("state") != "absent":
        return []
    steps = (
        commands.uninstall(facts, installed[0]["name"]),
        commands.install(facts, "--no-deps", "mxnet==1.9.1"),
    )
    text = "This box has no NVIDIA driver. Change to the CPU wheel, or keep the CUDA one by the steps below."
    return [Remedy(text, steps)]
