"""The rule that spares a call a run at its own size.

A call is small if the rule knows its operator, and all of these hold:

- No tensor of it, and no im2col or RNN buffer, reaches 512 MiB or 2^27 elements. A workspace of 12 bytes an
  element then stays under 2^31 bytes. An operator that only maps or moves elements may go up to 2 GiB.
- Its longest sum, forward or backward, has at most 2^21 terms in float32 or float64, and 64 in float16.
  An integer may not be summed at all.
- Each index that it takes or returns is exact in the dtype that carries it.
- Its tensors are dense, and its parameters fit its data.
- On a GPU, none of its kernels is launched on more than 65,535 blocks along one side of the grid.

Each kind of call is still run once, tiny.
"""

from typing import Callable, Hashable, NamedTuple, Optional, Sequence, Tuple

from ..spec.call import Call
from ..spec.tensor import DTYPES, Shape, element_count
from . import domains, launches
from .domains import length_along, number, numbers

MOST_TERMS = {"float64": 2**21, "float32": 2**21, "float16": 64}
MOST_ELEMENTS, MOST_BYTES = 2**27, 2**29
MOST_MOVED_BYTES = 2**31 - 2


class Extent(NamedTuple):
    elements: int = 0  # of its largest output or buffer, if that may be larger than its inputs
    terms: int = 1  # of its longest sum
    only_moves: bool = False  # each output is a function of one element of each input


def is_small(call: Call, on_gpu: bool = False) -> bool:
    try:
        found = extent(call)
        if found is None or not _indices_are_exact(call):
            return False
        if on_gpu and launches.may_pass_the_limit(call, found.only_moves):
            return False
    except (LookupError, ArithmeticError, TypeError, ValueError):  # shapes that the operator does not take
        return False
    if any(tensor.storage != "default" or not tensor.elements for tensor in call.inputs):
        return False
    dtypes = {tensor.dtype for slot, tensor in enumerate(call.inputs) if not domains.counts(call, slot)}
    if call.attributes.get("dtype") in DTYPES and not domains.returns_positions(call, 0):
        dtypes.add(call.attributes["dtype"])
    elements = max([found.elements, *(tensor.elements for tensor in call.inputs)])
    item_bytes = max([4, *(DTYPES[dtype].item_bytes for dtype in dtypes)])
    if found.only_moves:
        return elements * item_bytes <= MOST_MOVED_BYTES
    most_terms = min((MOST_TERMS.get(dtype, 1) for dtype in dtypes), default=1)
    return elements < MOST_ELEMENTS and elements * item_bytes < MOST_BYTES and found.terms <= most_terms


def kind(call: Call) -> Hashable:
    """Equal for calls that differ only in their sizes, and in where they are made."""
    inputs = tuple(
        (tensor.dtype, tensor.storage, tuple(length == 1 for length in tensor.shape), tensor.gradient)
        for tensor in call.inputs
    )
    attributes = dict(call.attributes)
    for name in () if call.inputs else set(attributes) & {"shape", "size"}:
        attributes[name] = str([length == 1 for length in numbers(call, name)])
    return call.operator, tuple(sorted(attributes.items())), inputs, call.train


def extent(call: Call) -> Optional[Extent]:
    """None for an operator that the rule doesn't know."""
    measure = _MEASURES.get(call.operator)
    return measure(call) if measure else None


def _indices_are_exact(call: Call) -> bool:
    for slot, tensor in enumerate(call.inputs):
        found = domains.domain(call, slot)
        if found and domains.counts(call, slot) and max(found.limits) > DTYPES[tensor.dtype].exact_up_to:
            return False
    if not (domains.returns_positions(call, 0) or domains.returns_positions(call, 1)):
        return True
    # Some builds find a position in the input's dtype, whatever they return it in.
    carriers = {call.inputs[0].dtype, call.attributes.get("dtype", "float32")}
    return all(
        length_along(call, domains.searched_axis(call)) <= DTYPES[each].exact_up_to for each in carriers
    )


def _moves(_: Call) -> Extent:
    return Extent(only_moves=True)


def _creates(call: Call) -> Optional[Extent]:
    shape = numbers(call, "shape") or numbers(call, "size")
    return Extent(element_count(shape), only_moves=True) if shape and all(shape) and not call.inputs else None


def _joins(call: Call) -> Extent:
    return Extent(sum(tensor.elements for tensor in call.inputs), only_moves=True)


def _spreads(call: Call, elements: int) -> Extent:
    """What is copied forward is summed backward."""
    copies = elements // min(tensor.elements for tensor in call.inputs)
    return Extent(elements, copies) if call.train and copies > 1 else Extent(elements, only_moves=True)


def _broadcast(shapes: Sequence[Shape]) -> int:
    ndim = max(map(len, shapes))
    return element_count(map(max, zip(*((1,) * (ndim - len(shape)) + shape for shape in shapes))))


def _broadcasts(call: Call) -> Extent:
    return _spreads(call, _broadcast([tensor.shape for tensor in call.inputs]))


