"""Weighing a call's hidden workspace on a smaller call. It takes a fresh worker, since MXNet keeps one."""

from typing import Optional, Union

from ..memory import asking
from ..spec.call import Call
from ..spec.rehearsal import Workspace
from ..spec.solution import Solution
from . import closed_form
from .rehearsal import inputs, requests, resizing
from .rehearsal.running import Placement, Stage

_WEIGHED_ELEMENTS = 2**23


def weigh(warm_up: Union[Call, Solution], smaller: Union[Call, Solution], times: float) -> Workspace:
    """Return that many times the workspace of `smaller`. `warm_up` sets up whatever a first call does."""
    _workspace_bytes(warm_up)
    whole_bytes = int(_workspace_bytes(smaller) * times)
    return {"bytes": whole_bytes, "is_granted": asking.is_granted(whole_bytes)}


def weigh_shrunk(call: Call) -> Optional[Workspace]:
    """Shrink a rehearsed call and weigh that. Return None if it does not become small enough."""
    call = requests.named(call)
    smaller = resizing.shrunk(call, _WEIGHED_ELEMENTS)
    elements = resizing.largest(smaller).elements
    if elements > 4 * _WEIGHED_ELEMENTS or smaller == call:
        return None
    return weigh(resizing.shrunk(smaller), smaller, resizing.largest(call).elements / elements)


def _workspace_bytes(case: Union[Call, Solution]) -> int:
    if isinstance(case, Call):
        with Stage(case, inputs.POSITIVE, Placement()) as stage:
            return stage.run_as(case).workspace_bytes
    before_bytes = asking.asked_bytes()
    closed_form.run(case, folded=False, gpu=None)
    return max(0, asking.asked_bytes() - before_bytes)  # its arrays are gone by now
