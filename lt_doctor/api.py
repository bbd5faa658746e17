"""The functions that a program calls. Their patient is the MXNet that the caller would import."""

from __future__ import annotations

import sys
import warnings
from typing import Iterable, Mapping

from . import debug
from .commands import check as checking
from .commands.arguments import choose, ignores, run_options, several, size_bytes
from .commands.preflight.assessment import assess
from .commands.preflight.request import GivenModel, Hardware, Training, make_request, read_devices, read_feed
from .engine.options import LOCK_TIMEOUT_SECONDS, RunOptions
from .engine.session import Neighbour, Session
from .patient.locate import this_process
from .report import Level
from .results import PreflightError, PreflightWarning, Report, for_the_caller


def check(
    level: Level = "standard",
    *,
    only: str | Iterable[str] = (),
    skip: str | Iterable[str] = (),
    require: str | Iterable[str] = (),
    device: object = "cpu",
    max_memory: str | float | None = None,
    timeout: float | None = None,
    real_memory: bool = False,
    ignore: str | Iterable[str] = (),
    redact: bool = True,
    lock_timeout: float = LOCK_TIMEOUT_SECONDS,
) -> Report:
    """Examine this interpreter's MXNet, as `lt-doctor check` does. Bad arguments raise ValueError."""
    choose("level", level, ("quick", "standard", "full"))
    session = _session(run_options(device, max_memory, timeout, lock_timeout, real_memory))
    ignored = ignores(ignore)
    chosen = several("only", only), several("skip", skip), several("require", require)
    return for_the_caller(checking.check(session, level, *chosen), ignored, redact)


def preflight(
    shapes: object = None,
    *,
    dtype: object = None,
    data: object = None,
    model: object = None,
    inputs: object = None,
    batch_axis: int | Mapping[str, int | None] | None = None,
    train: bool = False,
    loss: object = None,
    optimizer: object = None,
    device: object = None,
    max_memory: str | float | None = None,
    assume_memory: str | float | None = None,
    timeout: float | None = None,
    on_error: str = "raise",
    ignore: str | Iterable[str] = (),
    redact: bool = True,
    lock_timeout: float = LOCK_TIMEOUT_SECONDS,
) -> Report:
    """Find out whether a workload fits this MXNet and this box, and raise PreflightError if not.

        preflight(shapes=[(5_000_000, 800)])
        preflight(data=["features.npy", labels])
        preflight(model=net, inputs={"data": (256, 3, 224, 224)}, train=True, optimizer="adam")
        preflight(model=net, inputs=loader, loss=loss, optimizer=trainer, device=contexts)

    shapes, data, inputs: one tensor, a list of them, or a dict by name. A tensor is a shape, a
        `(shape, dtype)` pair, text such as "5e6x800:float16:csr", a numpy, scipy.sparse or MXNet
        array, a DataDesc, or the path of a .npy or .npz file. Lists may be nested, as a recurrent
        state is. A DataLoader, a DataIter or a DataBatch stands for one batch, and is not moved.
    dtype: for shapes that name none (float32), and what arrays, files and a loader's data will be
        converted to.
    model: the path of a symbol file, a Symbol, a Module or a Gluon Block. It is left as it was.
    batch_axis: where the inputs' batch is (0), for all or by name. None by name means no batch.
    train: take the model's training branch, and check the backward pass and its memory.
    loss: a Gluon loss or a Block. It gets the model's outputs, then the inputs that the model leaves.
    optimizer: a name, an Optimizer or a Trainer, whose state is counted. Implies train.
    device: "cpu", "gpu", "gpu:N", an MXNet context, or a list of them that share the batch.
        The default is a Module's own contexts, the GPU that has a Block's parameters, or else the CPU.
    max_memory: count on no more than this, as in "8G".
    assume_memory: plan for a device with this much memory. Workers still keep to what this box has.
    timeout: seconds for each probe.
    on_error: "raise", or "warn" to get a PreflightWarning and the report.
    ignore: findings to leave out of the verdict, as FINDING[:SUBJECT][@LAYER]. Those under
        [tool.lt-doctor] in pyproject.toml are added.
    redact: keep user names, host names and home paths out of the report.
    lock_timeout: the longest wait, in seconds, for another doctor on this box.

    An inconclusive pre-flight warns. Bad arguments raise ValueError.
    """
    choose("on_error", on_error, ("raise", "warn"))
    devices = read_devices(device, model)
    # A box that has the last of the GPUs has the others too.
    last_gpu = max((each for each in devices if each is not None), default=None)
    examined = "cpu" if last_gpu is None else f"gpu:{last_gpu}"
    session = _session(run_options(examined, max_memory, timeout, lock_timeout), neighbour=Neighbour())
    ignored = ignores(ignore)
    declared = read_feed(shapes, dtype), read_feed(data, dtype)
    session.notes += [note for feed in declared for note in feed.notes]
    request = make_request(
        [tensor for feed in declared for tensor in feed.tensors],
        GivenModel(model, read_feed(inputs, dtype)),
        Training(train, loss, optimizer),
        Hardware(devices, size_bytes(assume_memory)),
        batch_axis,
    )
    report = for_the_caller(assess(session, request, ignored), ignored, redact)
    if report.verdict == "errors" and on_error == "raise":
        raise PreflightError(report)
    if report.verdict != "clear":
        warnings.warn(str(PreflightError(report)), PreflightWarning, stacklevel=2)
    return report


def _session(options: RunOptions, *, neighbour: Neighbour | None = None) -> Session:
    def say(message: str) -> None:
        print("lt-doctor:", message, file=sys.stderr)

    debug.start_trace()
    return Session(this_process(), options, say=say, neighbour=neighbour)
