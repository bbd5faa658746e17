"""Which package supplies a shared library."""

from __future__ import annotations

import re
from typing import NamedTuple

DRIVER_LIBRARIES = ("libcuda.so.1", "libnvidia-ml.so.1")

ARM_LIBRARIES = "Arm Performance Libraries"


class NvidiaWheel(NamedTuple):
    name: str
    folder: str  # under site-packages/nvidia
    of_cuda_11_7: str  # the oldest toolkit that has wheels
    of_cuda_11_8: str

    def pinned(self, driver_cuda: tuple[int, ...]) -> str:
        """Return the requirement for the latest toolkit that the driver supports, if that is known."""
        is_old = bool(driver_cuda) and driver_cuda < (11, 8)
        return f"{self.name}=={self.of_cuda_11_7 if is_old else self.of_cuda_11_8}"

    @property
    def title(self) -> str:
        """The wheel's name, with its version where only one will do."""
        return self.pinned(()) if self.folder == "cudnn" else self.name


NVRTC_WHEEL = NvidiaWheel("nvidia-cuda-nvrtc-cu11", "cuda_nvrtc", "11.7.99", "11.8.89")
_CUBLAS = NvidiaWheel("nvidia-cublas-cu11", "cublas", "11.10.3.66", "11.11.3.6")
_CUDA_11_WHEELS = {
    "libcudart.so.11.0": NvidiaWheel("nvidia-cuda-runtime-cu11", "cuda_runtime", "11.7.99", "11.8.89"),
    "libcublas.so.11": _CUBLAS,
    "libcublasLt.so.11": _CUBLAS,
    # Later ones hold libcudnn.so.9.
    "libcudnn.so.8": NvidiaWheel("nvidia-cudnn-cu11", "cudnn", "8.9.6.50", "8.9.6.50"),
    "libcufft.so.10": NvidiaWheel("nvidia-cufft-cu11", "cufft", "10.7.2.91", "10.9.0.58"),
    "libcurand.so.10": NvidiaWheel("nvidia-curand-cu11", "curand", "10.2.10.91", "10.3.0.86"),
    "libcusolver.so.11": NvidiaWheel("nvidia-cusolver-cu11", "cusolver", "11.4.0.1", "11.4.1.48"),
    "libcusparse.so.11": NvidiaWheel("nvidia-cusparse-cu11", "cusparse", "11.7.4.91", "11.7.5.86"),
    "libnccl.so.2": NvidiaWheel("nvidia-nccl-cu11", "nccl", "2.14.3", "2.21.5"),
    "libnvrtc.so.11.2": NVRTC_WHEEL,
    "libnvToolsExt.so.1": NvidiaWheel("nvidia-nvtx-cu11", "nvtx", "11.7.91", "11.8.86"),
}
# All that mxnet-cu112 and mxnet-cu117 link.
MXNET_WHEELS = tuple(wheel for wheel in dict.fromkeys(_CUDA_11_WHEELS.values()) if wheel.folder != "cusparse")
_CUDA = re.compile(
    r"lib(cudart|cublas(Lt)?|cudnn\w*|cufft|curand|cusolver|cusparse|nccl|nvrtc|nvToolsExt)\.so"
)

# For apt-get, dnf or yum, and zypper.
_SYSTEM_PACKAGES = {
    "libgomp.so.1": ("libgomp1", "libgomp", "libgomp1"),
    "libquadmath.so.0": ("libquadmath0", "libquadmath", "libquadmath0"),
    "libgfortran.so.5": ("libgfortran5", "libgfortran", "libgfortran5"),
    "libstdc++.so.6": ("libstdc++6", "libstdc++", "libstdc++6"),
    "libgcc_s.so.1": ("libgcc-s1", "libgcc", "libgcc_s1"),
    "libopenblas.so.0": ("libopenblas0", "openblas-serial", "libopenblas_pthreads0"),
    "liblapack.so.3": ("liblapack3", "lapack", "liblapack3"),
    "libjemalloc.so.2": ("libjemalloc2", "jemalloc", "libjemalloc2"),
    "libz.so.1": ("zlib1g", "zlib", "libz1"),
}
_COLUMNS = {None: 0, "apt-get": 0, "dnf": 1, "yum": 1, "zypper": 2}


def is_cuda(soname: str) -> bool:
    return _CUDA.match(soname) is not None


def is_from_arm(soname: str) -> bool:
    return re.match(r"lib(armpl\w*|amath|astring)\.so", soname) is not None


def cuda_wheel(soname: str, cuda_version: str | None) -> NvidiaWheel | None:
    """Return the wheel that has the library. A build whose CUDA is unknown, as in a log, is taken for 11."""
    return _CUDA_11_WHEELS.get(soname) if (cuda_version or "11.").startswith("11.") else None


def system_package(soname: str, manager: str | None) -> str | None:
    """Return the system's package for the library, by Debian's name if the package manager is unknown."""
    return _SYSTEM_PACKAGES[soname][_COLUMNS[manager]] if soname in _SYSTEM_PACKAGES else None
