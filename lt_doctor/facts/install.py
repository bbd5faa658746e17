"""The patient's Python, numpy and MXNet. A healthy install costs one worker and one import."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Any, Literal

from ..errors import InputError
from ..patient import deaths
from ..patient.locate import Patient
from ..patient.process import Reply, RestartingWorker, Worker
from ..report import Facts
from ..report.facts import normalise_features
from ..worker.spec.answers import Mxnet, Numpy, Python
from . import memory

TIMEOUT_VARIABLE = "LT_DOCTOR_IMPORT_TIMEOUT"
_TIMEOUT_SECONDS = 60.0
_OUTPUT_LINES_KEPT = 4
_LINE_CHARACTERS = 400


class _Survey(RestartingWorker):
    """A worker for worker/mxnet/survey, which keeps the reason for each answer that it did not get."""

    def __init__(self, patient: Patient, timeout: float) -> None:
        super().__init__(lambda: Worker(patient, self.environment), timeout)
        self.environment: dict[str, str] = {}
        self.unknown: dict[str, str] = {}

    def ask(self, function: str, /, **arguments: Any) -> Reply:
        return super().ask(f"mxnet.survey.{function}", **arguments)

    def learn(self, subject: str, function: str, **arguments: Any) -> Any:
        """Return the function's answer, or an empty one."""
        reply = self.ask(function, **arguments)
        if reply.status == "returned":
            return reply.value
        self.unknown.setdefault(subject, _first_line(reply.error))
        return {}


def collect(patient: Patient, has_imported: bool = False) -> Facts:
    """Return the install's facts. With `has_imported`, a job has shown the import, so a quick one will do."""
    timeout = _import_timeout()
    with contextlib.closing(_Survey(patient, timeout)) as survey:
        python: Python = {"version": None, "executable": patient.python}
        mxnet: Mxnet = {"version": None, "path": None, "library": None, "features": {}}
        mxnet.update({"imports": None, "import_error": None})
        numpy: Numpy = {"version": None}
        started = survey.ask("interpreter.describe")
        if started.status in ("returned", "raised"):
            if started.error:
                survey.unknown["python"] = started.error
            else:
                python.update(started.value)
            mxnet.update(survey.learn("mxnet.distributions", "packages.survey"))
            _import(survey, mxnet, timeout, has_imported)
            numpy.update(survey.learn("numpy", "imports.numpy_version"))
            # Where MXNet imports, no cure changes its numpy.
            at_stake = ["mxnet", "nvidia-*", "graphviz", *([] if mxnet["imports"] else ["numpy"])]
            python["dependents"] = [*survey.learn("python.dependents", "dependents.of", packages=at_stake)]
        else:  # a .pth file or sitecustomize that crashes or hangs
            mxnet.update(_failure(survey, started, during="start-up"))
            survey.unknown.update(dict.fromkeys(("python", "numpy"), started.error))
        if mxnet["imports"]:
            mxnet.update(survey.learn("mxnet.features", "imports.describe_imported"))
            mxnet.update(survey.learn("mxnet.threads", "running.describe"))
            if memory.ulimits():
                mxnet.update(_first_call(survey))
        elif mxnet["imports"] is False and mxnet["path"]:
            _look_deeper(survey, mxnet)
    if not mxnet["features"]:
        reason = "this MXNet has no feature list" if mxnet.get("library_version") else "no library was found"
        survey.unknown.setdefault("mxnet.features", reason)
    mxnet["version"] = _version(mxnet)
    mxnet["features"] = normalise_features(mxnet["features"])
    return {"python": python, "numpy": numpy, "mxnet": mxnet, "unknown": survey.unknown}


