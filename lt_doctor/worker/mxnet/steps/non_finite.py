"""Where a step's NaN or infinity comes from: the step is replayed, and the value is followed upstream."""

import re
import time
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

import mxnet as mx
import numpy

from ...operators import domains, table
from ...operators.entry import Trait
from ...spec.place import of_a_line
from ...spec.step import ENTERING, Source, Step
from ...spec.values import Placed, ValueOrigin
from .. import array_files
from ..rehearsal import c_api
from .interpreter import Differentiated, Interpreter, Made

_MOST_DRAWS, _DRAWING_SECONDS = 20, 15.0  # of a step with dropout, whose mask a replay draws anew
_MOST_OPERANDS = 3
_FIRST_STATISTIC = 3  # among the inputs of a call that has running statistics
_NAMES_ONE = re.compile(r"\b(inf|infinity|nan)\b", re.IGNORECASE)


def find(step: Step, values_file: str, gpu: Optional[int], weight: Optional[int]) -> Optional[ValueOrigin]:
    """Return its origin, or None if the replay has none. The gradient of input `weight` goes first."""
    values = array_files.load(values_file, [each.tensor for each in step.inputs])
    deadline = time.monotonic() + _DRAWING_SECONDS
    with numpy.errstate(all="ignore"):
        for seed in range(_MOST_DRAWS):
            mx.random.seed(seed)
            replay = _OriginSearch(Interpreter(step, values, gpu))
            origin = replay.of_gradients(weight) if step.has_backward else replay.of_results()
            if origin:
                origin["largest_weight"] = _largest_weight(step, values)
                origin["has_bad_statistics"] = replay.has_bad_statistics
                return origin
            if not replay.is_random or time.monotonic() > deadline:
                break
    return None


class _BadGradient(NamedTuple):
    passed: Differentiated
    slot: int


class _OriginSearch:
    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter, self._step = interpreter, interpreter.step
        self.has_bad_statistics = False
        self._made: List[Made] = list(interpreter.forward())
        self.is_random = any(table.lookup(each.call.operator).is_random(each.call) for each in self._made)

    def of_results(self) -> Optional[ValueOrigin]:
        heads = (head.source for head in self._step.heads if _is_bad(self._array(head.source)))
        return next(map(self._upstream, heads), None)

    def of_gradients(self, weight: Optional[int]) -> Optional[ValueOrigin]:
        first_bad: Dict[Source, _BadGradient] = {}
        for passed in self._interpreter.backward():
            for slot, gradient in passed.gradients.items():
                if _is_bad(gradient):
                    source = self._step.nodes[passed.made.position].inputs[slot]
                    first_bad.setdefault(source, _BadGradient(passed, slot))
        self.has_bad_statistics = any(
            _is_bad(made.inputs[slot]) for made in self._made for slot in _unused_statistics(made)
        )
        weights = [source for source in first_bad if source[0] == ENTERING]
        if not weights:
            return None
        origin = self._downstream(min(weights, key=lambda source: source[1] != weight), first_bad)
        if origin:
            origin["is_hidden"] = not any(_is_bad(self._array(head.source)) for head in self._step.heads)
        return origin

    def _downstream(self, source: Source, first_bad: Dict[Source, _BadGradient]) -> Optional[ValueOrigin]:
        """Follow a bad gradient toward the loss, to the call that was given a finite one."""
        while source in first_bad:
            passed, slot = first_bad[source]
            made = passed.made
            bad_heads = [output for output, head in passed.heads.items() if _is_bad(head)]
            if not bad_heads:
                return self._of_a_backward_call(passed, slot)
            source = made.position, bad_heads[0]
        given = [head.gradient for head in self._step.heads if head.source == source and head.gradient]
        return next((self._upstream(each) for each in given if _is_bad(self._array(each))), None)

    def _of_a_backward_call(self, passed: Differentiated, slot: int) -> ValueOrigin:
        made, gradient = passed.made, _values(passed.gradients[slot])
        outputs = [(made.position, at) for at in passed.heads if _is_bad(made.outputs[at])]
        carrier = self._carrier(made, gradient)
        heads = [_values(each) for each in passed.heads.values()]
        if outputs or carrier is not None:
            inputs = self._step.nodes[made.position].inputs
            origin = self._upstream(outputs[0]) if outputs else self._upstream(inputs[carrier or 0], made)
            origin["is_masked_later"] = not all(each.all() for each in heads)
            return origin
        origin = _made_by(made, gradient, heads)
        origin["kind"] = "backward"
        return origin

    def _upstream(self, source: Source, user: Optional[Made] = None) -> ValueOrigin:
        """Follow a bad value of the forward pass back, to the call that made it of finite ones."""
        spreader: Optional[Made] = None
        while source[0] != ENTERING:
            made, result = self._made[source[0]], _values(self._array(source))
            slot = self._carrier(made, result)
            if slot is None:
                origin = _made_by(made, result)
                break
            if numpy.isnan(result).any() and not numpy.isnan(_values(made.inputs[slot])).any():
                spreader = made
            source = self._step.nodes[made.position].inputs[slot]
            user = made if made.call.where else user  # a view has no line
        else:
            origin = _first_bad(_values(self._array(source)))
            origin["kind"], origin["input"] = "input", source[1]
            if user:
                origin["call"] = _placed(user)
        if spreader:
            origin["spread_by"] = _placed(spreader)
        return origin

    def _carrier(self, made: Made, result: Any) -> Optional[int]:
        """Return the input that has most likely handed the result its first bad value, if any is bad."""
        sources, position = self._step.nodes[made.position].inputs, tuple(_first_bad(result)["position"])
        unused = _unused_statistics(made)
        bad = {at: _values(each) for at, each in enumerate(made.inputs) if at not in unused and _is_bad(each)}

        def rank(slot: int) -> Any:
            there = _at(bad[slot], result.shape, position)
            is_finite_there = there is not None and numpy.isfinite(there)
            return is_finite_there, not numpy.isnan(bad[slot]).any(), sources[slot][0] == ENTERING

        return min(bad, key=rank, default=None)

    def _array(self, source: Source) -> Any:
        return (
            self._interpreter.arrays[source]
            if source[0] == ENTERING
            else self._made[source[0]].outputs[source[1]]
        )


