"""An NVRTC that does not know the GPU, or whose code the driver refuses."""

from __future__ import annotations

from ...report import Facts, Finding, Remedy
from ...report.facts import Gpu, gpu_at, gpu_driver, mxnet_release
from ...units import release_of
from ...worker.spec.answers import NvrtcTrial
from ..install import cuda
from . import cuda_errors
from .causes import NVRTC
from .code import describe

_NO_FUSION = Remedy(
    "Turn fusion off. Pointwise operators then run one by one, which is somewhat slower.", (cuda.NO_FUSION,)
)
_UNKNOWN_ARCHITECTURE = "--gpu-architecture"  # in NVRTC's complaint


def is_needed_by_all(facts: Facts) -> bool:
    """Whether ordinary operators need NVRTC too, as in MXNet 2.0, so that turning fusion off is no cure."""
    return mxnet_release(facts) >= (2,)


def fails(facts: Facts, gpus: list[Gpu]) -> Finding | None:
    if not (nvrtc := facts.get("nvrtc")):
        return None
    is_vital = is_needed_by_all(facts)
    fusion = (facts.get("settings") or {}).get("MXNET_USE_FUSION", "")
    if not is_vital and fusion.lower() in ("0", "false"):
        return None
    kinds = {gpu.get("compute_capability") for gpu in gpus}
    trials = {_kind(facts, trial): trial for trial in nvrtc.get("trials", ()) if _kind(facts, trial) in kinds}
    failed = {kind: (trial, why) for kind, trial in trials.items() if (why := _failure(facts, trial))}
    if not failed:
        return None
    first = next(iter(failed.values()))[0]
    if "compile_error" not in first:
        summary = f"The driver is too old for the code of NVRTC {nvrtc['version']}"
        if "load_error" in first and not _is_ahead_of_the_driver(facts):
            summary = f"The driver refuses the code of NVRTC {nvrtc['version']}"
    elif _UNKNOWN_ARCHITECTURE in first["compile_error"]:
        summary = f"NVRTC {nvrtc['version']} does not know compute capability {next(iter(failed))}"
    else:
        summary = f"NVRTC {nvrtc['version']} cannot compile a kernel"
    what = "most GPU operators" if is_vital else "a hybridized block or a Module, at its first fused kernel,"
    return NVRTC.finding(
        severity="warning",
        basis="predicted" if all("context_error" in trial for trial, _ in failed.values()) else "measured",
        summary=summary,
        evidence=[
            *(why for _, why in failed.values()),
            *describe([gpu for gpu in gpus if gpu.get("compute_capability") in failed]),
            f"Expect {what} to fail.",
        ],
        remedies=[*([] if is_vital else [_NO_FUSION]), _remedy(facts, first, [*filter(None, kinds)])],
    )


def _kind(facts: Facts, trial: NvrtcTrial) -> str | None:
    return gpu_at(facts, trial["gpu"]).get("compute_capability")


def _failure(facts: Facts, trial: NvrtcTrial) -> str | None:
    offered = (
        f"The driver supports CUDA up to {gpu_driver(facts).get('cuda_version') or 'an unknown version'}"
    )
    if "compile_error" in trial:
        return f"Compiling for {trial['target']}: {trial['compile_error']}"
    if "load_error" in trial:
        return f"{offered}. Loading {trial['target']} gives {cuda_errors.named(trial['load_error'])}."
    # With no context to load it in, the versions tell.
    if "context_error" in trial and trial["target"].startswith("compute") and _is_ahead_of_the_driver(facts):
        return f"{offered}, and takes no later PTX."
    return None


def _is_ahead_of_the_driver(facts: Facts) -> bool:
    driver = cuda.driver_release(facts)
    return bool(driver) and driver < _release(facts)


def _release(facts: Facts) -> tuple[int, ...]:
    return release_of((facts.get("nvrtc") or {}).get("version"))


def _remedy(facts: Facts, trial: NvrtcTrial, capabilities: list[str]) -> Remedy:
    release, newest = _release(facts), max(map(release_of, capabilities))
    if wheel := cuda.other_nvrtc(facts, release, newest):
        return wheel
    if "compile_error" in trial and _UNKNOWN_ARCHITECTURE in trial["compile_error"]:
        return Remedy(
            "For fused kernels, use an MXNet that was built with a CUDA Toolkit that knows this GPU."
        )
    if "compile_error" in trial:
        return Remedy("Reinstall NVRTC, with the libnvrtc-builtins of the same version on LD_LIBRARY_PATH.")
    if _is_ahead_of_the_driver(facts):
        return Remedy(f"Upgrade the driver to one for CUDA {release[0]}.{release[1]} or later.")
    return Remedy("Reinstall the driver: its libnvidia-ptxjitcompiler compiles PTX.")
