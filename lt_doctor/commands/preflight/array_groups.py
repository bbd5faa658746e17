"""An archive's many arrays as a few tensors: each is the largest of its kind, and counts the others."""

from __future__ import annotations

from typing import Callable, Hashable

from ...units import INT32_MAX_ELEMENTS
from ...worker.spec.tensor import Shape, Tensor

MAX_GROUPS = 32
# What the arrays of a group share besides their dtype, from the strictest key to the loosest.
_GROUP_KEYS: tuple[Callable[[Shape], Hashable], ...] = (
    lambda shape: shape,
    lambda shape: shape[1:],
    len,
    bool,
)


def grouped(archive: str, arrays: list[tuple[str, Tensor]]) -> list[Tensor]:
    """Return one tensor for each group of (key, array). An array past the 32-bit limit stands alone."""
    groups = [[each] for each in arrays]
    for group_key in _GROUP_KEYS:
        if len(groups) <= MAX_GROUPS:
            break
        kinds: dict[Hashable, list[tuple[str, Tensor]]] = {}
        for group in groups:
            key, tensor = group[0]
            kind = tensor.dtype, tensor.origin.reordered, group_key(tensor.shape)
            kinds.setdefault(key if tensor.elements > INT32_MAX_ELEMENTS else kind, []).extend(group)
        groups = list(kinds.values())
    return [_as_one(archive, group) for group in groups]


def _as_one(archive: str, group: list[tuple[str, Tensor]]) -> Tensor:
    sizes = [tensor.elements for _, tensor in group]
    key, largest = group[sizes.index(max(sizes))]
    if len(group) == 1:
        return largest._replace(name=f"{archive}[{key}]")
    shapes = {tensor.shape for _, tensor in group}
    others = f" and {len(group) - 1:,} like it" if len(shapes) == 1 else f", largest of {len(group):,}"
    return largest._replace(
        name=f"{archive}[{key}{others}]",
        batch_axis=0 if len({shape[:1] for shape in shapes}) == 1 else None,
        origin=largest.origin._replace(arrays=len(group), other_elements=sum(sizes) - largest.elements),
    )
