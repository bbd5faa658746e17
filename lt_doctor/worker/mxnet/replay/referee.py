"""Two installs differ on a call. Its formula in NumPy says which of them is right."""

from typing import Any, Dict, List, NamedTuple, Optional, Sequence

import numpy

from ...judge.compare import GROSS, arranged_as
from ...judge.directions import jitter, norm
from ...operators import domains, sampling, table
from ...operators.entry import Trait
from ...operators.formula import NoFormula, require
from ...spec.recording import RightSide
from ...spec.tensor import DTYPES
from .archive import as_dense
from .distance import distance
from .one_call import Given, Place

_STEP = 1e-6
_NEAR = 0.25  # a side is right if the truth is no further from it than this share of the way to the other
# A result that moves as far when its inputs move by a few roundings is too ill-conditioned to blame.
_JITTER_ROUNDINGS, _JITTERS_ALLOWED = 100, 3
_SLOPE_ROUNDING = 0.04  # a long sum of float32 terms is some 2% off when it is healthy


class Ruling(NamedTuple):
    right: RightSide
    is_rounding: bool = False


class Referee:
    def __init__(self, given: Given) -> None:
        self._call, self._given = given.call, given
        self._entry = table.lookup(given.call.operator)

    def ruling(self, place: Place, here: Any, recorded: Any) -> Ruling:
        """Return which of two dense arrays, with as many elements each, is right at that place."""
        part, at = place
        try:
            here, recorded = (each.astype("float64").ravel() for each in (here, recorded))
            if part == "gradient":
                return self._by_the_slope(at, here, recorded)
            return self._by_value(place, here, recorded)
        except Exception:  # a formula that fails gives no verdict
            return Ruling("unknown")

    def right_output(self, at: int) -> Optional[Any]:
        try:
            return self._outputs(self._inputs())[at]
        except Exception:
            return None

    def _inputs(self) -> List[Any]:
        call = self._call
        require(sampling.fits_numpy(call), "it is too large")
        return [as_dense(*pair).astype("float64") for pair in zip(self._given.inputs, call.inputs)]

    def _outputs(self, inputs: Sequence[Any]) -> List[Any]:
        if self._entry.formula is None:
            raise NoFormula
        found = self._entry.formula.outputs(self._call, *inputs)
        listed = found if isinstance(found, (tuple, list)) else [found]
        return [numpy.asarray(each, "float64") for each in listed]

    def _truths(self, place: Place, inputs: Sequence[Any]) -> List[Any]:
        """Return each value that is right there."""
        part, at = place
        if part == "output":
            return [self._outputs(inputs)[at].ravel()]
        assert self._entry.formula and self._entry.formula.updates
        new = self._entry.formula.updates(self._call, *inputs)[at]
        return [numpy.ravel(each) for each in (new if isinstance(new, tuple) else [new])]

    def _by_value(self, place: Place, here: Any, recorded: Any) -> Ruling:
        inputs, gap = self._inputs(), distance(here, recorded).off
        truths = self._truths(place, inputs)
        require(truths[0].size == here.size, "the formula has another shape")
        is_free = Trait.FREE_ORDER in self._entry.traits

        def off(side: Any) -> float:
            return min(distance(side, arranged_as(side, each) if is_free else each).off for each in truths)

        is_here, is_recorded = (off(side) < _NEAR * gap for side in (here, recorded))
        if place[0] == "output" and domains.returns_positions(self._call, place[1]):
            if self._are_ties(inputs[0], here, recorded):
                return Ruling("both")
            return Ruling(_side(is_here, is_recorded))
        moved = self._truths(place, self._jittered(inputs))[0]
        noise = _JITTERS_ALLOWED * norm(numpy.nan_to_num(moved - truths[0]))
        return Ruling(_side(is_here, is_recorded), is_rounding=gap <= noise)

    def _are_ties(self, searched: Any, here: Any, recorded: Any) -> bool:
        """Return whether both sides' positions lead to the same values."""
        axis = domains.searched_axis(self._call)
        searched, axis = (searched.ravel(), 0) if axis is None else (searched, axis % searched.ndim)
        if not all(((each >= 0) & (each < searched.shape[axis])).all() for each in (here, recorded)):
            return False
        shape = (*searched.shape[:axis], -1, *searched.shape[axis + 1 :])
        first, second = (
            numpy.take_along_axis(searched, each.astype("int64").reshape(shape), axis)
            for each in (here, recorded)
        )
        return bool((first == second).all())

    def _jittered(self, inputs: Sequence[Any]) -> List[Any]:
        random, moved = numpy.random.RandomState(0), list(inputs)
        for slot, (tensor, values) in enumerate(zip(self._call.inputs, inputs)):
            if DTYPES[tensor.dtype].is_float and not domains.domain(self._call, slot):
                share = min(_JITTER_ROUNDINGS * float(numpy.finfo(tensor.dtype).eps), 2e-3)
                moved[slot] = jitter(values, share, random)
        return moved

    def _by_the_slope(self, slot: int, here: Any, recorded: Any) -> Ruling:
        """Take the formula's slope along the very direction in which the two gradients differ."""
        formula, inputs = self._entry.formula, self._inputs()
        objective = formula and formula.objective
        require(not slot if objective else Trait.NO_SLOPE not in self._entry.traits, "it has no slope")
        outputs = self._outputs(inputs)
        heads: Dict[int, Any] = self._given.heads
        given = [
            heads[at].astype("float64").reshape(each.shape) if at in heads else numpy.zeros(each.shape)
            for at, each in enumerate(outputs)
        ]
        is_finite = [bool(numpy.isfinite(each).all()) for each in (here, recorded)]
        if not all(is_finite):  # the finite side is then set against twice itself
            require(any(is_finite), "neither is finite")
            here, recorded = (here, 2 * here) if is_finite[0] else (2 * recorded, recorded)
        along, x = here - recorded, inputs[slot]
        step = _STEP * (norm(x) / x.size**0.5 or 1) / numpy.abs(along).max()

        def share(sign: int) -> float:
            """Return where the true gradient lies, from 0 at the recorded one to 1 at this one."""
            moved = [*inputs[:slot], x + sign * step * along.reshape(x.shape), *inputs[slot + 1 :]]
            if objective:
                rise = objective(self._call, given, *moved) - objective(self._call, given, *inputs)
            else:
                rise = sum(
                    numpy.vdot(h, y - base) for h, y, base in zip(given, self._outputs(moved), outputs)
                )
            return float((sign * rise / step - numpy.dot(recorded, along)) / numpy.dot(along, along))

        low, high = sorted((share(1), share(-1)))
        require(numpy.isfinite(low + high), "the slope is not finite")
        # At a kink, such as a tie for a maximum, any gradient between the two slopes is right.
        right = _side(low - _NEAR <= 1 <= high + _NEAR, low - _NEAR <= 0 <= high + _NEAR)
        tolerance = _SLOPE_ROUNDING if self._call.inputs[slot].dtype != "float16" else 10 * GROSS
        return Ruling(right, all(is_finite) and not distance(here, recorded).exceeds(tolerance))


def _side(is_here: bool, is_recorded: bool) -> RightSide:
    if is_here:
        return "both" if is_recorded else "here"
    return "recorded" if is_recorded else "neither"
