"""What NVML says of the driver. This runs in a worker, since a sick driver can hang or crash its caller.

pynvml is imported where it is used: a box without a driver is spared that.
"""

from __future__ import annotations

import ctypes
import sys
from typing import Any, Callable

from ..worker.spec.answers import RESTRICTED_COMPUTE_MODES, Device

# NVML's own codes for a machine that has no driver, as against one whose driver is at fault.
_DRIVER_NOT_LOADED, _LIBRARY_NOT_FOUND = 9, 12
_NO_PERMISSION, _GPU_IS_LOST, _RESET_REQUIRED = 4, 15, 16


def read(note: Callable[..., None]) -> None:
    """Send `driver`, then `devices` in NVML's order."""
    if sys.platform == "linux":
        try:
            ctypes.CDLL("libnvidia-ml.so.1")
        except OSError as error:
            if str(error).startswith("libnvidia-ml.so.1: cannot open"):
                return note(driver={"state": "absent", "problem": "NVML is not installed"}, devices=[])
    import pynvml

    try:
        pynvml.nvmlInit()
        version = _field(pynvml.nvmlSystemGetDriverVersion)
        cuda = _field(pynvml.nvmlSystemGetCudaDriverVersion)
        cuda_version = f"{cuda // 1000}.{cuda % 1000 // 10}" if cuda else None
        note(driver={"state": "working", "version": version, "cuda_version": cuda_version})
        count = pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        if error.value in (_DRIVER_NOT_LOADED, _LIBRARY_NOT_FOUND):
            return note(driver={"state": "absent", "problem": f"NVML: {error}"}, devices=[])
        return note(driver={"state": "broken", "problem": f"NVML: {error}"})
    devices: list[Device] = []
    for index in range(count):
        try:
            devices.append(_device(pynvml.nvmlDeviceGetHandleByIndex(index)))
        except pynvml.NVMLError as error:
            # A GPU that a device cgroup withholds is not there for CUDA either.
            if error.value != _NO_PERMISSION:
                devices.append({"lost": f"NVML: {error}"})
    return note(devices=devices)


def _device(handle: Any) -> Device:
    import pynvml

    capability = _field(pynvml.nvmlDeviceGetCudaComputeCapability, handle)
    device: Device = {
        **_identity(handle),
        "compute_capability": "{}.{}".format(*capability) if capability else None,
        "compute_mode": RESTRICTED_COMPUTE_MODES.get(_field(pynvml.nvmlDeviceGetComputeMode, handle)),
    }
    mig_mode = _field(pynvml.nvmlDeviceGetMigMode, handle)
    if mig_mode and mig_mode[0]:
        slots = range(_field(pynvml.nvmlDeviceGetMaxMigDeviceCount, handle) or 0)
        handles = (_field(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, handle, slot) for slot in slots)
        device["instances"] = [{**device, **_identity(instance)} for instance in handles if instance]
    return device


def _identity(handle: Any) -> Device:
    import pynvml

    memory = _field(pynvml.nvmlDeviceGetMemoryInfo, handle)
    return {
        "uuid": _field(pynvml.nvmlDeviceGetUUID, handle),
        "name": _field(pynvml.nvmlDeviceGetName, handle),
        "total_bytes": memory.total if memory else None,
        "free_bytes": memory.free if memory else None,
    }


def _field(query: Callable[..., Any], *arguments: Any) -> Any:
    """Return NVML's answer, or None if the driver does not support the query. Only a lost GPU raises."""
    import pynvml

    try:
        value = query(*arguments)
    except pynvml.NVMLError as error:
        if error.value in (_GPU_IS_LOST, _RESET_REQUIRED):
            raise
        return None
    return value.decode(errors="replace") if isinstance(value, bytes) else value
