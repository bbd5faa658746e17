"""Copied to the front of a job's PYTHONPATH as `sitecustomize`, beside the files that lead to the doctor.

Every Python that the job starts runs it, so it does little, and is valid in Python 2.
"""

import os
import sys


def _watch(folder):  # type: ignore[no-untyped-def]
    # A name of its own, so that nothing of the tool lands on the job's path.
    package = sys.modules["_lt_watch"] = type(sys)("_lt_watch")
    package.__path__ = [os.readlink(os.path.join(folder, "worker"))]
    __import__("_lt_watch.mxnet.watch.import_hook", fromlist=["import_hook"]).watch_the_job(folder)


def _hand_over():  # type: ignore[no-untyped-def]
    """Run the sitecustomize that this one hides."""
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


if __name__ == "sitecustomize":
    _folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]
    try:
        if sys.version_info >= (3, 6):
            _watch(_folder)  # type: ignore[no-untyped-call]
    except Exception:  # the doctor hears of no call, and says so
        pass
    _hand_over()  # type: ignore[no-untyped-call]
