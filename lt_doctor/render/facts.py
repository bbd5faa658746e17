"""Facts as labelled rows. In a saved report any key may be missing, or of another type."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ..report import Facts
from ..report.facts import HEADLINE_FEATURES
from ..report.lookup import at, records, table
from ..units import format_bytes, format_shape

_WIDEST_VECTORS = ("avx512f", "avx2", "avx", "sse4_2", "sve", "asimd")


def install(facts: Facts) -> str:
    """Return the line under the verdict, which says which MXNet this is about."""
    if not at(facts, "mxnet", "version"):
        return ""
    features = table(facts, "mxnet", "features")
    switches = ", ".join(f"{name} {switch(features.get(name))}" for name in HEADLINE_FEATURES)
    return f"MXNet {facts['mxnet']['version']}: {switches}"


def switch(state: bool | None) -> str:
    return "unknown" if state is None else "on" if state else "off"


def rows(facts: Facts) -> list[tuple[str, str]]:
    features = table(facts, "mxnet", "features")
    found = {
        "python": _phrases(table(facts, "python"), version="{}", platform="{}", executable="at {}"),
        "numpy": _phrases(table(facts, "numpy"), version="{}"),
        "mxnet": _mxnet(table(facts, "mxnet")),
        "features": " ".join(name for name, state in features.items() if state),
        "cpu": _cpu(table(facts, "cpu")),
        "memory": _memory(table(facts, "memory")),
        "largest": _largest(table(facts, "largest_arrays")),
        "gpus": _gpus(facts),
        "gpu code": _phrases(table(facts, "gpu_code"), architectures="{}", needs_cuda="needs CUDA {}"),
        "nvrtc": _nvrtc(facts),
        "settings": "\n".join(f"{name}={value}" for name, value in table(facts, "settings").items()),
        "unknown": "\n".join(f"{subject}: {why}" for subject, why in table(facts, "unknown").items()),
    }
    return [(label, text) for label, text in found.items() if text]


def describe(key: str, value: Any) -> str:
    """Return any JSON value in a few words. The key gives the unit."""
    if isinstance(value, dict):
        return ", ".join(f"{k} {describe(k, v)}" for k, v in value.items() if v is not None)
    if isinstance(value, list):
        if key.endswith("shape") and all(isinstance(n, int) for n in value):
            return format_shape(value)
        return ", ".join(describe(key, item) for item in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) and abs(value) < 2**100:
        return format_bytes(value) if key.endswith("bytes") else f"{value:,}"
    return str(value)


def gpu_list(gpus: list[dict[str, Any]]) -> list[str]:
    """Return one line for each kind of GPU, with its count."""
    templates = {"total_bytes": "{}", "free_bytes": "{} free", "compute_capability": "compute capability {}"}
    counts = Counter(_phrases(gpu, name="{}", **templates, lost="lost ({})") or "unknown" for gpu in gpus)
    return [f"{count} × {text}" for text, count in counts.items()]


def _phrases(values: dict[str, Any], **templates: str) -> str:
    known = (key for key in templates if values.get(key) not in (None, "", []))
    return ", ".join(templates[key].format(describe(key, values[key])) for key in known)


def _mxnet(mxnet: dict[str, Any]) -> str:
    packages = [f"{p.get('name')} {p.get('version')}" for p in records(mxnet, "distributions")]
    lines = (
        _phrases(mxnet, version="{}", origin="{}", path="at {}"),
        _phrases({"packages": packages}, packages="installed as {}")
        if packages != [f"mxnet {mxnet.get('version')}"]
        else "",
        _phrases(mxnet, import_error="does not import: {}"),
    )
    return "\n".join(filter(None, lines))


def _cpu(cpu: dict[str, Any]) -> str:
    flags = cpu["flags"] if isinstance(cpu.get("flags"), list) else []
    vectors = next((flag.upper() for flag in _WIDEST_VECTORS if flag in flags), None)
    quota = f"{cpu['quota']:.3g}" if isinstance(cpu.get("quota"), float) else None
    shown = {**cpu, "quota": quota, "vectors": vectors}
    return _phrases(shown, model="{}", threads="threads: {}", quota="quota in cores: {}", vectors="{}")


def _memory(memory: dict[str, Any]) -> str:
    lines = (
        _phrases(memory, usable_bytes="{} usable", bound_by="set by {}"),
        _phrases(memory, total_bytes="RAM {}", swap_total_bytes="swap {}", shm_total_bytes="/dev/shm {}"),
    )
    return "; ".join(filter(None, lines))


def _largest(arrays: dict[str, Any]) -> str:
    dtypes: dict[str, list[str]] = {}
    for dtype in arrays:
        array = table(arrays, dtype)
        bound = {"bound_by": "the 32-bit index"} if array.get("bound_by") == "index" else {}
        elements = "{} elements" if array.get("bound_by") else "at least {} elements"
        if text := _phrases({**array, **bound}, elements=elements, bound_by="set by {}"):
            dtypes.setdefault(text, []).append(dtype)
    if len(dtypes) == 1:
        return f"one array: {next(iter(dtypes))}"
    return "\n".join(f"{', '.join(names)}: {text}" for text, names in dtypes.items())


def _gpus(facts: Facts) -> str:
    driver = _phrases(table(facts, "gpu_driver"), version="driver {}", cuda_version="CUDA {}")
    lines = ["none"] if facts.get("gpus") == [] else gpu_list(records(facts, "gpus"))
    return "\n".join(filter(None, (*lines, driver)))


def _nvrtc(facts: Facts) -> str:
    loaded = [str(trial.get("target")) for trial in records(facts, "nvrtc", "trials") if trial.get("loaded")]
    return _phrases(
        {**table(facts, "nvrtc"), "loaded": loaded}, version="{}", loaded="the driver loads its {}"
    )
