"""Waiting for `import mxnet`. A Python that never gets there imports nothing more of ours."""

import atexit
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


class ImportHook:
    """A finder for sys.meta_path that finds nothing itself, and calls back before and after the import."""

    def __init__(
        self, before: "Callable[[], None]", after: "Callable[[], None]", module: str = "mxnet"
    ) -> None:
        self._before, self._after, self._module = before, after, module

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name != self._module:
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in others if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None or not hasattr(spec.loader, "exec_module"):
            return spec
        loader: Any = spec.loader
        execute = loader.exec_module

        def exec_module(module: "Any") -> None:
            del loader.exec_module
            self._before()
            execute(module)
            self.leave()
            self._after()

        loader.exec_module = exec_module
        return spec

    def wait(self) -> None:
        sys.meta_path.insert(0, self)

    def leave(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)


def watch_the_job(folder: str) -> None:
    """Guard this process once it imports MXNet. `folder` is where the doctor of `run` listens."""
    jobs = []

    def before() -> None:
        if "_lt_worker" in sys.modules:  # a worker of a pre-flight that the job runs
            return
        try:
            from .process import (
                GuardedProcess,  # here, since most Pythons that a script starts have no use for it
            )

            jobs.append(GuardedProcess(folder))
        except Exception:  # the doctor hears of no call, and says so
            return

    def after() -> None:
        if jobs:
            jobs[-1].watch()

    def goodbye() -> None:
        if jobs:
            jobs[-1].say_goodbye()

    # The first in is the last out, so this comes after MXNet's queue and after the job's own clean-up.
    atexit.register(goodbye)
    ImportHook(before, after).wait()
