"""What values an operator's inputs may hold, where ordinary numbers will not do.

This is no list of suspects: it only keeps a rehearsal from feeding a call what no user would.
"""

from typing import Callable, Dict, NamedTuple, Optional, Tuple

from ..spec.call import Call
from ..spec.compat import Literal
from ..spec.tensor import DTYPES, Storage


class Domain(NamedTuple):
    kind: Literal["index", "distinct_index", "length", "mask", "boxes", "matrices", "probabilities"]
    # An index is below its limit, and a length at most that. Several limits go with the rows of the input.
    limits: Tuple[int, ...] = ()
    least: int = 0


def number(call: Call, name: str, default: Optional[int]) -> Optional[int]:
    """An attribute that is one whole number, or None."""
    text = call.attributes.get(name, str(default)).strip("()[], ")
    return int(text) if text.lstrip("-").isdecimal() else None


def numbers(call: Call, name: str) -> Tuple[int, ...]:
    words = call.attributes.get(name, "").strip("()[] ").split(",")
    return tuple(int(word) for word in words if word.strip().lstrip("-").isdecimal())


def is_on(call: Call, name: str) -> bool:
    return call.attributes.get(name, "0").lower() in ("1", "true")


def length_along(call: Call, axis: Optional[int]) -> int:
    """Of the first input. With no axis, an operator flattens that."""
    data = call.inputs[0]
    return data.elements if axis is None or not data.shape else data.shape[axis % len(data.shape)]


def _index(*limits: Optional[int]) -> Domain:
    return Domain("index", tuple(limit or 1 for limit in limits))


