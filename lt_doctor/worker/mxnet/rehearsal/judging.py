"""A call on each data set, against its reference, and the checks that keep an error from being our own."""

import contextlib
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Set

import mxnet as mx
import numpy

from ...judge import compare
from ...judge.compare import GROSS, Comparison
from ...memory.folding import FoldingError
from ...operators import domains, small, table
from ...operators.entry import Trait
from ...protocol import note
from ...spec.call import Call
from ...spec.error_text import short_error
from ...spec.oracle import POISON, unflatten
from ...spec.rehearsal import IN_THE_CALL, Judged, Reference
from ...spec.tensor import DTYPES
from . import gradients, inputs, positions, references, resizing
from .inputs import DataSet
from .references import ReferencePlan, ReferenceValues
from .running import Maker, Placement, Result, Stage, Values

# How many times the control's error is still the dtype's own rounding, and from where that is no excuse.
_FAR_WORSE, _HOPELESS = 5, 0.25
# On centred data a sum cancels. On positive data it is this many times the size of its terms.
_POSITIVE_TO_TERMS = 4
_CONTROL_SEEDS = (0, 100, 200, 300)


class UnjudgedError(Exception):
    """There is no verdict on a call, and the message says why."""


class _ComparedPart(NamedTuple):
    comparison: Comparison
    at: int  # which part of the result


