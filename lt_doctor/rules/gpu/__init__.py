"""Findings about the GPUs, their driver, and the build's code for them."""

from __future__ import annotations

from dataclasses import replace

from ...report import Facts, Finding
from ...report.facts import gpu_at, known_gpus, working_gpus
from . import code, driver, nvrtc
from .causes import ARCHITECTURE as ARCHITECTURE
from .causes import CPU_ONLY_BUILD as CPU_ONLY_BUILD
from .causes import DRIVER as DRIVER
from .causes import FAMILY as FAMILY
from .causes import FORK as FORK
from .causes import LAUNCH_LIMIT as LAUNCH_LIMIT
from .causes import NVRTC as NVRTC
from .code import is_cuda_build as is_cuda_build


def from_facts(facts: Facts) -> list[Finding]:
    """Return the findings about the GPUs. None is an error, since MXNet still works on the CPU."""
    gpus = known_gpus(facts)
    findings = [
        driver.broken(facts),
        driver.lost(facts),
        driver.refuses_a_context(facts, gpus),
        code.cpu_only_build(facts) if any(not gpu.get("lost") for gpu in gpus) else None,
        driver.too_old(facts),
        code.none_for(facts, gpus),
        code.slow_jit(facts, gpus),
        nvrtc.fails(facts, working_gpus(facts)),
        code.int64_caveat(facts),
    ]
    return [finding for finding in findings if finding]


def unusable(facts: Facts, index: int) -> Finding | None:
    """Return why `--device gpu:N` cannot be used, or None if nothing is known against it."""
    gpu, finding = gpu_at(facts, index), code.cpu_only_build(facts)
    if not gpu:
        absent = driver.broken(facts) or driver.absent(facts, index)
        finding = replace(finding, evidence=(*finding.evidence, f"{absent.summary}.")) if finding else absent
    elif gpu.get("lost"):
        finding = driver.lost(facts)
    else:
        finding = (
            finding
            or driver.broken(facts)
            or driver.too_old(facts)
            or code.none_for(facts, [gpu])
            or driver.refuses_a_context(facts, [gpu])
            or (nvrtc.fails(facts, [gpu]) if nvrtc.is_needed_by_all(facts) else None)
        )
    if finding is None:
        return None
    return replace(finding, severity="info", summary=f"gpu:{index} cannot be used. {finding.summary}")


def unshareable(facts: Facts, index: int | None) -> str | None:
    """Return why a worker cannot use the GPU beside a job, or None if nothing is known against it."""
    mode = gpu_at(facts, index).get("compute_mode")
    return mode and f"gpu:{index} is in {mode} mode, so no worker may open it beside the job"


def cautions(facts: Facts, index: int) -> list[Finding]:
    """Return what a job will meet on a GPU that can be used."""
    gpus = [gpu_at(facts, index)]
    return [finding for finding in (code.slow_jit(facts, gpus), nvrtc.fails(facts, gpus)) if finding]
