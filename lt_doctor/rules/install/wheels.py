"""Installing an MXNet wheel: in the patient's environment where that harms nothing, else in a new one."""

from __future__ import annotations

import os
from typing import Sequence

from ...report import Facts, Remedy
from ...report.facts import feature
from ...units import release_of
from . import commands, dependents, numpy_plan, platforms
from .numpy_plan import OLD_NUMPY
from .suppliers import ARM_LIBRARIES

INT64_WHEEL = (
    "Install the wheel for Linux x86-64 that has INT64_TENSOR_SIZE on. It is a beta with another Gluon API "
    "and no Module, and has faults of its own: run `lt-doctor check --level full` on it."
)
_INT64_REQUIREMENT = "mxnet==2.0.0b1"
_GRAPHVIZ = "0.8.4"  # every wheel asks for it, and pip replaces a later one
_REASONS_SHOWN = 3


def first_install(facts: Facts) -> Remedy:
    """Return how to install MXNet so that it imports, which a plain `pip install mxnet` never does."""
    platform, plan = platforms.of(facts), numpy_plan.choose(facts)
    if platform.last_wheel is None:
        return _no_wheel(platform)
    if plan is None:
        return new_environment(facts, numpy_plan.obstacles(facts))
    objections = dependents.objections(facts, "graphviz", _GRAPHVIZ)
    if objections or commands.installer(facts).get("externally_managed"):
        return new_environment(facts, objections)
    installs = _installs(facts, f"mxnet=={platform.last_wheel}", plan.requirement)
    text = f"Install MXNet, with a numpy that it works with{python_caveat(facts)}."
    if plan.restores_bool:
        text = f"Install MXNet. With this numpy it needs numpy.bool = bool {when_restored(facts)}."
    steps = [commands.install(facts, *words) for words in installs]
    return Remedy(text + _remark(platform), (*steps, *numpy_plan.restore_bool(facts, plan)))


def new_environment(facts: Facts, reasons: Sequence[str] = ()) -> Remedy:
    """Return how to give MXNet a new environment. `reasons` say why the patient's own is left as it is."""
    platform, installed = platforms.of(facts), facts.get("mxnet", {}).get("distributions") or []
    # Before 1.6, a wheel demands a numpy that no current Python can have.
    if len(installed) == 1 and release_of(installed[0]["version"]) >= (1, 6) and _has_a_wheel(facts):
        wheel = commands.pinned(installed[0])
    elif platform.last_wheel:
        wheel = f"mxnet=={platform.last_wheel}"
    else:
        return _no_wheel(platform)
    folder, steps = _create(facts, "mxnet", wheel)
    text = (
        f"Install MXNet into a new environment, with numpy=={OLD_NUMPY}. Name the job's other packages in "
        f"the same command, so that they get versions that fit. Then check it with --python {folder}."
    )
    return Remedy(f"{because(reasons)}{text}{_remark(platform)}", steps)


class MoveToMxnet2(Remedy):
    """The advice to install MXNet 2, which a job that uses a Module cannot take."""


def int64_wheel(facts: Facts) -> Remedy:
    platform = platforms.of(facts)
    if feature(facts, "CUDA"):
        return Remedy("No build gives the GPU kernels 64-bit sizes: a larger tensor has to stay on the CPU.")
    if not platform.may_be_linux_x86:
        return Remedy(f"Move the job to Linux on x86-64: no wheel with 64-bit sizes is known for {platform}.")
    toolkits, plan = dependents.built_on_mxnet(facts), _numpy_beside_another_wheel(facts)
    if toolkits or plan is None:
        folder, created = _create(facts, "mxnet2", _INT64_REQUIREMENT)
        why = f"it would break {', '.join(toolkits)}" if toolkits else "no numpy suits it and all else here"
        return MoveToMxnet2(f"{INT64_WHEEL} It gets the new environment {folder}, since {why}.", created)
    # Its files would be mixed with those of a distribution of another name.
    names = [each["name"] for each in facts.get("mxnet", {}).get("distributions") or []]
    others = [name for name in names if name != "mxnet"]
    steps = [commands.uninstall(facts, *others)] if others else []
    wanted = _installs(facts, _INT64_REQUIREMENT, plan.requirement)[0]
    spares_graphviz = ["--no-deps"] if dependents.objections(facts, "graphviz", _GRAPHVIZ) else []
    steps.append(commands.install(facts, *wanted, *spares_graphviz))
    text = INT64_WHEEL
    if plan.restores_bool:
        text += f" It needs numpy.bool = bool {when_restored(facts)}."
    elif not commands.python_release(facts):
        text += " The command is for Python 3.8 to 3.11."
    return MoveToMxnet2(text, (*steps, *numpy_plan.restore_bool(facts, plan)))


