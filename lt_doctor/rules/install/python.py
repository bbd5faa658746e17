"""What MXNet needs of Python: a numpy that is old enough, distutils, and its other packages."""

from __future__ import annotations

import re

from ...report import Facts, Finding, Remedy
from ...worker.spec.answers import Lacks
from . import commands, numpy_plan, wheels
from .causes import DISTUTILS_MISSING, INCOMPLETE, NUMPY_INCOMPATIBLE

_NUMPY_ERROR = re.compile(
    r"module 'numpy[\w.]*' has no attribute|`np\.\w+` was removed|cannot import name .* from 'numpy"
    r"|numpy\.\w+ size changed|multiarray failed to import|No module named 'numpy\."
)


def from_facts(facts: Facts) -> list[Finding]:
    mxnet = facts["mxnet"]
    lacks, error = mxnet.get("lacks", {}), mxnet.get("import_error") or ""
    findings = (_modules(facts, lacks), _distutils(facts, lacks, error), _numpy(facts, lacks, error))
    return [finding for finding in findings if finding]


def numpy_remedies(facts: Facts) -> tuple[Remedy, ...]:
    """Return the remedies for a wrong numpy. None of them changes another package."""
    plan, obstacles = numpy_plan.choose(facts, may_keep_old=False), numpy_plan.obstacles(facts)
    if plan is None:
        return (wheels.new_environment(facts, obstacles),)
    steps = [] if plan.is_installed else [commands.install(facts, plan.requirement)]
    text = f"Install a numpy that MXNet works with{wheels.python_caveat(facts)}."
    if plan.restores_bool:
        text = (
            f"{wheels.because(obstacles)}{'Keep' if plan.is_installed else 'Install'} numpy {plan.version}, "
            f"and set numpy.bool = bool {wheels.when_restored(facts)}."
        )
    may_break_others = bool(steps) and "dependents" not in facts.get("python", {})
    if may_break_others:
        text += (
            " That can break a package that needs a later numpy, such as pandas: "
            "`lt-doctor check --level quick` gives a command that spares them."
        )
    cure = Remedy(text, (*steps, *numpy_plan.restore_bool(facts, plan)))
    return (cure, wheels.new_environment(facts)) if plan.restores_bool else (cure,)


def distutils_remedies(facts: Facts) -> tuple[Remedy, ...]:
    if numpy_plan.choose(facts) is None:  # the import would only get as far as numpy
        return (wheels.new_environment(facts, numpy_plan.obstacles(facts)),)
    text = "Install setuptools, which supplies distutils."
    # It does so by default from 60 on, which Python 3.6 cannot have.
    requirement = "setuptools" if commands.python_release(facts) == (3, 6) else "setuptools>=60"
    return (Remedy(text, (commands.install(facts, requirement),)),)


def _modules(facts: Facts, lacks: Lacks) -> Finding | None:
    names = lacks.get("modules")
    if not names:
        return None
    return INCOMPLETE.finding(
        subject="dependencies",
        summary=f"MXNet needs {' and '.join(names)}, which this Python lacks",
        evidence=[facts["mxnet"]["import_error"] or ""],
        remedies=[_supply(facts, names)],
    )


def _supply(facts: Facts, names: list[str]) -> Remedy:
    text = "Install what is missing."
    if "numpy" not in names:
        return Remedy(text, (commands.install(facts, *names),))
    plan = numpy_plan.choose(facts)
    if plan is None:
        return wheels.new_environment(facts, numpy_plan.obstacles(facts))
    wanted = [plan.requirement if name == "numpy" else name for name in names]
    return Remedy(text, (commands.install(facts, *wanted), *numpy_plan.restore_bool(facts, plan)))


def _distutils(facts: Facts, lacks: Lacks, error: str) -> Finding | None:
    is_named = "No module named 'distutils" in error
    if not is_named and not lacks.get("distutils"):
        return None
    return DISTUTILS_MISSING.finding(
        evidence=[error if is_named else f"Python {facts['python']['version']} cannot import distutils."],
        remedies=distutils_remedies(facts),
    )


def _numpy(facts: Facts, lacks: Lacks, error: str) -> Finding | None:
    names, is_named = lacks.get("numpy_names"), _NUMPY_ERROR.search(error)
    if not names and not is_named:
        return None
    version = facts.get("numpy", {}).get("version")
    return NUMPY_INCOMPATIBLE.finding(
        summary=f"MXNet cannot be imported beside numpy {version}" if version else None,
        evidence=[error if is_named else f"MXNet uses np.{', np.'.join(names or ())}, which numpy removed."],
        remedies=numpy_remedies(facts),
    )
