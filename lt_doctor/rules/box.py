"""Findings about the box: its CPU, its limits and its shared memory."""

from __future__ import annotations

from ..report import Facts, Finding, Remedy
from ..shell import Verbatim
from ..units import format_bytes
from . import ulimits
from .cause import Family
from .memory import HOST, SHARED

FAMILY = Family()

MISSING_INSTRUCTIONS = FAMILY.cause(
    "cpu.missing-instructions",
    "This MXNet uses instructions that the CPU lacks",
    "The build was compiled for a later CPU. The process dies with `Illegal instruction`, "
    "at the import or in the first operator that uses one.",
    (
        "In a virtual machine, pass the host's CPU model through (QEMU: -cpu host).",
        "Otherwise build MXNet from source on this box, or move to a later CPU.",
    ),
)
REQUIREMENT_UNMET = FAMILY.cause(
    "requirement.unmet",
    "A requirement is not met",
    "Something that `--require` asked for is absent, too small, or could not be found out.",
    ("Use a build or a box that meets the requirement.",),
)
OPEN_FILES = FAMILY.cause(
    "limit.open-files",
    "The process has too many open files",
    "A DataLoader's workers hand each array over through a file descriptor, and `ulimit -n` bounds how many "
    "a process may hold. More shared memory does not help.",
    (
        "Raise the limit before the job starts: `ulimit -n 65536`, or `docker run --ulimit nofile=65536`.",
        "Or use fewer workers, or fewer arrays in a batch.",
    ),
)
CPU_QUOTA = FAMILY.cause(
    "limit.cpu-quota",
    "MXNet starts far more threads than the CPU quota allows",
    "MXNet counts the cores that it can see, and not the share of their time that a container or a scheduler "
    "grants. The threads use that share up early in each period, and then all of them stand still.",
    ("Set OMP_NUM_THREADS to the quota, in cores, or raise the quota.",),
)

# The names that a feature goes by among the CPU's flags. Linux calls SSE3 "pni".
_FLAGS_OF_FEATURE = {
    "CPU_SSE": {"sse"},
    "CPU_SSE2": {"sse2"},
    "CPU_SSE3": {"sse3", "pni"},
    "CPU_SSE4_1": {"sse4_1", "sse4.1"},
    "CPU_SSE4_2": {"sse4_2", "sse4.2"},
    "CPU_SSE4A": {"sse4a"},
    "CPU_AVX": {"avx", "avx1.0"},
    "CPU_AVX2": {"avx2"},
    "F16C": {"f16c"},
}

# Up to here, threads that wait for memory or for each other leave the quota some slack.
_THREADS_A_CORE = 2
# A DataLoader keeps two batches in flight for each worker. The yardstick is a modest image job.
_WORKERS, _BATCH_BYTES = 4, 64 * 3 * 224 * 224 * 4
_SHM_WANTED_BYTES = 2 * _WORKERS * _BATCH_BYTES


def from_facts(facts: Facts) -> list[Finding]:
    findings = (missing_instructions(facts), _cannot_start(facts), _over_quota(facts), _small_shm(facts))
    return [finding for finding in findings if finding]


def missing_instructions(facts: Facts) -> Finding | None:
    cpu, mxnet = facts.get("cpu", {}), facts.get("mxnet", {})
    flags = {flag.lower() for flag in cpu.get("flags") or []}
    # Every x86-64 has SSE2. Without it these are another family's flags (an emulator shows its host's).
    features = mxnet.get("features", {}) if "sse2" in flags else {}
    died_of_it = mxnet.get("import_failure", {}).get("signal") == "SIGILL"
    missing = [
        feature.replace("CPU_", "").replace("_", ".")
        for feature, names in _FLAGS_OF_FEATURE.items()
        if features.get(feature) and not names & flags
    ]
    if not missing and not died_of_it:
        return None
    return MISSING_INSTRUCTIONS.finding(
        summary=f"This MXNet was built for {', '.join(missing)}, which the CPU lacks" if missing else None,
        evidence=[
            f"CPU: {cpu.get('model') or 'model unknown'}",
            f"{'The import dies with' if died_of_it else 'Expect'} `Illegal instruction`.",
        ],
    )


def _cannot_start(facts: Facts) -> Finding | None:
    mxnet, limits = facts.get("mxnet", {}), ulimits.tight(facts)
    if "first_call_error" not in mxnet or not limits:
        return None
    return HOST.finding(
        subject="ulimit",
        summary=f"MXNet cannot run any operator under {ulimits.named(limits)}",
        evidence=[
            f"The import alone maps {format_bytes(mxnet['mapped']['address_space_bytes'])}.",
            f"Its first call: {mxnet['first_call_error']}",
        ],
        remedies=ulimits.remedies(limits),
    )


def _over_quota(facts: Facts) -> Finding | None:
    quota, threads = facts.get("cpu", {}).get("quota"), facts.get("mxnet", {}).get("threads")
    if not quota or not threads or threads == 1 or threads <= _THREADS_A_CORE * quota:
        return None
    fitting, cores = max(1, int(quota)), "1 core" if quota == 1 else f"{quota:.3g} cores"
    return CPU_QUOTA.finding(
        severity="warning",
        basis="predicted",
        summary=f"MXNet would start {threads} threads, and the CPU quota is the time of {cores}",
        evidence=["The threads use the quota up early in each period, and then all of them stand still."],
        remedies=[
            Remedy("Start only as many as it allows.", (("export", Verbatim(f"OMP_NUM_THREADS={fitting}")),)),
            Remedy("Or raise the quota: `docker run --cpus`, or limits.cpu in Kubernetes."),
        ],
    )


def _small_shm(facts: Facts) -> Finding | None:
    memory = facts.get("memory", {})
    free_bytes, total_bytes = memory.get("shm_free_bytes"), memory.get("shm_total_bytes")
    if memory.get("shm_writable") is False:
        state = "/dev/shm is missing or cannot be written."
    elif free_bytes is not None and total_bytes and free_bytes < _SHM_WANTED_BYTES:
        state = f"/dev/shm has {format_bytes(free_bytes)} free of {format_bytes(total_bytes)}."
    else:
        return None
    return SHARED.finding(
        severity="warning",
        basis="predicted",
        summary="DataLoader workers would run out of shared memory",
        evidence=[
            state,
            f"{_WORKERS} workers with batches of 64 images (3×224×224, float32) "
            f"hold {format_bytes(_SHM_WANTED_BYTES)} there.",
        ],
    )
