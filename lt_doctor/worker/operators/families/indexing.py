"""Lookups by index, gather and scatter."""

from typing import List, Tuple

from ...spec.call import Call
from ...spec.cure import OtherCall
from ...spec.oracle import last_odd, spot
from ...spec.probe import Expression, Probe
from ...spec.tensor import Shape, Tensor, element_count
from ..attributes import Attributes, count, numbers
from ..common import axis_length, index_along, index_below, mask, sums_nothing
from ..entry import Domain, Extent, ExtraMemory, Inference, Launch, Operator, Shapes, Trait, Weights, always
from ..formula import Formula, attribute, integers, sequence
from ..formulas import indexing as formulas
from ..lazy import numpy
from ..probes import EXACT_INDEX, MATRIX, PER_ROW, ROW, VECTOR, closed_form, fixed, in_np, indices, nd, script


def _places(call: Call, slot: int = 1) -> Shape:
    """Return the axes of the first input that the rows of another input index."""
    return call.inputs[0].shape[: call.inputs[slot].shape[0]]


def _any_places(call: Call) -> Domain:
    return index_below(*_places(call))


def _scattered_places(call: Call) -> Domain:
    return Domain("distinct_index", numbers(call.attributes, "shape")[: call.inputs[1].shape[0]])


def _table_rows(call: Call) -> Domain:
    return index_below(call.inputs[1].shape[0])


def _row_width(table: Tensor) -> int:
    return table.elements // table.shape[0]


def _lookup_extent(call: Call, ids: Tensor, width: int) -> Extent:
    # At worst all ids are the same, and their gradients are one sum.
    return Extent(ids.elements * width, ids.elements if call.train else 1)


