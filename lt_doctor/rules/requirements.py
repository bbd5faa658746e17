"""`--require`: what a build or a box must have. A fact that is unknown never meets a requirement."""

from __future__ import annotations

import operator
import re
from typing import Callable, Iterable, NamedTuple, Union

from ..errors import InputError, did_you_mean
from ..report import Facts, Finding, Remedy
from ..report.facts import working_gpus
from ..units import format_bytes, parse_bytes, parse_count
from .box import REQUIREMENT_UNMET
from .sizes import int32_remedies

# Every name that `mxnet.runtime.feature_list()` has had, from 1.5 to 2.0.
FEATURES = (
    *("INT64_TENSOR_SIZE", "CUDA", "CUDNN", "NCCL", "CUDA_RTC", "CUTENSOR", "TENSORRT", "MKLDNN", "ONEDNN"),
    *("CPU_SSE", "CPU_SSE2", "CPU_SSE3", "CPU_SSE4_1", "CPU_SSE4_2", "CPU_SSE4A", "CPU_AVX", "CPU_AVX2"),
    *("SSE", "F16C", "OPENMP", "JEMALLOC", "BLAS_OPEN", "BLAS_ATLAS", "BLAS_MKL", "BLAS_APPLE", "LAPACK"),
    *("OPENCV", "CAFFE", "PROFILER", "DIST_KVSTORE", "CXX14", "SIGNAL_HANDLER", "DEBUG", "TVM_OP"),
)
_ALIASES = {"ONEDNN": "MKLDNN", "MKLDNN": "ONEDNN"}
_COMPARISONS = {">=": operator.ge, ">": operator.gt}


class Feature(NamedTuple):
    """A build feature that has to be on."""

    name: str


class LowerBound(NamedTuple):
    """A quantity of the box that has to be large enough."""

    text: str  # the finding's subject
    name: str
    comparison: str
    amount: int


Requirement = Union[Feature, LowerBound]


class _Quantity(NamedTuple):
    title: str
    subject: str  # where facts["unknown"] has the reason
    is_size: bool
    read: Callable[[Facts], int | None]


def _gpu_count(facts: Facts) -> int | None:
    return None if facts.get("gpus") is None else len(working_gpus(facts))


def _least_gpu_bytes(facts: Facts) -> int | None:
    gpus = working_gpus(facts)
    if facts.get("gpus") is None or any(gpu.get("total_bytes") is None for gpu in gpus):
        return None
    return min((gpu["total_bytes"] or 0 for gpu in gpus), default=0)


QUANTITIES = {
    "memory": _Quantity("usable memory", "memory", True, lambda f: f.get("memory", {}).get("usable_bytes")),
    "shm": _Quantity("free /dev/shm", "memory", True, lambda f: f.get("memory", {}).get("shm_free_bytes")),
    "gpus": _Quantity("the number of GPUs", "gpus", False, _gpu_count),
    "gpu-memory": _Quantity("the smallest GPU's memory", "gpus", True, _least_gpu_bytes),
}


def parse(texts: Iterable[str]) -> tuple[Requirement, ...]:
    return tuple(dict.fromkeys(map(_parse, texts)))


def unmet(requirements: Iterable[Requirement], facts: Facts) -> list[Finding]:
    findings = (
        _absent(r.name, facts) if isinstance(r, Feature) else _too_little(r, facts) for r in requirements
    )
    return [finding for finding in findings if finding]


def _parse(text: str) -> Requirement:
    name, comparison, amount = (part.strip() for part in re.split(r"([<>=!]+|$)", text, maxsplit=1))
    feature, quantity = name.upper().replace("-", "_"), name.lower().replace("_", "-")
    if feature in FEATURES:
        if comparison:
            raise InputError(f"--require {text!r}: a feature takes no value. Write --require {feature}.")
        return Feature(feature)
    if quantity not in QUANTITIES:
        near = did_you_mean(quantity, QUANTITIES) if comparison else _nearest_feature(feature)
        raise InputError(
            f"--require {text!r} is not a build feature, such as CUDA, or a bound on "
            f"{', '.join(QUANTITIES)}, such as 'memory>=256G'.{near}"
        )
    is_size = QUANTITIES[quantity].is_size
    if comparison not in _COMPARISONS or not amount:
        # Without quotes, the shell takes `>=256G` for a redirection, and we get the bare name.
        example = f"'{quantity}>={'64G' if is_size else 2}'"
        raise InputError(f"--require {text!r} needs a lower bound, in quotes for the shell: {example}.")
    try:
        number = parse_bytes(amount) if is_size else 0 if amount == "0" else parse_count(amount)
    except InputError as error:
        raise InputError(f"--require {text!r}: {error if is_size else 'give a whole number.'}") from None
    return LowerBound(f"{quantity}{comparison}{amount}", quantity, comparison, number)


def _nearest_feature(name: str) -> str:
    holding = [feature for feature in FEATURES if name and name in feature]
    return f" Did you mean {holding[0]}?" if holding else did_you_mean(name, FEATURES)


def _absent(name: str, facts: Facts) -> Finding | None:
    mxnet = facts.get("mxnet", {})
    features = mxnet.get("features", {})
    state = features.get(name)
    if state is None:
        state = features.get(_ALIASES.get(name, name))
    if state:
        return None
    build = f"MXNet {mxnet['version']}" if mxnet.get("version") else "MXNet"
    remedies: Iterable[Remedy] = (Remedy(f"Use an MXNet that was built with {name}."),)
    if name == "INT64_TENSOR_SIZE":
        remedies = int32_remedies(facts)
    summary = f"{name} is required, and it is unknown whether this build has it"
    if state is False:
        summary, why = f"{name} is required, and this build lacks it", f"{build} has {name} off."
    elif any(value is not None for value in features.values()):
        why = f"{build} does not list {name} among its features."
    else:
        why = f"The features of {build} could not be read."
    return _finding(name, summary, [why], remedies)


def _too_little(requirement: LowerBound, facts: Facts) -> Finding | None:
    quantity = QUANTITIES[requirement.name]
    found = quantity.read(facts)
    if found is None:
        reason = facts.get("unknown", {}).get(quantity.subject)
        summary = f"{requirement.text} is required, and {quantity.title} is unknown"
        return _finding(requirement.text, summary, [reason] if reason else [])
    if _COMPARISONS[requirement.comparison](found, requirement.amount):
        return None
    evidence = [f"{found:,} bytes, against {requirement.amount:,}."] if quantity.is_size else []
    memory = facts.get("memory", {})
    if requirement.name == "memory" and memory.get("bound_by") and memory.get("total_bytes"):
        evidence.append(
            f"Bound by {memory['bound_by']}; the box has {format_bytes(memory['total_bytes'] or 0)} of RAM."
        )
    shown = format_bytes(found) if quantity.is_size else found
    return _finding(
        requirement.text, f"{requirement.text} is required, and {quantity.title} is {shown}", evidence
    )


def _finding(subject: str, summary: str, evidence: list[str], remedies: Iterable[Remedy] = ()) -> Finding:
    return REQUIREMENT_UNMET.finding(subject=subject, summary=summary, evidence=evidence, remedies=remedies)
