"""Which MXNet is installed: none, part of one, several, or one that something else hides."""

from __future__ import annotations

import os
from collections import Counter

from ...report import Facts, Finding, Remedy
from ...units import parse_version, plural, release_of
from ...worker.spec.answers import Distribution, Mxnet
from . import commands, wheels
from .causes import CONFLICTING_PACKAGES, INCOMPLETE, NOT_FOUND

# The subjects of the findings whose cure brings another library.
_PACKAGES, _FILES, _LIBRARY = REPLACED = ("packages", "files", "library")


def from_facts(facts: Facts) -> list[Finding]:
    mxnet = facts.get("mxnet", {})
    if "distributions" not in mxnet:  # the survey failed, or the facts come from a log
        return []
    findings = (
        _shadowed(mxnet),
        _not_found(facts) or _conflict(facts) or _damaged(facts) or _unbuilt(facts),
        _hidden(facts),
        _foreign_library(facts),
    )
    return [finding for finding in findings if finding]


def in_use(facts: Facts) -> list[Distribution]:
    """Return the distributions that unpacked into the folder that is imported."""
    return [each for each in facts.get("mxnet", {}).get("distributions", ()) if not each["hidden"]]


def _shadowed(mxnet: Mxnet) -> Finding | None:
    path = mxnet.get("shadowed_by")
    if not path or mxnet["imports"]:
        return None
    name = os.path.basename(path)
    return CONFLICTING_PACKAGES.finding(
        subject=name,
        summary=f"A local {name if '.' in name else 'folder named mxnet'} hides the MXNet package",
        evidence=[f"`import mxnet` finds {path}"],
        remedies=[Remedy("Rename it.", (commands.rename(path),))],
    )


def _not_found(facts: Facts) -> Finding | None:
    mxnet = facts["mxnet"]
    if mxnet["imports"] or mxnet["path"] or mxnet["distributions"]:
        return None
    return NOT_FOUND.finding(
        evidence=[f"Looked in {commands.interpreter(facts)} (Python {facts['python']['version']})"],
        remedies=[
            wheels.first_install(facts),
            Remedy("Or, if MXNet is in another environment, name that with --python."),
        ],
    )


def _conflict(facts: Facts) -> Finding | None:
    mxnet, installed = facts["mxnet"], in_use(facts)
    if not installed:
        return None
    is_overwritten = installed[0].get("owns_library") is False and _differ(
        installed[0]["version"], mxnet["version"]
    )
    if len(installed) == 1 and not is_overwritten:
        return None
    owner = next((each for each in installed if each.get("owns_library")), None)
    running = f"is that of {_title(owner)}" if owner else "belongs to no listed package"
    evidence = [f"Listed: {', '.join(map(_title, installed))}", f"The library on disk {running}."]
    if any(map(_is_cuda, installed)) and owner and not _is_cuda(owner):
        evidence.append("That is a CPU-only build, which has overwritten the CUDA one.")
    wants_cuda = bool(facts.get("gpus"))
    kept = max(installed, key=lambda d: (_is_cuda(d) == wants_cuda, parse_version(d["version"])))
    # An uninstall takes one version of a name at a time.
    copies = Counter(each["name"] for each in installed)
    rounds = ([name for name in copies if copies[name] > done] for done in range(max(copies.values())))
    steps = (*(commands.uninstall(facts, *names) for names in rounds), commands.reinstall(facts, kept))
    return CONFLICTING_PACKAGES.finding(
        subject=_PACKAGES,
        summary=None if len(installed) > 1 else f"MXNet {mxnet['version']} has overwritten {_title(kept)}",
        evidence=evidence,
        remedies=[Remedy(f"Remove them all, then install one, such as {_title(kept)}.", steps)],
    )


def _damaged(facts: Facts) -> Finding | None:
    mxnet, installed = facts["mxnet"], in_use(facts)
    evidence = _gaps(mxnet, installed[0]) if installed else []
    if mxnet["origin"] == "empty":
        evidence.insert(0, f"{mxnet['path']} has no __init__.py: it imports, and holds nothing.")
    if not evidence:
        return None
    return INCOMPLETE.finding(
        severity="warning" if mxnet["imports"] else "error",
        subject=_FILES,
        evidence=evidence,
        remedies=[
            Remedy(f"Reinstall {_title(installed[0])}.", (commands.reinstall(facts, installed[0]),))
            if installed
            else wheels.first_install(facts)
        ],
    )


