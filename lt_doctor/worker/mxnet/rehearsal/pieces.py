"""A call made on pieces of its inputs, and their results put together."""

from typing import Any, Dict, Iterator, List, Tuple

import numpy

from ...spec.call import Call
from ...spec.tensor import Tensor, element_count
from . import inputs, resizing
from .running import Placement, Result, Stage, Values

ELEMENTS = 2**22  # of a piece's largest tensor, where it can be cut that small
_SUMMED = -1


def joining_axes(call: Call, split: resizing.Split) -> List[int]:
    """Return, for each output and gradient, the axis that follows the split, or _SUMMED."""
    shorter = split.piece(call, split.length(call) - 1)
    pairs = zip(resizing.outputs_of(call) or (), resizing.outputs_of(shorter) or ())
    changed = [[axis for axis, (m, n) in enumerate(zip(a.shape, b.shape)) if m != n] for a, b in pairs]
    of_inputs = [split.axes[slot] for slot in inputs.trained_slots(call)]
    return [
        *(axes[0] if axes else _SUMMED for axes in changed),
        *(_SUMMED if a is None else a for a in of_inputs),
    ]


def solve(
    twin: Call, split: resizing.Split, axes: List[int], stage: Stage, got: Result, step: int = 0
) -> List[Any]:
    """Return the right values, from the pieces that hold a judged place, or from all for a sum."""
    length = split.length(twin)
    step = step or max(1, ELEMENTS * length // resizing.largest(twin).elements)
    step = max(1, step // 2) if twin == stage.call else step
    cuts = [_Cut(part, axis, length) for part, axis in zip(got.parts, axes)]
    if _SUMMED in axes[: len(cuts)]:
        wanted = [(start, min(start + step, length)) for start in range(0, length, step)]
    else:
        wanted = list(_stretches(numpy.unique(numpy.concatenate([cut.judged() for cut in cuts])), step))
    with Stage(stage.call, stage.data_set, stage.placement._replace(gpu=None)) as source:
        given = [source.input(slot, tensor.dtype) for slot, tensor in enumerate(twin.inputs)]
        heads: Dict[int, Any] = {}
        for start, stop in wanted:

            def head(at: int, output: Tensor, start: int = start, stop: int = stop) -> Any:
                if at not in heads:
                    heads[at] = source.head(got.parts[at].tensor, output.dtype)
                return cuts[at].of(heads[at], start, stop)

            cut_inputs = [
                values if axis is None else _between(values, axis, start, stop, split.times(twin, slot))
                for slot, (values, axis) in enumerate(zip(given, split.axes))
            ]
            own = Stage(twin, stage.data_set, Placement())
            result = own.run(split.piece(twin, stop - start), cut_inputs, head, whole=True)
            for cut, part in zip(cuts, result.parts):
                cut.take(part.values, start, stop)
            del result  # to make room for the next piece
    return [cut.right for cut in cuts]


class _Cut:
    """An output or a gradient, and how the right values at its judged places come from the pieces' own."""

    def __init__(self, part: Values, axis: int, length: int) -> None:
        self._part, self._axis, self._length = part, axis, length
        self.right = numpy.zeros(len(part.values))
        # Its axis may have several places for each of the input's, as when a batch is merged with heads.
        self._times = 1 if axis == _SUMMED else part.tensor.shape[axis] // length
        self._stride = self._times * element_count(part.tensor.shape[axis + 1 :])

    def judged(self) -> Any:
        """Return the places along the cut axis that hold a judged value."""
        rows = (
            numpy.arange(low // self._stride, (high - 1) // self._stride + 1)[: self._length]
            for low, high in self._part.windows
        )
        return numpy.concatenate(list(rows)) % self._length

    def of(self, values: Any, start: int, stop: int) -> Any:
        return values if self._axis == _SUMMED else _between(values, self._axis, start, stop, self._times)

    def take(self, piece: Any, start: int, stop: int) -> None:
        """Add a piece's flat result: a run of values from each line of the whole, or a term of their sum."""
        line, run, done = self._stride * self._length, self._stride * (stop - start), 0
        for low, high in self._part.windows:
            right = self.right[done : done + high - low]
            done += high - low
            if self._axis == _SUMMED:
                right += piece[low:high]
                continue
            lines = numpy.arange(low // line, (high - 1) // line + 1)[:, None]
            first, end = 0, run
            if len(lines) == 1:  # a window may be a small part of a run
                origin = low // line * line + start * self._stride
                first, end = max(0, low - origin), min(run, high - origin)
            within = numpy.arange(first, end)
            places = lines * line + start * self._stride + within - low
            inside = (places >= 0) & (places < high - low)
            right[places[inside]] = piece[(lines * run + within)[inside]]


def _between(values: Any, axis: int, start: int, stop: int, times: int) -> Any:
    return values[(slice(None),) * axis + (slice(start * times, stop * times),)]


def _stretches(wanted: Any, step: int) -> Iterator[Tuple[int, int]]:
    for run in numpy.split(wanted, numpy.flatnonzero(numpy.diff(wanted) > 1) + 1):
        first, end = int(run[0]), int(run[-1]) + 1
        yield from ((start, min(start + step, end)) for start in range(first, end, step))
