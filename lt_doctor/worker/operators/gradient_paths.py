"""Which calls of a step a gradient passes through."""

from typing import Set

from ..spec.step import ENTERING, Step
from .entry import Trait
from .table import has


def fed_nodes(step: Step) -> Set[int]:
    """Return the positions of the calls that take something that is trained, or that is computed from it."""
    trained = {(ENTERING, at) for at, each in enumerate(step.inputs) if each.tensor.gradient}
    fed: Set[int] = set()
    for position, node in enumerate(step.nodes):
        is_fed = any(source in trained or source[0] in fed for source in node.inputs)
        if is_fed and node.is_recorded and not has(node.call.operator, Trait.STOPS_GRADIENT):
            fed.add(position)
    return fed


def differentiated_nodes(step: Step) -> Set[int]:
    """Return the positions of the calls on a way from what is trained to where the backward pass starts."""
    fed = fed_nodes(step)
    reached = fed.intersection(head.source[0] for head in step.heads)
    for position in sorted(fed, reverse=True):
        if position in reached:
            reached |= fed.intersection(source[0] for source in step.nodes[position].inputs)
    return reached
