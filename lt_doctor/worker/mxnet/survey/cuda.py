"""What the CUDA driver says through its own library, which is the one that MXNet calls."""

import contextlib
import ctypes
import sys
from typing import Any, Iterator, Optional

from ...spec.answers import RESTRICTED_COMPUTE_MODES, Cuda, CudaError, Device

_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_COMPUTE_MODE, _CAPABILITY_MAJOR, _CAPABILITY_MINOR = 20, 75, 76  # CUdevice_attribute


class RefusedError(Exception):
    def __init__(self, error: CudaError) -> None:
        super().__init__(f"{error['call']} gives {error['name'] or 'error'} ({error['code']})")
        self.error = error


def describe() -> Cuda:
    """Return CUDA's version and devices. This takes no GPU memory, and disturbs no job."""
    try:
        ctypes.CDLL(_LIBRARY)
    except OSError:
        return {}
    number, count = ctypes.c_int(), ctypes.c_int()
    _ask("cuDriverGetVersion", ctypes.byref(number))
    version = f"{number.value // 1000}.{number.value % 1000 // 10}" if number.value else None
    try:
        call("cuInit", 0)
        call("cuDeviceGetCount", ctypes.byref(count))
        return {"version": version, "devices": [_device(_handle(index)) for index in range(count.value)]}
    except RefusedError as refusal:
        return {"version": version, "error": refusal.error}


def free_bytes(index: int) -> int:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    with context(index):
        call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    return free.value


@contextlib.contextmanager
def context(index: int) -> Iterator[None]:
    """Open a context on the GPU, which holds some hundred MiB of it while it lasts."""
    call("cuInit", 0)
    device, made = _handle(index), ctypes.c_void_p()
    call("cuDevicePrimaryCtxRetain", ctypes.byref(made), device)
    try:
        call("cuCtxSetCurrent", made)
        yield
    finally:
        _ask("cuDevicePrimaryCtxRelease", device)


def call(function: str, *arguments: Any) -> None:
    code = getattr(ctypes.CDLL(_LIBRARY), function)(*arguments)
    if code:
        name = ctypes.c_char_p()
        _ask("cuGetErrorName", code, ctypes.byref(name))
        raise RefusedError({"call": function, "code": code, "name": _text(name.value)})


def _ask(function: str, *arguments: Any) -> bool:
    """Call a function that a driver may lack or decline, and return whether it answered."""
    found = getattr(ctypes.CDLL(_LIBRARY), function, None)
    return found is not None and not found(*arguments)


def _handle(index: int) -> ctypes.c_int:
    device = ctypes.c_int()
    call("cuDeviceGet", ctypes.byref(device), index)
    return device


def _device(device: ctypes.c_int) -> Device:
    name, uuid = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
    total, mode, major, minor = ctypes.c_size_t(), ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    # Only the second version tells a MIG instance from its GPU.
    has_uuid = _ask("cuDeviceGetUuid_v2", uuid, device) or _ask("cuDeviceGetUuid", uuid, device)
    _ask("cuDeviceGetName", name, len(name), device)
    _ask("cuDeviceTotalMem_v2", ctypes.byref(total), device)
    _ask("cuDeviceGetAttribute", ctypes.byref(major), _CAPABILITY_MAJOR, device)
    _ask("cuDeviceGetAttribute", ctypes.byref(minor), _CAPABILITY_MINOR, device)
    has_mode = _ask("cuDeviceGetAttribute", ctypes.byref(mode), _COMPUTE_MODE, device)
    return {
        "uuid": uuid.raw.hex() if has_uuid else None,
        "name": _text(name.value),
        "total_bytes": total.value or None,
        "compute_capability": f"{major.value}.{minor.value}" if major.value else None,
        "compute_mode": RESTRICTED_COMPUTE_MODES.get(mode.value) if has_mode else None,
    }


def _text(raw: Optional[bytes]) -> Optional[str]:
    return raw.decode(errors="replace") if raw else None
