"""The shorthand in which an entry's probes are written. Each kind of probe comes as a list."""

import re
from typing import Any, Callable, Dict, List, Optional, Sequence, Tuple, cast

from ..spec.call import Call, Spelling
from ..spec.cure import WITHOUT_ONEDNN, Cure, OtherCall, SliceBatch
from ..spec.oracle import softmax
from ..spec.probe import (
    PAST_4G,
    Arrays,
    Case,
    ClosedForm,
    Expression,
    Pattern,
    Probe,
    Rehearsed,
    Scenario,
    Schedule,
    ShapeOf,
    parameters,
    rows,
)
from ..spec.tensor import Shape, Tensor

Keywords = Dict[str, Any]  # those that several calls of `closed_form` share
Shapes = Callable[[int, int], Sequence[Shape]]  # of a call's inputs, from `r` and `c`

BOTH = "elements axis"

# The shapes that many probes have.
MATRIX: ShapeOf = lambda r, c: (r, c)
COLUMN: ShapeOf = lambda r, c: (r, 1)
ROW: ShapeOf = lambda r, c: (1, c)
PER_ROW: ShapeOf = lambda r, c: (r,)
VECTOR: ShapeOf = lambda r, c: (c,)
SIGNALS: ShapeOf = lambda r, c: (r, 1, c)
IMAGES: ShapeOf = lambda r, c: (r, 1, 1, c)
ONE_MATRIX: Shapes = lambda r, c: [(r, c)]
TWO_MATRICES: Shapes = lambda r, c: [(r, c), (r, c)]

# What the probes of several families share.
GAUGES = ("memory_mib", "reset_peak")
EXACT_INDEX: Keywords = {"tolerance": 0, "cause": "precision.index", "seconds": (0.3,)}
STACKED: Keywords = {"inputs": lambda r, c: [(r, 16, 64)], "width": 1024}
SQUARES: Keywords = {"inputs": lambda r, c: [(r, 32, 32)], "width": 1024}
# Far above the fill, so that a sum of exponentials in float32 is still right: that is no overflow.
LOGITS = Pattern(fill=-40)
SOFTMAX = lambda x, i, j: softmax(x[i, :], x[i, j])
CORNERS = """\
starts = numpy.array([0] + [1] * (r - 1) + [2])
s = nd.sparse.csr_matrix((values, numpy.array([0, c - 1]), starts), shape=(r, c))
"""

_REFERENCE_BYTES = 7.5  # an element, for the same call in float64
_IN_SLICES = "Call it on slices of the first axis, each under 2^31 elements."
_PREFIX = re.compile("^_(np[ix]_|contrib_)?")
_AXIS_TERMS = "an axis of {c:,}"
_THROUGH_NP = ", through mx.np"
_FIELDS = {*Probe._fields, *Arrays._fields, *ClosedForm._fields, *Schedule._fields}


def fixed(*shape: int) -> ShapeOf:
    """Return a shape that is the same at any size."""
    return lambda r, c: shape


def square(size: int) -> Tuple[int, int]:
    """Lay the elements out in as many rows as columns."""
    return int(size**0.5), int(size**0.5)


def constant(shape: ShapeOf, value: float, dtype: Optional[str] = None) -> Pattern:
    return Pattern(shape, value, dtype, mark=None)


def whole(shape: ShapeOf) -> Pattern:
    """Return a pattern whose marks an integer dtype holds."""
    return Pattern(shape, mark=lambda k: 1 + k % 50)


def indices(shape: ShapeOf, mark: Expression, dtype: str = "int64") -> Pattern:
    return Pattern(shape, 0, dtype, mark)


def nd(
    function: str, inputs: str = "x", *, op: str = "", out: bool = True, part: str = "", **attributes: object
) -> Call:
    """Return a call of a function of mx.nd. `op` is its registered name, if that is not the usual one.

    An attribute may be a function of `r` and `c`.
    """
    sized: Keywords = {name: value for name, value in attributes.items() if callable(value)}
    return Call(
        op or _registered_name(function),
        {name: str(value) for name, value in attributes.items() if name not in sized},
        tuple(map(Tensor, inputs.split())),
        spelling=Spelling(f"nd.{function}", takes_out=out, sized=sized, part=part),
    )


def _registered_name(function: str) -> str:
    """Return relu for relu, _linalg_gemm for linalg.gemm, and _mul_scalar for _internal._mul_scalar."""
    module, _, name = function.rpartition(".")
    return name if module in ("", "_internal") else f"_{module}_{name}"


def np(function: str, inputs: str = "x", *, op: str = "", **more: Any) -> Call:
    """Return a call of a function of mx.np. The arguments are those of `nd`."""
    return nd(function, inputs, op=op or f"_npi_{function}", **more).spelled(
        function=f"np.{function}", numpy_mode=True
    )


def script(op: str, text: str, inputs: str = "", **spelling: Any) -> Call:
    """Return a call that takes more than one function. The keywords are fields of Spelling."""
    spelled = Spelling(script=text, numpy_mode=op.startswith("_np"), **spelling)
    return Call(op, inputs=tuple(map(Tensor, inputs.split())), spelling=spelled)


