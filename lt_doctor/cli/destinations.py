"""Files that the user asked for: named for the box, checked early, replaced whole or not at all."""

from __future__ import annotations

import contextlib
import errno
import glob
import os
import socket
from typing import Iterable

from .. import files
from ..errors import InputError

# The innermost launcher first: under `mpirun` in a Slurm job, SLURM_PROCID numbers the nodes' daemons.
# A RANK that is not torchrun's may number the pod in which `mpirun` was started.
RANK_VARIABLES = (
    "HOROVOD_RANK",
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "PMI_ID",
    "RANK",
    "SLURM_PROCID",
)


def prepare(option: str, template: str) -> str:
    """Return the path with {host} and {rank} filled in, once a trial has shown that it can be written."""
    path = os.path.expanduser(template)
    per_box = "{host}" in path or "{rank}" in path
    if per_box:
        path = path.replace("{rank}", _rank()).replace("{host}", socket.gethostname().replace(os.sep, "_"))
    try:
        if per_box:  # a launcher's boxes may each have a disk of their own
            os.makedirs(os.path.dirname(path) or os.curdir, exist_ok=True)
        _try_writing(path)
    except OSError as error:
        raise InputError(describe_failure(option, path, error)) from None
    return path


def prepare_private(option: str, template: str, report_path: str | None, inputs: Iterable[str]) -> str:
    """Return the path of a file that will hold a user's values, and so can be no stream and no other file."""
    path = prepare(option, template)
    if template == "-" or _is_stream(path):
        raise InputError(f"{option} needs the name of a file.")
    if report_path is not None and os.path.realpath(report_path) == os.path.realpath(path):
        raise InputError(f"{option} and --output both name {path}.")
    protect(option, path, inputs)
    return path


def replace(path: str, text: str) -> None:
    """Write the text to the path. On an OSError the old file is left as it was."""
    data = text.encode("utf-8", "backslashreplace")
    if _is_stream(path):
        with open(path, "ab") as stream:
            stream.write(data)
        return
    files.replace(path, data)


def protect(option: str, path: str | None, inputs: Iterable[str]) -> None:
    """Refuse to write over what is read, by whatever name or link. `-` is standard input."""
    if path is None or not os.path.isfile(path):
        return
    written = os.stat(path)
    for name in inputs:
        folder = glob.escape(name)
        for each in (name, os.path.expanduser(name), *glob.iglob(os.path.join(folder, "**"), recursive=True)):
            with contextlib.suppress(OSError):
                if os.path.samestat(written, os.stat(0 if each == "-" else each)):
                    raise InputError(
                        f"{option} {path} is also an input, and would be lost. Name another file."
                    )


def describe_failure(option: str, path: str, error: OSError) -> str:
    reason = "its folder does not exist" if error.errno == errno.ENOENT else error.strerror
    return f"Cannot write {option} {path}: {reason}."


def _rank() -> str:
    # torchrun sets LOCAL_RANK beside RANK, and is itself what `srun` or `mpirun` starts on each box.
    names = ("RANK", *RANK_VARIABLES) if "LOCAL_RANK" in os.environ else RANK_VARIABLES
    values = (os.environ.get(name, "") for name in names)
    return next((value for value in values if value.isdecimal()), "0")


def _try_writing(path: str) -> None:
    if os.path.isdir(path) or not os.path.basename(path):
        raise OSError(errno.EISDIR, "it names a folder, not a file")
    with contextlib.suppress(FileNotFoundError):
        os.stat(path)  # fails for a name that is too long, or a loop of links
        if not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    if not _is_stream(path):
        with files.draft(os.path.realpath(path), b"\n"):
            pass


def _is_stream(path: str) -> bool:
    """Whether the path is a device, a pipe or a descriptor, which is written to and not replaced."""
    if os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path)
