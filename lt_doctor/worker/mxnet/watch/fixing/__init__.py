"""Making a job's call with a verified cure in its place.

The calls of a cure are made in plain sight of the guard, which thus judges them too, on the job's own
values, and has them on its tape.
"""

import functools
import mmap
import os
import sys
from typing import TYPE_CHECKING, Any, Callable, List

from ....guard_messages import SERVED_NAME, Answer, Message
from ....spec import wire
from . import calls, graphs

if TYPE_CHECKING:
    from ..watcher import Watcher


def stand_in(watcher: "Watcher", message: Message, answer: Answer) -> Callable[..., Any]:
    """Return what makes the call with its cure. It takes MXNet's own function, and then its arguments."""
    fix, about = answer["fix"], message["about"]
    patches = {place: wire.decode(patch) for place, patch, _ in fix["patches"]}
    numbers: List[int] = [number for _, _, number in fix["patches"]]
    served, has_failed = _served(watcher.folder), False
    make: Callable[..., Any]
    if about == "graph":
        make = (graphs.FixedBlock if message["is_block"] else graphs.FixedExecutor)(watcher, patches).make
    else:
        fixed = calls.FixedCall(watcher, patches[0], fix["slots"])
        make = fixed.make if about == "call" else fixed.make_function
    variables = {name: value for patch in patches.values() for name, value in patch.variables.items()}

    def make_it(own: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        nonlocal has_failed
        if has_failed:
            return own(*arguments, **named)
        try:
            if variables:
                sys.modules["mxnet"].nd.waitall()  # a kernel may be reading the environment
                os.environ.update(variables)
                variables.clear()
            result = make(*arguments, **named)
        except Exception as error:
            if error is watcher.stopper.error or not watcher.is_ours(error):
                raise
            has_failed, said = True, f"{type(error).__name__}: {error}"
        else:
            for number in numbers:
                served[number] += 1
            return result
        try:
            watcher.ask({"about": "unfixed", "where": message["where"], "text": said, "fixes": numbers})
        except Exception as error:
            watcher.handle(error)
        return own(*arguments, **named)

    return make_it


@functools.lru_cache(maxsize=1)
def _served(folder: str) -> Any:
    """Return the count of the calls that each fix has served, which all the job's processes share."""
    with open(os.path.join(folder, SERVED_NAME), "r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