def changed(probe: Probe, **fields: Any) -> Probe:
    """Return the probe with those fields, each of which is its own or of its arrays, check or schedule."""
    for name in ("arrays", "check", "schedule"):
        part = getattr(probe, name)
        own = {key: fields.pop(key) for key in part._fields if key in fields}
        if own:
            fields[name] = part._replace(**own)
    return probe._replace(**fields)


def closed_form(
    subject: str,
    call: Call,
    expect: Expression,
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
    also_4g: bool = False,
    long_axis: bool = False,
    **more: Any,
) -> List[Probe]:
    """Return an operator's closed-form probes: one for each of `cases`, its `mx.np` twin and backward pass.

    Keywords that name no field in spec/probe.py are inputs, each a Pattern or just a shape. That of `x` is
    (r, c) by default. `multiple` is what `c` must be a multiple of, `standard` names the
    cases that belong to the standard level on an INT64 build, and `seconds` goes with `cases`.
    `twin` and `backward` are the fields in which those probes differ. `same_in_training` says that by
    MXNet's source the forward kernel does not look at whether gradients are recorded. `also_4g` is for an
    operator that moves data, and `long_axis` for one whose arrays spread `c` over several axes.
    """
    fields = {key: more.pop(key) for key in list(more) if key in _FIELDS}
    inputs = {"x": MATRIX, **more} if any(tensor.name == "x" for tensor in call.inputs) else more
    patterns = {name: each if isinstance(each, Pattern) else Pattern(each) for name, each in inputs.items()}
    gradients, cures = fields.pop("gradients", {}), fields.pop("cures", ())
    onednn_cure = (WITHOUT_ONEDNN,) if onednn else ()
    in_slices = _in_slices(call, expect, patterns, fields.get("out", MATRIX))
    probes = []
    for position, case in enumerate(cast(List[Case], cases.split())):
        geometry, about = _geometry(case, multiple)
        cost = seconds[min(position, len(seconds) - 1)]
        check = ClosedForm(
            expect, cures=cures + _instead(np) + onednn_cure + in_slices * (case == "elements")
        )
        probe = Probe(subject, case, call, about=about, check=check)
        probe = changed(probe, inputs=patterns, seconds=cost, **{**geometry, **fields})
        probes.append(changed(probe, level="standard-int64") if case in standard.split() else probe)
        if case not in ("elements", "axis", "precision"):
            continue
        if np:
            other = probe._replace(name=f"np_{case}", call=np, about=about + _THROUGH_NP, other_operators=())
            own = {"level": "full", "cures": cures + _instead(call) + onednn_cure, **(twin or {})}
            probes.append(changed(other, **own))
        if gradients:
            other = probe._replace(
                name=f"{case}_backward", call=call._replace(train=True), about=about + ", backward"
            )
            own = {
                "gradients": gradients,
                "cures": cures + onednn_cure,
                "seconds": 2 * cost,
                **(backward or {}),
            }
            probes.append(changed(other, includes=probe.id if same_in_training else None, **own))
    if long_axis:
        probes = [_lengthened(probe) if probe.case == "axis" else probe for probe in probes]
    return _with_4g(probes) if also_4g else probes