def _multiplies_by(*names: str) -> Callable[[Call], Extent]:
    def measure(call: Call) -> Extent:
        factor = element_count(max(n, 1) for name in names for n in numbers(call, name))
        return _spreads(call, call.inputs[0].elements * factor)

    return measure


def _pads(call: Call) -> Extent:
    widths, shape = numbers(call, "pad_width"), call.inputs[0].shape
    padded = element_count(n + widths[2 * axis] + widths[2 * axis + 1] for axis, n in enumerate(shape))
    return Extent(padded, (1 + max(widths)) ** 2 if call.train else 1)


def _reduces(call: Call) -> Extent:
    axes = numbers(call, "axis") or numbers(call, "axes")
    if not axes or domains.is_on(call, "exclude"):
        return Extent(terms=call.inputs[0].elements)
    return Extent(terms=element_count(call.inputs[0].shape[axis] for axis in axes))


def _along_one_axis(call: Call) -> Extent:
    return Extent(terms=length_along(call, number(call, "axis", -1)))


def _sums_each_sample(call: Call) -> Extent:
    return Extent(terms=call.inputs[0].elements // call.inputs[0].shape[0])


def _normalises(default_axis: int, sums_the_axis: bool = False) -> Callable[[Call], Optional[Extent]]:
    def measure(call: Call) -> Optional[Extent]:
        data, length = call.inputs[0], length_along(call, number(call, "axis", default_axis))
        if any(parameter.shape != (length,) for parameter in call.inputs[1:]):
            return None
        if sums_the_axis:
            return Extent(terms=max(length, data.elements // length if call.train else 1))
        is_summed = call.train or call.operator == "InstanceNorm"
        return Extent(terms=data.elements // length if is_summed else 1)

    return measure


def _fully_connected(call: Call) -> Extent:
    data, (units, width) = call.inputs[0], call.inputs[1].shape
    rows = data.elements // width
    return Extent(rows * units, max(width, rows, units) if call.train else width)


def _convolves(call: Call) -> Extent:
    (batch, _, *plane), weight = call.inputs[0].shape, call.inputs[1]
    if call.attributes.get("layout", "NC")[1] != "C" and call.attributes["layout"] != "None":
        raise ValueError("the channels come last")
    strides, pads = numbers(call, "stride") or (1,) * len(plane), numbers(call, "pad") or (0,) * len(plane)
    kernel, filters = weight.shape[2:], number(call, "num_filter", 1) or 1
    if call.operator == "Convolution":
        places = element_count((n + 2 * pad - 1) // step + 1 for n, pad, step in zip(plane, pads, strides))
    else:
        places = element_count(n * step + size for n, step, size in zip(plane, strides, kernel))
    column = max(call.inputs[0].shape[1], filters * (call.operator != "Convolution")) * element_count(kernel)
    backward = max(batch * places, filters * element_count(kernel)) if call.train else 1
    return Extent(max(batch * filters, column) * places, max(column, backward))


def _pools(call: Call) -> Extent:
    data = call.inputs[0]
    is_global = domains.is_on(call, "global_pool") or call.operator != "Pooling"
    window = data.elements // data.shape[0] if is_global else element_count(numbers(call, "kernel"))
    if is_global and call.attributes.get("layout", "NC")[1] in "Co":  # NCHW, or None
        window //= data.shape[1]
    return Extent(terms=window)


def _multiplies_matrices(call: Call) -> Optional[Extent]:
    first, second = (tensor.shape for tensor in call.inputs[:2])
    if (
        min(len(first), len(second)) < 2
        or first[:-2] != second[:-2]
        or (call.operator == "dot" and first[2:])
    ):
        return None
    rows = first[-1] if domains.is_on(call, "transpose_a") else first[-2]
    columns = second[-2] if domains.is_on(call, "transpose_b") else second[-1]
    return Extent(element_count(first[:-2]) * rows * columns, max(*first[-2:], *second[-2:]))


def _attends(call: Call) -> Extent:
    """Its inputs are (steps, batch, width), but for the attention itself."""
    steps = max(
        tensor.shape[0] for tensor in call.inputs if tensor is call.inputs[0] or "qk" in call.operator
    )
    _, batch, width = call.inputs[0].shape
    heads = number(call, "heads", 1) or 1
    return Extent(batch * heads * steps * max(steps, call.inputs[-1].shape[1]), max(steps, width))


def _looks_up(call: Call) -> Extent:
    """At worst all ids are the same, and their gradients are one sum."""
    ids, table = call.inputs[::-1] if call.operator == "take" else call.inputs
    rows = length_along(call, number(call, "axis", 0)) if call.operator == "take" else table.shape[0]
    return Extent(ids.elements * (table.elements // rows), ids.elements if call.train else 1)


def _recurs(call: Call) -> Extent:
    (steps, batch, width), hidden = call.inputs[0].shape, number(call, "state_size", 1) or 1
    reserve = steps * batch * hidden * (number(call, "num_layers", 1) or 1) * 14  # 7 for each direction
    return Extent(reserve, max(width, 8 * hidden, steps * batch))


def _both(*names: str) -> str:
    """Operators that mx.nd and mx.np have under one name."""
    return " ".join(f"{name} _npi_{name}" for words in names for name in words.split())


_MAPS = _both(
    "abs absolute arccos arccosh arcsin arcsinh arctan arctanh cbrt ceil cos cosh degrees exp expm1 fix",
    "floor log log10 log1p log2 logical_not negative radians reciprocal rint sign sin sinh sqrt square tan",
    "tanh trunc",
) + (
    " Activation BlockGrad Cast Dropout amp_cast clip erf erfinv hard_sigmoid log_sigmoid mish ones_like"
    " relu round rsqrt sigmoid smooth_l1 softsign zeros_like _copy _copyto _npi_copy _np_copy _npx_relu"
    " _npx_sigmoid"
    " _contrib_div_sqrt_dim make_loss add_n elemwise_add elemwise_sub elemwise_mul elemwise_div _grad_add"
    " _maximum _minimum _power _equal _not_equal _greater _greater_equal _lesser _lesser_equal"
    " sgd_update sgd_mom_update mp_sgd_update mp_sgd_mom_update adam_update nag_mom_update rmsprop_update"
    " multi_sgd_update multi_sgd_mom_update multi_mp_sgd_update multi_mp_sgd_mom_update"
)
_WITH_A_SCALAR = (
    "plus minus rminus mul div rdiv power rpower maximum minimum equal not_equal greater greater_equal lesser"
    " lesser_equal npi_add npi_subtract npi_rsubtract npi_multiply npi_true_divide npi_rtrue_divide npi_power"
    " npi_equal npi_not_equal npi_greater npi_greater_equal npi_less npi_less_equal"
)
_MOVES = (
    "Reshape Flatten SliceChannel SwapAxis expand_dims squeeze transpose slice slice_axis slice_like reverse"
    " reshape_like depth_to_space space_to_depth shape_array size_array _split_v2 _slice_assign_scalar"
    " _np_reshape _npx_reshape _np_squeeze _npi_squeeze _np_transpose _npi_transpose _npi_flip"
)
_BROADCASTS = " ".join(
    [
        *(
            f"broadcast_{name}"
            for name in ["add", "sub", "mul", "div", "maximum", "minimum", "power", "equal", "not_equal"]
        ),
        *(f"broadcast_{name}" for name in ["greater", "greater_equal", "lesser", "lesser_equal", "like"]),
        *(
            f"_npi_{name}"
            for name in ["add", "subtract", "multiply", "true_divide", "power", "equal", "not_equal", "where"]
        ),
        *(f"_npi_{name}" for name in ["greater", "greater_equal", "less", "less_equal"]),
    ]
)
_Measure = Callable[[Call], Optional[Extent]]
_TABLE: Tuple[Tuple[str, _Measure], ...] = (
    (f"{_MAPS} {_MOVES} where", _moves),
    (" ".join(f"_{name}_scalar" for name in _WITH_A_SCALAR.split()), _moves),
    (
        "_zeros _ones _full _npi_zeros _npi_ones _npi_full _random_uniform _random_normal"
        " _npi_uniform _npi_normal",
        _creates,
    ),
    ("Concat stack _npi_concatenate _npi_stack _rnn_param_concat", _joins),
    (_BROADCASTS, _broadcasts),
    ("tile", _multiplies_by("reps")),
    ("repeat", _multiplies_by("repeats")),
    ("broadcast_axis", _multiplies_by("size")),
    (
        "broadcast_to _npi_broadcast_to",
        lambda call: _spreads(call, _broadcast([call.inputs[0].shape, numbers(call, "shape")])),
    ),
    ("UpSampling", lambda call: _multiplies_by("scale", "scale")(call) if len(call.inputs) == 1 else None),
    ("Pad", _pads),
    ("LeakyReLU", lambda call: _moves(call) if len(call.inputs) == 1 else _normalises(1)(call)),
    (_both("sum mean norm") + " _np_sum moments _npi_var _npi_std", _reduces),
    (_both("max min argmax argmin") + " _np_max _np_min topk sort argsort pick", lambda _: Extent()),
    ("SequenceMask SequenceLast SequenceReverse", lambda _: Extent()),
    ("softmax log_softmax masked_softmax", _along_one_axis),
    ("L2Normalization", _sums_each_sample),
    ("SoftmaxOutput softmax_cross_entropy MakeLoss", lambda call: Extent(terms=call.inputs[0].elements)),
    ("BatchNorm InstanceNorm _contrib_BatchNormWithReLU", _normalises(1)),
    ("LayerNorm", _normalises(-1, sums_the_axis=True)),
    ("LRN", lambda call: Extent(terms=number(call, "nsize", 1) or 1)),
    ("FullyConnected", _fully_connected),
    ("Convolution Deconvolution", _convolves),
    ("Pooling _contrib_AdaptiveAvgPooling2D", _pools),
    ("dot batch_dot _linalg_gemm2 _npi_matmul", _multiplies_matrices),
    ("_contrib_interleaved_matmul_selfatt_qk _contrib_interleaved_matmul_selfatt_valatt", _attends),
    ("Embedding take", _looks_up),
    ("RNN", _recurs),
)
_MEASURES = {operator: measure for operators, measure in _TABLE for operator in operators.split()}
