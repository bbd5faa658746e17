"""A second opinion on one call: its operator's formula, in NumPy and float64, on the very same inputs."""

import contextlib
import math
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

import numpy

from ...judge import compare, directions, moments
from ...judge.compare import GROSS
from ...judge.directions import norm
from ...operators import domains, sampling, table
from ...operators.attributes import is_on
from ...operators.entry import Trait
from ...protocol import note
from ...spec.call import Call
from ...spec.compat import Literal
from ...spec.oracle import POISON, unflatten
from ...spec.rehearsal import IN_THE_CALL, Judged
from ...spec.tensor import DTYPES
from . import inputs, positions, references
from .inputs import DataSet
from .running import Maker, Placement, Result, Stage, Values

# How far a gradient may be off the slope. A long sum of float32 terms is some 2% off when it is healthy.
_SLOPE_TOLERANCE = {"float16": 0.1, "float32": 0.04, "float64": 0.02}
# A few made-up values are well conditioned, and their sums are short.
_FEW_ELEMENTS, _TOLERANCE_WHEN_FEW = 2**16, 0.015
# A result that changes this much when its inputs move by the jitter is too ill-conditioned to blame.
_JITTER, _JITTERS_ALLOWED = 1e-3, 3
_FLUSHED_BELOW = 1e-30  # kernels may flush smaller numbers to zero
_AGAINST = "its formula in NumPy"


class Witness(NamedTuple):
    """One number that shows a fault, so that a script can test for it without the formula."""

    kind: Literal["output", "input", "gradient"]  # an input is looked at after the call
    at: int  # which output, or which input
    place: int  # a flat position, or for a gradient the seed of the direction that it is summed along
    got: float
    right: float


class _NoVerdictError(Exception):
    """The formula has failed, or does not cover these attributes or values."""


def judge(
    call: Call, data_set: DataSet, gpu: Optional[int], maker: Optional[Maker] = None
) -> Optional[Judged]:
    """Return the verdict, or None if NumPy has none. An error of MXNet's own is raised."""
    if table.lookup(call.operator).formula is None or references.truncates(call):
        return None
    note(where=IN_THE_CALL)
    with Stage(call, data_set._replace(samples=sampling.samples(call)), Placement(gpu)) as stage:
        got = stage.run_as(call, maker, whole=True)
        note(where="formula")
        try:
            answer = _Opinion(stage, got, maker).verdict()
        except _NoVerdictError:
            return None
    return {
        "error": 0.0,
        **answer,
        "detail": _AGAINST,
        "by_numpy": True,
        "workspace_bytes": got.workspace_bytes,
    }


def witness(call: Call, data_set: DataSet, gpu: Optional[int]) -> Optional[Witness]:
    """Return what shows that the call is not its formula, or None if nothing does. All its samples count."""
    with Stage(call, data_set, Placement(gpu)) as stage, contextlib.suppress(_NoVerdictError):
        opinion = _Opinion(stage, stage.run_as(call, whole=True), None)
        return opinion.witness if "wrong" in opinion.verdict() else None
    return None


def is_defined(call: Call, *values: Any) -> bool:
    """Return whether the call's formula gives numbers for these inputs."""
    formula = table.lookup(call.operator).formula
    with contextlib.suppress(Exception):  # a formula that fails gives no verdict
        return formula is not None and bool(numpy.isfinite(formula.outputs(call, *values)).all())
    return False


