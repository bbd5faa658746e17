"""A process that sets what MXNet gave against PyTorch, in float64. It has neither MXNet nor lt-doctor."""

from __future__ import annotations

import math
from typing import Iterator, Sequence

import numpy as np
import torch

from .judge import judge
from .operators import BY_NAME
from .operators.entry import Entry
from .serving import serve
from .values import Attributes, Expected, Observation, Tensor, Truth

NUDGE = 1e-12  # far below the gap between two float32 values, so it only parts those that are equal


def truths(seen: Observation) -> list[Truth]:
    try:
        return list(_judged(seen))
    except Exception as error:
        return [Truth("unknown", f"the reference failed: {error!r}")]


def _judged(seen: Observation) -> Iterator[Truth]:
    case, entry = seen.case, BY_NAME[seen.case.operator]
    a = {**case.attributes, "training": case.train}
    given = [x.astype("int64" if it.is_index else "float64") for it, x in zip(case.operands, seen.inputs)]
    operands = [torch.from_numpy(x) for x in given]
    terms = _result(entry, a, [x.abs() for x in operands]) if "linear" in entry.traits else None
    expected = Expected(_result(entry, a, operands), terms, "exact" in entry.traits)
    yield judge("the result", entry.view(a, seen.result, *given), expected)
    if seen.gradients:
        head = torch.from_numpy(seen.head.astype("float64"))
        found = _gradients(entry, a, operands, list(seen.gradients), head)
        for (slot, got), (value, scale) in zip(seen.gradients.items(), found):
            times = case.backward_passes
            expected = Expected(times * value.numpy(), times * scale.numpy())
            yield judge(f"the gradient of {case.operands[slot].name}", got, expected)


def _result(entry: Entry, a: Attributes, operands: Sequence[Tensor]) -> Tensor:
    return entry.reference(a, *entry.stretch(a, *operands)).double().numpy()


def _gradients(
    entry: Entry, a: Attributes, operands: Sequence[Tensor], slots: Sequence[int], head: Tensor
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield each gradient, and the size of the terms that it is a sum of. It is NaN at a kink."""

    def slopes(inputs: Sequence[Tensor], head: Tensor) -> Sequence[Tensor]:
        leaves = [x.detach().requires_grad_(slot in slots) for slot, x in enumerate(inputs)]
        result = entry.reference(a, *leaves)
        found: Sequence[Tensor] = torch.autograd.grad(
            result, [leaves[slot] for slot in slots], head.reshape(result.shape)
        )
        return found

    leaves = [x.detach().requires_grad_(slot in slots) for slot, x in enumerate(operands)]
    stretched = entry.stretch(a, *leaves)
    true = slopes(stretched, head)
    if "linear" in entry.traits:
        terms = slopes([x.abs() for x in stretched], head.abs())
    else:
        # A softmax or a normalisation cancels what its head has in common. It cannot cancel random signs.
        terms = slopes(stretched, head * torch.randn_like(head, dtype=torch.float32).sign())
    if "kinks" in entry.traits:
        nudges = [NUDGE * torch.randn_like(x) for x in stretched]
        for sign in (1, -1):
            near = slopes([x + sign * nudge for x, nudge in zip(stretched, nudges)], head)
            true = [
                g.masked_fill(~torch.isclose(g, other, 1e-6, 1e-9), math.nan) for g, other in zip(true, near)
            ]
    for slot, value, scale in zip(slots, true, terms):
        summed = (
            torch.autograd.grad(stretched[slot], leaves[slot], each, retain_graph=True)[0]
            for each in (value, torch.maximum(value.abs(), scale.abs()))
        )
        yield next(summed), next(summed)


if __name__ == "__main__":
    np.seterr(all="ignore")
    torch.manual_seed(0)
    serve(truths)
