"""Seeing data on its way into MXNet: integers that a float rounds, and arrays too large to copy."""

import functools
import sys
from typing import Any, Callable, Sequence

from ...guard_messages import Array
from . import labels, rounding, updates
from .lines import Line, users_line
from .sites import Site
from .watcher import Watcher

_LARGE_ELEMENTS = 2**24


def watching_array(array: Callable[..., Any], watcher: Watcher, order: Sequence[str]) -> Callable[..., Any]:
    """Return a stand-in for `nd.array` or `np.array`. `order` names its second and third parameters."""

    @functools.wraps(array)
    def watched(*arguments: Any, **named: Any) -> Any:
        thread = watcher.thread
        if not (arguments and watcher.active) or thread.unwatched or thread.converting:
            return array(*arguments, **named)
        source, line = arguments[0], ("", 0)
        try:
            line = users_line(sys._getframe(1))
            if _is_large(source):
                thread.tape.drop_orphans()
                given = {**dict(zip(order, arguments[1:])), **named}
                device = given.get("ctx") or given.get("device") or sys.modules["mxnet"].current_context()
                dtype = sys.modules["numpy"].dtype(given.get("dtype") or "float32").name
                gpu = device.device_id if device.device_type == "gpu" else None
                target: Array = {"shape": [*source.shape], "dtype": dtype, "storage": "default", "gpu": gpu}
                _ask_about_the_copy(watcher, source, target, line, is_new=True)
        except Exception as error:
            watcher.handle(error)
        thread.converting = True
        try:
            result = array(*arguments, **named)
        finally:
            thread.converting = False
        try:
            site = watcher.sites.get(line) or _site(watcher, line)
            watcher.enter(site)
            watcher.mark(site, result)
            watcher.backlog.copied_bytes += labels.dense_bytes(labels.label_of(result))
            rounding.check_copy(watcher, source, result, line)
        except Exception as error:
            watcher.handle(error)
        return result

    return watched


def watching_copies(copy: Callable[..., Any], watcher: Watcher) -> Callable[..., Any]:
    """Return a stand-in for what `x[:] = numpy_array` ends in."""

    @functools.wraps(copy)
    def watched(target: Any, source_array: Any) -> Any:
        if watcher.active and not (watcher.thread.converting or watcher.thread.unwatched):
            try:
                line = users_line(sys._getframe(1))
                if _is_large(source_array):
                    label = labels.read(labels.label_of(target))
                    _ask_about_the_copy(watcher, source_array, label, line, is_new=False)
                rounding.check_copy(watcher, source_array, target, line)
                updates.before_a_write(watcher, [], [target], lambda _, into: copy(into[0], source_array))
                watcher.thread.tape.overwrite(target)
                watcher.backlog.is_drained = True  # the copy waits for whatever reads its target
            except Exception as error:
                watcher.handle(error)
        return copy(target, source_array)

    return watched


def _site(watcher: Watcher, line: Line) -> Site:
    site = watcher.site_for({"about": "unseen", "operator": "array", "where": watcher.where(line)})
    site.has_fixed_results = False
    watcher.sites.add(line, site)
    return site


def _is_large(source: Any) -> bool:
    return isinstance(source, sys.modules["numpy"].ndarray) and source.size >= _LARGE_ELEMENTS


def _ask_about_the_copy(watcher: Watcher, source: Any, target: Array, line: Line, *, is_new: bool) -> None:
    is_converted = source.dtype.name != target["dtype"] or not source.flags.c_contiguous
    copies = int(is_converted) + int(is_new and target["gpu"] is None)
    watcher.ask({"about": "copy", "inputs": [target], "host_copies": copies, "where": watcher.where(line)})
