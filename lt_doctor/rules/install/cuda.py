"""Supplying the CUDA libraries that a wheel needs, in versions that the driver can run."""

from __future__ import annotations

import os
import re

from ...report import Facts, Remedy
from ...report.facts import gpu_code, gpu_driver, mxnet_release
from ...shell import Verbatim
from ...units import release_of
from . import commands, dependents, platforms
from .packages import in_use
from .suppliers import MXNET_WHEELS, NVRTC_WHEEL, NvidiaWheel, cuda_wheel

NO_FUSION = ("export", Verbatim("MXNET_USE_FUSION=0"))
DRIVER_LIBRARY = Remedy(
    "libcuda comes with the NVIDIA driver: install it, or start the container with --gpus all, "
    "and with `compute` among its NVIDIA_DRIVER_CAPABILITIES."
)
# By NVRTC wheel: the newest compute capability that it knows.
_NVRTC_KNOWS: dict[tuple[int, ...], tuple[int, int]] = {(11, 7): (8, 7), (11, 8): (9, 0)}
_NVRTC_SONAME_FROM = (11, 2)  # the later ones of CUDA 11 can take each other's place


def remedies(facts: Facts, sonames: list[str]) -> list[Remedy]:
    wheels = {name: _wheel(facts, name) for name in sonames}
    found = []
    if supplied := [wheel for wheel in wheels.values() if wheel]:
        found.append(_from_wheels(facts, supplied))
    if rest := [name for name in wheels if not wheels[name]]:
        found.append(Remedy(f"Install {_toolkit(facts, rest)}, and put the libraries on LD_LIBRARY_PATH."))
    return found


def supplier(facts: Facts, soname: str) -> str:
    wheel = _wheel(facts, soname)
    return wheel.title if wheel else _toolkit(facts, [soname])


def other_nvrtc(facts: Facts, installed: tuple[int, ...], capability: tuple[int, ...]) -> Remedy | None:
    """Return how to install the NVRTC that suits the driver and the GPU, if this build can load one."""
    release = min(driver_release(facts) or (11, 8), (11, 8))
    can_change = _NVRTC_SONAME_FROM <= installed < (12,) and platforms.of(facts).may_be_linux_x86
    if not can_change or release == installed or capability > _NVRTC_KNOWS.get(release, ()):
        return None
    text = f"Install NVRTC {release[0]}.{release[1]}, which suits both the GPU and the driver."
    return _install(facts, text, [NVRTC_WHEEL])


def change_to_cuda_11(facts: Facts) -> Remedy | None:
    """Return how to change to CUDA 11, or None if that takes more than another wheel of MXNet 1.x."""
    installed = in_use(facts)
    is_1 = mxnet_release(facts) < (2, 0)
    if not (installed and is_1 and platforms.of(facts).may_be_linux_x86 and driver_release(facts) >= (11, 0)):
        return None
    libraries = _from_wheels(facts, list(MXNET_WHEELS))
    steps = (
        commands.uninstall(facts, *(each["name"] for each in installed)),
        commands.install(facts, "--no-deps", "mxnet-cu112==1.9.1"),
    )
    return Remedy(f"Change to mxnet-cu112 1.9.1. {libraries.text}", (*steps, *libraries.commands))


def driver_release(facts: Facts) -> tuple[int, ...]:
    """Return the latest CUDA that the driver knows, or () if that is unknown."""
    return release_of(gpu_driver(facts).get("cuda_version"))


def built_with(facts: Facts) -> str | None:
    """Return the build's CUDA version, by the wheel's name first: CUDA 10 and 11 share several sonames."""
    named = re.search(r"-cu(\d+)(\d)", " ".join(each["name"] for each in in_use(facts)))
    return f"{named[1]}.{named[2]}" if named else gpu_code(facts).get("needs_cuda")


def _wheel(facts: Facts, soname: str) -> NvidiaWheel | None:
    return cuda_wheel(soname, built_with(facts)) if platforms.of(facts).may_be_linux_x86 else None


def _from_wheels(facts: Facts, wheels: list[NvidiaWheel]) -> Remedy:
    """Return how to install NVIDIA's wheels. Only a driver as new as NVRTC takes its PTX."""
    driver = driver_release(facts)
    if driver and driver < (11, 0):
        return Remedy("Upgrade the NVIDIA driver to 520 or later, and check again: it cannot run CUDA 11.")
    text = "Install NVIDIA's wheels of the CUDA libraries, and put their lib folders on LD_LIBRARY_PATH."
    if NVRTC_WHEEL in wheels and not driver:
        text += " With a driver older than 520, also set MXNET_USE_FUSION=0."
    elif NVRTC_WHEEL in wheels and driver < (11, 7):
        text += " No NVRTC wheel is old enough for this driver, so turn MXNet's fusion off."
        return _install(facts, text, wheels, NO_FUSION)
    return _install(facts, text, wheels)


def _install(facts: Facts, text: str, wheels: list[NvidiaWheel], *last: commands.Words) -> Remedy:
    """Return how to install the wheels without their unpinned dependencies, sparing other packages' own."""
    python, distinct = facts.get("python", {}), list(dict.fromkeys(wheels))
    top, options = python.get("site_packages"), ["--no-deps"]
    if (owners := dependents.with_nvidia_wheels(facts)) and python.get("prefix"):
        is_alone = distinct == [NVRTC_WHEEL]
        top = os.path.join(python["prefix"], "mxnet-nvrtc" if is_alone else "mxnet-cuda")
        # pip fills a folder anew only with --upgrade, and then drops all that the folder held.
        options += [*(["--upgrade"] if is_alone else []), "--target", top]
        text += (
            f" {', '.join(owners)} needs other NVIDIA wheels, so these get a folder of their own. "
            "Set the path only for MXNet's jobs."
        )
    steps = [commands.install(facts, *options, *(wheel.pinned(driver_release(facts)) for wheel in distinct))]
    if top:
        folders = (os.path.join(top, "nvidia", wheel.folder, "lib") for wheel in distinct)
        steps.append(commands.prepend_to("LD_LIBRARY_PATH", folders))
    return Remedy(text, (*steps, *last))


def _toolkit(facts: Facts, names: list[str]) -> str:
    parts = (
        f"{'cuDNN' if 'cudnn' in name else 'NCCL'} {name.rpartition('.')[2]}"
        if re.match(r"lib(cudnn|nccl)", name)
        else f"the CUDA Toolkit {built_with(facts) or 'that the wheel is named for'}"
        for name in names
    )
    return " and ".join(dict.fromkeys(parts))
