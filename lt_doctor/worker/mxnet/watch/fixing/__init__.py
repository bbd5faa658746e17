"""Making a job's call with a verified cure in its place."""

from typing import TYPE_CHECKING, Any, Callable, Optional

from ....guard_messages import Answer, Message

if TYPE_CHECKING:
    from ..watcher import Watcher


def stand_in(watcher: "Watcher", message: Message, answer: Answer) -> Optional[Callable[..., Any]]:
    """Return what makes the call with its cure. It takes MXNet's own function, and then its arguments."""
    return None
