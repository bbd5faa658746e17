"""What to do about each error with which the CUDA driver refuses to start."""

from __future__ import annotations

from ...report import Remedy
from ...worker.spec.answers import CudaError

OUT_OF_MEMORY = 2

_SMI = (("nvidia-smi",),)
_ANY = Remedy(
    "See what nvidia-smi says. After a driver upgrade, reboot: the kernel module must match the libraries.",
    _SMI,
)
_COMPAT = "Take the container's or the toolkit's `compat` folder off the library path"
# By CUresult: its name, for a driver that cannot give it, and the cure.
_KNOWN = {
    OUT_OF_MEMORY: ("OUT_OF_MEMORY", Remedy("See which processes fill the GPU, or choose another.", _SMI)),
    34: (
        "STUB_LIBRARY",
        Remedy(
            "Take the CUDA Toolkit's `stubs` folder off LD_LIBRARY_PATH: its libcuda is only for linking."
        ),
    ),
    46: (
        "DEVICE_UNAVAILABLE",
        Remedy(
            "The GPU's compute mode admits one process, or none. Wait until it is free, or choose another.",
            (("nvidia-smi", "--query", "--display=COMPUTE,PIDS"),),
        ),
    ),
    100: (
        "NO_DEVICE",
        Remedy(
            "Start a container with --gpus all, and check that this user may open /dev/nvidia*. "
            "A GPU in MIG mode needs an instance."
        ),
    ),
    101: ("INVALID_DEVICE", Remedy("Name each GPU only once in CUDA_VISIBLE_DEVICES.")),
    102: (
        "DEVICE_NOT_LICENSED",
        Remedy("This virtual GPU has no licence: see that nvidia-gridd can get one."),
    ),
    214: (
        "ECC_UNCORRECTABLE",
        Remedy("The GPU's memory has a fault. Reboot the box, or choose another GPU."),
    ),
    304: (
        "OPERATING_SYSTEM",
        Remedy("Let the sandbox, or the container's security profile, use /dev/nvidia*."),
    ),
    802: (
        "SYSTEM_NOT_READY",
        Remedy(
            "On a box with NVSwitch, CUDA waits for NVIDIA's fabric manager. Start it on the host. "
            "Its package must have the driver's exact version.",
            (("sudo", "systemctl", "start", "nvidia-fabricmanager"),),
        ),
    ),
    803: (
        "SYSTEM_DRIVER_MISMATCH",
        Remedy(f"libcuda does not match the kernel module. {_COMPAT}. After a driver upgrade, reboot."),
    ),
    804: (
        "COMPAT_NOT_SUPPORTED_ON_DEVICE",
        Remedy(
            f"This GPU cannot use a libcuda that is newer than its driver. {_COMPAT}, or upgrade the driver."
        ),
    ),
    805: (
        "MPS_CONNECTION_FAILED",
        Remedy("Start nvidia-cuda-mps-control, or unset CUDA_MPS_PIPE_DIRECTORY to do without MPS."),
    ),
    999: (
        "UNKNOWN",
        Remedy(
            "Most often the nvidia_uvm module is not loaded, or did not survive a suspend. "
            "Load it on the host, and reboot if that does not help.",
            (("sudo", "modprobe", "nvidia_uvm"),),
        ),
    ),
}


def named(error: CudaError) -> str:
    """Return the error's name and code, as in "CUDA_ERROR_SYSTEM_NOT_READY (802)"."""
    code = error["code"]
    name = error["name"] or (code in _KNOWN and f"CUDA_ERROR_{_KNOWN[code][0]}")
    return f"{name} ({code})" if name else f"error {code}"


def remedies(code: int | None) -> list[Remedy]:
    return [_KNOWN[code][1] if code in _KNOWN else _ANY]