def _made_by(made: Made, result: Any, heads: Sequence[Any] = ()) -> ValueOrigin:
    """Describe a bad value that a call has made of finite ones. `heads` are the gradients it was given."""
    origin, call = _first_bad(result), made.call
    position = tuple(origin["position"])
    inputs = [_values(each) for at, each in enumerate(made.inputs) if not domains.domain(call, at)]
    there = [_at(each, result.shape, position) for each in inputs]
    is_elementwise = _values(made.outputs[0]).shape == result.shape and not table.has(
        call.operator, Trait.WEIGHTED
    )
    operands = [each for each in there if each is not None] if is_elementwise and None not in there else []
    large = numpy.finfo(result.dtype).max ** (1 / 3)
    given = [*(operands or inputs), *heads]
    has_a_large_one = any(numpy.abs(each).max(initial=0) > large for each in given)
    at_a_pole = any(each in (0, 1, -1) for each in operands) or _is_zero(call.attributes.get("scalar"))
    is_masked = any(getattr(domains.domain(call, at), "kind", "") == "mask" for at in range(len(made.inputs)))
    is_asked_for = _NAMES_ONE.search(" ".join(call.attributes.values())) or (
        is_masked and origin["value"] < 0
    )
    origin["kind"], origin["call"] = "attribute" if is_asked_for else "forward", _placed(made)
    origin["operands"] = operands[:_MOST_OPERANDS]
    origin["is_overflow"] = has_a_large_one or bool(numpy.isinf(origin["value"]) and not at_a_pole)
    return origin


def _first_bad(values: Any) -> ValueOrigin:
    """Describe the first NaN or, with none, the first infinity, of which a positive one is no mask."""
    is_bad = ~numpy.isfinite(values)
    first = next(each for each in (numpy.isnan(values), values == numpy.inf, is_bad) if each.any())
    position = numpy.unravel_index(first.argmax(), values.shape) if values.shape else ()
    return {
        "value": float(values[position]),
        "dtype": values.dtype.name,
        "position": list(map(int, position)),
        "count": int(is_bad.sum()),
        "total": int(values.size),
    }


def _at(values: Any, shape: Sequence[int], position: Any) -> Optional[float]:
    """Return the element that broadcasting brings to that position, or None if it does not broadcast."""
    try:
        return float(numpy.broadcast_to(values, shape)[position])
    except ValueError:
        return None


def _unused_statistics(made: Made) -> range:
    """Return the inputs that a call in training only writes. The job's step may have spoilt them."""
    is_training = made.call.train and made.call.attributes.get("use_global_stats") not in ("True", "1")
    has_them = is_training and table.has(made.call.operator, Trait.RUNNING_STATISTICS)
    return range(_FIRST_STATISTIC, len(made.inputs) if has_them else 0)


def _largest_weight(step: Step, values: Sequence[Any]) -> float:
    weights = (own for each, own in zip(step.inputs, values) if each.tensor.gradient)
    dense = (own[0] if isinstance(own, tuple) else own for own in weights)
    return max((float(numpy.abs(own[numpy.isfinite(own)]).max(initial=0)) for own in dense), default=0.0)


def _is_zero(text: Optional[str]) -> bool:
    return text is not None and not float(text)


def _placed(made: Made) -> Placed:
    return {"operator": made.call.operator, "place": of_a_line(made.call.where or "")}


def _values(array: Any) -> Any:
    """Return a dense array's elements, and the stored ones of a sparse array."""
    c_api.use_numpy_shapes(True)  # for scalars
    return (array if array.stype == "default" else array.data).asnumpy()


def _is_bad(array: Any) -> bool:
    return not numpy.isfinite(_values(array)).all()
