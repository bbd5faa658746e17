"""Findings about the install. An import stops at its first error; these name every cause at once."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from ...report import Facts, Finding, Remedy
from ...units import format_bytes
from ...worker.spec.answers import ImportFailure, Mxnet
from .. import box, ulimits
from . import commands, libraries, packages, python, wheels
from .causes import IMPORT_FAILED

_OUT_OF_MEMORY = re.compile(
    r"MemoryError|failed to map segment|[Cc]annot allocate memory|[Mm]emory allocation|bad_alloc"
    r"|pthread_create failed|SIGKILL|start new thread|cannot map zero-fill pages"
)
_VERBS = {"died": "crashes", "oom_killed": "crashes", "timed_out": "hangs"}
_READ_ONLY = "You cannot write to this environment: its owner has to run the commands."


def from_facts(facts: Facts) -> list[Finding]:
    """Return the findings about the install, in the order in which their cures should be run."""
    mxnet = facts.get("mxnet", {})
    failure = mxnet.get("import_failure", {})
    if local := failure.get("local_module"):
        return [_hidden_module(mxnet, local)]  # it taints all else that was learned
    if failure.get("during") == "start-up":
        return [_import_failed(facts)]
    if failure and _says_out_of_memory(facts) and ulimits.in_force(facts):
        return [_import_failed(facts)]  # what else failed to load proves nothing
    findings = packages.from_facts(facts)
    if mxnet.get("imports") is False:
        # Which libraries are needed is moot while the package is about to be replaced.
        if not any(f.severity == "error" and f.subject in packages.REPLACED for f in findings):
            findings += libraries.from_facts(facts)
        explains_a_crash = _has_error(findings)
        findings += python.from_facts(facts)
        if not (_has_error(findings) if failure.get("status") == "raised" else explains_a_crash):
            findings.append(_import_failed(facts))
    if commands.installer(facts).get("read_only"):
        return [_with_read_only_note(finding) for finding in findings]
    return findings


def _has_error(findings: list[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def _with_read_only_note(finding: Finding) -> Finding:
    words = {word for remedy in finding.remedies for command in remedy.commands for word in command}
    if not words & {"install", "uninstall", "remove"}:
        return finding
    return replace(finding, evidence=(*finding.evidence, _READ_ONLY))


def _hidden_module(mxnet: Mxnet, path: str) -> Finding:
    name = os.path.basename(path)
    return IMPORT_FAILED.finding(
        summary=f"A local {name} hides a module that MXNet needs",
        evidence=[f"{path} is imported in its place.", mxnet["import_error"] or ""],
        remedies=[Remedy("Rename it.", (commands.rename(path),))],
    )


def _import_failed(facts: Facts) -> Finding:
    mxnet = facts["mxnet"]
    failure = mxnet.get("import_failure", {})
    what = "This Python's start-up" if failure.get("during") == "start-up" else "Importing MXNet"
    verb = _VERBS.get(failure.get("status", ""))
    summary = verb and f"{what} {verb}"
    lacks_instructions = box.missing_instructions(facts) is not None
    is_short = _says_out_of_memory(facts)
    if lacks_instructions:
        remedies = box.MISSING_INSTRUCTIONS.remedies
    elif limits := ulimits.tight(facts):
        summary = f"{summary or IMPORT_FAILED.title} under {ulimits.named(limits)}"
        remedies = ulimits.remedies(limits)
        if not is_short:
            remedies.append(Remedy("If it fails without the limit too, check again there for the cause."))
    elif is_short and facts.get("memory", {}).get("bound_by"):
        remedies = [_more_memory(facts)]
    else:
        remedies = _start_over(facts, failure)
    if failure.get("status") == "timed_out":
        remedies.append(Remedy("If the disk is only slow, set LT_DOCTOR_IMPORT_TIMEOUT to more seconds."))
    return IMPORT_FAILED.finding(
        summary=summary,
        evidence=_evidence(mxnet),
        remedies=remedies,
        caused_by=box.MISSING_INSTRUCTIONS.id if lacks_instructions else None,
    )


def _evidence(mxnet: Mxnet) -> list[str]:
    failure = mxnet.get("import_failure", {})
    where = failure.get("where") and f"At {failure['where']}"
    return [line for line in (mxnet.get("import_error"), where, *failure.get("output", ())) if line]


def _says_out_of_memory(facts: Facts) -> bool:
    return any(map(_OUT_OF_MEMORY.search, _evidence(facts["mxnet"])))


def _more_memory(facts: Facts) -> Remedy:
    memory = facts["memory"]
    usable = format_bytes(memory["usable_bytes"] or 0)
    return Remedy(f"Give the process more memory: {memory['bound_by']} leaves it {usable}.")


def _start_over(facts: Facts, failure: ImportFailure) -> list[Remedy]:
    if failure.get("during") == "start-up":
        return [Remedy("Look at what runs before any import: sitecustomize.py, and the .pth files.")]
    where, package = failure.get("where") or "", facts["mxnet"].get("path")
    installed = packages.in_use(facts)
    if installed and package and where.startswith(package + os.sep):
        cure = Remedy("Reinstall MXNet.", (commands.reinstall(facts, installed[0]),))
        return [cure, Remedy(f"If that fails too: {IMPORT_FAILED.cures[0]}")]
    return [wheels.new_environment(facts)]
