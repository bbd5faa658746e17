"""Whether the kernels that MXNet compiles while it runs will compile, and load on the GPUs."""

from __future__ import annotations

from typing import Callable, Mapping

from ..patient.locate import Patient
from ..report import Facts
from ..report.facts import feature, mxnet_release, working_gpus
from .gpu import worker_with

TIMEOUT_SECONDS = 60.0


def collect(
    facts: Facts,
    patient: Patient,
    stop: Callable[[], bool] = lambda: False,
    *,
    only: int | None = None,
    variables: Mapping[str, str | None] = {},
) -> Facts:
    """Try NVRTC on the emptiest GPU of each architecture. `only` keeps a job off the others' GPUs."""
    mxnet = facts["mxnet"]
    release, library = mxnet_release(facts), mxnet.get("nvrtc_library")
    allowed = (gpu for gpu in working_gpus(facts) if only in (None, gpu["index"]))
    by_room = sorted(allowed, key=lambda gpu: (gpu.get("free_bytes") or 0, -gpu["index"]))
    chosen = {kind: gpu["index"] for gpu in by_room if (kind := gpu.get("compute_capability"))}
    # Fusion came with 1.6. Until 2.0 a build can leave it out.
    compiles = release >= (2, 0) or (release >= (1, 6) and feature(facts, "CUDA_RTC") is not False)
    if not (library and chosen and compiles):
        return {"nvrtc": None}
    gpus = sorted((index, int(kind.replace(".", ""))) for kind, index in chosen.items())
    request = {"library": library, "gpus": gpus, "is_mxnet_2": release >= (2, 0)}
    with worker_with(patient, variables) as worker:
        reply = worker.ask("mxnet.survey.nvrtc.try_out", request, timeout=TIMEOUT_SECONDS, stop=stop)
    if reply.status != "returned":
        return {"nvrtc": None, "unknown": {"nvrtc": reply.error}}
    return {"nvrtc": reply.value}
