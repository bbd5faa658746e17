"""How a graph's tensors grow with the batch, and the largest batch that keeps them all within a limit."""

import math
from typing import Dict, List, Optional, Tuple

from ...operators import table
from ...operators.entry import Trait
from ...spec.tensor import Shape, element_count
from .graph import NodeEntry
from .layout import Layout
from .model import Model

Shapes = Dict[NodeEntry, Shape]

_LARGEST_STEP_TRIED = 4096


class FixedBatchError(Exception):
    """The graph does not run at another batch; the message says where it fails."""


class Batches:
    """A graph at other batches. Each is laid out in full, since scaling would miss slices and squares."""

    def __init__(self, model: Model, declared: Layout, batch: int) -> None:
        self._model, self._batch = model, batch
        self._declared, self._shapes = declared, declared.known()
        self._tried: Dict[int, Tuple[Shapes, Optional[str]]] = {batch: (self._shapes, None)}
        self.step = self._smallest_step()

    def least(self) -> int:
        """Return the smallest batch that runs, to within a factor of two."""
        batch = self.step
        while batch < self._batch and self.fault_at(batch):
            batch *= 2
        return min(batch, self._batch)

    def fault_at(self, batch: int) -> Optional[str]:
        return self._at(batch)[1]

    def growth(self) -> Dict[NodeEntry, float]:
        """Return the power of the batch that each tensor's elements go by, from the furthest that ran."""
        self._at(2 * self._batch)
        other = max(batch for batch, (_, fault) in self._tried.items() if fault is None)
        return {
            entry: round(
                math.log(element_count(shape) / element_count(self._shapes[entry]), other / self._batch), 4
            )
            for entry, shape in self._tried[other][0].items()
            if element_count(shape) and element_count(self._shapes.get(entry, (0,)))
        }

    def largest(self, max_elements: int) -> Tuple[int, NodeEntry]:
        """Return the largest batch within the limit, and the first tensor that the next one takes past it."""
        # In steps: `low` is within the limit, or too small to run at all, and `high` is not.
        low, high = 0, None
        trial, stride = max(1, self._estimate(max_elements) // self.step), 1
        while high is None or high - low > 1:
            batch = trial * self.step
            if self._past(batch, max_elements) or (batch > self._batch and self._at(batch)[1]):
                high, trial = trial, max(trial - stride, (low + trial) // 2)
            else:
                low = trial
                trial = trial + stride if high is None else min(trial + stride, (trial + high) // 2)
            stride *= 4
        past = self._past(high * self.step, max_elements)
        if not past:
            raise FixedBatchError(self._at(high * self.step)[1])
        return (low * self.step if low and not self._at(low * self.step)[1] else 0), past[0]

    def _estimate(self, max_elements: int) -> int:
        return min(
            (
                int(self._batch * (max_elements / element_count(self._shapes[entry])) ** (1 / power))
                for entry, power in self.growth().items()
                if power >= 0.5
            ),
            default=self._batch,
        )

    def _past(self, batch: int, max_elements: int) -> List[NodeEntry]:
        return sorted(
            entry for entry, shape in self._at(batch)[0].items() if element_count(shape) > max_elements
        )

    def _smallest_step(self) -> int:
        """Return what the batch must be a multiple of: 1, unless the graph splits or groups it."""
        divisors = [n for n in range(1, min(self._batch, _LARGEST_STEP_TRIED)) if self._batch % n == 0]
        for step in [*divisors, self._batch]:
            if self._at(self._batch + step)[1] is None:
                return step
        raise FixedBatchError(self._at(2 * self._batch)[1])

    def _at(self, batch: int) -> Tuple[Shapes, Optional[str]]:
        """Return the shapes at that batch, and why the graph does not run there."""
        if batch not in self._tried:
            layout = self._model.layout(batch)
            if not set(self._model.heads) <= set(layout.known()):
                layout.work_backwards()
            fault = self._fault(layout)
            self._tried[batch] = layout.known(), fault and f"at a batch of {batch:,}, {fault}"
        return self._tried[batch]

    def _fault(self, layout: Layout) -> Optional[str]:
        nodes, shapes = self._model.nodes, layout.known()
        already = {mismatch.entry for mismatch in self._declared.mismatches}
        for mismatch in layout.mismatches:
            if mismatch.entry not in already:
                return f"{nodes[mismatch.entry[0]].name} would need another shape"
        for position, node in enumerate(nodes):
            before, after = self._shapes.get((position, 0)), shapes.get((position, 0))
            if layout.rejection and layout.rejection.node == position:
                return f"{node.name} ({node.operator}) rejects its input"
            if not (before and after) or before == after:
                continue
            if node.is_variable and node.name in self._model.parameter_names:
                return f"{node.name} would need another shape"
            if (
                table.has(node.operator, Trait.RESHAPES)
                and len(node.inputs) == 1
                and before[0] == after[0] == self._batch
            ):
                source = node.inputs[0]
                if self._shapes[source][:1] == (self._batch,) != shapes.get(source, before)[:1]:
                    return f"{node.name} ({node.operator}) would still make {self._batch:,} rows"
        if not set(self._model.heads) <= set(shapes):
            return "the shape of its output cannot be inferred"
        return None
