"""Seeing backward passes."""

import sys
from typing import Any, Callable

from .lines import users_line
from .watcher import Watcher


def watching(backward: Callable[..., Any], watcher: Watcher) -> Callable[..., Any]:
    """Return a stand-in for a function of the C API."""

    def watched(*arguments: Any) -> Any:
        if watcher.active:
            try:
                watcher.end_if_steps_are_done()
                line = users_line(sys._getframe(1))
                site = watcher.sites.get(("backward", line))
                if site is None:
                    site = watcher.site_for(
                        {"about": "unseen", "operator": "backward", "where": watcher.where(line)}
                    )
                    watcher.sites.add(("backward", line), site)
                watcher.enter(site)
            except Exception as error:
                watcher.handle(error)
            watcher.count_a_backward_pass()
        return backward(*arguments)

    return watched