def rehearsed(
    operator: str,
    inputs: Shapes = ONE_MATRIX,
    case: Case = "elements",
    subject: str = "",
    also_4g: bool = False,
    **more: Any,
) -> List[Probe]:
    """Return a probe that needs no formula. `operator` is a registered name, and "|" adds other releases'.

    `inputs` gives the shapes, and `dtypes` by slot those that are not the probe's. Past 2^31 elements its
    rows must be independent. Keywords that name no field in spec/probe.py are attributes. `train` adds the
    backward pass to the first input, and `width` fixes `c`.
    """
    name, *others = operator.split("|")
    train, width, dtypes = more.pop("train", False), more.pop("width", None), more.pop("dtypes", {})
    fields = {key: more.pop(key) for key in list(more) if key in _FIELDS}

    def pattern(slot: int) -> Pattern:
        return Pattern(lambda r, c: inputs(r, c)[slot], dtype=dtypes.get(slot))

    patterns = {f"x{slot or ''}": pattern(slot) for slot in range(len(inputs(1, 1)))}
    call = nd(name, " ".join(patterns), **more)._replace(train=train)
    call = call.spelled(function="", numpy_mode=name.startswith("_np"))
    geometry, about = _geometry(case, 1)
    common = {"about": about, "out": patterns["x"].shape, "seconds": 4, "control_size": 2**12, **geometry}
    if width:
        common["layout"] = lambda n: (max(1, n // width), width)
    if call.spelling.numpy_mode and case == "elements":
        common.update(name="np_elements", about=about + _THROUGH_NP)
    check = Rehearsed(gradients=("x",) if train else ())
    probe = Probe(subject or _PREFIX.sub("", name), case, call, other_operators=tuple(others), check=check)
    probes = [changed(probe, inputs=patterns, **{**common, **fields})]
    return _with_4g(probes) if also_4g else probes


def scenario(subject: str, case: Case, call: Call, **fields: Any) -> List[Probe]:
    """Return a probe whose call is a script that asserts what it needs. The keywords go to `changed`."""
    return [changed(Probe(subject, case, call, check=Scenario()), **fields)]


def in_np(
    call: Call, expect: Expression, case: Case = "elements", subject: str = "", **more: Any
) -> List[Probe]:
    """Return the closed-form probe of a function of mx.np or mx.npx, whose name is the default subject."""
    subject = subject or call.spelling.function.partition(".")[2].replace(".", "_")
    about = _geometry(case, 1)[1] + _THROUGH_NP
    return closed_form(subject, call, expect, case, name=f"np_{case}", about=about, **more)


def _geometry(case: Case, multiple: int) -> Tuple[Keywords, str]:
    in_rows: Keywords = {"layout": lambda n: rows(n, multiple=multiple)}
    axis: Keywords = {"layout": lambda n: (1, n - n % multiple), "terms": _AXIS_TERMS}
    if case in ("axis", "axis_inner"):
        return axis, "one axis longer than 2^31"
    if case == "output":
        return in_rows, "small inputs, an output past 2^31"
    if case == "precision":
        return {**axis, "size": 2**24 + 1024}, "an index past float32's 2^24"
    return in_rows, "more than 2^31 elements, in short rows"


def _instead(call: Optional[Call]) -> Tuple[Cure, ...]:
    return (OtherCall(f"Use mx.{call.spelling.function} instead.", call),) if call else ()


def _has_rows(shape: ShapeOf) -> bool:
    """Whether its first axis is `r`, be that shorter or longer than `c`."""
    return all(shape(r, 64)[0] == r for r in (3, 67))


def _in_slices(call: Call, expect: Expression, inputs: Dict[str, Pattern], out: ShapeOf) -> Tuple[Cure, ...]:
    """Return the cure by slices, if the output's rows come from the inputs' rows, however many there are."""
    spelling, named = call.spelling, parameters(expect)
    slots = tuple(slot for slot, each in enumerate(call.inputs) if _has_rows(inputs[each.name].shape))
    if spelling.script or not (spelling.takes_out and slots and _has_rows(out)):
        return ()
    counts_rows = "r" in named or any(sized(3, 64) != sized(67, 64) for sized in spelling.sized.values())
    reads_them = all(call.inputs[slot].name in named for slot in slots)
    return (SliceBatch(_IN_SLICES, 4, slots),) if reads_them and not counts_rows else ()


def _lengthened(probe: Probe) -> Probe:
    """Return the probe at a size where one axis is past 2^31, however much the others take."""
    while max(max(each.shape) for each in probe.arrays.at(probe.size).values()) < 2**31:
        probe = changed(probe, size=2 * probe.size, seconds=2 * probe.schedule.seconds)
    return probe


def _with_4g(probes: List[Probe]) -> List[Probe]:
    """Return the probes, and their forward passes again at 2^32 elements, where an unsigned offset wraps."""
    larger = [
        changed(
            probe,
            case="elements_4g",
            name=probe.name and f"{probe.name}_4g",
            about=probe.about.replace("2^31", "2^32").replace(", in short rows", ""),
            size=PAST_4G,
            level="full",
            seconds=2 * probe.schedule.seconds,
        )
        for probe in probes
        if probe.case == "elements" and not probe.trained
    ]
    return [*probes, *larger]


def long_sum(
    subject: str, operator: str, inputs: Shapes = ONE_MATRIX, size: int = 2**24, **more: Any
) -> List[Probe]:
    """Return a probe of one sum, so that a size in elements is a count of its terms."""
    about = f"a sum of {size:,} ordinary values"
    common = {"about": about, "layout": lambda n: (1, n), "terms": "a sum of {c:,} values", "seconds": 2}
    fields = {**common, "workspace_bytes": _REFERENCE_BYTES, **more}
    return rehearsed(
        operator, inputs, "long_sum", subject, size=size, cause="precision.accumulation", **fields
    )


def in_float16(
    subject: str, operator: str, inputs: Shapes = ONE_MATRIX, size: int = 2**15, **more: Any
) -> List[Probe]:
    """Return a probe of one sum in float16."""
    fields = {"about": f"a sum of {size:,} values in float16", "seconds": 0.1, "control_size": 32}
    (probe,) = long_sum(subject, operator, inputs, size, dtype="float16", **{**fields, **more})
    return [probe._replace(case="float16")]


def large_workspace(
    subject: str, operator: str, inputs: Shapes, size: int, each_bytes: int, **more: Any
) -> List[Probe]:
    """Return a probe whose `size` is just past where `each_bytes` an element come to 2^31."""
    fields = {"about": "a hidden workspace of just over 2 GiB", "level": "full-int32"}
    return rehearsed(
        operator, inputs, "workspace", subject, size=size, workspace_bytes=each_bytes, **{**fields, **more}
    )
