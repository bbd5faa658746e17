"""Which `mxnet` the import would find, and what the installers' records say of it. Imports nothing."""

import base64
import csv
import hashlib
import importlib.util
import os
import re
import sys
from typing import Dict, List, Optional, Tuple

from ...spec.answers import Distribution, Mxnet
from ...spec.compat import Literal
from .interpreter import list_folder, read_text, search_path

_LIBRARY_NAMES = ("libmxnet.so", "libmxnet.dylib", "libmxnet.dll")
# Slim images drop these folders, and MXNet runs without them.
_OPTIONAL_FOLDERS = ("mxnet/tools/", "mxnet/include/")
_FILES_NAMED = 5

# A file's path in RECORD -> its hash and its size, as written there.
Record = Dict[str, Tuple[str, str]]


def survey() -> Mxnet:
    folders = search_folders()
    records = [found for folder in folders for found in _distributions_in(folder)]
    package, shadow = _locate(folders, [distribution["folder"] for distribution, _ in records])
    library = _find_library(package) if package else None
    for distribution, record in records:
        distribution["hidden"] = package is not None and distribution["folder"] != os.path.dirname(package)
        distribution.update(_damage(distribution["folder"], record))
    in_use = [(distribution, record) for distribution, record in records if not distribution["hidden"]]
    for distribution, record in in_use:
        distribution["owns_library"] = _owns(distribution["folder"], record, by_hash=len(in_use) > 1)
    declared = re.search(
        r"(?m)^__version__ = [\"'](.+)[\"']", read_text(package, "libinfo.py") if package else ""
    )
    return {
        "version": declared.group(1) if declared else None,
        "path": package,
        "library": library,
        "library_chosen_by": _chosen_by(package, library),
        "origin": _origin(package, [record for _, record in in_use]),
        "shadowed_by": shadow,
        "distributions": [distribution for distribution, _ in records],
    }


def search_folders() -> List[str]:
    """Return sys.path with each folder once: a virtualenv's lib64 is a link to its lib."""
    folders: Dict[str, str] = {}
    for entry in sys.path:
        try:
            folders.setdefault(os.path.realpath(entry), os.path.abspath(entry))
        except OSError:  # the working folder was deleted
            continue
    return list(folders.values())


def _locate(folders: List[str], installed_in: List[str]) -> Tuple[Optional[str], Optional[str]]:
    """Return MXNet's package folder, and the file or folder of the same name that hides it."""
    spec = importlib.util.find_spec("mxnet")
    if spec is None:
        return None, None
    candidates = [os.path.join(folder, "mxnet") for folder in folders]
    if not spec.has_location or spec.origin is None:
        # With no __init__.py, any folder of that name imports, and holds nothing.
        remains = (
            path
            for path in candidates
            if os.path.isdir(path) and (os.path.dirname(path) in installed_in or "-packages" in path[-20:])
        )
        return next(remains, None), None

    def is_mxnet(path: str) -> bool:
        return os.path.dirname(path) in installed_in or os.path.isfile(os.path.join(path, "libinfo.py"))

    origin = os.path.abspath(spec.origin)
    behind = next((path for path in candidates if os.path.isdir(path) and is_mxnet(path)), None)
    if spec.submodule_search_locations is None:
        return behind, origin
    first = os.path.dirname(origin)
    return (first, None) if is_mxnet(first) or behind is None else (behind, first)


def _origin(
    package: Optional[str], records: List[Record]
) -> Optional[Literal["empty", "wheel", "source", "other"]]:
    if package is None:
        return None
    if not any(os.path.isfile(os.path.join(package, name)) for name in ("__init__.py", "__init__.pyc")):
        return "empty"
    if any(records):
        return "wheel"
    is_tree = os.path.basename(os.path.dirname(package)) == "python"
    return "source" if is_tree else "other"


def _find_library(package: str) -> Optional[str]:
    """Return the file that MXNet's own search arrives at; failing that, one for another system."""
    chosen = os.environ.get("MXNET_LIBRARY_PATH", "")
    if os.path.isabs(chosen) and os.path.isfile(chosen):
        return chosen
    tree = os.path.dirname(os.path.dirname(package))
    folders = [package, os.path.join(tree, "lib"), os.path.join(tree, "build")]
    if os.environ.get("LD_LIBRARY_PATH"):
        folders[:0] = [entry.strip() for entry in os.environ["LD_LIBRARY_PATH"].split(":")]
    if os.path.isdir(os.path.join(sys.prefix, "conda-meta")):
        folders.append(os.path.join(sys.prefix, "lib"))
    paths = (os.path.join(folder, name) for name in _LIBRARY_NAMES for folder in folders)
    return next((os.path.abspath(path) for path in paths if os.path.isfile(path)), None)