def _take_extent(call: Call) -> Extent:
    table, ids = call.inputs
    return _lookup_extent(call, ids, table.elements // axis_length(call, 0))


def _embedding_extent(call: Call) -> Extent:
    ids, table = call.inputs
    return _lookup_extent(call, ids, _row_width(table))


def _embedding_shapes(attributes: Attributes, inputs: Shapes) -> Tuple[Shapes, Shapes]:
    rows, width = int(attributes["input_dim"]), int(attributes["output_dim"])
    return [inputs[0], (rows, width)], [(*inputs[0], width)]


def _look_up(ids: str) -> Call:
    return script("Embedding", f"y = nd.Embedding(nd.array({ids}), table, input_dim=c, output_dim=1)")


_ROWS = indices(fixed(4), lambda r, c, p: spot(p, r, c))
_COLUMNS = indices(fixed(4), lambda c, p: spot(p, c))
_ONE_A_ROW = indices(PER_ROW, lambda c, k: c - 1 - k % 5)
# Four places of x, as their rows and then their columns.
_PLACES = indices(fixed(2, 4), lambda r, c, p: divmod(spot(p % 4, r * c), c)[p // 4])


def _at_a_row(function: str, expect: Expression) -> List[Probe]:
    call = script(f"_npx_{function}", f"y = npx.{function}(x, at, w)", "x at w", function=f"npx.{function}")
    at = indices(fixed(1, 1), lambda r: r - 1, "int32")
    return in_np(call, expect, at=at, w=ROW, also_4g=True)


OPERATORS = (
    Operator(
        "Embedding",
        Formula(formulas.embedding),
        traits=Trait.WEIGHTED | Trait.RETURNS_FLOAT32,
        domains={0: _table_rows},
        extent=_embedding_extent,
        launch=Launch(columns=lambda call: _row_width(call.inputs[1])),
        inference=Inference(_embedding_shapes, from_data=True),
        weights=Weights(fan_in=lambda *_: None),
        memory=ExtraMemory(keeps_input=True, own_output=True),
        probes=lambda: [
            *closed_form(
                "embedding",
                nd("Embedding", "ids x", input_dim=lambda r, c: max(r, c), output_dim=lambda r, c: min(r, c)),
                lambda x, ids, i, j: x[ids[i], j],
                x=lambda r, c: (max(r, c), min(r, c)),
                ids=indices(fixed(4), lambda r, c, p: spot(p, max(r, c), min(r, c))),
                out=lambda r, c: (4, min(r, c)),
                gradients={"x": lambda dy, ids, i, j: sum(dy[n, j] for n in range(4) if ids[n] == i)},
                also_4g=True,
            ),
            *closed_form(
                "embedding",
                _look_up("ids.asnumpy()"),
                lambda table, ids, i: table[ids[i], 0],
                "precision",
                # Of two odd ids in a row one is rounded down, so clipping to the table cannot hide it.
                ids=indices(fixed(2), lambda c, p: last_odd(c) - 2 * p),
                table=lambda r, c: (c, 1),
                out=fixed(2, 1),
                about="an id past float32's 2^24, made an array by nd.array",
                cures=(
                    OtherCall(
                        'Keep ids in an integer dtype throughout: dtype="int32" in nd.array and in DataDesc.',
                        _look_up('ids.asnumpy(), dtype="int32"'),
                    ),
                ),
                **EXACT_INDEX,
            ),
        ],
    ),
    Operator(
        "_contrib_SparseEmbedding",
        Formula(formulas.embedding),
        domains={0: _table_rows},
        weights=Weights(fan_in=lambda *_: None, has_sparse_gradient=always),
    ),
    Operator(
        "take",
        Formula(formulas.take),
        domains={1: index_along(0)},
        extent=_take_extent,
        launch=Launch(columns=lambda call: _row_width(call.inputs[0])),
        probes=lambda: [
            *closed_form(
                "take",
                nd("take", "x at"),
                lambda x, at, i, j: x[at[i], j],
                "elements",
                at=_ROWS,
                out=lambda r, c: (4, c),
                also_4g=True,
            ),
            *closed_form(
                "take",
                nd("take", "x at"),
                lambda x, at, i: x[at[i]],
                "axis",
                x=VECTOR,
                at=_COLUMNS,
                out=fixed(4),
            ),
            # Any axis but the first has a kernel of its own.
            *closed_form(
                "take",
                nd("take", "x at", axis=1),
                lambda x, at, j: x[0, at[j]],
                "axis_inner",
                at=_COLUMNS,
                out=fixed(1, 4),
            ),
        ],
    ),
    Operator(
        "batch_take",
        Formula(lambda _, x, ids: x[numpy.arange(len(x)), formulas.checked(ids, x.shape[1])]),
        domains={1: index_along(1)},
        probes=lambda: closed_form(
            "batch_take",
            nd("batch_take", "x at"),
            lambda x, at, i: x[i, at[i]],
            "elements",  # its indices are int32 by definition, so it has no long axis
            at=_ONE_A_ROW._replace(dtype="int32"),
            out=PER_ROW,
            also_4g=True,
        ),
    ),
    Operator(
        "pick",
        Formula(formulas.pick),
        domains={1: index_along(-1)},
        extent=sums_nothing,
        probes=lambda: closed_form(
            "pick",
            nd("pick", "x at", axis=1),
            lambda x, at, i: x[i, at[i]],
            at=_ONE_A_ROW,
            out=PER_ROW,
            also_4g=True,
        ),
    ),
    Operator("fill_element_0index", domains={2: index_along(1)}),
    Operator(
        "_sparse_retain",
        Formula(lambda _, x, rows: formulas.assigned(numpy.zeros_like(x), integers(rows), x[integers(rows)])),
        domains={1: index_along(0)},
    ),
    Operator(
        "_npi_advanced_indexing",
        Formula(lambda call, x, ids: x[ids.astype(call.inputs[1].dtype)]),
        traits=Trait.SHAPED_BY_VALUES,
        domains={1: index_along(0)},
    ),
    Operator("_npi_delete", traits=Trait.SHAPED_BY_VALUES, domains={1: index_along(0)}),
    Operator(
        "gather_nd",
        Formula(lambda _, x, places: x[tuple(integers(places))]),
        domains={1: _any_places},
        probes=lambda: closed_form(
            "gather_nd",
            nd("gather_nd", "x at"),
            lambda x, at, i: x[at[0, i], at[1, i]],
            at=_PLACES,
            out=fixed(4),
            also_4g=True,
        ),
    ),
    Operator("_npi_advanced_indexing_multiple", traits=Trait.SHAPED_BY_VALUES, domains={1: _any_places}),
    Operator(
        "scatter_nd",
        Formula(lambda call, x, places: formulas.scattered(numpy.zeros(sequence(call, "shape")), places, x)),
        domains={1: _scattered_places},
        probes=lambda: closed_form(
            "scatter_nd",
            nd("scatter_nd", "values at", shape=MATRIX),
            lambda values, at, i, j: sum(values[n] for n in range(4) if (at[0, n], at[1, n]) == (i, j)),
            values=fixed(4),
            at=_PLACES,
            also_at=lambda r, c: [divmod(spot(n, r * c), c) for n in range(4)],
            also_4g=True,
        ),
    ),
    Operator(
        "one_hot",
        Formula(formulas.one_hot),
        traits=Trait.RETURNS_FLOAT32,
        domains={0: lambda call: index_below(count(call.attributes, "depth"))},
        probes=lambda: closed_form(
            "one_hot",
            nd("one_hot", "at", depth=lambda r, c: c),
            lambda at, i, j: int(at[i] == j),
            at=indices(PER_ROW, lambda c: c - 1),
            also_at=lambda c: [(0, c - 1)],
            also_4g=True,
        ),
    ),
    Operator(
        "_contrib_index_copy",
        Formula(lambda _, x, rows, new: formulas.scattered(x, rows[None], new)),
        domains={1: lambda call: Domain("distinct_index", call.inputs[0].shape[:1])},
        probes=lambda: closed_form(
            "index_copy",
            nd("contrib.index_copy", "x at w"),
            lambda w, x, r, i, j: w[0, j] if i == r - 1 else x[i, j],
            "elements",
            at=indices(fixed(1), lambda r: r - 1),
            w=ROW,
            also_4g=True,
        ),
    ),
    Operator(
        "_npx_index_add",
        Formula(formulas.index_add),
        domains={1: _any_places},
        probes=lambda: _at_a_row(
            "index_add", lambda x, w, r, i, j: x[i, j] + w[0, j] if i == r - 1 else x[i, j]
        ),
    ),
    Operator(
        "_npx_index_update",
        domains={1: lambda call: Domain("distinct_index", _places(call))},
        probes=lambda: _at_a_row("index_update", lambda x, w, r, i, j: w[0, j] if i == r - 1 else x[i, j]),
    ),
    Operator(
        "_ravel_multi_index",
        Formula(lambda call, x: numpy.ravel_multi_index(tuple(integers(x)), sequence(call, "shape"))),
        domains={0: lambda call: index_below(*numbers(call.attributes, "shape"))},
        probes=lambda: closed_form(
            "ravel_multi_index",
            nd("ravel_multi_index", "at", shape=MATRIX, out=False, op="_ravel_multi_index"),
            lambda at, c, i: at[0, i] * c + at[1, i],
            at=_PLACES,
            out=fixed(4),
            cause="size.overflow",
            dtype="int64",
            tolerance=0,
            also_4g=True,
        ),
    ),
    Operator(
        "_unravel_index",
        Formula(lambda call, x: numpy.stack(numpy.unravel_index(integers(x), sequence(call, "shape")))),
        domains={0: lambda call: index_below(element_count(numbers(call.attributes, "shape")))},
        probes=lambda: closed_form(
            "unravel_index",
            nd("unravel_index", "at", shape=MATRIX, out=False, op="_unravel_index"),
            lambda at, c, i, j: divmod(at[j], c)[i],
            at=indices(fixed(4), lambda r, c, p: spot(p, r * c)),
            out=fixed(2, 4),
            cause="size.overflow",
            dtype="int64",
            tolerance=0,
            also_4g=True,
        ),
    ),
    Operator(
        "_contrib_boolean_mask",
        Formula(lambda call, x, kept: x.compress(kept != 0, attribute(call, "axis", 0))),
        traits=Trait.SHAPED_BY_VALUES,
        domains={1: mask},
    ),
    # What `x[...] = value` comes down to.
    Operator("_npi_boolean_mask_assign_scalar", traits=Trait.IN_PLACE, domains={1: mask}),
    Operator("_npi_boolean_mask_assign_tensor", traits=Trait.IN_PLACE),
    Operator(
        "_scatter_set_nd",
        Formula(lambda _, x, values, places: formulas.scattered(x, places, values)),
        traits=Trait.IN_PLACE,
        domains={2: lambda call: Domain("distinct_index", _places(call, 2))},
    ),
    Operator("_contrib_edge_id _contrib_getnnz _contrib_index_array"),
)
