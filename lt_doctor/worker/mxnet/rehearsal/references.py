"""The right values of a call, by the cheapest sound reference."""

import contextlib
from typing import Any, Callable, Iterator, List, NamedTuple, Optional, Sequence, Tuple

import mxnet as mx
import numpy

from ...judge import compare
from ...operators import domains, small, table
from ...operators.entry import Trait
from ...protocol import note
from ...spec.call import Call
from ...spec.rehearsal import Reference
from ...spec.tensor import DTYPES, Tensor
from . import c_api, inputs, pieces, resizing
from .running import Placement, Result, Stage, Values

_LARGEST_PIECE = 2**26
_PIECES_FROM = 2**23
# Up to here no sum is long enough to go wrong in float32, and past there an index may wrap.
_SHORT_ELEMENTS, _WRAPS_FROM = small.MOST_TERMS["float32"], 2**31 - 1
_SCALARS = ("scalar", "a_min", "a_max", "value")


class ReferenceValues(NamedTuple):
    """The right values of each output and gradient."""

    values: List[Any]
    folded_outputs: bool = False


class ReferencePlan(NamedTuple):
    kind: Reference
    words: str
    solve: Callable[[Stage, Result], ReferenceValues]


def plans(call: Call, avoid: Sequence[Reference]) -> Iterator[ReferencePlan]:
    """Yield the sound references, the cheapest first. `avoid` are those that a worker has died of."""
    elements = resizing.largest(call).elements
    control = call if elements <= 2**12 else resizing.shrunk(call)
    can_try = resizing.largest(control).elements <= pieces.ELEMENTS
    twin = wide_twin(call, control) if "whole" not in avoid else None
    wide = twin and _data_dtype(twin)
    is_exact = wide in ("float64", "int64")
    in_dtype = f" in {wide}" if wide else ""
    twin = twin or call
    if not is_exact and "formula" not in avoid and has_formulas(call):
        yield ReferencePlan("formula", "a formula in numpy", by_formula)
    # Without a wider dtype, only pieces are short enough to be trusted.
    largest_piece = _LARGEST_PIECE if is_exact else _SHORT_ELEMENTS
    if is_exact and twin != call and elements <= _LARGEST_PIECE:
        # A piece is in real memory. So a few large ones take more than the whole call, which is folded.
        largest_piece = max(pieces.ELEMENTS, elements // 5)
    may_wrap = _dense_elements(call) >= _WRAPS_FROM
    # A sparse gradient costs little in the whole call, while that of a piece is read as if it were dense.
    is_sparse = any(domains.gradient_storage(call, slot) != "default" for slot in inputs.trained_slots(call))
    is_cheaper = elements >= min(_PIECES_FROM, largest_piece) and (may_wrap or not (is_sparse and is_exact))
    if is_cheaper and can_try and "pieces" not in avoid:
        note(where="pieces")
        found = _sound_split(call, wide_twin(control, control) or control if wide else control, largest_piece)
        if found:
            split, axes = found
            words = f"the same call on pieces{in_dtype}"
            yield ReferencePlan(
                "pieces",
                words,
                lambda stage, got: ReferenceValues(pieces.solve(twin, split, axes, stage, got)),
            )
    if twin != call and not may_wrap and (is_exact or elements <= _SHORT_ELEMENTS):
        yield ReferencePlan(
            "whole", f"the same call{in_dtype}", lambda stage, got: _at_once(twin, stage, got)
        )
    if elements <= _SHORT_ELEMENTS or (twin == call and is_exact and elements < _WRAPS_FROM):
        yield ReferencePlan(
            "itself",
            "no wider dtype: it ran",
            lambda _, got: ReferenceValues([each.values for each in got.parts]),
        )


def _dense_elements(call: Call) -> int:
    """Return the size of the largest dense tensor. An output of a sparse input's shape counts as sparse."""
    sparse = {tensor.shape for tensor in call.inputs if tensor.storage != "default"}
    outputs = [tensor for tensor in resizing.outputs_of(call) or () if tensor.shape not in sparse]
    return max((each.elements for each in (*call.inputs, *outputs) if each.storage == "default"), default=0)


def wide_twin(call: Call, control: Optional[Call] = None) -> Optional[Call]:
    """Return the same call in the widest dtype that the operator has a kernel for, as its control shows."""
    note(where="whole")
    control = control or resizing.shrunk(call)
    own = _data_dtype(call)
    narrower = ["float32"] if own == "float16" else [] if DTYPES[own].is_float else ["int64"]
    can_try = resizing.largest(control).elements <= pieces.ELEMENTS
    for dtype in narrower if truncates(call) else ("float64", *narrower):
        for all_of_it in (True, False):
            if not can_try or runs(_widened(control, dtype, all_of_it)):
                return _widened(call, dtype, all_of_it)
    return None


def truncates(call: Call) -> bool:
    """Return whether the call makes integers from fractions, which it cuts off by design, as NumPy does."""
    if call.inputs or DTYPES[_data_dtype(call)].is_float:
        return False
    given = (float(call.attributes.get(name, 0)) for name in ("start", "step", "value"))
    return table.has(call.operator, Trait.MAKES_FRACTIONS) or any(each % 1 for each in given)


def _data_dtype(call: Call) -> str:
    data = (each.dtype for slot, each in enumerate(call.inputs) if not _keeps_its_dtype(call, slot))
    dtype = next(data, call.attributes.get("dtype", ""))
    return dtype if dtype in DTYPES else "float32"


def _keeps_its_dtype(call: Call, slot: int) -> bool:
    return domains.domain(call, slot) is not None and not DTYPES[call.inputs[slot].dtype].is_float


def _widened(call: Call, dtype: str, all_of_it: bool) -> Call:
    """Return the call with its data in that dtype. `all_of_it` changes a `dtype` attribute too."""

    def wide(slot: int, tensor: Tensor) -> Tensor:
        return tensor if _keeps_its_dtype(call, slot) else tensor._replace(dtype=dtype)

    attributes = dict(call.attributes)
    has_dtype = "dtype" in attributes or "dtype" in c_api.describe(call.operator).attributes
    is_chosen = (
        attributes.get("dtype", "None") != "None"
        or not call.inputs
        or table.has(call.operator, Trait.RETURNS_FLOAT32)
    )
    if has_dtype and is_chosen and all_of_it:
        # A call that is asked for integers of floats cuts their fractions off, and so must its twin.
        cuts_off = "int" in attributes.get("dtype", "") and DTYPES[_data_dtype(call)].is_float
        attributes["dtype"] = "int64" if cuts_off else dtype
    attributes.update(
        (key, text) for key, text in with_its_scalars_rounded(call).attributes.items() if key in _SCALARS
    )
    return call._replace(attributes=attributes, inputs=tuple(wide(*each) for each in enumerate(call.inputs)))


def with_its_scalars_rounded(call: Call) -> Call:
    """Return the call with each scalar as its kernel takes it: in the dtype of its result."""
    attributes, own = dict(call.attributes), (resizing.outputs_of(call) or call.inputs or [Tensor()])[0].dtype
    own = call.inputs[0].dtype if own == "bool" and call.inputs else own
    for key in _SCALARS:
        with contextlib.suppress(KeyError, ValueError, OverflowError):
            given = numpy.array(float(attributes[key]))
            taken = (given if DTYPES[own].is_float else given.astype("int64")).astype(own)
            attributes[key] = attributes[key] if taken == given else repr(float(taken))
    return call._replace(attributes=attributes)


def has_a_fraction_for_integers(call: Call) -> bool:
    """Return whether the call takes a scalar with a fraction, and its only array holds integers."""
    is_whole = len(call.inputs) == 1 and not DTYPES[call.inputs[0].dtype].is_float
    return is_whole and float(call.attributes.get("scalar", 0)) % 1 > 0


def forget_errors() -> None:
    """Wait until MXNet's engine has raised all the errors that it holds, which it does one at each wait."""
    for _ in range(100):
        with contextlib.suppress(Exception):
            mx.nd.waitall()
            return


def runs(call: Call, data_set: inputs.DataSet = inputs.POSITIVE) -> bool:
    try:
        with Stage(call, data_set, Placement()) as stage:
            stage.run_as(call)
    except Exception:
        forget_errors()
        return False
    return True


def _at_once(twin: Call, stage: Stage, got: Result) -> ReferenceValues:
    if any(part.tensor.elements >= _WRAPS_FROM for part in got.parts):
        raise OverflowError("it would wrap as the call does")
    # Another tile than the call's: an operator that reads its folded output back then disagrees with itself.
    placement = stage.placement._replace(gpu=None, tile_bytes=stage.placement.tile_bytes * 3)
    with Stage(stage.call, stage.data_set, placement) as own:
        result = own.run_as(twin)
    return ReferenceValues([each.values for each in result.parts], result.folded_outputs)


def _sound_split(call: Call, control: Call, largest_piece: int) -> Optional[Tuple[resizing.Split, List[int]]]:
    """Return a split that gives the control's very result, and the axis that each part is joined along."""
    for split in resizing.splits(call):
        if resizing.largest(split.piece(call, 1)).elements > largest_piece or split.length(control) < 2:
            continue
        try:
            with Stage(control, inputs.CENTRED, Placement()) as stage:
                whole = stage.run_as(control, whole=True)
                axes = pieces.joining_axes(control, split)
                joined = pieces.solve(
                    control, split, axes, stage, whole, step=split.length(control) // 2 - 1 or 1
                )
        except Exception:
            forget_errors()
            continue
        comparisons = [compare.compare(a, b.values, "float64") for a, b in zip(joined, whole.parts)]
        if all(comparison.error < 1e-4 and comparison.judged_share for comparison in comparisons):
            return split, axes
    return None


def has_formulas(call: Call) -> bool:
    """Whether the operator's entry has both passes of this call in NumPy."""
    gradients = table.lookup(call.operator).gradients
    return gradients is not None and gradients.holds(call)


def by_formula(stage: Stage, got: Result) -> ReferenceValues:
    """Return the right values of a call that `has_formulas`."""
    call, entry = stage.call, table.lookup(stage.call.operator)
    assert entry.formula and entry.gradients
    with Stage(call, stage.data_set, stage.placement._replace(gpu=None)) as source:
        given = [source.input(slot, each.dtype).astype("float64") for slot, each in enumerate(call.inputs)]
        right = [_judged_part(entry.formula.outputs(call, *given), got.parts[0])]
        if len(got.parts) > 1:
            by_slot = entry.gradients.formula(
                call.attributes, source.head(got.parts[0].tensor, "float64"), *given
            )
            trained = zip(inputs.trained_slots(call), got.parts[1:])
            right += [
                part.values if by_slot[slot] is None else _judged_part(by_slot[slot], part)
                for slot, part in trained
            ]
    return ReferenceValues(right)


def _judged_part(values: Any, part: Values) -> Any:
    return numpy.concatenate([values.ravel()[start:stop] for start, stop in part.windows])
