"""Tensors that cross a 32-bit build's limit, and what would not."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator

from ....report import Facts, Finding, ProbeResult, Remedy
from ....rules.install.wheels import MoveToMxnet2
from ....rules.sizes import INT32_SIZES, int32_remedies, over_by
from ....units import INT32_MAX_ELEMENTS, format_shape
from ....worker.spec.tensor import Tensor


def over_limit(large: list[Tensor], facts: Facts, trial: ProbeResult | None) -> Finding:
    """Return the finding for tensors past a 32-bit build's limit.

    `trial` is the probe that failed, on a build that does not say how wide its sizes are.
    """
    largest = max(large, key=lambda tensor: tensor.elements)
    others = f" and {len(large) - 1:,} more are" if len(large) > 1 else " is"
    evidence = list(_by_shape(large))
    if any(tensor.storage != "default" for tensor in large):
        evidence.append("The limit counts a sparse array's whole shape, however few values it stores.")
    # No batch helps these: a parameter, or data that stands beside the model.
    fixed = [tensor for tensor in large if tensor.role != "activation" and not tensor.growth]
    if trial:
        evidence.append(f"{trial.id} fails here past that size: {trial.detail}")
    return INT32_SIZES.finding(
        severity="error",
        basis="measured" if trial else "predicted",
        summary=f"{largest.name} {format_shape(largest.shape)}{others} too large for a 32-bit build",
        evidence=evidence,
        remedies=[*(Remedy(_split(tensor)) for tensor in fixed), *int32_remedies(facts)],
        probes=[trial.id] if trial else [],
        places=dict.fromkeys(tensor.layer or tensor.name for tensor in large),
    )


def for_a_module(finding: Finding) -> Finding:
    """Return the finding without the advice to install MXNet 2, which has no Module."""
    remedies = [each for each in finding.remedies if not isinstance(each, MoveToMxnet2)]
    return replace(finding, remedies=tuple(remedies))


def _by_shape(large: list[Tensor]) -> Iterator[str]:
    """Yield a line for each shape, the largest first, with the layers that have it."""
    alike: dict[tuple[int, ...], list[Tensor]] = {}
    for tensor in sorted(large, key=lambda tensor: -tensor.elements):
        alike.setdefault(tensor.shape, []).append(tensor)
    for position, (shape, tensors) in enumerate(alike.items()):
        names = dict.fromkeys(_label(tensor) for tensor in tensors)
        elements = tensors[0].elements
        excess = "" if position else f", {over_by(elements)}"
        yield f"{', '.join(names)}: {format_shape(shape)} is {elements:,} elements{excess}"


def _label(tensor: Tensor) -> str:
    if tensor.role == "activation":
        return tensor.layer
    return tensor.name if tensor.name.startswith(tensor.layer) else f"{tensor.name} of {tensor.layer}"


def _split(tensor: Tensor) -> str:
    a_row_fits = tensor.elements // tensor.shape[0] <= INT32_MAX_ELEMENTS
    axis = 0 if a_row_fits else tensor.shape.index(max(tensor.shape))
    most = INT32_MAX_ELEMENTS // (tensor.elements // tensor.shape[axis])
    if most == 0:
        return f"Split {tensor.name} along more than one axis: no slice of a single axis is small enough."
    pieces = -(-tensor.shape[axis] // most)
    length = f"{most:,} rows" if axis == 0 and len(tensor.shape) > 1 else f"{most:,} along axis {axis}"
    if tensor.role == "parameter":
        return f"No batch size helps {tensor.name}: keep it to {length}, or split it into {pieces:,} shards."
    return f"Keep {tensor.name} outside MXNet, and convert at most {length} at a time ({pieces:,} slices)."
