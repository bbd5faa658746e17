"""Seeing views, such as `x.reshape(…)` and `x[2:4]`. They are no operators, but a step goes through them."""

import sys
from types import SimpleNamespace
from typing import Any, Callable

from .labels import label_of
from .tape import View
from .watcher import Watcher

FUNCTIONS = (
    *("MXNDArraySlice", "MXNDArraySlice64", "MXNDArrayAt", "MXNDArrayAt64"),
    *("MXNDArrayReshape64", "MXShallowCopyNDArray", "MXNDArrayDetach"),
)


def watching(make_view: Callable[..., int], watcher: Watcher, name: str) -> Callable[..., int]:
    """Return a stand-in for a function of the C API, which takes a handle first and fills one in last."""
    thread, bound_count = watcher.thread, 2 if "Slice" in name else int("ArrayAt" in name)
    is_whole = name in ("MXShallowCopyNDArray", "MXNDArrayDetach")

    def watched(handle: Any, *arguments: Any) -> int:
        status = make_view(handle, *arguments)
        if status or thread.unwatched or not watcher.active:
            return status
        try:
            new, names = arguments[-1]._obj, sys._getframe(1).f_locals
            new.lt_base = getattr(handle, "lt_base", handle)
            if is_whole and hasattr(handle, "lt_label"):
                new.lt_label = handle.lt_label
            base = None if thread.is_updating else names.get("self", names.get("a"))
            # What is detached enters the step anew, so that the step ends where its gradients do.
            if name != "MXNDArrayDetach" and getattr(base, "handle", None) is handle:
                bounds = [int(getattr(each, "value", each)) for each in arguments[:bound_count]]
                rows = (bounds[0], bounds[1] if bounds[1:] else bounds[0] + 1) if bounds else None
                view = View(rows, label_of(base), new, thread.mode)
                thread.tape.before(thread.mode[0])
                thread.tape.add(None, view, [base], SimpleNamespace(handle=new))
        except Exception as error:
            watcher.handle(error)
        return status

    return watched
