"""What to do about a cause that a log shows: the rules' cures, and how to confirm it."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Sequence

from ...report import Facts, Remedy
from ...rules import box, faults, files, gpu, memory, sizes
from ...rules.gpu import cuda_errors
from ...rules.install import causes as install
from ...rules.install import libraries, platforms, python, wheels
from ...rules.install.commands import Words
from ...rules.registry import CAUSES
from .messages import installs
from .messages.crashes import Crash
from .occurrences import Occurrence

MOST_MESSAGES = 3  # that one finding quotes, and gives the cures of
_FIND_THE_LINE = Remedy(
    "To find the line, run the job with MXNET_ENGINE_TYPE=NaiveEngine, and call faulthandler.enable() after "
    "`import mxnet`."
)
_STAY_SMALL = Remedy("Keep the tensors of this call under 2^31 elements, for example with a smaller batch.")
_ANOTHER_PYTHON = Remedy("If MXNet is in another environment, run the job with the Python of that one.")
_IN_THE_MODEL = (
    faults.SHAPE_MISMATCH,
    faults.SPARSE_DENSIFIED,
    memory.GPU,
    gpu.LAUNCH_LIMIT,
    sizes.WORKSPACE,
)
_IN_THE_JOB = (
    files.INACCESSIBLE,
    gpu.FORK,
    box.OPEN_FILES,
    install.NO_WHEEL,
    install.VERSION_MISMATCH,
    install.DUPLICATE_OPENMP,
)


def remedies(cause: str, group: Sequence[Occurrence], facts: Facts, probes: Sequence[str]) -> list[Remedy]:
    """Return the cures of each different message in the group, those of the surest message first."""
    found: list[Remedy] = []
    for advice in list(dict.fromkeys(each.meaning.advice for each in group))[:MOST_MESSAGES]:
        if advice == installs.OLD_NUMPY:
            found.append(wheels.first_install(_with_python_of(group, facts)))
        elif advice:
            found += map(Remedy, advice.cures)
        else:
            found += [*_cures(cause, group, facts), *confirmation(cause, probes, facts)]
    return list(dict.fromkeys(found))


def _cures(cause: str, group: Sequence[Occurrence], facts: Facts) -> Iterable[Remedy]:
    if cause in (sizes.OVERFLOW.id, sizes.INT32_SIZES.id):
        return sizes.overflow_remedies(facts)
    if cause == install.NUMPY_INCOMPATIBLE.id:
        return python.numpy_remedies(facts)
    if cause == install.DISTUTILS_MISSING.id:
        return python.distutils_remedies(facts)
    if cause == install.MISSING_LIBRARIES.id:
        return libraries.library_remedies(facts, [each.meaning.value for each in group if each.meaning.value])
    if cause == gpu.DRIVER.id and (codes := [each.meaning.value for each in group if each.meaning.value]):
        return cuda_errors.remedies(codes[0])
    usual = CAUSES[cause].remedies
    platform = platforms.of(facts)
    wants_cuda = cause == gpu.CPU_ONLY_BUILD.id or group[0].meaning.value == installs.CUDA_WHEEL
    if wants_cuda:
        return usual if platform.may_be_linux_x86 else [_without_a_cuda_wheel(platform)]
    if cause == install.NOT_FOUND.id:
        return [_ANOTHER_PYTHON, wheels.first_install(facts)]
    is_informative = platform.machine or platform.system not in (None, "Linux")
    if cause in (install.NO_WHEEL.id, install.WRONG_PLATFORM.id) and is_informative:
        return _for_the_platform(cause, platform, facts)
    return usual


def _with_python_of(group: Sequence[Occurrence], facts: Facts) -> Facts:
    """Return the facts with Python 3.12 filled in, if the log misses ImpImporter, which 3.12 removed."""
    if facts["python"].get("version") or not any("ImpImporter" in each.quote for each in group):
        return facts
    return {**facts, "python": {**facts["python"], "version": "3.12"}}


def _without_a_cuda_wheel(platform: platforms.Platform) -> Remedy:
    if platform.system == "macOS":
        return Remedy("macOS has no CUDA wheel of MXNet. Use mx.cpu(), or move the job to Linux.")
    if platform.system == "Windows":
        return Remedy(
            "Remove every MXNet package, then install one CUDA wheel. Those for CUDA 11 are for Linux only: "
            "use them under WSL, or build MXNet from source with -DUSE_CUDA=ON."
        )
    return Remedy(f"No CUDA wheel is known for {platform}. Build MXNet from source with -DUSE_CUDA=ON.")


def _for_the_platform(cause: str, platform: platforms.Platform, facts: Facts) -> list[Remedy]:
    """Return the advice to install the platform's own wheel, for each case that the log leaves open."""
    if cause == install.WRONG_PLATFORM.id and platform.system == "Windows":
        return [Remedy("Use a 64-bit Python, and 64-bit DLLs on PATH."), wheels.first_install(facts)]
    if platform == ("macOS", None):
        on_arm = wheels.first_install({**facts, "python": {**facts["python"], "platform": "darwin arm64"}})
        on_intel = wheels.first_install(facts)
        return [
            Remedy(f"On Apple silicon: {on_arm.text}"),
            replace(on_intel, text=f"On an Intel Mac: {on_intel.text}"),
        ]
    upgrade = [Remedy("Upgrade pip first: an old one does not take the later wheels.")]
    return [wheels.first_install(facts), *(upgrade if platform.last_wheel else ())]


def _doctor(facts: Facts, *words: str) -> tuple[Words, ...]:
    """Return a command of lt-doctor's, for the job's own Python if that is known."""
    python = facts["python"].get("executable")
    return (("lt-doctor", *words, *(("--python", python) if python else ())),)


def _find_the_operator(facts: Facts) -> Remedy:
    return Remedy(
        "To find the operator, run all probes on that box.", _doctor(facts, "check", "--level", "full")
    )


def confirmation(cause: str, probes: Sequence[str], facts: Facts) -> list[Remedy]:
    if probes:
        return [Remedy("To confirm it, run this probe on that box.", _doctor(facts, "probe", *probes))]
    if cause == sizes.OVERFLOW.id:
        return [_find_the_operator(facts)]
    if cause == faults.CRASH_ZERO_SIZE.id:
        return [_FIND_THE_LINE]
    if CAUSES[cause] in _IN_THE_MODEL:
        return [Remedy("No probe shows this, since it lies in the model. `lt-doctor preflight` sizes one.")]
    if CAUSES[cause] in _IN_THE_JOB:
        return []
    return [
        Remedy(
            "To confirm it, and get the exact commands, examine that box.",
            _doctor(facts, "check", "--level", "quick"),
        )
    ]


def for_a_crash(crash: Crash, is_large: bool, facts: Facts) -> list[Remedy]:
    """Return the remedies for a crash. A size is blamed only where the text gives a reason."""
    if not crash.is_under_mxnet:
        return [
            Remedy(
                f"The stack is in {crash.library}, with no call of MXNet's below it. Try another version of "
                "that library's package, or another order of the imports, and report it to its makers."
            )
        ]
    if is_large:
        return [_STAY_SMALL, _find_the_operator(facts)]
    if crash.how == "division":
        return [
            Remedy("Look for an array with no elements: kernels divide by the lengths of axes."),
            _FIND_THE_LINE,
        ]
    if crash.library:
        return [
            Remedy(f"Check that {crash.library} is the version that this MXNet was built for."),
            _FIND_THE_LINE,
        ]
    return [_FIND_THE_LINE]
