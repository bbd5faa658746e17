"""The right answers, in closed form and plain Python, for arrays too large to compute with.

An input is a fill and a few marks. A probe's `expect` is evaluated twice at each place that is
checked. The first time, each input element that it reads is given a mark of its own, so that a
kernel that reads any other element gets another answer. The second time gives the right value.
"""

import functools
import math
import operator
from typing import Any, Callable, Dict, Iterable, List, Optional, Sequence, Union

from .cure import Cast, Cure
from .probe import ClosedForm, Expression, Pattern, Probe, Scenario, parameters
from .solution import Index, Input, Script, Solution, Target
from .tensor import Shape, element_count

POISON = 113  # fits every dtype, and is no right answer
_WRAPS = (2**31, 2**32)
_SMALL = 16  # elements: such an array is marked and checked everywhere


def flatten(index: Sequence[int], shape: Shape) -> int:
    return sum(at * element_count(shape[axis + 1 :]) for axis, at in enumerate(index))


def unflatten(flat: int, shape: Shape) -> Index:
    return tuple(flat // element_count(shape[axis + 1 :]) % length for axis, length in enumerate(shape))


def edges(size: int) -> List[int]:
    """Return the head, the tail, and both sides of where an index wraps, or else of the middle."""
    if size <= _SMALL:
        return list(range(size))
    wraps = [wrap for wrap in _WRAPS if wrap < size] or [size // 2]
    return sorted({0, size - 1, (wraps[-1] + size) // 2} | {w + side for w in wraps for side in (-1, 0)})


class MarkedArray:
    """An array, known by its fill and its marks."""

    def __init__(self, pattern: Pattern, r: int, c: int, serial: int) -> None:
        self.shape, self.fill = pattern.shape(r, c), pattern.fill
        self.marks: Dict[int, float] = {}
        self._mark, self._names, self._serial = pattern.mark, {"r": r, "c": c}, serial
        self.growing = True  # whether an element gets a mark when it is read
        for flat in edges(element_count(self.shape)):
            self.read(flat)
        self.growing = not pattern.edges_only

    def read(self, flat: int) -> float:
        if self.growing and self._mark and flat not in self.marks:
            k = (self._serial + len(self.marks)) * 37 % 127
            self.marks[flat] = _evaluate(self._mark, dict(self._names, k=k, p=flat))
        return self.marks.get(flat, self.fill)

    def __getitem__(self, index: Any) -> Any:
        """Return a Line for `x[i, :]`, and a value for `x[i, j]`: 0 outside the array, as under padding."""
        index = index if isinstance(index, tuple) else (index,)
        if any(isinstance(at, slice) for at in index):
            return Line(self, index)
        inside = all(0 <= at < length for at, length in zip(index, self.shape))
        return self.read(flatten(index, self.shape)) if inside else 0


class Line:
    """All the elements of a MarkedArray that share some coordinates."""

    def __init__(self, array: MarkedArray, index: Sequence[Any]) -> None:
        self._array, self._index = array, index
        self._free = [axis for axis, at in enumerate(index) if isinstance(at, slice)]
        self._shape = tuple(array.shape[axis] for axis in self._free)
        self.length, self.fill = element_count(self._shape), array.fill
        for position in (0, self.length - 1):
            array.read(self._flat(position))
        self.marks = {}
        for flat, value in array.marks.items():
            position = flatten([unflatten(flat, array.shape)[axis] for axis in self._free], self._shape)
            if self._flat(position) == flat:
                self.marks[position] = value

    def _flat(self, position: int) -> int:
        free = dict(zip(self._free, unflatten(position, self._shape)))
        return flatten([free.get(axis, at) for axis, at in enumerate(self._index)], self._array.shape)

    def sum(self, of: Callable[[float], float] = float) -> float:
        return math.fsum(map(of, self.marks.values())) + of(self.fill) * (self.length - len(self.marks))

    def mean(self) -> float:
        return self.sum() / self.length

    def variance(self) -> float:
        mean = self.mean()
        return self.sum(lambda value: (value - mean) ** 2) / self.length

    def norm(self) -> float:
        return math.sqrt(self.dot(self))

    def product(self) -> float:
        marked: float = functools.reduce(operator.mul, self.marks.values(), 1.0)
        return marked * self.fill ** (self.length - len(self.marks))

    def dot(self, other: "Line") -> float:
        marked = set(self.marks) | set(other.marks)
        pairs = (self.marks.get(at, self.fill) * other.marks.get(at, other.fill) for at in marked)
        return math.fsum(pairs) + self.fill * other.fill * (self.length - len(marked))

    def running_sum(self, last: int) -> float:
        marked = [value for at, value in self.marks.items() if at <= last]
        return math.fsum(marked) + self.fill * (last + 1 - len(marked))

    def ranked(self, rank: int) -> float:
        """Return the value that comes at `rank` in descending order. The marks must be above the fill."""
        marked = sorted(self.marks.values(), reverse=True)
        return marked[rank] if rank < len(marked) else self.fill

    def plant(self, value: float, position: Optional[int] = None) -> float:
        """Put an extreme value at the far end, or at `position`, and return it."""
        self._array.marks[self._flat(self.length - 1 if position is None else position)] = value
        return value

    def locate(self, value: float, position: int) -> int:
        """Put an extreme value at `position`, and return the position."""
        self.plant(value, position)
        return position


def representable(length: int) -> int:
    """Return the last index that float32 holds exactly, so that a wrap is not taken for rounding."""
    spare_bits = max(0, (length - 1).bit_length() - 24)
    return (length - 1) >> spare_bits << spare_bits


def last_odd(length: int) -> int:
    """Return the last odd index, which float32 rounds past 2^24."""
    return (length - 2) | 1


def spot(which: int, length: int, stride: int = 1) -> int:
    """Return one of four places on an axis: the first, either side of the last wrap, and the last."""
    wrap = ([w for w in _WRAPS if w < length * stride] or [length * stride // 2])[-1] // stride
    wrap = max(2, min(wrap, length - 2))
    return (0, wrap - 1, wrap, length - 1)[which]


def standardised(line: Line, value: float, epsilon: float) -> float:
    return (value - line.mean()) / math.sqrt(line.variance() + epsilon)


def standardised_gradient(line: Line, value: float, heads: Line, head: float, epsilon: float) -> float:
    variance = line.variance() + epsilon
    covariance = heads.dot(line) / line.length - heads.mean() * line.mean()
    return (head - heads.mean() - (value - line.mean()) * covariance / variance) / math.sqrt(variance)


def softmax(line: Line, value: float) -> float:
    return math.exp(value) / line.sum(math.exp)


def softmax_dot(line: Line, heads: Line) -> float:
    """Return the sum of softmax(line) * heads, for heads whose fill is 0."""
    return math.fsum(softmax(line, line.marks.get(at, line.fill)) * head for at, head in heads.marks.items())


def solve(probe: Probe, size: int, cure: Optional[Cure] = None) -> Union[Solution, Script]:
    """Return what a worker needs to run a closed-form probe or a scenario at that size."""
    if isinstance(probe.check, ClosedForm):
        return _solution(probe, probe.check, size, cure, first_mark=0)
    return Script(cure.apply(probe.call) if cure else probe.call, *probe.arrays.layout(size))


def solve_control(probe: Probe, cure: Optional[Cure] = None) -> Union[Solution, Script]:
    """Return the same for its control. That has other marks, so that nothing it leaves in memory is right."""
    size = min(probe.control_size, probe.size)
    if isinstance(probe.check, ClosedForm):
        return _solution(probe, probe.check, size, cure, first_mark=7)
    if isinstance(probe.check, Scenario) and probe.check.control:
        return solve(probe._replace(call=probe.check.control), size // 16)
    return solve(probe, size // 16, cure)


def _solution(probe: Probe, check: ClosedForm, size: int, cure: Optional[Cure], first_mark: int) -> Solution:
    cast = cure if isinstance(cure, Cast) else None
    if cure and not cast:
        probe = probe._replace(call=cure.apply(probe.call_at(size)))
    arrays, tensors = probe.arrays, probe.arrays.at(size)
    r, c = arrays.layout(size)
    patterns = dict(arrays.inputs, dy=Pattern(arrays.out)) if check.gradients else arrays.inputs
    marked = {
        name: MarkedArray(pattern, r, c, serial=first_mark + 20 * serial)
        for serial, (name, pattern) in enumerate(patterns.items())
    }
    names = {"r": r, "c": c, **marked}
    formulas = {"y": check.expect, **check.gradients}
    shapes = [tensor.shape for tensor in tensors.values()]
    places = {name: _places(tensors[name].shape, shapes) for name in formulas}
    places["y"] += [at for at in _evaluate(check.also_at, names) if at not in places["y"]]

    def target(name: str) -> Target:
        values = (_evaluate(formulas[name], dict(names, **dict(zip("ijkm", at)))) for at in places[name])
        right = (each if isinstance(each, tuple) else (each,) for each in values)
        tensor = tensors[name]
        return Target(tensor.shape, tensor.dtype, tuple(zip(places[name], right)), check.tolerance)

    for name in formulas:
        target(name)
    for array in marked.values():
        array.growing = False
    targets = {name if name == "y" else f"d{name}": target(name) for name in formulas}
    inputs = {
        name: Input(
            array.shape, p.dtype or arrays.dtype, p.fill, tuple(sorted(array.marks.items())), p.on_host
        )
        for (name, array), p in zip(marked.items(), patterns.values())
    }
    return Solution(probe.call_at(size), r, c, inputs, targets, not arrays.workspace_bytes, cast)


def _evaluate(formula: Expression, names: Dict[str, Any]) -> Any:
    return formula(*(names[name] for name in parameters(formula)))


def _places(shape: Shape, all_shapes: Iterable[Shape]) -> List[Index]:
    """Return an array's own edges, what lies across from the largest array's, and one in each quarter."""
    size, largest = element_count(shape), max(map(element_count, all_shapes))
    across = {flat * size // largest for flat in edges(largest)}
    quarters = {size * eighth // 8 for eighth in (1, 3, 5, 7)}
    return [unflatten(flat, shape) for flat in sorted({*edges(size), *across, *quarters})]
