"""Real MXNet environments for the tests and benchmarks: built once, kept in the user's cache folder."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import filelock

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lt-doctor-tests"
_UNDER_MXNET = ["numpy==1.23.5", "scipy==1.10.1", "requests", "graphviz==0.8.4"]


def find_python(version):
    """A working interpreter of that version ("3.6"), or None."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv") / "versions"
    candidates = [
        sys.executable,
        CACHE / f"python-{version}/bin/python",
        *sorted(pyenv.glob(f"{version}.*/bin/python")),
        shutil.which(f"python{version}"),
    ]
    for candidate in candidates:
        if candidate and os.path.exists(candidate):
            said = subprocess.run([candidate, "--version"], capture_output=True, text=True)
            if said.stdout.startswith(f"Python {version}."):
                return str(candidate)
    return None


def environment(name, base_python, *installs):
    """The interpreter of a cached virtualenv, made with one `pip install` for each list of arguments."""
    folder = CACHE / name
    python, stamp = folder / "bin/python", folder / "built-with"
    CACHE.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(str(CACHE / f"{name}.lock")):
        if not (python.exists() and stamp.exists() and stamp.read_text() == repr(installs)):
            subprocess.run([base_python, "-m", "venv", "--clear", folder], check=True)
            for arguments in installs:
                pip = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
                subprocess.run([*pip, *arguments], check=True)
            # Compiling only what MXNet imports is far quicker. Some of these fail to, by design.
            subprocess.run([python, "-c", "import mxnet"], capture_output=True)
            stamp.write_text(repr(installs))
    return str(python)


def mxnet_python(version):
    """An interpreter in which that MXNet wheel imports."""
    base = _first_of("3.11", "3.10", "3.9", "3.8")
    return environment(f"mxnet-{version}", base, _UNDER_MXNET, ["--no-deps", f"mxnet=={version}"])


def toolkits_python():
    """MXNet 1.9.1 with GluonCV and GluonNLP, neither of which runs on 2.0. For the benchmarks."""
    imported = "matplotlib==3.7.5 opencv-python-headless==4.8.1.78 pandas==1.5.3 portalocker pyyaml tqdm yacs"
    return environment(
        "toolkits",
        _first_of("3.8", "3.9"),  # GluonNLP's C source does not fit a later one
        [
            *_UNDER_MXNET,
            *imported.split(),
            "autocfg",
            "cython==0.29.37",
            "setuptools<70",
            "wheel",
            "filelock",
        ],
        ["--no-deps", "--no-build-isolation", "mxnet==1.9.1", "gluoncv==0.10.5.post0", "gluonnlp==0.10.0"],
    )


def gluonts_python():
    """Return an interpreter that has MXNet 1.9.1 and GluonTS, which does not run on 2.0."""
    return environment(
        "gluonts",
        _first_of("3.11", "3.10", "3.9", "3.8"),
        [*_UNDER_MXNET, "gluonts==0.15.1", "packaging", "pandas==1.5.3", "pydantic<2"],
        ["--no-deps", "mxnet==1.9.1"],
    )


def torch_python():
    """Return an interpreter that has PyTorch, from which the benchmark of verdicts takes its truth."""
    return environment("torch", _first_of("3.11"), ["numpy==1.23.5", "torch==2.13.0"])


def _first_of(*versions):
    base = next(filter(None, map(find_python, versions)), None)
    if base is None:
        raise RuntimeError(f"This needs Python {' or '.join(versions)}, and none was found on PATH.")
    return base


def link_tool(folder, is_for_toolkits=False):
    """Link the tool and the libraries that a pre-flight needs into a folder, for a patient's PYTHONPATH."""
    Path(folder, "lt_doctor").symlink_to(Path(__file__).parents[1] / "lt_doctor")
    # The toolkits' older Python has a packaging of its own.
    for name in ("platformdirs",) if is_for_toolkits else ("packaging", "platformdirs"):
        Path(folder, name).symlink_to(Path(importlib.util.find_spec(name).origin).parent)
    return str(folder)
