"""The shorthand in which the catalogue is written."""

import re
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple, cast

from ...spec.call import Call, Spelling
from ...spec.cure import WITHOUT_ONEDNN, Cure, OtherCall, SliceBatch
from ...spec.probe import Case, Pattern, Probe
from ...spec.tensor import Tensor

Keywords = Dict[str, Any]  # those that several calls of `operator` share

BOTH = "elements axis"
SQUARE = "(int(n**0.5),) * 2"

_IN_SLICES = "Call it on slices of the first axis, each under 2^31 elements."
_PREFIX = re.compile("^_(np[ix]_|contrib_)?")
_AXIS_TERMS = "an axis of {c:,}"
_THROUGH_NP = ", through mx.np"


def constant(shape: str, value: float, dtype: Optional[str] = None) -> Pattern:
    return Pattern(shape, value, dtype, mark="")


def whole(shape: str) -> Pattern:
    """For a probe in an integer dtype."""
    return Pattern(shape, mark="1 + k % 50")


def indices(shape: str, mark: str, dtype: str = "int64") -> Pattern:
    return Pattern(shape, 0, dtype, mark)


class Sized(NamedTuple):
    """An attribute that is a formula in `r` and `c`."""

    formula: str


def nd(
    function: str, inputs: str = "x", *, op: str = "", out: bool = True, part: str = "", **attributes: object
) -> Call:
    """A call of a function of mx.nd. `op` is its registered name, if that is another."""
    sized = {name: value.formula for name, value in attributes.items() if isinstance(value, Sized)}
    return Call(
        op or function,
        {name: str(value) for name, value in attributes.items() if name not in sized},
        tuple(map(Tensor, inputs.split())),
        spelling=Spelling(f"nd.{function}", takes_out=out, sized=sized, part=part),
    )


def np(function: str, inputs: str = "x", *, op: str = "", **more: Any) -> Call:
    """The same for mx.np."""
    return nd(function, inputs, op=op or f"_npi_{function}", **more).spelled(
        function=f"np.{function}", numpy_mode=True
    )


def script(op: str, text: str, inputs: str = "", **spelling: Any) -> Call:
    """A call that takes more than one function. The keywords are fields of Spelling."""
    return Call(op, inputs=tuple(map(Tensor, inputs.split())), spelling=Spelling(script=text, **spelling))


def operator(
    subject: str,
    call: Call,
    expect: str,
    cases: str = BOTH,
    *,
    np: Optional[Call] = None,
    multiple: int = 1,
    onednn: bool = False,
    standard: str = "",
    seconds: Sequence[float] = (2,),
    twin: Optional[Keywords] = None,
    backward: Optional[Keywords] = None,
    same_in_training: bool = False,
    **more: Any,
) -> List[Probe]:
    """The probes of one operator: one for each of `cases`, and its `mx.np` twin and backward pass.

    Keywords that are no field of Probe are inputs, each a Pattern or just a shape. That of `x` is
    (r, c) by default. `multiple` is what `c` must be a multiple of, `standard` names the
    cases that belong to the standard level on an INT64 build, and `seconds` goes with `cases`.
    `twin` and `backward` are the fields in which those probes differ. `same_in_training` says that by
    MXNet's source the forward kernel does not look at whether gradients are recorded.
    """
    fields = {key: more.pop(key) for key in list(more) if key in Probe._fields}
    inputs = {"x": "r, c", **more} if any(tensor.name == "x" for tensor in call.inputs) else more
    patterns = {name: Pattern(each) if isinstance(each, str) else each for name, each in inputs.items()}
    call = call._replace(
        inputs=tuple(
            each._replace(batch_axis=0 if patterns[each.name].shape.startswith("r,") else None)
            for each in call.inputs
        )
    )
    gradients = fields.pop("gradients", {})
    onednn_cure = (WITHOUT_ONEDNN,) if onednn else ()
    probes = []
    for position, case in enumerate(cast(List[Case], cases.split())):
        geometry, about = _geometry(case, multiple)
        cost = seconds[min(position, len(seconds) - 1)]
        common = {"about": about, **geometry, **fields}
        probe = Probe(subject, case, call, expect=expect, inputs=patterns, seconds=cost, **common)
        level = "standard-int64" if case in standard.split() else probe.level
        by_row = tuple(slot for slot, each in enumerate(call.inputs) if each.batch_axis == 0)
        in_slices = (SliceBatch(_IN_SLICES, 4, by_row),) if _is_row_wise(probe) else ()
        cures = probe.cures + _instead(np) + onednn_cure + in_slices
        probes.append(probe._replace(cures=cures, level=level))
        if case not in ("elements", "axis", "precision"):
            continue
        if np:
            other = probe._replace(name=f"np_{case}", call=np, about=about + _THROUGH_NP, level="full")
            other = other._replace(cures=probe.cures + _instead(call) + onednn_cure, other_operators=())
            probes.append(other._replace(**twin or {}))
        if gradients:
            other = probe._replace(
                name=f"{case}_backward", call=call._replace(train=True), gradients=gradients
            )
            other = other._replace(
                about=about + ", backward", cures=probe.cures + onednn_cure, seconds=2 * cost
            )
            probes.append(other._replace(includes=probe.id if same_in_training else None, **backward or {}))
    return probes