def _chosen_by(package: Optional[str], library: Optional[str]) -> Optional[str]:
    """Return the variable that led MXNet to a library outside its package."""
    if not package or not library:
        return None
    if os.path.dirname(os.path.realpath(library)) == os.path.realpath(package):
        return None
    if library == os.environ.get("MXNET_LIBRARY_PATH"):
        return "MXNET_LIBRARY_PATH"
    return "LD_LIBRARY_PATH" if os.path.dirname(library) in search_path("LD_LIBRARY_PATH") else None


def _distributions_in(folder: str) -> List[Tuple[Distribution, Record]]:
    """Return the distributions that supply `mxnet`. keras-mxnet and others only have it in their names."""
    found: Dict[Tuple[str, str], Tuple[Distribution, Record]] = {}
    for entry in list_folder(folder):
        if "mx" not in entry.lower() or not entry.endswith((".dist-info", ".egg-info")):
            continue
        info = os.path.join(folder, entry)
        rows = csv.reader(read_text(info, "RECORD").splitlines())
        record = {row[0]: (row[1], row[2]) for row in rows if len(row) == 3 and row[0].startswith("mxnet/")}
        is_egg = entry.endswith(".egg-info") and "mxnet" in read_text(info, "top_level.txt").split()
        if "mxnet/__init__.py" not in record and not is_egg:
            continue
        metadata = read_text(info, "METADATA") or read_text(info, "PKG-INFO")
        name, _, version = os.path.splitext(entry)[0].partition("-")
        name = (metadata_fields(metadata, "Name") or [name])[0].lower().replace("_", "-")
        version = (metadata_fields(metadata, "Version") or [version])[0]
        distribution: Distribution = {
            "name": name,
            "version": version,
            "folder": folder,
            "installed_by": read_text(info, "INSTALLER").strip() or None,
            "tags": metadata_fields(read_text(info, "WHEEL"), "Tag"),
        }
        found.setdefault((name, version), (distribution, record))
    return list(found.values())


def metadata_fields(metadata: str, name: str) -> List[str]:
    return [value.strip() for value in re.findall(f"(?m)^{name}: (.+)", metadata.partition("\n\n")[0])]


def _damage(folder: str, record: Record) -> Distribution:
    """Return the recorded code that is gone or cut short. A stripped or rebuilt library is short too."""
    missing, short, bundled = [], [], []
    for name, (_, size) in record.items():
        base = name.rpartition("/")[2]
        is_code = (name.endswith(".py") and not name.startswith(_OPTIONAL_FOLDERS)) or base in _LIBRARY_NAMES
        is_bundled = not is_code and base.startswith("lib") and ".so" in base
        if not is_code and not is_bundled:
            continue
        path = os.path.join(folder, name)
        try:
            if size.isdigit() and os.path.getsize(path) < int(size):
                short.append(name)
        except OSError:
            if is_bundled:
                bundled.append(base)
            elif not os.path.exists(path + "c"):
                missing.append(name)
    missing.sort(key=lambda name: (name.count("/"), name.endswith(".py"), name))
    return {
        "missing_file_count": len(missing),
        "missing_files": missing[:_FILES_NAMED],
        "short_files": short[:_FILES_NAMED],
        "missing_bundled_libraries": bundled,
    }


def _owns(folder: str, record: Record, by_hash: bool) -> Optional[bool]:
    """Whether the library on disk is this distribution's. Hashing is slow, so size decides where it can."""
    name = next((f"mxnet/{name}" for name in _LIBRARY_NAMES if f"mxnet/{name}" in record), None)
    if name is None or not record[name][1].isdigit():
        return None
    path, (recorded, size) = os.path.join(folder, name), record[name]
    if not os.path.isfile(path) or os.path.getsize(path) != int(size):
        return False
    if not by_hash or not recorded.startswith("sha256="):
        return True
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return recorded == "sha256=" + base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=")
