"""What else is installed that a cure could break. Reads the installers' records, and imports nothing."""

import os
import re
from typing import Dict, List

from ...spec.answers import Dependent
from .interpreter import list_folder, read_text
from .packages import metadata_fields, search_folders

# These are built on MXNet 1.x, and leave the choice of its wheel to the user.
_TOOLKITS = re.compile(r"gluon(cv|nlp)\w*|horovod|keras-mxnet|sockeye|mxboard")


def of(packages: List[str]) -> List[Dependent]:
    """Return the packages that need one of these, with the lines that say so. A name may end in *."""
    names = "|".join(packages).replace("*", r"[\w.-]*")
    wanted = re.compile(rf"({names})(?![\w.-])", re.IGNORECASE)
    found: Dict[str, Dependent] = {}
    for folder in search_folders():
        for entry in list_folder(folder):
            if entry.endswith((".dist-info", ".egg-info")):
                dependent = _read(os.path.join(folder, entry))
                dependent["needs"] = [line for line in dependent["needs"] if wanted.match(line)]
                found.setdefault(dependent["name"], dependent)  # the first on the path is the one that runs
    return [each for each in found.values() if each["needs"] and not _is_mxnet(each["name"])]


def _read(info: str) -> Dependent:
    metadata = read_text(info, "METADATA") or read_text(info, "PKG-INFO")
    name = "".join(metadata_fields(metadata, "Name")[:1]).lower().replace("_", "-")
    needs = metadata_fields(metadata, "Requires-Dist") or _egg_needs(read_text(info, "requires.txt"))
    # Nothing records which extras were asked for.
    needs = [line for line in needs if not re.search(r";.*\bextra\b", line)]
    return {
        "name": name,
        "version": "".join(metadata_fields(metadata, "Version")[:1]),
        "needs": [*needs, "mxnet"] if _TOOLKITS.fullmatch(name) else needs,
    }


def _egg_needs(listing: str) -> List[str]:
    """Return an egg's requirements, whose sections are headed [extra], [extra:marker] or [:marker]."""
    always, *sections = re.split(r"(?m)^\[(.*)\]$", listing)
    needs = always.splitlines()
    for heading, body in zip(sections[::2], sections[1::2]):
        if heading.startswith(":"):
            needs += [f"{line}; {heading[1:]}" for line in body.splitlines() if line]
    return needs


def _is_mxnet(name: str) -> bool:
    return re.fullmatch(r"mxnet(-(cu\d+)?(mkl)?|-native)?", name) is not None
