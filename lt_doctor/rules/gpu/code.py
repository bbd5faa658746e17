"""The build's GPU code, set against the GPUs."""

from __future__ import annotations

import re

from ...report import Facts, Finding, Remedy
from ...report.facts import Gpu, GpuCode, feature, gpu_code, has_int64, known_gpus
from ...shell import Verbatim
from ...units import plural, release_of
from ..install import building, cuda, platforms
from .causes import ARCHITECTURE, CPU_ONLY_BUILD, LAUNCH_LIMIT, SLOW_JIT

_INT64_IS_FOR_CPUS = "INT64_TENSOR_SIZE support does not cover GPU kernels"
_NO_WHEEL_FROM = (9, 0)  # the compute capability at which the CUDA 11 wheels' code ends
_LARGEST_JIT_CACHE = ("export", Verbatim(f"CUDA_CACHE_MAXSIZE={2**32}"))


def is_cuda_build(facts: Facts) -> bool | None:
    """Whether the build has CUDA: by its own word or, if it is old or does not load, by its library."""
    said = feature(facts, "CUDA")
    return said if said is not None else gpu_code(facts).get("present")


def cpu_only_build(facts: Facts) -> Finding | None:
    if is_cuda_build(facts) is not False:
        return None
    gpus = [gpu for gpu in known_gpus(facts) if not gpu.get("lost")]
    evidence = ["The build has no CUDA support.", *describe(gpus)]
    remedies = CPU_ONLY_BUILD.remedies
    if _is_past_the_wheels(gpus):  # naming a wheel would send the user from one failure to the next
        evidence.append("The mxnet-cu112 and mxnet-cu117 wheels have no code for 9.0 or later.")
        remedies = [building.for_gpus(facts, _capabilities(gpus))]
    elif not platforms.of(facts).may_be_linux_x86:
        evidence.append("The wheels for CUDA 11 are for Linux on x86-64 only.")
        remedies = [building.for_gpus(facts, _capabilities(gpus))]
    if has_int64(facts):
        evidence.append(f"On a CUDA build, {_INT64_IS_FOR_CPUS}.")
    return CPU_ONLY_BUILD.finding(
        severity="warning",
        summary=f"{CPU_ONLY_BUILD.title}, on a box with {plural(len(gpus), 'GPU')}" if gpus else None,
        evidence=evidence,
        remedies=remedies,
    )


def none_for(facts: Facts, gpus: list[Gpu]) -> Finding | None:
    code = gpu_code(facts)
    left_out = _served_by(code, gpus, set())
    if not left_out:
        return None
    no_ptx = "" if any(name.startswith("compute") for name in code["architectures"]) else ", and no PTX"
    return ARCHITECTURE.finding(
        severity="warning",
        basis="predicted",
        summary=f"This MXNet has no code for compute capability {' or '.join(_capabilities(left_out))}",
        evidence=[
            f"The build holds {', '.join(code['architectures'])}{no_ptx}.",
            *describe(left_out),
            "Expect `no kernel image is available` from the first kernel.",
        ],
        # For all the GPUs, so that the new build does not lose those that work now.
        remedies=[building.for_gpus(facts, _capabilities(known_gpus(facts))), Remedy(ARCHITECTURE.cures[-1])],
    )


def slow_jit(facts: Facts, gpus: list[Gpu]) -> Finding | None:
    code = gpu_code(facts)
    waiting = _served_by(code, gpus, {"compute"})
    if not waiting:
        return None
    keep = "let the driver keep what it compiles, so that only the first start is slow."
    remedies = [Remedy(keep.capitalize(), (_LARGEST_JIT_CACHE,))]
    evidence = [
        f"The build holds {', '.join(code['architectures'])}: for these GPUs, only PTX.",
        *describe(waiting),
        "Expect the first GPU call to stand still for many minutes.",
    ]
    built_with = release_of(cuda.built_with(facts))
    if built_with and built_with < (11,):
        evidence.append("Nor does the cuDNN of CUDA 10 support such a GPU.")
        everyone = known_gpus(facts)
        wheel = None if _is_past_the_wheels(everyone) else cuda.change_to_cuda_11(facts)
        build = building.for_gpus(facts, _capabilities(everyone))
        remedies = [wheel or build, Remedy(f"Or {keep}", (_LARGEST_JIT_CACHE,))]
    return SLOW_JIT.finding(severity="warning", basis="predicted", evidence=evidence, remedies=remedies)


def int64_caveat(facts: Facts) -> Finding | None:
    if not (is_cuda_build(facts) and has_int64(facts)):
        return None
    return LAUNCH_LIMIT.finding(
        severity="info",
        basis="predicted",
        summary=_INT64_IS_FOR_CPUS,
        evidence=["A probe that passes on the CPU says nothing about the GPU."],
        remedies=[Remedy("Run the probes on the GPU.", (("lt-doctor", "check", "--device", "gpu"),))],
    )


def _served_by(code: GpuCode, gpus: list[Gpu], kinds: set[str]) -> list[Gpu]:
    """Return the GPUs that can run just these kinds of the build's code, and none if its code is unknown."""
    known = (gpu for gpu in gpus if gpu.get("compute_capability") and code.get("architectures"))
    return [gpu for gpu in known if _kinds_that_run(code, str(gpu["compute_capability"])) == kinds]


def _kinds_that_run(code: GpuCode, compute_capability: str) -> set[str]:
    """Return the kinds of code that run on a GPU: "sm" within its generation, "compute" on any later one."""
    device, kinds = release_of(compute_capability), set()
    for name in code["architectures"]:
        if match := re.fullmatch(r"(sm|compute)_(\d+)(\d)", name):
            target = (int(match[2]), int(match[3]))
            if target <= device and (match[1] == "compute" or target[0] == device[0]):
                kinds.add(match[1])
    return kinds


def _capabilities(gpus: list[Gpu]) -> list[str]:
    return sorted({known for gpu in gpus if (known := gpu.get("compute_capability"))}, key=release_of)


def _is_past_the_wheels(gpus: list[Gpu]) -> bool:
    return any(release_of(each) >= _NO_WHEEL_FROM for each in _capabilities(gpus))


def describe(gpus: list[Gpu]) -> list[str]:
    """Return one line for each kind of GPU, so that a box with eight takes one."""
    kinds: dict[str, list[str]] = {}
    for gpu in gpus:
        capability = (
            f", compute capability {gpu['compute_capability']}" if gpu.get("compute_capability") else ""
        )
        kinds.setdefault(f"{gpu.get('name') or 'name unknown'}{capability}", []).append(str(gpu.get("index")))
    return [f"gpu:{','.join(indices)}: {kind}" for kind, indices in kinds.items()]