def _import(survey: _Survey, mxnet: Mxnet, timeout: float, quickly: bool) -> None:
    if (mxnet.get("shadowed_by") or "").endswith(".py"):
        # It is most likely the user's own script, which an import would run.
        mxnet.update(
            {"imports": False, "import_error": "not tried: a local mxnet.py would be run in its place"}
        )
        return
    # The thread that would locate a hang maps 72 MiB, which under a ulimit may be what MXNet needs.
    dump_after_seconds = None if memory.ulimits() else timeout * 0.8
    quickly = quickly and not memory.ulimits()  # what a whole import maps is a fact there
    reply = survey.ask("imports.import_mxnet", dump_after_seconds=dump_after_seconds, quickly=quickly)
    if reply.status == "returned":
        mxnet.update(reply.value)
        mxnet["imports"] = True
    else:
        mxnet.update(_failure(survey, reply, during="import"))
        survey.close()  # half-imported modules would colour later answers


def _first_call(survey: _Survey) -> Mxnet:
    """Try one operator. Under a tight ulimit the import can pass, and the engine then fail to start."""
    reply = survey.ask("running.first_call")
    if reply.status == "returned":
        return {"mapped": reply.value}
    survey.unknown["mxnet.mapped"] = _first_line(reply.error)
    if reply.was_disturbed or "mapped" not in reply.notes:
        return {}
    return {"mapped": reply.notes["mapped"], "first_call_error": _first_line(reply.error)}


def _look_deeper(survey: _Survey, mxnet: Mxnet) -> None:
    """Find the errors behind the import's first one, and ask the library what it is."""
    mxnet["lacks"] = survey.learn("mxnet.lacks", "imports.lacking", package=mxnet["path"])
    if not mxnet["library"]:
        return
    mxnet["formats"] = survey.learn("mxnet.formats", "library.formats", path=mxnet["library"])
    mxnet["loader"] = survey.learn("mxnet.loader", "library.unresolved", path=mxnet["library"])
    folders = [each["found_in"] for each in mxnet["loader"].get("missing", ()) if each["found_in"]]
    if folders:
        survey.close()
        inherited = filter(None, [os.environ.get("LD_LIBRARY_PATH")])
        survey.environment = {"LD_LIBRARY_PATH": ":".join([*folders, *inherited])}
    mxnet.update(survey.learn("mxnet.features", "library.load", path=mxnet["library"]))


def _failure(survey: _Survey, reply: Reply, *, during: Literal["start-up", "import"]) -> Mxnet:
    if reply.was_disturbed:
        survey.unknown["mxnet.imports"] = f"its worker was {reply.error}"
        return {}
    # faulthandler lists the innermost frame first, and the main thread last.
    stack = re.split(r"most recent call first", reply.output)[1:][-1:]
    frames = re.findall(r'File "([^<"][^"]*)", line (\d+) in ', "".join(stack))
    said = re.split(r"(?m)^(?:Fatal Python error|Timeout \()", reply.output)[0]
    lines = [line.strip()[:_LINE_CHARACTERS] for line in said.splitlines() if line.strip()]
    return {
        "imports": False,
        "import_error": _first_line(reply.error),
        "import_failure": {
            "status": reply.status,
            "signal": deaths.fatal_signal(reply.returncode or 0),
            "during": during,
            "where": reply.notes.get("where")
            or next((f"{file}, line {line}" for file, line in frames), None),
            "local_module": reply.notes.get("local_module"),
            "output": [] if reply.status == "raised" else lines[-_OUTPUT_LINES_KEPT:],
        },
    }


def _first_line(error: str) -> str:
    """Return the error's first line, and the next too if the first holds only the exception's name."""
    lines = [line.strip() for line in error.splitlines() if line.strip()]
    return " ".join(lines[: 2 if lines and lines[0].endswith(":") else 1])[:_LINE_CHARACTERS]


def _version(mxnet: Mxnet) -> str | None:
    """Return MXNet's version as pip spells it: the package calls 2.0.0b1 `2.0.0beta1`."""
    version = mxnet["version"] or mxnet.get("library_version")
    return version and re.sub(r"(?<=\d)(?:(a)lpha|(b)eta)(?=\d)", lambda word: word[1] or word[2], version)


def _import_timeout() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE)
    if not text:
        return _TIMEOUT_SECONDS
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= 86400:
            return float(text)
    raise InputError(f"{TIMEOUT_VARIABLE}={text!r} is not a number of seconds, above 0 and up to 86400.")