class Judge:
    def __init__(
        self, call: Call, placement: Placement, avoid: Sequence[Reference], maker: Optional[Maker] = None
    ) -> None:
        self._call, self._placement, self._avoid, self._maker = call, placement, avoid, maker
        self._entry = table.lookup(call.operator)
        self._plans: Optional[List[ReferencePlan]] = None
        self._terms: Dict[int, float] = {}
        self._judged_share = 1.0
        self._is_random = False
        self._whole_numbers: Set[int] = set()  # the parts of the result that have to be exact
        self.answer: Judged = {"error": 0.0, "workspace_bytes": 0, "folded": False}

    def judge(self) -> Judged:
        for data_set in (inputs.POSITIVE, inputs.SMALL, inputs.CENTRED):
            is_needed = (
                data_set is not inputs.SMALL or self._judged_share < 0.5 or _is_a_total_loss(self._call)
            )
            if is_needed and "wrong" not in self.answer:
                self._judge_unless_refused(data_set)
        # A cure that only casts or slices has the same backward pass, so this holds for cures too.
        is_open = not ("wrong" in self.answer or "slope" in self._avoid)
        slope_mismatch = gradients.slope_mismatch(self._call) if is_open else None
        if slope_mismatch:
            tensor = slope_mismatch.twin.inputs[slope_mismatch.slot]
            self.answer.update({"error": slope_mismatch.error, "symptom": "slope", "at_any_size": True})
            self.answer["wrong"] = (
                f"{tensor.name}.grad is {slope_mismatch.error:.0%} off the slope of the forward pass, "
                f"in float64 on {tensor.shape}"
            )
        return self.answer

    def judge_once(self) -> Judged:
        """Judge the call on the first data set where the control's right values are mostly numbers."""
        control = Judge(resizing.shrunk(self._call), Placement(self._placement.gpu), self._avoid)
        if resizing.largest(control._call).elements <= 2**16:
            with contextlib.suppress(UnjudgedError):
                control._judge(inputs.POSITIVE)
        self._judge(inputs.POSITIVE if control._judged_share >= 0.5 else inputs.SMALL)
        return self.answer

    def errors(self, data_set: DataSet) -> Dict[int, float]:
        """Return the error of each output and gradient, with none of the checks."""
        stage, got = self._run(data_set, self._placement)
        return {
            found.at: found.comparison.error or float(found.comparison.is_wrong)
            for found in self._compare(stage, got, self._solve(stage, got))
        }

    def _judge_unless_refused(self, data_set: DataSet) -> None:
        """Judge the call on a data set, unless its control refuses that data too, as a sampler may."""
        try:
            self._judge(data_set)
        except (mx.base.MXNetError, ValueError):
            references.forget_errors()
            if data_set.is_positive or references.runs(resizing.shrunk(self._call), data_set):
                note(where=IN_THE_CALL)
                raise

    def _judge(self, data_set: DataSet) -> None:
        stage, got = self._run(data_set, self._placement)
        right = self._solve(stage, got)
        found = self._compare(stage, got, right)
        if any(each.comparison.is_wrong for each in found) and (got.folded_outputs or right.folded_outputs):
            self._check_folding(data_set, got, right)
        if data_set.is_positive:
            self._judged_share = min((each.comparison.judged_share for each in found), default=1)
            self._terms = (
                {each.at: each.comparison.size / data_set.scale / _POSITIVE_TO_TERMS for each in found}
                if data_set is inputs.POSITIVE
                else self._terms
            )
        wrong = [each for each in found if each.comparison.is_wrong]
        if wrong and self._draws_alike(stage, got, right):
            return
        control = self._control(data_set) if wrong else {}
        for comparison, at in found:
            usual, is_exact = control.get(at, 0.0), self._is_exact(got, at)
            is_rounding = (
                not is_exact and comparison.error <= _FAR_WORSE * usual and comparison.error < _HOPELESS
            )
            if comparison.is_wrong and not is_rounding:
                self._record_wrong(
                    data_set, got.parts[at], right.values[at], _ComparedPart(comparison, at), got
                )
                self.answer["at_any_size"] = usual > (0 if is_exact else _HOPELESS)
                return
            self.answer["error"] = max(self.answer["error"], comparison.error)
        for part in got.parts:
            if _is_partly_unwritten(part):
                self.answer.update(
                    {"wrong": f"part of {_title(part)} is never written", "symptom": "unwritten"}
                )

    def _run(self, data_set: DataSet, placement: Placement) -> Any:
        note(where=IN_THE_CALL)
        try:
            with Stage(self._call, data_set, placement) as stage:
                got = stage.run_as(self._call, self._maker)
        except mx.base.MXNetError as error:
            # LAPACK works in place, and so meets its own results again in a folded output.
            if stage.folds_outputs and "lapack" in short_error(error).lower():
                references.forget_errors()
                raise FoldingError("folding may be what this operator refuses") from error
            raise
        self.answer["folded"] |= got.folded_inputs
        self.answer["workspace_bytes"] = max(self.answer["workspace_bytes"], got.workspace_bytes)
        return stage, got

    def _solve(self, stage: Stage, got: Result) -> ReferenceValues:
        if self._plans is None:
            self._plans = list(references.plans(self._call, self._avoid))
        failure = "no reference is sound at this size"
        while self._plans:
            plan = self._plans[0]
            note(where=plan.kind)
            try:
                right = plan.solve(stage, got)
            except FoldingError:
                raise
            except Exception as error:
                references.forget_errors()
                failure = f"its reference failed ({plan.words}): {short_error(error)}"
                del self._plans[0]
                continue
            self.answer["detail"] = plan.words
            return right
        raise UnjudgedError(failure)

    def _compare(self, stage: Stage, got: Result, right: ReferenceValues) -> List[_ComparedPart]:
        found: List[_ComparedPart] = []
        has_other_outputs = False  # than the reference, rightly. Its gradients then follow from those.
        for at, (part, values) in enumerate(zip(got.parts, right.values)):
            if part.is_gradient and has_other_outputs:
                continue
            if len(values) != len(part.values):
                if self._maker:
                    return [_ComparedPart(Comparison(float("inf"), True, 0, 1, 0), at)]
                raise UnjudgedError("the shape of its result depends on the dtype")
            is_position = not part.is_gradient and positions.are_whole_numbers(
                stage, at, part.tensor.dtype, values
            )
            if is_position:
                self._whole_numbers.add(at)
            if is_position and domains.returns_positions(self._call, at):
                values = positions.ties_aside(stage, part, values)
            elif stage.data_set.is_everyday and positions.has_wrapped(
                stage, part.tensor.dtype, part.values, values
            ):
                self.answer.setdefault("wraps", positions.wrap_in_words(part, values, stage.data_set))
            if table.has(self._call.operator, Trait.FREE_ORDER) and not part.is_gradient:
                has_other_outputs |= compare.compare(part.values, values, "float64").is_wrong
                values = compare.arranged_as(part.values, values)
            # A position that its dtype cannot hold is wrong, not unknown.
            dtype = "float64" if is_position else part.tensor.dtype
            terms = 0 if stage.data_set.is_positive else self._terms.get(at, 0)
            comparison = compare.compare(part.values, values, dtype, exact=is_position, least_size=terms)
            if self._rounds_ids() and not comparison.is_wrong and comparison.judged_share:
                off = abs(part.values[comparison.worst] - values[comparison.worst])
                comparison = comparison._replace(
                    is_wrong=bool(off > _HOPELESS * max(comparison.size, abs(values[comparison.worst])))
                )
            has_other_outputs |= bool((numpy.isfinite(values) & ~compare.in_range(values, dtype)).any())
            has_other_outputs |= not stage.data_set.is_positive and compare.underflows(comparison.size, dtype)
            found.append(_ComparedPart(comparison, at))
        return found

    def _is_exact(self, got: Result, at: int) -> bool:
        return (
            at in self._whole_numbers or self._rounds_ids() or not DTYPES[got.parts[at].tensor.dtype].is_float
        )

    def _rounds_ids(self) -> bool:
        return self._maker is None and any(
            domains.counts(self._call, slot)
            and DTYPES[tensor.dtype].is_float
            and max(getattr(domains.domain(self._call, slot), "limits", ())) - 1
            > DTYPES[tensor.dtype].exact_up_to
            for slot, tensor in enumerate(self._call.inputs)
        )

    def _check_folding(self, data_set: DataSet, got: Result, right: ReferenceValues) -> None:
        """Raise FoldingError if the result depends on folding, as when an operator reads its output back."""
        stage, again = self._run(
            data_set, self._placement._replace(tile_bytes=self._placement.tile_bytes * 5)
        )
        pairs = [(a.values, b.values) for a, b in zip(got.parts, again.parts)]
        if right.folded_outputs:
            pairs += zip(right.values, self._solve(stage, again).values)
        for first, second in pairs:
            if (
                not numpy.isfinite(first).all()
                or compare.compare(first, second, "float64").error > GROSS / 10
            ):
                raise FoldingError("folding changes this operator's result")

    def _draws_alike(self, stage: Stage, got: Result, right: ReferenceValues) -> bool:
        """Whether the operator is random, and its values are drawn as the reference's are."""
        if not self._is_random and not self._entry.is_random(self._call):
            return False
        draws = [right, *(self._solve(stage, got) for _ in range(3))]
        first, *others = ([numpy.nan_to_num(values) for values in draw.values] for draw in draws)
        self._is_random |= any(not numpy.allclose(a, b) for other in others for a, b in zip(first, other))
        self.answer["detail"] = (
            "the range and distribution of " + self.answer["detail"]
            if self._is_random
            else self.answer["detail"]
        )
        if len(got.parts[0].values) < 2**12:  # so few may well be drawn the same
            return all(numpy.isfinite(part.values).all() for part in got.parts)
        return self._is_random and all(
            compare.is_drawn_alike(part.values, [draw.values[at] for draw in draws])
            for at, part in enumerate(got.parts)
            if not part.is_gradient
        )

    def _control(self, data_set: DataSet) -> Dict[int, float]:
        """Return the worst error of each part when the call is small."""
        control = resizing.shrunk(self._call)
        if self._maker is not None or resizing.largest(control).elements > 2**16:
            return {}
        judge = Judge(control, Placement(self._placement.gpu), self._avoid)
        worst: Dict[int, float] = {}
        try:
            for seed in _CONTROL_SEEDS:
                for at, error in judge.errors(data_set._replace(seed=seed)).items():
                    worst[at] = max(worst.get(at, 0), error)
        except Exception:
            references.forget_errors()
        return worst

    def _record_wrong(
        self, data_set: DataSet, part: Values, right: Any, found: _ComparedPart, got: Result
    ) -> None:
        comparison = found.comparison
        if len(right) != len(part.values):
            self.answer.update({"wrong": "the result has another shape", "symptom": "value"})
            return
        value, expected = float(part.values[comparison.worst]), float(right[comparison.worst])
        index = list(unflatten(int(part.positions[comparison.worst]), part.tensor.shape))
        is_unwritten = (
            value == POISON and abs(expected - POISON) > 1 and (part.values == POISON).mean() > 0.02
        )
        said = (
            "never written"
            if is_unwritten
            else f"{compare.in_words(value)}, not {compare.in_words(expected)}"
        )
        place = f"{_title(part)}{index if part.tensor.elements > 1 else ''}"
        self.answer["wrong"] = f"{place} is {said}, on {data_set.words}, against {self.answer['detail']}"
        self.answer["error"] = comparison.error
        self.answer["sums"] = (
            small.has_a_long_sum(self._call)
            if self._entry.extent(self._call)
            else bool((part.values != right).mean() > 0.5)
        )
        is_index = self._rounds_ids() or (
            found.at in self._whole_numbers
            and positions.symptom(self._call, found.at, part.tensor.dtype, value, expected) == "index"
        )
        self.answer["symptom"] = "index" if is_index else "unwritten" if is_unwritten else "value"


def _is_a_total_loss(call: Call) -> bool:
    """Whether it sums the losses of many samples. Those of an untrained model all round the same way."""
    has_labels = any(domains.counts(call, slot) for slot in range(len(call.inputs)))
    is_total = [each.elements for each in resizing.outputs_of(call) or ()] == [1]
    return has_labels and is_total and small.has_a_long_sum(call)


def _is_partly_unwritten(part: Values) -> bool:
    """Whether an output's end is still poison. Both ends are only if the output is not used at all."""
    if len(part.values) < 2**12 or part.tensor.dtype in ("bool", "int8", "uint8"):
        return False
    first, last = ((end == POISON).all() for end in (part.values[:256], part.values[-256:]))
    return bool(last and not first and not part.is_gradient)


def _title(part: Values) -> str:
    return f"{part.tensor.name}.grad" if part.is_gradient else part.tensor.name
