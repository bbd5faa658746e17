"""The options of a build from source, as the patient's release spells them."""

from __future__ import annotations

from typing import Iterable

from ...report import Facts, Remedy
from ...report.facts import mxnet_release
from ...units import parse_version, release_of
from . import platforms

REBUILD = "Or rebuild MXNet from source with 64-bit sizes."
_CMAKE_INT64 = ("cmake", "-DUSE_INT64_TENSOR_SIZE=ON", "..")


def with_int64(facts: Facts) -> Remedy:
    release = mxnet_release(facts)
    if release and release < (1, 5):
        return Remedy("Or build MXNet 1.9.1 from source: this release has no option for 64-bit sizes.")
    if release >= (2, 0) or platforms.of(facts).system == "Windows":  # these have no Makefile
        return Remedy(REBUILD, (_CMAKE_INT64,))
    since = "" if release else " The option came with MXNet 1.5."
    text = f"{REBUILD} Either of its build systems will do.{since}"
    return Remedy(text, (_CMAKE_INT64, ("make", "USE_INT64_TENSOR_SIZE=1")))


def for_gpus(facts: Facts, capabilities: Iterable[str]) -> Remedy:
    """Return how to build for these GPUs. One too new for the release gets the newest PTX it can build."""
    release, wanted = mxnet_release(facts), sorted(set(capabilities), key=parse_version)
    option = "CUDA_ARCH_LIST" if release and release < (1, 6) else "MXNET_CUDA_ARCH"
    if not wanted:
        older = "" if release else " (before MXNet 1.6, -DCUDA_ARCH_LIST)"
        return Remedy(
            f"Build MXNet from source with -DUSE_CUDA=ON, and -D{option}{older} set to the GPU's compute "
            "capability. The option takes nothing from 10.0 on: give 9.0+PTX for those."
        )
    # CUDA 11 builds MXNet from 1.8 on, and CUDA 10 ends at 7.5. Its cmake reads one digit before the point.
    is_for_cuda_10 = bool(release) and release < (1, 8)
    newest = "7.5" if is_for_cuda_10 else "9.0"
    native = [each for each in wanted if parse_version(each) <= parse_version(newest)]
    targets, text = native, "Build MXNet from source, with code for this GPU."
    if native != wanted:
        targets = [*(each for each in native if each != newest), f"{newest}+PTX"]
        text += f" This release builds for {newest} at most: the driver compiles that PTX at the first run."
    if is_for_cuda_10 and native != wanted:
        text += " MXNet 1.9.1 is the better choice, since it can use CUDA 11."
    elif release_of(wanted[-1]) >= (8, 9):
        text += " It takes the CUDA Toolkit 11.8."
    return Remedy(text, (("cmake", "-DUSE_CUDA=ON", f"-D{option}={';'.join(targets)}", ".."),))
