"""Makes a CPU wheel of MXNet 1.9 stand in for a CUDA build, in each Python that has this folder on its path.

gpu(i) becomes cpu(i + 1) at the C API. A process opens a GPU in the stand-in driver when it first uses it.
"""

import ctypes
import functools
import re

CPU, GPU = 1, 2


class Feature(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("enabled", ctypes.c_bool))


@functools.lru_cache(maxsize=None)
def open_gpu(index):
    driver, device = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    driver.cuDeviceGet(ctypes.byref(device), index)
    driver.cuDevicePrimaryCtxRetain(None, device)
    return index + 1


def create(real, shape, ndim, kind, index, *rest):
    if kind.value == GPU:
        kind, index = CPU, open_gpu(index.value)
    return real(shape, ndim, kind, index, *rest)


def invoke(real, *arguments):
    values = arguments[7]
    for at, value in enumerate(values):
        named = re.fullmatch(rb"gpu\((\d+)\)", value)
        if named:
            values[at] = b"cpu(%d)" % open_gpu(int(named[1]))
    return real(*arguments)


def get_context(real, handle, kind, index):
    status = real(handle, kind, index)
    if kind._obj.value == CPU and index._obj.value:
        kind._obj.value, index._obj.value = GPU, index._obj.value - 1
    return status


def list_features(real, table, count):
    status = real(table, count)
    for feature in ctypes.cast(table._obj, ctypes.POINTER(Feature))[: count._obj.value]:
        feature.enabled = feature.enabled or feature.name == b"CUDA"
    return status


STAND_INS = {
    "MXNDArrayCreateEx": create,
    "MXImperativeInvokeEx": invoke,
    "MXNDArrayGetContext": get_context,
    "MXLibInfoFeatures": list_features,
}


def find(library, name, find_real=ctypes.CDLL.__getitem__):
    real = find_real(library, name)
    return functools.partial(STAND_INS[name], real) if name in STAND_INS else real


ctypes.CDLL.__getitem__ = find
