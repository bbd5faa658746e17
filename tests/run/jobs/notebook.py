"""`guard()` around cells, as a notebook runs them: compiled one by one, with no file."""

import os
import sys
import threading
import warnings

import lt_doctor


def cell(code):
    exec(compile(code, "<cell>", "exec"), {"__name__": "__main__", **sys.modules})


def functions():
    """All that could have been replaced."""
    modules = [module for name, module in sys.modules.items() if name.partition(".")[0] in ("mxnet", "os")]
    classes = [each for module in modules for each in vars(module).values() if isinstance(each, type)]
    owners = [*modules, *classes, sys.modules["mxnet"].base._LIB]
    found = {(id(owner), name): each for owner in owners for name, each in vars(owner).items()}
    return {key: each for key, each in found.items() if "watch" in whose(each)}


def whose(function):
    function = getattr(function, "func", function) if callable(function) else None
    return getattr(getattr(function, "__code__", None), "co_filename", "").partition("lt_doctor")[2]


ROUNDS_IDS = "x = mxnet.nd.ones((1, 4096), dtype='float16')\nmxnet.nd.argmax(x, axis=1)"
warnings.simplefilter("error", lt_doctor.PreflightWarning)
environment = dict(os.environ)

with lt_doctor.guard() as guard:
    import mxnet

    cell("mxnet.np.ones(2) + 1")
    assert functions() and guard.report.workload["calls"]["small"] == 2
assert guard.report.verdict == "clear" and guard.report.job["calls"] == 2, guard.report

try:
    with lt_doctor.guard() as guard:
        cell(ROUNDS_IDS)
except lt_doctor.PreflightError as error:
    assert "<cell>:2" in str(error) and error.report.findings == guard.report.findings
    print("raised")

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always", lt_doctor.PreflightWarning)
    with lt_doctor.guard(on_error="warn") as guard:
        cell(ROUNDS_IDS)
        cell(ROUNDS_IDS)
    with lt_doctor.guard() as idle:
        pass
warned = [str(each.message) for each in caught if each.category is lt_doctor.PreflightWarning]
assert len(warned) == 2 and "precision.index" in warned[0] and not idle.report.complete, warned

with lt_doctor.guard(ignore="precision.index") as guard:
    cell(ROUNDS_IDS)
assert guard.report.verdict == "clear"

cell(ROUNDS_IDS)
assert not functions() and threading.active_count() == 1 and mxnet
assert [each for each in sys.meta_path if "lt_doctor" in type(each).__module__] == []
assert environment.items() <= os.environ.items()
with open(f"/proc/self/task/{os.getpid()}/children") as children:
    assert children.read() == ""
print("nothing is left")