def because(reasons: Sequence[str]) -> str:
    """Return the reasons as a sentence to put first, or "" if there are none."""
    more = f", and {len(reasons) - _REASONS_SHOWN} more" if len(reasons) > _REASONS_SHOWN else ""
    return f"{'; '.join(reasons[:_REASONS_SHOWN])}{more}. " if reasons else ""


def python_caveat(facts: Facts) -> str:
    return "" if commands.python_release(facts) else " (on Python 3.11 or older)"


def when_restored(facts: Facts) -> str:
    is_known = facts.get("python", {}).get("site_packages")
    return "at every start of this Python" if is_known else "before `import mxnet`"


def _has_a_wheel(facts: Facts) -> bool:
    """Whether what is installed was published for this platform. It may have been copied from another."""
    mxnet = facts["mxnet"]
    return platforms.of(facts).may_be_linux_x86 or bool(mxnet.get("imports") or mxnet.get("library_version"))


def _numpy_beside_another_wheel(facts: Facts) -> numpy_plan.NumpyPlan | None:
    """Return a plan that keeps numpy where MXNet imports, since nobody has looked at what else needs it."""
    installed = facts.get("numpy", {}).get("version")
    if not facts.get("mxnet", {}).get("imports") or release_of(installed) < (1, 17):
        return numpy_plan.choose(facts)
    return numpy_plan.NumpyPlan(installed, is_installed=True) if release_of(installed) < (2, 0) else None


def _create(facts: Facts, name: str, wheel: str) -> tuple[str, tuple[commands.Words, ...]]:
    """Return a new environment's folder and commands. It has the patient's Python where that will do."""
    own = commands.python_release(facts)
    major, minor = own if (3, 8) <= own <= numpy_plan.LAST_WITH_OLD_NUMPY else numpy_plan.LAST_WITH_OLD_NUMPY
    folder = f"{name}-py{major}{minor}"
    if folder == os.path.basename(facts.get("python", {}).get("prefix") or ""):
        folder += "-new"  # uv and conda would empty the patient's own
    installs = _installs(facts, wheel, f"numpy=={OLD_NUMPY}", is_new=True)
    return folder, commands.create_environment(facts, folder, (major, minor), installs)


def _installs(facts: Facts, wheel: str, numpy: str, *, is_new: bool = False) -> list[tuple[str, ...]]:
    """Return the arguments of each `pip install`."""
    if platforms.of(facts).system == "Windows":  # its wheel asks for a numpy older than 1.17
        return [(numpy, "requests", f"graphviz=={_GRAPHVIZ}"), ("--no-deps", wheel)]
    lacks_distutils = not is_new and commands.python_release(facts) >= (3, 12)
    return [(wheel, numpy, "setuptools>=60") if lacks_distutils else (wheel, numpy)]


def _remark(platform: platforms.Platform) -> str:
    if platform.system == "Windows":
        return f" The last wheel for Windows is {platform.last_wheel}; WSL runs the later ones for Linux."
    if platform.machine == "aarch64":
        return f" The aarch64 wheel also needs {ARM_LIBRARIES}."
    return ""


def _no_wheel(platform: platforms.Platform) -> Remedy:
    other = "an x86-64 Python under Rosetta" if platform.system == "macOS" else "64-bit Linux"
    return Remedy(f"No MXNet wheel was published for {platform}. Build MXNet from source, or use {other}.")