def _gaps(mxnet: Mxnet, distribution: Distribution) -> list[str]:
    gaps = []
    if count := distribution["missing_file_count"]:
        named = distribution["missing_files"]
        more = ", ..." if count > len(named) else ""
        gaps.append(f"{_title(distribution)} lacks {plural(count, 'file')}: {', '.join(named)}{more}")
    unresolved = {each["name"] for each in mxnet.get("loader", {}).get("missing", ())}
    if gone := sorted(unresolved.intersection(distribution["missing_bundled_libraries"])):
        gaps.append(f"Libraries that come with the wheel are gone: {', '.join(gone)}")
    short = (name for name in distribution["short_files"] if _is_to_blame(mxnet, name))
    return gaps + [f"{name} is shorter than when it was installed." for name in short]


def _is_to_blame(mxnet: Mxnet, short_file: str) -> bool:
    """Whether a short file stops the import. It may be patched or stripped, so other faults come first."""
    if mxnet["imports"] is not False or mxnet["shadowed_by"]:
        return False
    if short_file.endswith(".py"):
        return not any(mxnet.get("lacks", {}).values()) and bool(mxnet.get("library_version"))
    formats = mxnet.get("formats", {})
    is_foreign = formats.get("library") not in (None, formats.get("python"))
    return not (is_foreign or mxnet.get("library_version") or mxnet.get("loader", {}).get("missing"))


def _unbuilt(facts: Facts) -> Finding | None:
    mxnet = facts["mxnet"]
    if mxnet["imports"] or mxnet["origin"] != "source" or mxnet["library"]:
        return None
    build = Remedy("Build it: MXNet looks for libmxnet in the tree's lib and build folders.")
    leave = _leave_the_path(facts, "Take it off PYTHONPATH, so that the installed MXNet runs.")
    return INCOMPLETE.finding(
        subject=_FILES,
        summary="`import mxnet` finds a source tree that is not built",
        evidence=[f"{mxnet['path']} has no libmxnet."],
        remedies=[*leave, build] if mxnet["distributions"] else [build],
    )


def _hidden(facts: Facts) -> Finding | None:
    """Return a finding if one MXNet hides another. A wheel before a wheel is a usual override, no fault."""
    mxnet = facts["mxnet"]
    hidden = [each for each in mxnet["distributions"] if each["hidden"] and each["tags"]]
    if not hidden or mxnet["origin"] == "empty" or _unbuilt(facts):
        return None
    kind = "A source build" if mxnet["origin"] == "source" else "Another MXNet"
    names = dict.fromkeys(each["name"] for each in hidden)
    remedies = _leave_the_path(facts, "To run the installed package, take the other off PYTHONPATH.")
    if mxnet["origin"] != "wheel":
        remedies.append(Remedy(f"If the one in front is meant, uninstall {', '.join(names)}."))
    return CONFLICTING_PACKAGES.finding(
        severity="info" if mxnet["origin"] == "wheel" else "warning",
        subject="path",
        summary=f"{kind} hides the installed {', '.join(map(_title, hidden))}",
        evidence=[f"This report is about {mxnet['path']}", f"The hidden one is in {hidden[0]['folder']}"],
        remedies=remedies or [Remedy("Uninstall the one that is not meant.")],
    )


def _leave_the_path(facts: Facts, text: str) -> list[Remedy]:
    entries, folder = facts["python"].get("pythonpath") or [], os.path.dirname(facts["mxnet"]["path"] or "")
    if folder not in entries:
        return []
    return [Remedy(text, (commands.set_path("PYTHONPATH", [e for e in entries if e != folder]),))]


def _foreign_library(facts: Facts) -> Finding | None:
    """Return a finding if MXNET_LIBRARY_PATH or LD_LIBRARY_PATH leads away from the wheel's libmxnet."""
    mxnet, installed = facts["mxnet"], in_use(facts)
    variable = mxnet.get("library_chosen_by")
    if not variable or len(installed) != 1 or installed[0].get("owns_library") is None:
        return None
    version = mxnet.get("library_version")
    is_mismatched = _differ(version, installed[0]["version"])
    if variable == "MXNET_LIBRARY_PATH":
        command = commands.set_path(variable, [])
    else:
        folder = os.path.dirname(mxnet["library"] or "")
        command = commands.set_path(variable, [e for e in facts["python"]["library_path"] if e != folder])
    return CONFLICTING_PACKAGES.finding(
        severity="error" if is_mismatched else "info" if mxnet["imports"] else "warning",
        subject=_LIBRARY,
        summary=f"{_title(installed[0])} runs on another libmxnet than its own",
        evidence=[f"{variable} leads to {mxnet['library']}" + (f", version {version}" if version else "")],
        remedies=[Remedy(f"To use the wheel's own library, take the other off {variable}.", (command,))],
    )


def _differ(one: str | None, other: str | None) -> bool:
    return bool(one and other) and release_of(one) != release_of(other)


def _is_cuda(distribution: Distribution) -> bool:
    return "-cu" in distribution["name"]


def _title(distribution: Distribution) -> str:
    return f"{distribution['name']} {distribution['version']}"
