"""Which of the environment's other packages a change of version would break."""

from __future__ import annotations

import re
from typing import Iterator

from ...report import Facts
from ...units import release_of


def objections(facts: Facts, package: str, version: str) -> list[str]:
    """Return what forbids that version, as in "pandas 3.0.0 needs numpy>=1.26.0"."""
    return list(dict.fromkeys(_objections(facts, package, version)))


def built_on_mxnet(facts: Facts) -> list[str]:
    return [
        each["name"]
        for each in facts.get("python", {}).get("dependents", ())
        if any(line.lower().startswith("mxnet") for line in each["needs"])
    ]


def with_nvidia_wheels(facts: Facts) -> list[str]:
    """Return the packages, such as PyTorch, that use NVIDIA's wheels. CUDA 11's would overwrite 12's."""
    return [
        each["name"]
        for each in facts.get("python", {}).get("dependents", ())
        if not each["name"].startswith("nvidia-")
        and any(re.match(r"(?i)nvidia[\w-]*[-_]cu\d", line) for line in each["needs"])
    ]


def _objections(facts: Facts, package: str, version: str) -> Iterator[str]:
    for dependent in facts.get("python", {}).get("dependents", ()):
        for line in dependent["needs"]:
            if line.lower().startswith(package) and (bounds := _excluding(facts, line, version)):
                yield f"{dependent['name']} {dependent['version']} needs {package}{bounds}"


def _excluding(facts: Facts, line: str, version: str) -> str | None:
    """Return the requirement's bounds, if it holds for the patient and leaves that version out."""
    from packaging.requirements import Requirement  # here, since a healthy install has no need of it

    python = facts["python"]
    # The markers that are left out speak of the box, which the doctor shares.
    patient = {
        "python_version": ".".join(map(str, release_of(python["version"]))),
        "python_full_version": python["version"] or "",
    }
    try:
        requirement = Requirement(line)
        applies = requirement.marker is None or requirement.marker.evaluate(patient)
    except ValueError:  # old packages hold lines that today's installers refuse too
        return None
    is_allowed = requirement.specifier.contains(version, prereleases=True)
    return str(requirement.specifier) if applies and not is_allowed else None