class _Opinion:
    def __init__(self, stage: Stage, got: Result, maker: Optional[Maker]) -> None:
        self._stage, self._got, self._maker = stage, got, maker
        call, self._samples = stage.call, stage.data_set.samples
        formula = table.lookup(call.operator).formula
        assert formula is not None
        self._formula = formula
        self._inputs = [stage.dense_input(slot) for slot in range(len(call.inputs))]
        if self._samples:
            self._inputs[0] = self._inputs[0][list(self._samples)]
        self._inputs = [each.astype("float64") for each in self._inputs]
        tensors = (
            tensor._replace(
                shape=values.shape,
                stored_values=None if tensor.storage == "default" else int(numpy.count_nonzero(values)),
            )
            for tensor, values in zip(call.inputs, self._inputs)
        )
        self._call = call._replace(inputs=tuple(tensors))
        self._outputs = [part for part in got.parts if not part.is_gradient]
        self.witness: Optional[Witness] = None

    def verdict(self) -> Judged:
        drawn = self._formula.moments and self._apply(self._formula.moments, self._call, *self._inputs)
        if drawn:
            return self._of_draws(*drawn)
        right = self._right(self._call, self._inputs)
        answer = self._of_outputs(right)
        changed = self._of_scalars(right, "wrong" in answer)
        if changed or "wrong" in answer:
            return changed or answer
        return self._of_updates() or self._of_gradients(right) or answer

    def _of_scalars(self, right: Sequence[Any], is_wrong: bool) -> Optional[Judged]:
        """Look for a scalar that MXNet has changed to fit the dtype. With integers, any change counts."""
        call, rounded = self._call, references.with_its_scalars_rounded(self._call)
        if rounded == call or not (is_wrong or references.has_a_fraction_for_integers(call)):
            return None
        as_taken = self._right(rounded, self._inputs)
        if numpy.array_equal(as_taken[0], right[0]) or "wrong" in self._of_outputs(as_taken):
            return None
        return {"error": 0.0} if _is_a_loss_scale(call) else {"changed_scalar": _scalar_change(call, rounded)}

    def _of_outputs(self, right: Sequence[Any]) -> Judged:
        call, worst = self._call, 0.0
        for at, (part, expected) in enumerate(zip(self._outputs, right)):
            got, expected, dtype = self._judged(part), expected.ravel(), part.tensor.dtype
            if got.size != expected.size:
                raise _NoVerdictError
            if table.has(call.operator, Trait.FREE_ORDER):
                expected = compare.arranged_as(got, expected)
            if positions.are_whole_numbers(self._stage, at, part.tensor.dtype, expected):
                expected = (
                    positions.ties_aside(self._stage, part, expected)
                    if domains.returns_positions(call, at)
                    else expected
                )
                found = compare.compare(got, expected, "float64", exact=True)
                if found.is_wrong:
                    self.witness = Witness("output", at, found.worst, got[found.worst], expected[found.worst])
                    symptom = positions.symptom(call, at, dtype, got[found.worst], expected[found.worst])
                    return {**self._wrong(part, got, expected, found), "symptom": symptom}
                continue
            if self._stage.data_set.is_everyday and positions.has_wrapped(self._stage, dtype, got, expected):
                return {
                    "wraps": positions.wrap_in_words(
                        part._replace(values=got), expected, self._stage.data_set
                    )
                }
            # An optimizer's step is a small change of a large weight.
            base = self._inputs[0].ravel() if at == 0 and table.has(call.operator, Trait.UPDATES) else None
            found = compare.compare(got, expected, dtype, least_size=0)
            if base is not None and base.size == got.size and not found.is_wrong:
                found = _of_the_change(got, expected, base, dtype)
            if found.is_wrong and not self._is_rounding(at, got, expected, dtype, base is not None):
                self.witness = Witness("output", at, found.worst, got[found.worst], expected[found.worst])
                return self._wrong(part, got, expected, found)
            worst = max(worst, 0 if found.is_wrong else found.error)
        return {"error": worst}

    def _is_rounding(self, at: int, got: Any, right: Any, dtype: str, is_a_step: bool) -> bool:
        """Return whether the dtype's precision, or that of the inputs, accounts for the difference."""
        if not DTYPES[dtype].is_float:
            return False
        judged = compare.in_range(right, dtype)
        off, epsilon = norm((got - right)[judged]), float(numpy.finfo(dtype).eps)
        least = _FLUSHED_BELOW
        if self._stage.data_set.values and self._inputs and self._inputs[0].size:  # made-up data is of size 1
            least += 8 * epsilon * norm(self._inputs[0]) / numpy.sqrt(self._inputs[0].size)
        if off <= least * numpy.sqrt(judged.sum()):
            return True
        random, jitter = numpy.random.RandomState(0), max(_JITTER, 4 * epsilon)
        moved = [
            each * (1 + jitter * random.standard_normal(each.shape)) if self._is_continuous(slot) else each
            for slot, each in enumerate(self._inputs)
        ]
        change = numpy.nan_to_num(self._right(self._call, moved)[at].ravel() - right)
        change -= (moved[0] - self._inputs[0]).ravel() if is_a_step and moved[0].size == change.size else 0
        return bool(off <= _JITTERS_ALLOWED * norm(change[judged]))

    def _of_updates(self) -> Optional[Judged]:
        """Judge what the call changes in place. Running statistics may move only in the backward pass."""
        call = self._call
        has_gradients = len(self._got.parts) > len(self._outputs)
        if (
            not self._formula.updates
            or self._maker
            or (table.has(call.operator, Trait.RUNNING_STATISTICS) and not has_gradients)
        ):
            return None
        for slot, right in self._apply(self._formula.updates, call, *self._inputs).items():
            tensor, got = call.inputs[slot], self._got.inputs[slot].asnumpy().ravel().astype("float64")
            found, expected = of_an_update(got, right, self._inputs[slot], tensor.dtype)
            if found.is_wrong:
                self.witness = Witness("input", slot, found.worst, got[found.worst], expected[found.worst])
                return self._wrong(Values(tensor, (), got), got, expected, found, " after the call")
        return None

    def _of_gradients(self, right: Sequence[Any]) -> Optional[Judged]:
        call, objective = self._call, self._formula.objective
        if table.has(call.operator, Trait.NO_SLOPE) and not objective:
            return None
        if not all(
            compare.in_range(each, part.tensor.dtype).all() for each, part in zip(right, self._outputs)
        ):
            return None
        parts = dict(zip(inputs.trained_slots(self._stage.call), self._got.parts[len(self._outputs) :]))
        gradients: Dict[int, Any] = {}
        for slot, part in parts.items():
            values = self._judged(part, is_sampled=slot == 0)
            # The watch on a job's values sees to what is not finite.
            if self._is_continuous(slot) and not (objective and slot) and numpy.isfinite(values).all():
                gradients[slot] = values.reshape(self._inputs[slot].shape)
        if not gradients:
            return None
        heads = [self._head(part, each) for part, each in zip(self._outputs, right)]
        if is_on(call.attributes, "output_mean_var"):  # by design, no gradient comes from the statistics
            heads[1:] = [0 * each for each in heads[1:]]
        before = self._apply(objective, call, heads, *self._inputs) if objective else 0

        def rise(moved: Sequence[Any]) -> float:
            if objective:
                return float(self._apply(objective, call, heads, *moved) - before)
            return sum(
                float(numpy.vdot(head, y - base))
                for head, y, base in zip(heads, self._right(call, moved), right)
            )

        dtypes = {each.tensor.dtype for each in (*parts.values(), *self._outputs)} & set(_SLOPE_TOLERANCE)
        dtype = min(dtypes)
        scale = max(norm(head * each) for head, each in zip(heads, right))
        # Where every output is 0, as in a log_softmax of one class, a kernel still rounds its terms.
        scale = scale or norm(heads[0]) * norm(self._inputs[0]) / numpy.sqrt(max(1, self._inputs[0].size))
        rounding = max(30 * float(numpy.finfo(dtype).eps), 1e-7) * scale + _FLUSHED_BELOW
        are_few = not self._stage.data_set.values and max(each.size for each in self._inputs) <= _FEW_ELEMENTS
        tolerance = _TOLERANCE_WHEN_FEW if are_few and dtype != "float16" else _SLOPE_TOLERANCE[dtype]
        found = directions.off_slope(rise, self._inputs, gradients, tolerance, rounding)
        if found is None:
            return None
        is_zero = not gradients[found.slot].any()
        how, error = ("zero, and not", 1.0) if is_zero else (f"{found.error:.0%} off", found.error)
        said = f"{call.inputs[found.slot].name}.grad is {how} the slope of {_AGAINST}"
        got = float(
            numpy.vdot(gradients[found.slot], directions.direction(self._inputs[found.slot], found.seed))
        )
        self.witness = Witness("gradient", found.slot, found.seed, got, found.slope)
        return {"wrong": f"{said}, on {self._stage.data_set.words}", "error": error, "symptom": "slope"}

    def _of_draws(self, mean: Any, variance: Any) -> Judged:
        shape, draws = self._outputs[0].tensor.shape, [self._got]

        def draw() -> Any:
            note(where=IN_THE_CALL)
            got = draws.pop() if draws else self._stage.run_as(self._stage.call, self._maker, whole=True)
            note(where="formula")
            return got.parts[0].values.astype("float64").reshape(shape)

        said = self._apply(moments.mismatch, draw, mean, variance)
        return {"wrong": f"{said}, against {_AGAINST}", "symptom": "value"} if said else {}

    def _right(self, call: Call, values: Sequence[Any]) -> List[Any]:
        found = self._apply(self._formula.outputs, call, *values)
        return [
            numpy.asarray(each, "float64")
            for each in (found if isinstance(found, (tuple, list)) else [found])
        ]

    def _head(self, part: Values, right: Any) -> Any:
        if not DTYPES[part.tensor.dtype].is_float:
            return numpy.zeros(right.shape)
        head = self._stage.head(part.tensor, part.tensor.dtype)
        return (head[list(self._samples)] if self._samples else head).astype("float64").reshape(right.shape)

    def _judged(self, part: Values, is_sampled: bool = True) -> Any:
        values = part.values
        if self._samples and is_sampled:
            values = values.reshape(part.tensor.shape)[list(self._samples)].ravel()
        return values.astype("float64")

    def _is_continuous(self, slot: int) -> bool:
        return (
            DTYPES[self._call.inputs[slot].dtype].is_float and domains.domain(self._stage.call, slot) is None
        )

    def _wrong(self, part: Values, got: Any, right: Any, found: compare.Comparison, when: str = "") -> Judged:
        shape = (len(self._samples), *part.tensor.shape[1:]) if self._samples else part.tensor.shape
        index = list(unflatten(found.worst, shape))
        index[:1] = [self._samples[index[0]]] if self._samples else index[:1]
        place = f"{part.tensor.name}{index if part.tensor.elements > 1 else ''}{when}"
        value, expected = (compare.in_words(each[found.worst]) for each in (got, right))
        is_unwritten = got[found.worst] == POISON and DTYPES[part.tensor.dtype].is_float
        said = f"{place} is never written" if is_unwritten else f"{place} is {value}, not {expected}"
        words = f"{said}, on {self._stage.data_set.words}, against {_AGAINST}"
        return {"wrong": words, "error": found.error, "symptom": "value"}

    @staticmethod
    def _apply(function: Any, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:  # a formula that fails gives no verdict, and never a finding
            raise _NoVerdictError from error


def of_an_update(got: Any, right: Any, before: Any, dtype: str) -> Any:
    """Return the comparison of an input's new value with the nearest that is right, and that value."""
    options = (
        numpy.asarray(each, "float64").ravel() for each in (right if isinstance(right, tuple) else [right])
    )
    found = [(_of_the_change(got, each, before.ravel(), dtype), each) for each in options]
    return min(found, key=lambda each: (each[0].is_wrong, each[0].error))


def _of_the_change(got: Any, right: Any, before: Any, dtype: str) -> compare.Comparison:
    """Compare the changes. One that is near the spacing of the values themselves cannot be told."""
    spacing = (
        4 * float(numpy.finfo(dtype).eps) * norm(before) / numpy.sqrt(max(1, before.size)) + _FLUSHED_BELOW
    )
    least = max(spacing, 1e3 * float(numpy.finfo(dtype).tiny) * (dtype == "float16") * GROSS) / GROSS
    return compare.compare(got - before, right - before, "float64", least_size=least)


def _is_a_loss_scale(call: Call) -> bool:
    """Return whether its scalar is one that loss scaling tries until it overflows: a large power of two."""
    scalar = float(call.attributes.get("scalar", 0))
    return call.train and scalar >= 2**16 and math.frexp(scalar)[0] == 0.5


def _scalar_change(call: Call, rounded: Call) -> str:
    name = next(name for name, text in call.attributes.items() if rounded.attributes[name] != text)
    given, taken = (compare.in_words(float(each.attributes[name])) for each in (call, rounded))
    return f"{given} becomes {taken} to fit {domains.data_dtype(call)}, which changes the result"