def rehearsed(
    operator: str, inputs: str = "r, c", case: Case = "elements", subject: str = "", **more: Any
) -> Probe:
    """A probe that needs no formula. `operator` is a registered name; "|" adds those of other releases.

    `inputs` are shapes, parted by ";", each with ":dtype" if that is not the probe's. Past 2^31 elements its
    rows must be independent. Keywords that are no field of Probe are attributes. `train` adds the backward
    pass to the first input, and `width` fixes `c`.
    """
    name, *others = operator.split("|")
    train, width = more.pop("train", False), more.pop("width", None)
    fields = {key: more.pop(key) for key in list(more) if key in Probe._fields}
    described = [each.strip().partition(":") for each in inputs.split(";")]
    patterns = {
        f"x{slot or ''}": Pattern(shape, dtype=dtype or None)
        for slot, (shape, _, dtype) in enumerate(described)
    }
    call = nd(name, " ".join(patterns), **more)._replace(train=train)
    call = call.spelled(function="", numpy_mode=name.startswith("_np"))
    geometry, about = _geometry(case, 1)
    common = {"about": about, "out": patterns["x"].shape, "seconds": 4, "control_size": 2**12, **geometry}
    if width:
        common["layout"] = f"max(1, n // {width}), {width}"
    if call.spelling.numpy_mode and case == "elements":
        common.update(name="np_elements", about=about + _THROUGH_NP)
    return Probe(
        subject or _PREFIX.sub("", name),
        case,
        call,
        inputs=patterns,
        rehearsed=True,
        gradients={"x": ""} if train else {},
        other_operators=tuple(others),
        **{**common, **fields},
    )


def each_of(operators: str, inputs: str = "r, c", **more: Any) -> List[Probe]:
    """Rehearsed probes of operators that are called alike."""
    return [rehearsed(name, inputs, **more) for name in operators.split()]


def in_np(function: str, inputs: str, expect: str, case: str = "elements", **more: Any) -> List[Probe]:
    """The probe of a function of mx.np that needs a formula. `arguments` are the keywords of `np`."""
    call = more.pop("call", None) or np(function, inputs, **more.pop("arguments", {}))
    about = _geometry(cast(Case, case), 1)[1] + _THROUGH_NP
    return operator(function.replace(".", "_"), call, expect, case, name=f"np_{case}", about=about, **more)


def _geometry(case: Case, multiple: int) -> Tuple[Keywords, str]:
    rows, axis = f"rows(n, 1024, {multiple})", f"1, n - n % {multiple}"
    if case in ("axis", "axis_inner"):
        return {"layout": axis, "terms": _AXIS_TERMS}, "one axis longer than 2^31"
    if case == "output":
        return {"layout": rows}, "small inputs, an output past 2^31"
    if case == "precision":
        return {"layout": axis, "size": 2**24 + 1024, "terms": _AXIS_TERMS}, "an index past float32's 2^24"
    return {"layout": rows}, "more than 2^31 elements, in short rows"


def _instead(call: Optional[Call]) -> Tuple[Cure, ...]:
    return (OtherCall(f"Use mx.{call.spelling.function} instead.", call),) if call else ()


def _is_row_wise(probe: Probe) -> bool:
    """Whether each row of the output comes from the same row of the inputs, however many rows there are."""
    spelling = probe.call.spelling
    if probe.case not in ("elements", "elements_4g") or spelling.script or not spelling.takes_out:
        return False
    by_row = [tensor.name for tensor in probe.call.inputs if tensor.batch_axis == 0]
    reads_own_row = bool(by_row) and all(f"{name}[i," in probe.expect for name in by_row)
    formulas = (probe.expect, *spelling.sized.values())
    counts_rows = any("r" in compile(formula, probe.id, "eval").co_names for formula in formulas)
    return probe.out.startswith("r,") and reads_own_row and not counts_rows
