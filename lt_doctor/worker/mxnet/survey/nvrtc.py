"""Compiling a kernel with the NVRTC that MXNet has loaded, and handing the result to the driver."""

import ctypes
from typing import List, Tuple

from ...spec.answers import Nvrtc, NvrtcTrial
from . import cuda

_KERNEL = b'extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }'
# The newest architecture of each NVRTC that is too old to list its own.
_NEWEST_BEFORE = (((10, 0), 72), ((11, 0), 75), ((11, 1), 80), ((11, 2), 86))


class _CompileError(Exception):
    pass


def try_out(library: str, gpus: List[Tuple[int, int]], is_mxnet_2: bool) -> Nvrtc:
    """Compile and load a kernel on each of `gpus`, given as its index and its architecture (86 for 8.6)."""
    nvrtc = ctypes.CDLL(library)
    nvrtc.nvrtcGetErrorString.restype = ctypes.c_char_p
    major, minor = ctypes.c_int(), ctypes.c_int()
    nvrtc.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    version = (major.value, minor.value)
    trials = [
        _trial(nvrtc, index, _target_in_2(nvrtc, version, wanted) if is_mxnet_2 else f"compute_{wanted}")
        for index, wanted in gpus
    ]
    return {"version": "{}.{}".format(*version), "trials": trials}


def _target_in_2(nvrtc: ctypes.CDLL, version: Tuple[int, int], wanted: int) -> str:
    """Return the target that MXNet 2.0 compiles for: machine code, or else the newest PTX."""
    newest = next((number for before, number in _NEWEST_BEFORE if version < before), None)
    if newest is None:
        count = ctypes.c_int()
        nvrtc.nvrtcGetNumSupportedArchs(ctypes.byref(count))
        known = (ctypes.c_int * count.value)()
        nvrtc.nvrtcGetSupportedArchs(known)
        newest = max(known)
    return f"sm_{wanted}" if wanted <= newest and version >= (11, 1) else f"compute_{min(wanted, newest)}"


def _trial(nvrtc: ctypes.CDLL, index: int, target: str) -> NvrtcTrial:
    trial: NvrtcTrial = {"gpu": index, "target": target, "loaded": False}
    try:
        code = _compile(nvrtc, target)
        with cuda.context(index):
            cuda.call("cuModuleLoadData", ctypes.byref(ctypes.c_void_p()), code)
        trial["loaded"] = True
    except _CompileError as error:
        trial["compile_error"] = str(error)
    except cuda.RefusedError as refusal:
        if refusal.error["call"] == "cuModuleLoadData":
            trial["load_error"] = refusal.error
        else:
            trial["context_error"] = refusal.error
    return trial


def _compile(nvrtc: ctypes.CDLL, target: str) -> bytes:
    program = ctypes.c_void_p()
    options = (ctypes.c_char_p * 1)(f"--gpu-architecture={target}".encode())
    status = nvrtc.nvrtcCreateProgram(ctypes.byref(program), _KERNEL, b"twice.cu", 0, None, None)
    status = status or nvrtc.nvrtcCompileProgram(program, 1, options)
    if status:
        log = _fetch(nvrtc, program, "ProgramLog").rstrip(b"\0").strip() or nvrtc.nvrtcGetErrorString(status)
        raise _CompileError(log.decode(errors="replace").splitlines()[0])
    return _fetch(nvrtc, program, "CUBIN" if target.startswith("sm_") else "PTX")


def _fetch(nvrtc: ctypes.CDLL, program: ctypes.c_void_p, part: str) -> bytes:
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{part}Size")(program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value + 1)
    getattr(nvrtc, f"nvrtcGet{part}")(program, buffer)
    return buffer.raw
