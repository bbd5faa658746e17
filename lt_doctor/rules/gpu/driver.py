"""A driver that is absent, too old or not working, and CUDA's errors with their cures."""

from __future__ import annotations

from ...report import Facts, Finding, Remedy
from ...report.facts import Gpu, gpu_code, gpu_driver, known_gpus
from ...units import parse_version, plural
from .. import ulimits
from ..install import cuda
from . import cuda_errors
from .causes import DRIVER
from .code import describe, is_cuda_build

# Earlier drivers for CUDA 11.0 do not run the later releases of CUDA 11.
_LEAST_FOR_ALL_OF_CUDA_11 = "450.80.02"


def broken(facts: Facts) -> Finding | None:
    driver, gpus = gpu_driver(facts), known_gpus(facts)
    if driver.get("state") != "broken":
        return _lacks_libcuda(facts)
    error = driver.get("cuda_error")
    remedies = cuda_errors.remedies(error["code"] if error else None)
    if error and error["code"] == cuda_errors.OUT_OF_MEMORY and (limits := ulimits.in_force(facts)):
        text = f"Raise {ulimits.named(limits)}: CUDA reserves more address space than all the GPUs hold."
        remedies = [ulimits.raised(limits, text)]
    evidence = [driver.get("problem")]
    if gpus:
        evidence.append(f"NVML, and so nvidia-smi, still lists {plural(len(gpus), 'GPU')}.")
    summary = "The NVIDIA driver is installed, but not working"
    return DRIVER.finding(
        severity="info" if is_cuda_build(facts) is False else "warning",
        subject="broken",
        summary=f"CUDA does not start: {cuda_errors.named(error)}" if error else summary,
        evidence=filter(None, evidence),
        remedies=remedies,
    )


def refuses_a_context(facts: Facts, gpus: list[Gpu]) -> Finding | None:
    """Return a finding if CUDA refused a context. That is known only where NVRTC was tried."""
    for trial in (facts.get("nvrtc") or {}).get("trials", ()):
        error = trial.get("context_error")
        if error and (refused := [gpu for gpu in gpus if gpu.get("index") == trial["gpu"]]):
            return DRIVER.finding(
                severity="warning",
                subject="context",
                summary=f"CUDA refuses a new process on gpu:{trial['gpu']}: {cuda_errors.named(error)}",
                evidence=[f"{error['call']} fails.", *describe(refused)],
                remedies=cuda_errors.remedies(error["code"]),
            )
    return None


def too_old(facts: Facts) -> Finding | None:
    driver = gpu_driver(facts)
    offered, needed = driver.get("cuda_version"), gpu_code(facts).get("needs_cuda")
    if not offered or not needed:
        return None
    wanted, version = f"one for CUDA {needed}", driver.get("version")
    if offered == needed == "11.0" and cuda.built_with(facts) != needed and version:
        if parse_version(version) >= parse_version(_LEAST_FOR_ALL_OF_CUDA_11):
            return None
        wanted = _LEAST_FOR_ALL_OF_CUDA_11
    elif parse_version(offered) >= parse_version(needed):
        return None
    return DRIVER.finding(
        severity="warning",
        basis="predicted",
        subject="version",
        summary="The NVIDIA driver is too old for this MXNet",
        evidence=[
            f"The driver ({driver.get('version') or 'version unknown'}) supports CUDA up to {offered}.",
            f"The build is for CUDA {cuda.built_with(facts)}.",
        ],
        remedies=[
            Remedy(f"Upgrade the driver to {wanted} or later."),
            Remedy(f"Or install an MXNet that was built for CUDA {offered} or earlier."),
        ],
    )


def lost(facts: Facts) -> Finding | None:
    gone = [gpu for gpu in known_gpus(facts) if gpu.get("lost")]
    if not gone:
        return None
    return DRIVER.finding(
        severity="warning",
        subject="lost",
        summary=f"The driver has lost {plural(len(gone), 'GPU')}",
        evidence=[f"gpu:{gpu.get('index')}: {gpu['lost']}" for gpu in gone],
        remedies=[Remedy("Look for Xid messages in the kernel's log, then reboot the box.")],
    )


def absent(facts: Facts, index: int) -> Finding:
    driver, gpus = gpu_driver(facts), facts.get("gpus")
    hidden_by = (facts.get("settings") or {}).get("CUDA_VISIBLE_DEVICES")
    evidence = describe(gpus or [])
    if driver.get("state") == "absent":
        summary, cure = "There is no NVIDIA driver", DRIVER.cures[0]
    elif gpus is None:
        summary, cure = "The GPUs could not be listed", "See what nvidia-smi says."
        evidence = [reason for reason in [facts.get("unknown", {}).get("gpus")] if reason]
    elif gpus:
        summary = f"Only {plural(len(gpus), 'GPU')} can be seen"
        cure = "Choose a GPU that is listed, or leave --device out to use the CPU."
    else:
        summary = "No GPU can be seen"
        cure = "Start a container with --gpus all, or ask the scheduler for a GPU."
    if hidden_by is not None and (driver.get("device_count") or 0) > len(gpus or []):
        evidence.append(
            f"The driver has {plural(driver['device_count'] or 0, 'GPU')}; CUDA_VISIBLE_DEVICES={hidden_by}"
        )
        cure = "Name the GPU in CUDA_VISIBLE_DEVICES. Those that it names are counted from 0."
    return DRIVER.finding(
        severity="info", subject=f"gpu:{index}", summary=summary, evidence=evidence, remedies=[Remedy(cure)]
    )


def _lacks_libcuda(facts: Facts) -> Finding | None:
    """Return a finding if libcuda is missing. Only MXNet 2.0 imports without it."""
    mxnet = facts.get("mxnet", {})
    is_missing = gpu_driver(facts).get("has_libcuda") is False and known_gpus(facts)
    if not (is_missing and is_cuda_build(facts) and mxnet.get("imports")):
        return None
    return DRIVER.finding(
        severity="warning",
        subject="broken",
        summary="The NVIDIA driver lacks its CUDA library",
        evidence=["NVML, and so nvidia-smi, works. libcuda cannot be loaded."],
        remedies=[cuda.DRIVER_LIBRARY],
    )
