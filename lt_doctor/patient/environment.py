"""The environment that a worker, or a guarded job, starts with."""

from __future__ import annotations

import contextlib
import os
from typing import Mapping

# DMLC_* can turn `import mxnet` into a parameter server. A launcher's variables would make an
# MPI-enabled build join the job, as the rank that is really the doctor.
_LAUNCHER_PREFIXES = (
    "DMLC_",
    "OMPI_",
    "OPAL_",
    "ORTE_",
    "PRTE_",
    "PMI_",
    "PMIX_",
    "HYDRA_",
    "I_MPI_",
    "SLURM_",
    "MV2_",
    "MPIRUN_",
    "HOROVOD_",
    "TORCHELASTIC_",
)
_LAUNCHER_NAMES = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")
# These would keep the interpreter alive or talking after its work is done.
_INTERACTIVE = ("PYTHONINSPECT", "PYTHONSTARTUP")


def worker_environment(overrides: Mapping[str, str] | None) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_LAUNCHER_PREFIXES) and name not in _LAUNCHER_NAMES + _INTERACTIVE
    }
    inherited.update(overrides or ())
    return inherited


def with_the_guard(folder: str) -> dict[str, str]:
    """Return a job's environment: ours as we were given it, with `folder` at the front of PYTHONPATH."""
    given = dict(os.environ)
    # In the C locale Python sets LC_CTYPE for itself. That is not for the job to inherit.
    with contextlib.suppress(OSError), open("/proc/self/environ", "rb") as original:
        if b"\0LC_CTYPE=" not in b"\0" + original.read():
            given.pop("LC_CTYPE", None)
    return {**given, "PYTHONPATH": os.pathsep.join(filter(None, [folder, given.get("PYTHONPATH")]))}


def without_the_guard(environment: Mapping[str, str], folder: str) -> dict[str, str]:
    rest = dict(environment)
    path = os.pathsep.join(entry for entry in rest.pop("PYTHONPATH", "").split(os.pathsep) if entry != folder)
    return {**rest, "PYTHONPATH": path} if path else rest
