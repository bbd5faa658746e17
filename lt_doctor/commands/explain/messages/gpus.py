"""What CUDA, its driver and a build without it say."""

from __future__ import annotations

import re

from ....rules import gpu
from ..excerpts import LogExcerpt
from ..occurrences import Matcher, Meaning
from .message_pattern import advised, symptom

# By the driver's code, for which the rules have a cure.
_DRIVER_ERRORS = {
    34: "driver is a stub library|CUDA_ERROR_STUB_LIBRARY",
    214: "uncorrectable ECC error|CUDA_ERROR_ECC_UNCORRECTABLE",
    802: "system not yet initialized|CUDA_ERROR_SYSTEM_NOT_READY",
    803: "unsupported display driver|Driver/library version mismatch|CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
    804: "forward compatibility was attempted|CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE",
}


def _initialization(excerpt: LogExcerpt) -> Meaning | None:
    if not excerpt.find(r"(?:CUDA: | ErrStr: | failed:? ) initialization error | CUDA_ERROR_NOT_INITIALIZED"):
        return None
    if re.search(
        r"(?i)multiprocessing|ForkPool|dataloader|num_workers|\bfork", " ".join(excerpt.lines(60, 30))
    ):
        return Meaning(gpu.FORK.id, "likely")
    return Meaning(
        gpu.FORK.id, "possible", "If the job starts no other process, the driver is at fault instead."
    )


MATCHERS = (
    symptom(
        gpu.LAUNCH_LIMIT,
        "too large launch parameter",
        r"too large launch parameter (?: : (?P<code>\w{0,40}) \[ [\d,]+ \] , \[ [\d,]+ \] )?",
    ),
    symptom(gpu.LAUNCH_LIMIT, "invalid configuration argument", confidence="possible"),
    advised(
        gpu.LAUNCH_LIMIT,
        "too many resources requested for launch|LAUNCH_OUT_OF_RESOURCES",
        "A GPU kernel needs more registers than this GPU has for one block",
        "This lies in the build and the GPU, such as a Jetson or a debug build, and not in the tensor's "
        "size. Use a release build that was compiled for this GPU's own architecture.",
        "Or, in a build from source, lower kMaxThreadsPerBlock in mshadow's tensor_gpu-inl.cuh.",
    ),
    symptom(gpu.ARCHITECTURE, "no kernel image is available|CUDA_ERROR_NO_BINARY_FOR_GPU"),
    symptom(gpu.ARCHITECTURE, "invalid device function", confidence="likely"),
    symptom(
        gpu.NVRTC,
        "NVRTC Compilation failed|invalid value for --gpu-architecture|UNSUPPORTED_PTX_VERSION"
        "|PTX was compiled with an unsupported toolchain",
    ),
    symptom(
        gpu.DRIVER,
        "driver version is insufficient|no CUDA-capable device|GPU usage requires at least 1 GPU"
        "|CUDA_ERROR_NO_DEVICE",
    ),
    *(symptom(gpu.DRIVER, words, value=code) for code, words in _DRIVER_ERRORS.items()),
    symptom(gpu.DRIVER, "CUDA: unknown error|CUDA_ERROR_UNKNOWN", confidence="possible", value=999),
    advised(
        gpu.DRIVER,
        "invalid device ordinal|Invalid GPU Id|Incorrect Device ID|CUDA_ERROR_INVALID_DEVICE",
        "The job asks for a GPU that it cannot see",
        "Take the contexts from mx.context.num_gpus(). The visible GPUs are numbered from 0, whatever "
        "numbers CUDA_VISIBLE_DEVICES, the scheduler or `docker run --gpus` chose them by.",
        pattern=r"invalid device ordinal | Incorrect Device ID | CUDA_ERROR_INVALID_DEVICE"
        r"| Invalid GPU Id: \d+ (?: , Valid device id should be less than device_count: \d{1,2})?",
    ),
    advised(
        gpu.DRIVER,
        "devices are busy or unavailable|is/are busy or unavailable",
        "The GPU takes no further process",
        "Look for another process on it, and for the compute mode `Exclusive`, with nvidia-smi. In that mode "
        "each GPU serves one process: give each rank its own, and keep DataLoader workers off it.",
    ),
    Matcher("initialization error|CUDA_ERROR_NOT_INITIALIZED", _initialization),
    symptom(
        gpu.CPU_ONLY_BUILD,
        "GPU support is disabled|GPU is not enable|compile with CUDA enabled|USE_CUDA=1 to enable GPU"
        "|Compile with USE_CUDA=1 to use|use GPU in a CPU-only build|USE_CUDA=1 to have CUDA",
        r"GPU support is disabled | GPU is not enabled? | compile with CUDA enabled"
        r"| use GPU in a CPU-only build"
        r"| (?:Compile with)? USE_CUDA=1 to (?:enable GPU|have CUDA) | Compile with USE_CUDA=1 to use",
    ),
    symptom(
        gpu.CPU_ONLY_BUILD,
        "to have CUDA runtime compilation|USE_NVRTC=1 for MXRtc|only supported for MXNet built with CUDA",
        confidence="likely",
    ),
    symptom(
        gpu.CPU_ONLY_BUILD,
        "is not implemented for GPU|cannot be run; requires at least one of",
        r"(?:Operator (?P<code>\w{1,60}?))? (?: is not implemented for GPU"
        r"| cannot be run; requires at least one of FCompute)",
        "likely",
    ),
)
