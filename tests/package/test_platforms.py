"""macOS and Windows, faked: their `sys.platform`, and none of the modules and calls that they lack."""

import json
import subprocess
import sys

import pytest

# The libraries choose their own native code as they load, so they load first, on the real platform.
PRETEND = """
import os, signal, sys
import asyncio, click, cpuinfo, ctypes, psutil, pynvml, rich.console, shutil, subprocess, tempfile
import mmap, platform, platformdirs, socket, uuid

sys.platform = sys.argv.pop(1)
lacking = {os: ["memfd_create", "sched_getaffinity", "pidfd_open"], mmap: ["MAP_POPULATE", "MADV_HUGEPAGE"]}
if sys.platform == "win32":
    sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
    lacking[os] += ["fork", "geteuid", "getuid", "killpg", "statvfs", "sysconf"]
    lacking[signal] = ["SIGBUS", "SIGHUP", "SIGPIPE"]
    lacking[mmap] += ["MAP_ANONYMOUS", "MAP_PRIVATE", "MAP_SHARED", "PROT_READ", "PROT_WRITE"]
    sys.modules["click._winconsole"] = type(sys)("console")
for module, names in lacking.items():
    for name in names:
        vars(module).pop(name, None)
"""
IMPORT_EVERYTHING = """
import importlib, pkgutil

def refuse_linux(event, arguments):
    if event == "ctypes.dlopen" or (event == "open" and str(arguments[0]).startswith(("/proc", "/sys"))):
        raise SystemExit(f"{event} {arguments[0]} at import")

sys.addaudithook(refuse_linux)
if sys.platform == "win32":
    del signal.SIGKILL
import lt_doctor
for found in pkgutil.walk_packages(lt_doctor.__path__, "lt_doctor."):
    try:
        print(importlib.import_module(found.name).__name__)
    except ModuleNotFoundError as error:
        if not (found.name.startswith("lt_doctor.worker.") and error.name in ("mxnet", "numpy")):
            raise
"""


def pretending(platform, code, *arguments):
    command = [sys.executable, "-c", PRETEND + code, platform, *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_nothing_linux_only_runs_at_import(platform):
    assert {"lt_doctor.engine.session", "lt_doctor.cli.check"} <= set(
        pretending(platform, IMPORT_EVERYTHING).split()
    )


def test_a_doctor_on_macos_still_gives_a_report(mxnet):
    arguments = ["check", "--level", "quick", "--python", mxnet("1.9.1"), "--format", "json"]
    report = json.loads(pretending("darwin", "from lt_doctor.cli import main; main()", *arguments))
    assert report["facts"]["mxnet"]["version"] == "1.9.1"
    assert report["facts"]["memory"]["usable_bytes"] > 0
