"""The NVIDIA driver, and the GPUs as MXNet would number them.

CUDA has the last word, since MXNet calls it. NVML, on which nvidia-smi is built, can work where CUDA does
not, and the reverse. It adds the driver's version, the free memory, and the GPUs that CUDA leaves out.
"""

from __future__ import annotations

import contextlib
import os
import re
from typing import Callable, Mapping, cast

from ..patient.locate import Patient, this_process
from ..patient.process import RestartingWorker, Worker
from ..report import Facts
from ..report.facts import Gpu
from ..worker.spec.answers import Cuda, Device, Driver

# Without persistence mode, a driver takes a second or two to wake each GPU.
_ANSWER_SECONDS = 20.0
TIMEOUT_SECONDS = 3 * _ANSWER_SECONDS

_DRIVER_KEYS = (
    "state",
    "problem",
    "version",
    "cuda_version",
    "device_count",
    "order",
    "has_libcuda",
    "cuda_error",
)
_DEVICE_KEYS = ("name", "total_bytes", "free_bytes", "compute_capability", "lost")
_STUB_LIBRARY, _NO_DEVICE = 34, 100


def worker_with(patient: Patient, variables: Mapping[str, str | None]) -> Worker:
    """Start a worker that has these environment variables set, or unset where the value is None."""
    worker = Worker(patient)
    if variables:
        worker.ask("mxnet.rehearsal.environment.change", {"variables": variables}, timeout=_ANSWER_SECONDS)
    return worker


def collect(
    stop: Callable[[], bool] = lambda: False,
    *,
    only: int | None = None,
    variables: Mapping[str, str | None] = {},
) -> Facts:
    """Return `gpus`, `gpu_driver` and `unknown`. With no driver there are no GPUs; where none can say, None.

    No GPU but `only` is opened, if that is given. `variables` are CUDA's, as a job has them.
    """
    environment = {**os.environ, **variables}
    driver = cast(Driver, dict.fromkeys(_DRIVER_KEYS))
    unknown: dict[str, str] = {}
    worker = RestartingWorker(lambda: worker_with(this_process(), variables), _ANSWER_SECONDS, stop)
    with contextlib.closing(worker):
        listed = _ask_nvml(worker, driver, environment.get("CUDA_DEVICE_ORDER"))
        visible = listed and select(listed, environment.get("CUDA_VISIBLE_DEVICES"))
        reply = worker.ask("mxnet.survey.cuda.describe")
        cuda: Cuda = reply.value or Cuda()
        driver["has_libcuda"] = bool(cuda) or reply.status != "returned"
        driver["cuda_version"] = cuda.get("version") or driver["cuda_version"]
        if "devices" in cuda:
            if driver["state"] != "working":
                unknown["gpu_driver.version"] = driver["problem"] or "NVML does not say"
            driver.update({"state": "working", "problem": None, "order": "cuda"})
            lost = [device for device in visible or () if device.get("lost")]
            visible = [_completed(device, listed or []) for device in cuda["devices"]]
            for index, device in enumerate(visible):
                # CUDA gives the free memory at the price of a context, which may lock a job out.
                if (
                    device.get("free_bytes") is None
                    and only in (None, index)
                    and not device.get("compute_mode")
                ):
                    device["free_bytes"] = worker.ask("mxnet.survey.cuda.free_bytes", index=index).value
            visible += lost
        elif "error" in cuda:
            visible = _after_an_error(cuda, driver, visible)
        elif reply.status in ("died", "timed_out"):
            driver.update({"state": "broken", "problem": f"CUDA: {reply.error}"})
            visible = visible or None
        elif reply.status != "returned":
            unknown["gpu_driver.cuda"] = reply.error
    if visible is None:
        return {"gpus": None, "gpu_driver": driver, "unknown": {"gpus": driver["problem"] or "no answer"}}
    # No UUID goes into the facts: it is as good as a serial number.
    gpus = [
        cast(Gpu, {"index": i, **{key: gpu.get(key) for key in _DEVICE_KEYS}})
        for i, gpu in enumerate(visible)
    ]
    for gpu, device in zip(gpus, visible):
        if mode := device.get("compute_mode"):
            gpu["compute_mode"] = mode
    unknown.update({f"gpus.{gpu['index']}": gpu["lost"] for gpu in gpus if gpu["lost"]})
    return {"gpus": gpus, "gpu_driver": driver, "unknown": unknown}


def select(devices: list[Device], visible_devices: str | None) -> list[Device]:
    """Return the devices that CUDA_VISIBLE_DEVICES names, up to its first entry that names none."""
    if visible_devices is None:
        return devices
    chosen: list[Device] = []
    entries = visible_devices.split(",")
    for entry in entries:
        if entries[0].startswith(("GPU-", "MIG-")):
            matches = [
                d for d in _with_instances(devices) if (d.get("uuid") or "").lower().startswith(entry.lower())
            ]
            matches = matches if len(entry) > len("GPU-") else []
        else:
            number = re.match(r"\s*\+?(\d{1,9})", entry)
            matches = devices[int(number[1]) :][:1] if number else []
        if len(matches) != 1:
            break
        if any(matches[0] is earlier for earlier in chosen):
            return []  # CUDA refuses the whole list
        chosen += matches
    return chosen


def _ask_nvml(worker: RestartingWorker, driver: Driver, order: str | None) -> list[Device] | None:
    """Fill in the driver's facts from NVML, and return every GPU in the order of the PCI bus."""
    reply = worker.ask("isolated.call", module=f"{__package__}.nvml", function="read")
    driver.update(reply.notes.get("driver", {}))
    devices = reply.notes.get("devices")
    if devices is None:
        driver["problem"] = driver["problem"] or f"NVML: {reply.error}"
        if reply.status in ("died", "timed_out"):
            driver["state"] = "broken"
    elif devices:
        # CUDA puts the fastest first, unless it is told otherwise.
        is_mixed = len({device.get("name") for device in devices}) > 1
        is_sure = not is_mixed or order == "PCI_BUS_ID"
        driver["order"] = "pci" if is_sure else "assumed"
    driver["device_count"] = None if devices is None else len(devices)
    return devices


def _after_an_error(cuda: Cuda, driver: Driver, visible: list[Device] | None) -> list[Device] | None:
    """Return the GPUs to report after CUDA's error. `no device` is no fault if NVML has none either."""
    error = cuda["error"]
    has_none = error["code"] == _NO_DEVICE or (error["code"] == _STUB_LIBRARY and driver["state"] == "absent")
    if has_none and visible == []:
        return []
    said = f"{error['call']} gives {error['name'] or 'error'} ({error['code']})"
    problem = f"{said}. {driver['problem']}" if driver["state"] == "broken" else said
    driver.update({"state": "broken", "problem": problem, "cuda_error": error})
    return visible or None


def _completed(device: Device, listed: list[Device]) -> Device:
    """Return CUDA's facts of the device, with what only NVML tells."""
    same = (each for each in _with_instances(listed) if _hex(each.get("uuid") or "") == device["uuid"])
    return cast(Device, {**next(same, {}), **{key: value for key, value in device.items() if value}})


def _hex(uuid: str) -> str:
    return uuid[len("GPU-") :].replace("-", "")


def _with_instances(devices: list[Device]) -> list[Device]:
    return [*devices, *(instance for device in devices for instance in device.get("instances", ()))]
