"""Choosing a numpy that suits MXNet, the patient's Python, and every other package there."""

from __future__ import annotations

import os
from typing import Iterator, NamedTuple

from ...report import Facts
from ...shell import Verbatim
from ...units import release_of
from . import commands, dependents, platforms

# The last that has np.bool, and the last that MXNet works with once that name is put back.
OLD_NUMPY, _LAST_NUMPY_1 = "1.23.5", "1.26.4"
# The last Pythons that have wheels of those two.
LAST_WITH_OLD_NUMPY, _LAST_WITH_NUMPY_1 = (3, 11), (3, 12)
_RESTORE_BOOL = 'import numpy; vars(numpy).setdefault("bool", bool)'


class NumpyPlan(NamedTuple):
    version: str | None  # None: any that this Python can have
    is_installed: bool = False

    @property
    def requirement(self) -> str:
        return f"numpy=={self.version}" if self.version else "numpy"

    @property
    def restores_bool(self) -> bool:
        return release_of(self.version) >= (1, 24)


def choose(facts: Facts, *, may_keep_old: bool = True) -> NumpyPlan | None:
    """Return a plan for numpy, or None if none suits all packages. No other package is ever changed."""
    plans = (
        plan
        for plan in _candidates(facts, may_keep_old)
        if plan.is_installed or not plan.version or not dependents.objections(facts, "numpy", plan.version)
    )
    return next((plan for plan in plans if not plan.restores_bool or _can_restore_bool(facts, plan)), None)


def obstacles(facts: Facts) -> list[str]:
    """Return why the usual numpy will not do."""
    python = commands.python_release(facts)
    if python > LAST_WITH_OLD_NUMPY:
        return [f"numpy 1.23 cannot be built on Python {python[0]}.{python[1]}"]
    return dependents.objections(facts, "numpy", OLD_NUMPY)


def restore_bool(facts: Facts, plan: NumpyPlan) -> list[commands.Words]:
    """Return the command that writes a .pth file to restore numpy.bool. A log does not tell where to."""
    folder = facts.get("python", {}).get("site_packages")
    if not folder or not plan.restores_bool:
        return []
    return [("echo", _RESTORE_BOOL, Verbatim(">"), os.path.join(folder, "mxnet-numpy-bool.pth"))]


def _candidates(facts: Facts, may_keep_old: bool) -> Iterator[NumpyPlan]:
    """Yield the plans that MXNet and this Python allow, the best first."""
    python, installed = commands.python_release(facts), facts.get("numpy", {}).get("version")
    release = release_of(installed)
    if python > _LAST_WITH_NUMPY_1:
        return
    if may_keep_old and (1, 17) <= release < (1, 24):
        yield NumpyPlan(installed, is_installed=True)
    if python and python < (3, 8):
        yield NumpyPlan(None)
        return
    if python <= LAST_WITH_OLD_NUMPY:
        yield NumpyPlan(OLD_NUMPY)
    if (1, 24) <= release < (2, 0):
        yield NumpyPlan(installed, is_installed=True)
    if python >= (3, 9) and installed != _LAST_NUMPY_1:
        yield NumpyPlan(_LAST_NUMPY_1)


def _can_restore_bool(facts: Facts, plan: NumpyPlan) -> bool:
    if platforms.of(facts).system == "Windows":  # its shells would not write the file as it is meant
        return False
    # A .pth file runs before the later site folders are on the path, so numpy must lie beside it.
    return not plan.is_installed or commands.installer(facts).get("owns_numpy", True)
