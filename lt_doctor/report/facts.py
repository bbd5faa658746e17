"""The facts of a report: plain JSON, one key a subject.

Unknown is None, with its reason under `unknown`. A key is absent where nobody looked, as in the facts
that a log gives.
"""

from __future__ import annotations

from typing import Literal, Mapping, TypedDict

from ..units import release_of
from ..worker.spec.answers import Device, Driver, Mxnet, Numpy, Nvrtc, Python

HEADLINE_FEATURES = ("INT64_TENSOR_SIZE", "CUDA", "MKLDNN")

# What a limit counts: pages that are touched, private memory that is asked for, or every mapping.
# A folded array is a huge mapping of a few shared pages, so only the last sees its full size.
LimitKind = Literal["physical", "private", "address_space"]


class Cpu(TypedDict, total=False):
    model: str | None
    architecture: str | None
    threads: int | None
    quota: float | None  # the cores' worth of time that a cgroup allows; None if there is no limit
    flags: list[str] | None


class _AnyLimit(TypedDict):
    name: str
    kind: LimitKind
    limit_bytes: int
    room_bytes: int


class MemoryLimit(_AnyLimit, total=False):
    can_be_raised: bool  # only a ulimit has it: whether the hard limit lies higher


class Memory(TypedDict, total=False):
    total_bytes: int | None
    usable_bytes: int | None
    bound_by: str
    physical_bytes: int | None
    address_space_bytes: int | None
    limits: list[MemoryLimit]
    swap_total_bytes: int | None
    swap_free_bytes: int | None
    overcommit: str | None
    shm_total_bytes: int | None
    shm_free_bytes: int | None
    shm_writable: bool | None


class Gpu(Device, total=False):
    index: int  # as MXNet would number it


class GpuCode(TypedDict, total=False):
    present: bool
    architectures: list[str]
    needs_cuda: str | None


class LargestArray(TypedDict):
    elements: int
    bytes: int
    bound_by: Literal["memory", "index"] | None


class Facts(TypedDict, total=False):
    python: Python
    numpy: Numpy
    mxnet: Mxnet
    memory: Memory
    cpu: Cpu
    settings: dict[str, str] | None
    gpus: list[Gpu] | None
    gpu_driver: Driver | None
    gpu_code: GpuCode | None
    nvrtc: Nvrtc | None  # only for a build that has loaded it, on a box with a working GPU
    largest_arrays: dict[str, LargestArray] | None
    unknown: dict[str, str]


def feature(facts: Facts, name: str) -> bool | None:
    return facts.get("mxnet", {}).get("features", {}).get(name)


def mxnet_release(facts: Facts) -> tuple[int, ...]:
    return release_of(facts.get("mxnet", {}).get("version"))


def has_int64(facts: Facts) -> bool | None:
    return feature(facts, "INT64_TENSOR_SIZE")


def known_gpus(facts: Facts) -> list[Gpu]:
    return facts.get("gpus") or []


def working_gpus(facts: Facts) -> list[Gpu]:
    """Return the GPUs that nothing is known against. NVML also lists those that CUDA cannot start on."""
    driver = gpu_driver(facts)
    return [] if driver.get("state") == "broken" else [g for g in known_gpus(facts) if not g.get("lost")]


def gpu_at(facts: Facts, index: int | None) -> Gpu:
    """Return the facts of that GPU, which are empty if there is none."""
    return next((gpu for gpu in known_gpus(facts) if gpu.get("index") == index), Gpu())


def gpu_driver(facts: Facts) -> Driver:
    return facts.get("gpu_driver") or Driver()


def gpu_code(facts: Facts) -> GpuCode:
    return facts.get("gpu_code") or GpuCode()


def normalise_features(features: Mapping[str, bool | None]) -> dict[str, bool | None]:
    """Return the features with the headline ones first, and with MKLDNN also where the build says ONEDNN."""
    known = {"MKLDNN": features.get("ONEDNN"), **features}
    return {**{name: known.get(name) for name in HEADLINE_FEATURES}, **features}
