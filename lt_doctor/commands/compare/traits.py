"""What is worth comparing in a report. Timings, free memory, paths and unknown keys are left out."""

from __future__ import annotations

import re
from typing import Any, Iterator

from ...report.lookup import at, records, table

_PLAIN_FACTS = {
    "mxnet": ("version", "imports", "import_error", "origin"),
    "numpy": ("version",),
    "python": ("version", "platform", "bits"),
    "cpu": ("model", "architecture", "threads", "quota"),
    "memory": ("total_bytes", "swap_total_bytes", "overcommit", "shm_total_bytes", "shm_writable"),
    "gpu_driver": ("state", "version", "cuda_version"),
    "gpu_code": ("architectures", "needs_cuda"),
    "nvrtc": ("version",),
}
_GPU_TRAITS = ("name", "total_bytes", "compute_capability", "lost")
# The instructions by which MXNet and its libraries choose a kernel. The rest vary with the kernel's version.
_VECTOR_FLAG = re.compile(r"pni|s?sse\d\w*|avx\w*|amx\w*|f16c|fma4?|neon|asimd\w*|sve\w*")
_FOLDER = re.compile(r"(?<![\w.>])(?:~|[A-Za-z]:)?[/\\][^\n:'\"()]*[/\\]")


def traits(data: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield pairs of a dotted key and its JSON value, which may be None."""
    yield "verdict", data["verdict"]
    yield "level", data.get("level")
    for key, value in _facts(data["facts"]):
        yield f"facts.{key}", _FOLDER.sub(".../", value) if isinstance(value, str) else value
    for probe in data["probes"]:
        yield f"probes.{probe['id']}.outcome", probe["outcome"]
        yield f"probes.{probe['id']}.elements", probe.get("elements")
        yield f"probes.{probe['id']}.limit.last_good", at(probe, "limit", "last_good")
    for finding in (*data.get("ignored", ()), *data["findings"]):
        name = ":".join(filter(None, (finding["id"], finding.get("subject"))))
        yield f"findings.{_FOLDER.sub('.../', name)}", finding["severity"]
    yield "workload.max_batch_by_index", at(data, "workload", "max_batch_by_index")


def _facts(facts: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for subject, keys in _PLAIN_FACTS.items():
        yield from ((f"{subject}.{key}", at(facts, subject, key)) for key in keys)
    features = table(facts, "mxnet", "features")
    for name, state in features.items():
        if name != "ONEDNN" or "MKLDNN" not in features:
            yield f"mxnet.features.{name}", state
    packages = records(facts, "mxnet", "distributions")
    yield "mxnet.distributions", sorted(f"{p.get('name')} {p.get('version')}" for p in packages) or None
    missing = records(facts, "mxnet", "loader", "missing")
    yield "mxnet.loader.missing", sorted(str(library.get("name")) for library in missing) or None
    if isinstance(flags := at(facts, "cpu", "flags"), list):
        yield "cpu.flags", sorted(filter(_VECTOR_FLAG.fullmatch, map(str, flags)))
    for limit in records(facts, "memory", "limits"):
        if limit.get("name") != "free RAM":  # its limit is total_bytes
            yield f"memory.limits.{limit.get('name')}", limit.get("limit_bytes")
    if facts.get("gpus") is not None:
        yield "gpus", [{key: gpu.get(key) for key in _GPU_TRAITS} for gpu in facts["gpus"]]
    yield from ((f"settings.{name}", value) for name, value in table(facts, "settings").items())