def _class_labels(call: Call) -> Optional[Domain]:
    data, label = call.inputs[:2]
    if label.shape == data.shape:
        return Domain("probabilities")
    if is_on(call, "multi_output"):
        return _index(data.shape[1])
    return _index(data.shape[-1] if is_on(call, "preserve_shape") else data.elements // data.shape[0])


def _ctc(call: Call, slot: int) -> Domain:
    """Whether the blank is the first class or the last, it is no label."""
    steps, _, classes = call.inputs[0].shape
    if slot == 1:
        is_last = call.attributes.get("blank_label") == "last"
        return Domain("index", (classes - is_last,), least=int(not is_last))
    longest = steps if slot == 2 and is_on(call, "use_data_lengths") else call.inputs[1].shape[1]
    return Domain("length", (longest,), least=longest)


def _places(call: Call) -> Tuple[int, ...]:
    return call.inputs[0].shape[: call.inputs[1].shape[0]]


_Finder = Callable[[Call], Optional[Domain]]
_TABLE: Tuple[Tuple[str, int, _Finder], ...] = (
    ("Embedding _contrib_SparseEmbedding", 0, lambda call: _index(call.inputs[1].shape[0])),
    ("one_hot", 0, lambda call: _index(number(call, "depth", 1))),
    ("take _sparse_retain", 1, lambda call: _index(length_along(call, number(call, "axis", 0)))),
    ("pick", 1, lambda call: _index(length_along(call, number(call, "axis", -1)))),
    ("batch_take softmax_cross_entropy", 1, lambda call: _index(length_along(call, 1))),
    ("SoftmaxOutput SVMOutput", 1, _class_labels),
    ("gather_nd _npx_index_add _npi_advanced_indexing_multiple", 1, lambda call: _index(*_places(call))),
    (
        "_npi_advanced_indexing _npi_delete",
        1,
        lambda call: _index(length_along(call, number(call, "axis", 0))),
    ),
    ("_npx_index_update", 1, lambda call: Domain("distinct_index", _places(call))),
    ("_contrib_index_copy", 1, lambda call: Domain("distinct_index", call.inputs[0].shape[:1])),
    (
        "scatter_nd",
        1,
        lambda call: Domain("distinct_index", numbers(call, "shape")[: call.inputs[1].shape[0]]),
    ),
    (
        "_scatter_set_nd",
        2,
        lambda call: Domain("distinct_index", call.inputs[0].shape[: call.inputs[2].shape[0]]),
    ),
    ("_ravel_multi_index", 0, lambda call: _index(*numbers(call, "shape"))),
    (
        "_unravel_index",
        0,
        lambda call: _index(call.inputs[0]._replace(shape=numbers(call, "shape")).elements),
    ),
    ("_npi_bincount", 0, lambda call: _index(number(call, "minlength", 0) or 100)),
    ("_contrib_count_sketch", 1, lambda call: _index(number(call, "out_dim", 1))),
    ("_contrib_box_encode", 1, lambda call: _index(call.inputs[3].shape[1])),
    ("fill_element_0index", 2, lambda call: _index(length_along(call, 1))),
    (
        "SequenceLast SequenceMask SequenceReverse",
        1,
        lambda call: Domain("length", (length_along(call, number(call, "axis", 0)),), least=1),
    ),
    ("softmax", 1, lambda call: Domain("length", (length_along(call, number(call, "axis", -1)),), least=1)),
    ("CTCLoss", 1, lambda call: _ctc(call, 1)),
    ("CTCLoss", 2, lambda call: _ctc(call, 2)),
    ("CTCLoss", 3, lambda call: _ctc(call, 3)),
    ("_contrib_sldwin_atten_mask_like", 1, lambda call: Domain("length", (1,), least=1)),
    ("_contrib_sldwin_atten_mask_like", 2, lambda call: Domain("length", (length_along(call, 1),), least=1)),
    ("_contrib_sldwin_atten_score _contrib_sldwin_atten_context", 2, lambda call: Domain("length", (1,), 1)),
    (
        "where _npi_where _npi_where_lscalar _npi_where_rscalar _npi_where_scalar2",
        0,
        lambda _: Domain("mask"),
    ),
    ("_npx_nonzero _contrib_box_encode", 0, lambda _: Domain("mask")),
    ("_npx_constraint_check", 0, lambda _: Domain("length", (1,), least=1)),
    (
        "_contrib_boolean_mask masked_softmax masked_log_softmax _npi_boolean_mask_assign_scalar",
        1,
        lambda _: Domain("mask"),
    ),
    (
        "ROIPooling _contrib_ROIAlign _contrib_RROIAlign _contrib_PSROIPooling "
        "_contrib_DeformablePSROIPooling",
        1,
        lambda call: Domain("boxes", (call.inputs[0].shape[0], min(call.inputs[0].shape[2:]))),
    ),
    ("_contrib_MultiBoxTarget", 0, lambda call: Domain("boxes", (1, 1))),
    ("_contrib_MultiBoxTarget", 1, lambda call: Domain("boxes", (call.inputs[2].shape[1] - 1, 1))),
    ("_sample_multinomial _sample_categorical _npi_multinomial", 0, lambda _: Domain("probabilities")),
    (
        "_linalg_potrf _linalg_potri _linalg_trsm _linalg_inverse _linalg_det _linalg_slogdet _linalg_syevd "
        "_linalg_sumlogdiag _npi_cholesky _npi_solve _npi_eig _npi_eigh _npi_eigvals _npi_eigvalsh",
        0,
        lambda _: Domain("matrices"),
    ),
)
_FINDERS: Dict[Tuple[str, int], _Finder] = {
    (operator, slot): finder for operators, slot, finder in _TABLE for operator in operators.split()
}

# Operators that return positions in their first input, and the axis that they search by default.
_SEARCHES: Dict[str, Optional[int]] = {"argmax_channel": 1, "topk": -1, "argsort": -1}
_SEARCHES.update(dict.fromkeys(("argmax", "argmin", "_npi_argmax", "_npi_argmin")))


def domain(call: Call, slot: int) -> Optional[Domain]:
    """None for an input of ordinary numbers."""
    if call.operator == "RNN" and slot == len(call.inputs) - 1 and is_on(call, "use_sequence_length"):
        return Domain("length", call.inputs[0].shape[:1], least=1)
    finder = _FINDERS.get((call.operator, slot))
    try:
        return finder(call) if finder else None
    except (LookupError, ValueError, ArithmeticError):  # shapes that the operator rejects anyway
        return None


def counts(call: Call, slot: int) -> bool:
    """Whether the input holds indices or lengths: whole numbers, whatever its dtype."""
    found = domain(call, slot)
    return found is not None and found.kind in ("index", "distinct_index", "length")


def gradient_storage(call: Call, slot: int) -> Storage:
    """Return how an input's gradient is stored: as the input says, or else as MXNet would choose."""
    is_looked_up = call.operator == "_contrib_SparseEmbedding" or is_on(call, "sparse_grad")
    is_transposed = is_on(call, "transpose_a") or is_on(call, "transpose_b")
    is_multiplied = call.operator == "dot" and call.inputs[0].storage == "csr" and not is_transposed
    tensor = call.inputs[slot]
    return tensor.gradient or (
        "row_sparse" if slot == 1 and (is_looked_up or is_multiplied) else tensor.storage
    )


def returns_positions(call: Call, output: int) -> bool:
    if call.operator == "topk":
        return (call.attributes.get("ret_typ", "indices"), output) in (("indices", 0), ("both", 1))
    return call.operator in _SEARCHES


def searched_axis(call: Call) -> Optional[int]:
    return number(call, "axis", _SEARCHES[call.operator])


def data_dtype(call: Call) -> str:
    """Return the dtype of its data, and not that of its indices."""
    data = (tensor.dtype for slot, tensor in enumerate(call.inputs) if not counts(call, slot))
    dtype = next(data, call.attributes.get("dtype", ""))
    return dtype if dtype in DTYPES else "float32"
